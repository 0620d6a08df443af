package spark

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
)

// Outcome is the prediction of whether AQE will split a partition.
type Outcome string

// Values of Outcome. Splits means that AQE splits the partition, and Declines that it does
// not.
const (
	Splits    Outcome = "splits"
	Declines  Outcome = "declines"
	Uncertain Outcome = "uncertain" // a threshold is within the error of the estimated size
)

// Blocker is the first condition of the skew-join rule that a partition fails or may fail.
type Blocker int

// Values of Blocker, in the order in which they are tested. The values before
// BelowSkewThreshold do not depend on the partition's size.
const (
	NoBlocker            Blocker = iota
	BroadcastJoin                // JoinSide.IsBroadcastJoin is true
	UnsplittableSide             // JoinSide.Splittable is false
	AlreadyPartitioned           // JoinSide.AlreadyPartitioned is true
	AdaptiveDisabled             // SettingAdaptive is false
	SkewJoinDisabled             // SettingSkewJoin is false
	PartitioningRequired         // JoinSide.PartitioningRequired is true, and SettingForceSkewJoin is false
	BelowSkewThreshold           // the partition is at most SettingSkewThreshold
	BelowSkewFactor              // the partition is at most SettingSkewFactor times the median
	AveragedBlockSizes           // Spark records only the mean size of each map task's blocks
	SingleBlock                  // the rows may all come from one input split
	BelowTargetSize              // the partition is too small for two splits of the target size
)

const (
	// blockRoundingFactor is the mean ratio of a shuffle block's recorded size to its actual
	// size. Spark's MapStatus rounds each size up to a power of 1.1, which adds 0 to 10%.
	blockRoundingFactor = 1.05
	// measuredErrorFactor and assumedErrorFactor bound the multiplicative error of
	// estimateCompressedBytes, with and without a measured Table.ShuffledRowBytes. They are
	// empirical: a larger factor yields fewer incorrect predictions and more Uncertain outcomes.
	measuredErrorFactor = 1.3
	assumedErrorFactor  = 2.5
	// unknownErrorFactor is the error bound if Table.HasUnknownCompression is true, or if
	// Settings.Codec is not modeledCodec.
	unknownErrorFactor = 20
	// assumedCompressionRatio is the ratio of compressed to uncompressed size that is used if no
	// measurement is available. It is empirical.
	assumedCompressionRatio = 0.45

	// Spark's ShufflePartitionsUtil merges a split into the previous split if its size is below
	// smallSplitFactor times the target size, or if their combined size is below
	// mergedSplitFactor times the target size.
	smallSplitFactor  = 0.2
	mergedSplitFactor = 1.2

	// maxSettingChanges bounds the iterations of PredictSplit. It equals the number of Blocker
	// values that a setting can remove.
	maxSettingChanges = 8
)

// JoinSide describes one input of a shuffled join, for the model of AQE's skew-join rule.
type JoinSide struct {
	Table Table
	// Partitions contains this side's row counts for each shuffle partition. It must not be
	// empty.
	Partitions []Partition
	// IsBroadcastJoin is true if Spark broadcasts either input, before or after shuffling it.
	IsBroadcastJoin bool
	// Splittable is true if the join type allows the other side's rows to be replicated.
	Splittable bool
	// AlreadyPartitioned is true if either input is already partitioned by the join columns.
	AlreadyPartitioned bool
	// PartitioningRequired is true if the next operator requires the join's output partitioning.
	PartitioningRequired bool
}

// Partition contains the row counts of one join side in one shuffle partition.
type Partition struct {
	Rows float64
	// TopKeyRows is the row count of the most frequent key in the partition. Rows includes it.
	TopKeyRows float64
}

// SplitPrediction predicts whether AQE will split one partition, and into how many tasks.
type SplitPrediction struct {
	Outcome Outcome
	// Blocker is NoBlocker exactly when Outcome is Splits.
	Blocker Blocker
	// SplitCount is the estimated number of tasks that read the partition.
	SplitCount int
	// Settings contains the Spark settings under which AQE would split the partition. It is
	// empty if Outcome is Splits, or if no settings cause a split.
	Settings map[string]string

	// The fields from PartitionBytes to BlockCount are 0 if Blocker does not depend on the
	// partition's size. The byte sizes are compressed sizes.
	PartitionBytes float64
	MedianBytes    float64
	LimitBytes     float64 // a partition above this size is skewed
	TargetBytes    float64 // the target size of one split
	BlockCount     float64 // the minimum number of input splits that contain the partition's rows
}

// PredictSplit predicts whether AQE will split partition, an element of s.Partitions, under
// settings.
func (s *JoinSide) PredictSplit(settings Settings, partition Partition) SplitPrediction {
	prediction := newSkewRule(s, settings).evaluatePartition(partition)
	changes := map[string]string{}
	next := prediction
	for range maxSettingChanges {
		if len(next.Settings) == 0 || settings.Apply(next.Settings) != nil {
			break
		}
		maps.Copy(changes, next.Settings)
		next = newSkewRule(s, settings).evaluatePartition(partition)
	}
	prediction.Settings = nil
	if next.Outcome == Splits {
		prediction.Settings = changes
	}
	return prediction
}

// MeasuredPartition contains the compressed sizes of one partition of a shuffle that has run.
type MeasuredPartition struct {
	// Bytes is the partition's size, and MedianBytes is the median over all PartitionCount partitions.
	Bytes, MedianBytes float64
	PartitionCount     int
	// BlockCount is the number of map tasks that wrote to the partition, or 0 if it is unknown.
	BlockCount float64
}

// ExplainDecline returns the reason why AQE did not split partition under settings. It ignores
// s.Table and s.Partitions. The Blocker is NoBlocker if the model has no reason.
func (s JoinSide) ExplainDecline(settings Settings, partition MeasuredPartition) SplitPrediction {
	s.Partitions = make([]Partition, min(partition.PartitionCount, MaxPartitions))
	rule := skewRule{side: &s, settings: settings, medianBytes: partition.MedianBytes, targetBytes: max(settings.AdvisorySize, partition.MedianBytes)}
	rule.limitBytes = max(settings.SkewThreshold, settings.SkewFactor*partition.MedianBytes)
	prediction := SplitPrediction{
		Outcome: Declines, SplitCount: 1,
		PartitionBytes: partition.Bytes, MedianBytes: rule.medianBytes, LimitBytes: rule.limitBytes, TargetBytes: rule.targetBytes,
	}
	prediction.Blocker, _ = rule.findBlocker()
	if prediction.Blocker != NoBlocker || partition.Bytes == 0 {
		return prediction
	}
	blocker, _ := rule.findSizeBlocker(partition.Bytes, cmp.Or(partition.BlockCount, DefaultSlots))
	if blocker != BelowTargetSize || partition.Bytes <= 2*rule.targetBytes {
		prediction.Blocker = blocker
	}
	return prediction
}

// PredictLargestSplits returns the row count of the largest split of each of s.Partitions
// under settings. It assumes that AQE splits a partition only if its size exceeds the skew
// limit by more than the estimation error.
func (s *JoinSide) PredictLargestSplits(settings Settings) []float64 {
	rule := newSkewRule(s, settings)
	blocker, _ := rule.findBlocker()
	rows := make([]float64, len(s.Partitions))
	for i, partition := range s.Partitions {
		rows[i] = partition.Rows
		size := rule.estimateCompressedBytes(partition)
		if blocker == NoBlocker && size/rule.getErrorFactor() > rule.limitBytes {
			blockCount, _ := s.Table.EstimateBlockCount(settings, partition)
			_, largestFraction := rule.splitPartition(size, blockCount)
			rows[i] *= largestFraction
		}
	}
	return rows
}

// estimateCompressedBytes returns the size in bytes that Spark's map output statistics
// record for partition.
func (r *skewRule) estimateCompressedBytes(partition Partition) float64 {
	t := r.side.Table
	if !r.settings.CompressShuffle {
		return blockRoundingFactor * partition.Rows * (t.RowBytes + lengthPrefixBytes)
	}
	if t.ShuffledRowBytes == 0 {
		return partition.Rows * t.RowBytes * assumedCompressionRatio
	}
	topKeyBytes := partition.TopKeyRows * cmp.Or(t.ShuffledHotRowBytes, t.ShuffledRowBytes)
	return blockRoundingFactor * (topKeyBytes + (partition.Rows-partition.TopKeyRows)*t.ShuffledRowBytes)
}

// getErrorFactor returns the bound on the multiplicative error of estimateCompressedBytes.
func (r *skewRule) getErrorFactor() float64 {
	switch {
	case !r.settings.CompressShuffle:
	case r.side.Table.HasUnknownCompression || r.settings.Codec != modeledCodec:
		return unknownErrorFactor
	case r.side.Table.ShuffledRowBytes == 0:
		return assumedErrorFactor
	}
	return measuredErrorFactor
}

// skewRule is Spark's OptimizeSkewedJoin rule, for one side under fixed settings.
type skewRule struct {
	side     *JoinSide
	settings Settings
	// medianBytes, limitBytes and targetBytes are the values for SplitPrediction.MedianBytes,
	// LimitBytes and TargetBytes.
	medianBytes, limitBytes, targetBytes float64
}

func newSkewRule(side *JoinSide, settings Settings) *skewRule {
	rule := &skewRule{side: side, settings: settings}
	sizes := make([]float64, len(side.Partitions))
	for i, partition := range side.Partitions {
		sizes[i] = rule.estimateCompressedBytes(partition)
	}
	rule.medianBytes = ComputeMedian(sizes)
	rule.limitBytes = max(settings.SkewThreshold, settings.SkewFactor*rule.medianBytes)
	var unskewedBytes, unskewedCount float64
	for _, size := range sizes {
		if size <= rule.limitBytes {
			unskewedBytes += size
			unskewedCount++
		}
	}
	rule.targetBytes = max(settings.AdvisorySize, unskewedBytes/max(unskewedCount, 1), 1)
	return rule
}

// ComputeMedian returns the median of sizes as Spark defines it: for an even count, the
// mean of the middle two. sizes must not be empty, and is not modified.
func ComputeMedian(sizes []float64) float64 {
	sorted := slices.Clone(sizes)
	slices.Sort(sorted)
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// findBlocker returns the first Blocker that does not depend on partition size, or
// NoBlocker. It also returns the settings that remove that Blocker, or nil if no setting
// does.
func (r *skewRule) findBlocker() (Blocker, map[string]string) {
	switch {
	case r.side.IsBroadcastJoin:
		return BroadcastJoin, nil
	case !r.side.Splittable:
		return UnsplittableSide, nil
	case r.side.AlreadyPartitioned:
		return AlreadyPartitioned, nil
	case !r.settings.Adaptive:
		return AdaptiveDisabled, map[string]string{SettingAdaptive: "true"}
	case !r.settings.SkewJoin:
		return SkewJoinDisabled, map[string]string{SettingSkewJoin: "true"}
	case r.side.PartitioningRequired && !r.settings.ForceSkewJoin:
		return PartitioningRequired, map[string]string{SettingForceSkewJoin: "true"}
	}
	return NoBlocker, nil
}

// evaluatePartition returns the SplitPrediction for partition. The result's Settings remove
// only the reported Blocker, so a different Blocker may remain.
func (r *skewRule) evaluatePartition(partition Partition) SplitPrediction {
	if blocker, changes := r.findBlocker(); blocker != NoBlocker {
		return SplitPrediction{Outcome: Declines, Blocker: blocker, SplitCount: 1, Settings: changes}
	}
	table := r.side.Table
	size := r.estimateCompressedBytes(partition)
	minSize, maxSize := size/r.getErrorFactor(), size*r.getErrorFactor()
	minBlocks, maxBlocks := table.EstimateBlockCount(r.settings, partition)
	splitCount, _ := r.splitPartition(size, minBlocks)
	prediction := SplitPrediction{
		Outcome: Declines, SplitCount: int(splitCount), BlockCount: minBlocks,
		PartitionBytes: size, MedianBytes: r.medianBytes, LimitBytes: r.limitBytes, TargetBytes: r.targetBytes,
	}
	if minSplits, _ := r.splitPartition(minSize, minBlocks); minSplits > 1 {
		prediction.Outcome = Splits
		return prediction
	}
	if maxSplits, _ := r.splitPartition(maxSize, maxBlocks); maxSplits > 1 {
		prediction.Outcome = Uncertain
	}
	prediction.Blocker, prediction.Settings = r.findSizeBlocker(minSize, minBlocks)
	return prediction
}

// findSizeBlocker returns the Blocker for a partition of size bytes in blockCount blocks,
// and a setting that removes that Blocker. The margins in the setting values are empirical:
// a wider margin tolerates more estimation error, but also splits smaller partitions.
func (r *skewRule) findSizeBlocker(size, blockCount float64) (Blocker, map[string]string) {
	switch {
	case size <= r.settings.SkewThreshold:
		return BelowSkewThreshold, map[string]string{SettingSkewThreshold: formatKibibytes(size / 2)}
	case size <= r.limitBytes:
		// Recommend a skew factor of 80% of size/r.medianBytes, and at least 1.2.
		return BelowSkewFactor, map[string]string{SettingSkewFactor: fmt.Sprintf("%.1f", max(size/r.medianBytes*0.8, 1.2))}
	case r.isBlockSizeAveraged(size / blockCount):
		return AveragedBlockSizes, map[string]string{SettingAccurateBlockFactor: "5"} // 5 is the default of SettingSkewFactor
	case blockCount == 1:
		const inputSplitCount = 16
		return SingleBlock, map[string]string{SettingMaxSplitBytes: formatKibibytes(float64(r.side.Table.FileBytes) * r.side.Table.Scale / inputSplitCount)}
	}
	return BelowTargetSize, map[string]string{SettingAdvisorySize: formatKibibytes(size / 4)}
}

// formatKibibytes returns byteCount as the value of a size setting, and at least "1k".
func formatKibibytes(byteCount float64) string {
	return fmt.Sprintf("%.0fk", max(math.Round(byteCount/1024), 1))
}

// splitPartition returns the number of splits into which Spark divides size bytes in
// blockCount equal blocks, and the fraction of size that is in the largest split. A split is
// a range of whole blocks.
func (r *skewRule) splitPartition(size, blockCount float64) (splitCount, largestFraction float64) {
	blockBytes := size / blockCount
	if size <= r.limitBytes || r.isBlockSizeAveraged(blockBytes) {
		return 1, 1
	}
	blocksPerSplit := min(max(math.Floor(r.targetBytes/blockBytes), 1), blockCount)
	splitCount = math.Ceil(blockCount / blocksPerSplit)
	lastBlocks := math.Mod(blockCount, blocksPerSplit)
	isLastMerged := lastBlocks*blockBytes < smallSplitFactor*r.targetBytes || (blocksPerSplit+lastBlocks)*blockBytes < mergedSplitFactor*r.targetBytes
	if lastBlocks > 0 && isLastMerged {
		return splitCount - 1, (blocksPerSplit + lastBlocks) / blockCount
	}
	return splitCount, blocksPerSplit / blockCount
}

// isBlockSizeAveraged reports whether Spark's HighlyCompressedMapStatus records a block of
// blockBytes as the mean size of its map task's blocks, in which case AQE cannot detect the
// skew.
func (r *skewRule) isBlockSizeAveraged(blockBytes float64) bool {
	return len(r.side.Partitions) > r.settings.MaxUncompressedStatuses &&
		blockBytes < r.settings.AccurateBlockThreshold && r.settings.AccurateBlockFactor <= 0
}
