package sketch

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// MinShare is the minimum fraction of a FrequencySketch's rows at which a key is guaranteed
// to be tracked.
const MinShare = 0.0001

// Count bounds the row count of a key. The true count is in [Min, Max] for every input and
// after any merge; the range is not a confidence interval.
type Count struct{ Min, Max int64 }

// Estimate returns the midpoint of c.Min and c.Max, capped at 1.5 times c.Min. The cap
// applies if c.Min is small relative to c.Max, because such a key is more likely to be rare
// than to have been admitted late.
func (c Count) Estimate() int64 { return c.Min + min(c.Max-c.Min, c.Min)/2 }

// HeavyHitter is a tracked key of one table. Unlike a HashCount, it includes the key's
// value, and has row count bounds instead of an exact count.
type HeavyHitter struct {
	Key  Key
	Hash uint64
	Count
}

// FrequencySketch counts the rows of each key. It is an exact table up to SampleSize keys or
// maxExactBytes of key text, and approximate above either limit. The package comment states
// its invariant.
//
// Its methods may be called concurrently while its Summary is not being modified.
type FrequencySketch struct {
	rowCount int64
	// threshold is an upper bound on the row count of every untracked key. It is T in the
	// package comment's invariant.
	threshold int64
	// tracked maps each heavy hitter's hash to its row count since admission.
	tracked table[trackedKey]
	// approximate is nil while the sketch is an exact table.
	approximate *approximateState

	// keyBytes is the total length of the admitted keys. It is read only while approximate is nil.
	keyBytes int
	// pruneAtLen is the number of tracked keys above which pruneTrackedKeys applies any possible
	// increase of threshold, however small.
	pruneAtLen int
}

// trackedKey is the value type of FrequencySketch.tracked: a key's packed value and its
// error bound.
type trackedKey struct {
	key packedKey
	// maxError is an upper bound on the key's row count before admission.
	maxError int64
}

// approximateState contains the Count-Min sketch, KMV sample and HyperLogLog, which cover
// both tracked and untracked keys.
type approximateState struct {
	countMin *countMin
	sampler  kmvSampler
	distinct distinctCounter
}

// RowCount returns the exact number of rows added to f, summed over all keys.
func (f *FrequencySketch) RowCount() int64 { return f.rowCount }

// IsExact reports whether there are at most SampleSize distinct keys, in which case
// GetCount and EstimateDistinctCount are exact.
func (f *FrequencySketch) IsExact() bool {
	return f.approximate == nil || f.approximate.sampler.hasAllKeys()
}

// EstimateDistinctCount returns the number of distinct keys. The result is exact if f.IsExact(),
// and otherwise has a standard error of 0.4%.
func (f *FrequencySketch) EstimateDistinctCount() int64 {
	switch {
	case f.approximate == nil:
		return int64(f.tracked.len)
	case f.IsExact():
		return int64(f.approximate.sampler.len)
	}
	return int64(min(max(f.approximate.distinct.hll.Estimate(), SampleSize+1), uint64(f.rowCount)))
}

// GetCount returns bounds on the row count of the key with hash, whether or not that key is
// tracked.
func (f *FrequencySketch) GetCount(hash uint64) Count {
	rows, tracked := f.tracked.findEntry(hash)
	switch {
	case f.approximate == nil:
		return Count{rows, rows}
	case hash <= f.approximate.sampler.limit:
		rows, _ = f.approximate.sampler.findEntry(hash)
		return Count{rows, rows}
	case rows == 0:
		return Count{0, f.getUntrackedBound(hash)}
	}
	return Count{rows, min(rows+tracked.maxError, f.approximate.countMin.getUpperBound(hash))}
}

// getUntrackedBound returns an upper bound on the row count of the key with hash. The bound
// is valid only if that key is not tracked.
func (f *FrequencySketch) getUntrackedBound(hash uint64) int64 {
	if f.approximate == nil {
		return 0
	}
	return min(f.threshold, f.approximate.countMin.getUpperBound(hash))
}

// ComputeUntrackedMax returns an upper bound on the row count of every untracked key. The
// result is at most MinShare/2 of f.RowCount(), and is 0 only if every key is tracked. Each
// call scans the entire Count-Min sketch.
func (f *FrequencySketch) ComputeUntrackedMax() int64 {
	if f.approximate == nil {
		return 0
	}
	return min(f.threshold, f.approximate.countMin.computeMaxBound())
}

// ListHeavyHitters returns the tracked keys whose upper bound is at least minRows, by
// descending Count.Estimate. Every key whose row count exceeds ComputeUntrackedMax is
// tracked; less frequent keys may also be tracked.
func (f *FrequencySketch) ListHeavyHitters(minRows int64) []HeavyHitter {
	var heavyHitters []HeavyHitter
	for slot, tracked := range f.tracked.iterateEntries() {
		if slot.Rows+tracked.maxError < minRows {
			continue
		}
		if count := f.GetCount(slot.Hash); count.Max >= minRows {
			heavyHitters = append(heavyHitters, HeavyHitter{Key: tracked.key.unpackValues(), Hash: slot.Hash, Count: count})
		}
	}
	slices.SortFunc(heavyHitters, func(a, b HeavyHitter) int {
		if order := cmp.Compare(b.Estimate(), a.Estimate()); order != 0 {
			return order
		}
		return a.Key.Compare(b.Key)
	})
	return heavyHitters
}

// IterateTrackedHashes yields the hashes of the tracked keys, in unspecified order. It is
// faster than ListHeavyHitters(0), which unpacks and sorts the keys.
func (f *FrequencySketch) IterateTrackedHashes() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for slot := range f.tracked.iterateEntries() {
			if !yield(slot.Hash) {
				return
			}
		}
	}
}

// GetValue returns a copy of the tracked key with hash, or nil if that key is not tracked.
func (f *FrequencySketch) GetValue(hash uint64) Key {
	_, tracked := f.tracked.findEntry(hash)
	return tracked.key.unpackValues()
}

// BuildKMVSample returns the Sample of at most SampleSize keys with the smallest hashes.
// Each call sorts the keys; the result is not cached.
func (f *FrequencySketch) BuildKMVSample() Sample {
	if f.approximate == nil {
		return buildSample(&f.tracked, math.MaxUint64)
	}
	return buildSample(&f.approximate.sampler.table, f.approximate.sampler.limit)
}
