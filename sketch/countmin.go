package sketch

import "math"

// countMin is a blocked Count-Min sketch of depth 2, which provides an upper bound on the row
// count of any key. A key's two counters are in the two halves of one 64-byte block, so an
// update accesses one cache line.
type countMin [countMinBlocks][2 * countersPerHalf]uint32

const (
	// countMinBlockBits is the number of low hash bits that select a block. The next two groups
	// of 3 bits select a counter in each half of the block. Each half of the sketch has 65,536
	// counters, so a counter's mean is about a third of the maximum threshold,
	// rowCount/thresholdDivisor. The sketch occupies 512 KiB.
	countMinBlockBits = 13
	countMinBlocks    = 1 << countMinBlockBits
	countersPerHalf   = 8
	// saturatedCounter is the value of a counter that has overflowed. It never changes
	// again, and is not an upper bound.
	saturatedCounter = math.MaxUint32
)

func (c *countMin) locateCounters(hash uint64) (first, second *uint32) {
	block := &c[hash%countMinBlocks]
	return &block[hash>>countMinBlockBits%countersPerHalf], &block[countersPerHalf+hash>>(countMinBlockBits+3)%countersPerHalf]
}

func (c *countMin) addRows(hash uint64, rows int64) {
	first, second := c.locateCounters(hash)
	*first = saturateCounter(int64(*first) + rows)
	*second = saturateCounter(int64(*second) + rows)
}

// incrementCounters adds one row for each of at most 64 hashes, whose counters must not
// saturate. Bit i of the result is set if the bound of hashes[i] then exceeds threshold.
func (c *countMin) incrementCounters(hashes []uint64, threshold uint32) (mask uint64) {
	for _, hash := range hashes {
		first, second := c.locateCounters(hash)
		firstCount, secondCount := *first+1, *second+1
		*first, *second = firstCount, secondCount
		// The subtraction underflows and sets bit 63 if the smaller counter exceeds threshold.
		mask = mask>>1 | (uint64(threshold)-uint64(min(firstCount, secondCount)))&(1<<63)
	}
	return mask >> (64 - len(hashes))
}

func (c *countMin) getUpperBound(hash uint64) int64 {
	first, second := c.locateCounters(hash)
	return convertCounterToBound(min(*first, *second))
}

// computeMaxBound returns the maximum of getUpperBound over all hashes.
func (c *countMin) computeMaxBound() int64 {
	var maxBound uint32
	for i := range c {
		var firstMax, secondMax uint32
		for j := range countersPerHalf {
			firstMax = max(firstMax, c[i][j])
			secondMax = max(secondMax, c[i][countersPerHalf+j])
		}
		maxBound = max(maxBound, min(firstMax, secondMax))
	}
	return convertCounterToBound(maxBound)
}

func (c *countMin) mergeCounters(other *countMin) {
	for i := range c {
		for j, count := range &other[i] {
			c[i][j] = saturateCounter(int64(c[i][j]) + int64(count))
		}
	}
}

// estimateCounterNoise returns a value that a counter rarely exceeds after rowCount rows
// with distinct keys: 5 standard deviations above the mean of the counter's Poisson
// distribution.
func estimateCounterNoise(rowCount int64) int64 {
	mean := float64(rowCount) / (countMinBlocks * countersPerHalf)
	return int64(mean + 5*math.Sqrt(mean))
}

func saturateCounter(count int64) uint32 { return uint32(min(count, saturatedCounter)) }

// convertCounterToBound returns counter as an upper bound on a row count, or math.MaxInt64 if
// counter is saturated.
func convertCounterToBound(counter uint32) int64 {
	if counter == saturatedCounter {
		return math.MaxInt64
	}
	return int64(counter)
}

// fillCounters sets every counter to rows.
func (c *countMin) fillCounters(rows int64) {
	for i := range c {
		for j := range c[i] {
			c[i][j] = saturateCounter(rows)
		}
	}
}
