package advisor

import "github.com/unskew/unskew/spark"

// These empirical constants are the thresholds of computeShuffleStats. Lower values would
// rewrite more joins, each for a smaller speedup.
const (
	// stragglerFactor is the ratio of a task's load to the mean load, per partition or per task
	// slot, above which the task is a straggler.
	stragglerFactor = 2
	// pairBoundFactor is the ratio of partition.pairBytes to input bytes above which row pairs,
	// not input size, determine a task's running time. It corresponds to about 50 matches per
	// row.
	pairBoundFactor = 25
)

// shuffleStats contains the largest, median and total load of a shuffle's partitions, in
// uncompressed bytes.
type shuffleStats struct {
	largest                               partition
	largestBytes, medianBytes, totalBytes float64
	// exceedsThreshold is true if largestBytes is above Spark's skew threshold.
	exceedsThreshold bool
	// isSkewed is true if two conditions hold. First, largestBytes exceeds Settings.SkewFactor
	// times medianBytes, or exceeds stragglerFactor times the mean while one key alone exceeds
	// the mean. Second, Request.IsKnownSlow, exceedsThreshold or isStraggler is true.
	isSkewed bool
	// isPairBound is true if both isSkewed and largest.hasMostlyPairs() are true.
	isPairBound bool
}

func (m *model) computeShuffleStats(partitions shuffle) shuffleStats {
	var result shuffleStats
	loads := make([]float64, len(partitions))
	for i, p := range partitions {
		loads[i] = p.computeLoad()
		result.totalBytes += loads[i]
		if loads[i] > result.largestBytes {
			result.largest = p
			result.largestBytes = loads[i]
		}
	}
	result.medianBytes = spark.ComputeMedian(loads)
	meanBytes := result.totalBytes / float64(len(partitions))
	isUneven := result.largestBytes > m.settings.SkewFactor*result.medianBytes ||
		result.largestBytes > stragglerFactor*meanBytes && result.largest.topKeyBytes > meanBytes
	result.exceedsThreshold = result.largestBytes > m.settings.SkewThreshold
	result.isSkewed = isUneven && (m.IsKnownSlow || result.exceedsThreshold || m.isStraggler(result.largestBytes, result.totalBytes))
	result.isPairBound = result.isSkewed && result.largest.hasMostlyPairs()
	return result
}

// isStraggler reports whether taskBytes, the load of one task, exceeds both
// Settings.AdvisorySize and stragglerFactor times the mean load per task slot. totalBytes is
// the total load of the stage.
func (m *model) isStraggler(taskBytes, totalBytes float64) bool {
	return taskBytes > m.settings.AdvisorySize && taskBytes > stragglerFactor*totalBytes/float64(m.settings.GetSlotCount())
}

// hasMostlyPairs reports whether p.pairBytes exceeds pairBoundFactor times p's input bytes.
func (p partition) hasMostlyPairs() bool { return p.pairBytes > pairBoundFactor*p.sumBytes() }
