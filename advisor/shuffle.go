package advisor

import (
	"github.com/unskew/unskew/advisor/cardinality"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/spark"
)

// pairCostFactor is the cost of producing or comparing one byte of a pair of matching rows,
// relative to that of shuffling and sorting one byte. It is empirical.
const pairCostFactor = 0.25

// shuffle contains the predicted row counts and byte sizes of each shuffle partition,
// indexed by partition number.
type shuffle []partition

// partition describes the input of one reduce task. Its load, in bytes, is the sum of bytes
// over both sides plus pairBytes.
type partition struct {
	// rows and bytes are the row count and size in memory of each side.
	rows, bytes [2]float64
	// pairBytes is the cost of each row's matches after its first, expressed as an equivalent
	// number of input bytes (see pairCostFactor).
	pairBytes float64
	// topKey is the tracked key with the largest load in the partition, or nil if there is none.
	// topKeyBytes is that key's load in bytes.
	topKey      *scaledKey
	topKeyBytes float64
	// topKeyRows is the largest row count of one key on each side.
	topKeyRows [2]float64
}

func (p partition) sumRows() float64 { return p.rows[plan.Left] + p.rows[plan.Right] }

func (p partition) sumBytes() float64 { return p.bytes[plan.Left] + p.bytes[plan.Right] }

func (p partition) computeLoad() float64 { return p.sumBytes() + p.pairBytes }

// findDominantSide returns the side that has more bytes in p, or the left side in a tie.
func (p partition) findDominantSide() plan.Side {
	if p.bytes[plan.Right] > p.bytes[plan.Left] {
		return plan.Right
	}
	return plan.Left
}

// addScaled adds the rows, bytes and pairBytes of other, multiplied by count, to p, and
// updates the top key of p. count may be fractional.
func (p *partition) addScaled(other *partition, count float64) {
	for side := range p.rows {
		p.rows[side] += count * other.rows[side]
		p.bytes[side] += count * other.bytes[side]
		p.topKeyRows[side] = max(p.topKeyRows[side], count*other.topKeyRows[side])
	}
	p.pairBytes += count * other.pairBytes
	if keyBytes := count * other.topKeyBytes; keyBytes > p.topKeyBytes {
		p.topKey = other.topKey
		p.topKeyBytes = keyBytes
	}
}

// scaleSide multiplies the row counts and bytes of side in p, and p.pairBytes, by fraction.
func (p *partition) scaleSide(side plan.Side, fraction float64) {
	p.rows[side] *= fraction
	p.bytes[side] *= fraction
	p.topKeyRows[side] *= fraction
	p.pairBytes *= fraction
	p.topKeyBytes = min(p.topKeyBytes, p.computeLoad())
}

// listRowCounts returns the row count of each partition of s, summed over both sides.
func (s shuffle) listRowCounts() []int64 {
	counts := make([]int64, len(s))
	for i, p := range s {
		counts[i] = cardinality.RoundCount(p.sumRows())
	}
	return counts
}

// computeMean returns a partition whose rows, bytes and pairBytes are the means over s.
func (s shuffle) computeMean() partition {
	var mean partition
	for i := range s {
		mean.addScaled(&s[i], 1/float64(len(s)))
	}
	return mean
}

func (s shuffle) computeMeanRows() float64 { return s.computeMean().sumRows() }

// newKeyPartition returns a partition with all the rows of key that joinPlan shuffles, if it
// neither salts nor splits key.
func (m *model) newKeyPartition(key *scaledKey, joinPlan plan.Plan) partition {
	p := partition{rows: key.rows, topKey: key}
	if joinPlan.DistinctRight {
		p.rows[plan.Right] = min(p.rows[plan.Right], 1)
	}
	for _, side := range plan.Sides {
		if key.hasNull && !m.shufflesNulls(side) {
			p.rows[side] = 0
		}
		p.bytes[side] = p.rows[side] * key.rowBytes[side]
	}
	if left, right := p.rows[plan.Left], p.rows[plan.Right]; m.canMatch(key) && !m.canDeduplicateRight() {
		p.pairBytes = pairCostFactor * max(left*right-max(left, right), 0) * (key.rowBytes[plan.Left] + key.rowBytes[plan.Right])
	}
	p.topKeyRows = p.rows
	p.topKeyBytes = p.computeLoad()
	return p
}

// indexHotKeys returns joinPlan.HotKeys as a map, keyed by the hash of HotKey.Key.
func (m *model) indexHotKeys(joinPlan plan.Plan) map[uint64]plan.HotKey {
	types := m.ListKeyTypes()
	hotKeys := make(map[uint64]plan.HotKey, len(joinPlan.HotKeys))
	for _, hotKey := range joinPlan.HotKeys {
		hotKeys[hotKey.Key.Hash(types)] = hotKey
	}
	return hotKeys
}

// getPartitionCount returns joinPlan.Partitions if joinPlan.Repartition is true, and
// otherwise m.partitionCount.
func (m *model) getPartitionCount(joinPlan plan.Plan) int {
	if joinPlan.Repartition {
		return joinPlan.Partitions
	}
	return m.partitionCount
}

// findPartition returns the index of the shuffle partition of k, among partitionCount
// partitions, if k is neither salted nor split. hasSalts is true if the shuffle key includes
// a salt, which is 0 for k.
func (k *scaledKey) findPartition(hasSalts bool, partitionCount int) int {
	if hasSalts {
		return spark.ComputePartition(spark.HashInt(0, k.sparkHash), partitionCount)
	}
	return spark.ComputePartition(k.sparkHash, partitionCount)
}

// predictShuffle returns the partitions of joinPlan's shuffle, or nil if joinPlan broadcasts
// a side. It assigns each of m.keys to a partition by Spark's hash, and distributes the
// remaining rows uniformly.
func (m *model) predictShuffle(joinPlan plan.Plan) shuffle {
	return m.predictShuffleWithSalts(joinPlan, joinPlan.HasSalts())
}

// predictShuffleWithSalts is like predictShuffle, but uses hasSalts instead of
// joinPlan.HasSalts() to decide whether the shuffle key includes a salt.
func (m *model) predictShuffleWithSalts(joinPlan plan.Plan, hasSalts bool) shuffle {
	if joinPlan.Broadcast != [2]bool{} {
		return nil
	}
	partitions := make(shuffle, m.getPartitionCount(joinPlan))
	hotKeys := m.indexHotKeys(joinPlan)
	uniform := m.newTailPartition(joinPlan)
	for _, key := range m.keys {
		rows := m.newKeyPartition(key, joinPlan)
		home := &partitions[key.findPartition(hasSalts, len(partitions))]
		hotKey, isHot := hotKeys[key.Hash]
		switch {
		case !m.canMatch(key) && joinPlan.Nulls == plan.NullsSalted:
			fraction := m.estimateUnspreadFraction(key.getHeavierSide(), len(partitions))
			home.addScaled(&rows, fraction)
			uniform.addScaled(&rows, 1-fraction)
		case !m.canMatch(key) && joinPlan.Nulls == plan.NullsSplit:
		case !m.canMatch(key) || !isHot:
			home.addScaled(&rows, 1)
		case hotKey.CountSalts() > 0:
			fraction := m.estimateUnspreadFraction(hotKey.Side, min(hotKey.CountSalts(), len(partitions)))
			home.addScaled(&rows, fraction)
			rows.scaleSide(hotKey.Side, (1-fraction)/float64(hotKey.CountSalts()))
			partitions.addSalts(&rows, hotKey)
		}
	}
	uniform.topKeyBytes = 0
	for i := range partitions {
		partitions[i].addScaled(&uniform, 1/float64(len(partitions)))
	}
	return partitions
}

// addSalts adds saltRows, the rows of one salt of hotKey, to the partition of each of its salts.
func (s shuffle) addSalts(saltRows *partition, hotKey plan.HotKey) {
	saltCounts := make([]int32, len(s))
	for salt := range hotKey.IterateSalts() {
		saltCounts[spark.ComputePartition(spark.HashInt(salt, saltRows.topKey.sparkHash), len(s))]++
	}
	for i, count := range saltCounts {
		if count > 0 {
			s[i].addScaled(saltRows, float64(count))
		}
	}
}

// estimateUnspreadFraction returns the fraction of a salted key's rows on side that one
// partition receives in excess of 1/partitionCount, because identical rows are assigned the
// same salt. It returns 0 if m.sizes[side].distinctRows is 0.
func (m *model) estimateUnspreadFraction(side plan.Side, partitionCount int) float64 {
	if m.sizes[side].distinctRows == 0 {
		return 0
	}
	return max(1/m.sizes[side].distinctRows-1/float64(partitionCount), 0)
}

// newTailPartition returns a partition with all the rows that joinPlan shuffles and whose key is
// not in m.keys.
func (m *model) newTailPartition(joinPlan plan.Plan) partition {
	tail := partition{rows: [2]float64{m.sizes[plan.Left].tailRows, m.sizes[plan.Right].tailRows}}
	if joinPlan.DistinctRight {
		keys := m.Inputs[plan.Right].Profile.Summary.NonNullKeys()
		tail.rows[plan.Right] *= float64(keys.EstimateDistinctCount()) / float64(max(keys.RowCount(), 1))
	}
	for _, side := range plan.Sides {
		if m.shufflesNulls(side) && joinPlan.Nulls != plan.NullsSplit {
			tail.rows[side] += m.sizes[side].nullTailRows
		}
		tail.bytes[side] = tail.rows[side] * m.sizes[side].rowBytes
	}
	return tail
}
