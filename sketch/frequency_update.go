package sketch

import (
	"math"
	"math/bits"

	"github.com/axiomhq/hyperloglog"
)

const (
	// thresholdDivisor limits the threshold to rowCount/thresholdDivisor, which is
	// MinShare/2 of the rows.
	thresholdDivisor = 2 / MinShare
	// chunkRows is the maximum number of rows that are hashed at a time. Their hashes occupy 8
	// KiB, which fits in the L1 cache.
	chunkRows = 1 << 10
	// maxExactBytes limits the key text in an exact table, so that long keys cannot use
	// unbounded memory. It allows SampleSize keys of 256 bytes.
	maxExactBytes = 4 << 20
	// maxSmallTableLen is the number of tracked keys up to which pruneTrackedKeys keeps the
	// threshold near estimateCounterNoise, for tighter bounds. It is empirical: a larger table
	// causes more cache misses.
	maxSmallTableLen = 1 << 12
)

// keyFunc returns the key whose hash is at index i of a chunk. It is called only when that
// key is admitted, so untracked keys are never packed.
type keyFunc func(i int) packedKey

// addChunk counts hashes, which has at most chunkRows elements. hashes[i] has the weight
// weights[i], or 1 if weights is nil, and the key value getKey(i).
func (f *FrequencySketch) addChunk(hashes []uint64, weights []int64, getKey keyFunc) {
	switch {
	case f.approximate == nil:
		for i, hash := range hashes {
			rows := getWeight(weights, i)
			f.rowCount += rows
			if rows > 0 && !f.tracked.incrementExistingEntry(hash, rows) {
				f.admitKey(hash, rows, 0, getKey(i))
			}
		}
	case weights != nil || f.rowCount >= saturatedCounter-chunkRows:
		for i, hash := range hashes {
			f.addWeightedRows(hash, getWeight(weights, i), getKey, i)
		}
	default:
		f.addUnweightedRows(hashes, getKey)
	}
	f.pruneTrackedKeys()
}

// addUnweightedRows adds one row for each of hashes; getKey supplies the value of each admitted
// key. No Count-Min counter may saturate during the call. To avoid branch mispredictions,
// each condition is evaluated into a bitmask of 64 rows, and only the set bits are visited.
func (f *FrequencySketch) addUnweightedRows(hashes []uint64, getKey keyFunc) {
	state := f.approximate
	for start := 0; start < len(hashes); start += 64 {
		block := hashes[start:min(start+64, len(hashes))]
		for mask := state.countMin.incrementCounters(block, uint32(f.threshold)); mask != 0; mask &= mask - 1 {
			if i := FindLowestBit(mask); !f.tracked.incrementExistingEntry(block[i], 1) {
				f.admitKey(block[i], 1, f.threshold, getKey(start+i))
			}
		}
		for mask := state.selectCandidates(block); mask != 0; mask &= mask - 1 {
			state.updateSampleAndHyperLogLog(block[FindLowestBit(mask)], 1)
		}
	}
	f.rowCount += int64(len(hashes))
}

// FindLowestBit returns the index of the lowest set bit of word. It equals
// bits.TrailingZeros64, which compiles to an instruction that is slow on some processors.
func FindLowestBit(word uint64) int { return bits.OnesCount64(^word & (word - 1)) }

func getWeight(weights []int64, i int) int64 {
	if weights == nil {
		return 1
	}
	return weights[i]
}

// addWeightedRows adds rows to the count of the key with hash, whose value is getKey(i). The
// caller must call pruneTrackedKeys afterwards.
func (f *FrequencySketch) addWeightedRows(hash uint64, rows int64, getKey keyFunc, i int) {
	if rows == 0 {
		return
	}
	f.rowCount += rows
	maxError := f.getUntrackedBound(hash)
	if f.approximate != nil {
		f.approximate.addRows(hash, rows)
	}
	if maxError+rows > f.threshold && !f.tracked.incrementExistingEntry(hash, rows) {
		f.admitKey(hash, rows, maxError, getKey(i))
	}
}

// admitKey inserts key into f.tracked under hash, with rows as its initial count and
// maxError as its error bound. hash must not already be tracked.
func (f *FrequencySketch) admitKey(hash uint64, rows, maxError int64, key packedKey) {
	f.tracked.insertEntry(hash, rows, trackedKey{key: key, maxError: maxError})
	f.keyBytes += len(key)
}

func newApproximateState() *approximateState {
	state := &approximateState{countMin: new(countMin)}
	prefaultMemory(state.countMin[:])
	state.sampler.limit = math.MaxUint64
	state.distinct.hll = hyperloglog.New16NoSparse()
	return state
}

func (a *approximateState) addRows(hash uint64, rows int64) {
	a.countMin.addRows(hash, rows)
	a.updateSampleAndHyperLogLog(hash, rows)
}

// selectCandidates returns a bitmask in which bit i is set if hashes[i] may change the KMV
// sample or the HyperLogLog. hashes has at most 64 elements.
func (a *approximateState) selectCandidates(hashes []uint64) (mask uint64) {
	limit := a.sampler.limit
	for i := len(hashes) - 1; i >= 0; i-- {
		mask += mask + uint64(boolToInt(hashes[i] <= limit)|boolToInt(a.distinct.mayRaiseRegister(hashes[i])))
	}
	return mask
}

func (a *approximateState) updateSampleAndHyperLogLog(hash uint64, rows int64) {
	if hash <= a.sampler.limit {
		a.sampler.addRows(hash, rows)
	}
	if a.distinct.mayRaiseRegister(hash) {
		a.distinct.addHash(hash)
	}
}

// switchToApproximateMode builds the approximate state from the tracked counts, which must
// still be exact.
func (f *FrequencySketch) switchToApproximateMode() {
	f.approximate = newApproximateState()
	for slot := range f.tracked.iterateEntries() {
		f.approximate.addRows(slot.Hash, slot.Rows)
	}
}

// pruneTrackedKeys limits the number of tracked keys by raising f.threshold. With at most
// maxSmallTableLen tracked keys, the threshold is capped at estimateCounterNoise, which
// keeps the bounds tight. With more keys, it rises to f.rowCount/thresholdDivisor.
//
// raiseThreshold scans all tracked keys, so pruneTrackedKeys calls it only for a relative increase
// above 1/4 (1/32 for a small table), or if the key count exceeds f.pruneAtLen. Both
// fractions are empirical.
func (f *FrequencySketch) pruneTrackedKeys() {
	if f.approximate == nil {
		if f.tracked.len <= SampleSize && f.keyBytes <= maxExactBytes {
			return
		}
		f.switchToApproximateMode()
	}
	target := f.rowCount / thresholdDivisor
	minIncrease := f.threshold / 4
	if f.tracked.len <= maxSmallTableLen {
		target = min(target, estimateCounterNoise(f.rowCount))
		minIncrease = f.threshold / 32
	}
	if target > f.threshold && (target > f.threshold+minIncrease || f.tracked.len > f.pruneAtLen) {
		f.raiseThreshold(target)
	}
}

// raiseThreshold sets f.threshold, and evicts each tracked key whose upper bound is at most
// threshold.
func (f *FrequencySketch) raiseThreshold(threshold int64) {
	f.threshold = threshold
	f.tracked.removeEntries(func(slot HashCount, tracked *trackedKey) bool {
		return slot.Rows+tracked.maxError <= threshold || f.approximate.countMin.getUpperBound(slot.Hash) <= threshold
	})
	f.pruneAtLen = max(maxSmallTableLen, 2*f.tracked.len) // doubling amortizes the cost of removeEntries
}

// mergeSketch adds the row counts of other to f, and merges their Count-Min sketches, KMV samples
// and HyperLogLogs. It does not modify other.
func (f *FrequencySketch) mergeSketch(other *FrequencySketch) error {
	if other.approximate == nil {
		for slot, tracked := range other.tracked.iterateEntries() {
			f.addWeightedRows(slot.Hash, slot.Rows, func(int) packedKey { return tracked.key }, 0)
		}
		f.pruneTrackedKeys()
		return nil
	}
	if f.approximate == nil {
		f.switchToApproximateMode()
	}
	// A key's merged maxError is the sum of both sketches' bounds on its uncounted rows.
	for slot, tracked := range f.tracked.iterateEntries() {
		if otherRows, otherTracked := other.tracked.findEntry(slot.Hash); otherRows > 0 {
			tracked.maxError += otherTracked.maxError
		} else {
			tracked.maxError += other.getUntrackedBound(slot.Hash)
		}
	}
	for slot, tracked := range other.tracked.iterateEntries() {
		if !f.tracked.incrementExistingEntry(slot.Hash, slot.Rows) {
			f.admitKey(slot.Hash, slot.Rows, tracked.maxError+f.getUntrackedBound(slot.Hash), tracked.key)
		}
	}
	f.rowCount += other.rowCount
	f.approximate.countMin.mergeCounters(other.approximate.countMin)
	f.approximate.sampler.mergeSample(&other.approximate.sampler)
	f.raiseThreshold(f.threshold + other.threshold)
	f.pruneTrackedKeys()
	return f.approximate.distinct.hll.Merge(other.approximate.distinct.hll)
}
