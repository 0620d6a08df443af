package sketch

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
)

// SampleSize is the k of the KMV sample. A proportion that is estimated from k keys has a
// standard error of at most 0.5/sqrt(k), or 0.4%.
const SampleSize = 1 << 14

// Sample is a KMV (k minimum values) sample: the SampleSize keys with the smallest hashes,
// and their exact counts. It is uniform over the distinct keys. The samples of two tables
// are coordinated, because they use the same hash.
type Sample struct {
	// Keys contains the hash and exact row count of each sampled key, in ascending order of
	// Hash.
	Keys []HashCount
	// Limit is the inclusive upper bound of the sampled hash range: Keys contains every key
	// whose hash is at most Limit. It is math.MaxUint64 if Keys contains all keys.
	Limit uint64
}

// HashCount is the hash of a key and a row count. Unlike a HeavyHitter, it has no key value
// and no error bound. In a Sample and in AggregatedCounts, Rows is exact.
type HashCount struct {
	Hash uint64
	Rows int64
}

// kmvSampler counts every key whose hash is at most limit. It lowers limit lazily, so it
// stores up to 2*SampleSize keys.
type kmvSampler struct {
	table[struct{}]
	limit uint64
}

func (s *kmvSampler) addRows(hash uint64, rows int64) {
	if hash > s.limit || s.incrementExistingEntry(hash, rows) {
		return
	}
	s.insertEntry(hash, rows, struct{}{})
	if s.len == 2*SampleSize {
		s.trimToSampleSize()
	}
}

// trimToSampleSize lowers s.limit so that between 1 and 1.5 times SampleSize keys remain. Hashes
// are uniformly distributed, so a histogram of their top bits determines the new limit
// without a sort.
func (s *kmvSampler) trimToSampleSize() {
	// histogramBits yields 512 to 1,024 buckets up to s.limit, so 2*SampleSize uniform hashes
	// average at most 64 per bucket.
	const maxLen, histogramBits = SampleSize * 3 / 2, 10
	for s.len > maxLen {
		var histogram [1 << histogramBits]int
		shift := max(bits.Len64(s.limit)-histogramBits, 0)
		for slot := range s.iterateEntries() {
			histogram[slot.Hash>>shift]++
		}
		bucket := 0
		keptCount := histogram[0]
		for keptCount <= SampleSize {
			bucket++
			keptCount += histogram[bucket]
		}
		if keptCount > maxLen { // the hashes are not uniform, so fall back to a sort
			s.reduceHashLimit(buildSample(&s.table, s.limit).Limit)
			return
		}
		s.reduceHashLimit(uint64(bucket+1)<<shift - 1)
	}
}

func (s *kmvSampler) reduceHashLimit(limit uint64) {
	if limit < s.limit {
		s.limit = limit
		s.removeEntries(func(slot HashCount, _ *struct{}) bool { return slot.Hash > limit })
	}
}

func (s *kmvSampler) mergeSample(other *kmvSampler) {
	s.reduceHashLimit(other.limit)
	for slot := range other.iterateEntries() {
		s.addRows(slot.Hash, slot.Rows)
	}
}

// hasAllKeys reports whether the Sample of s includes every key that was added.
func (s *kmvSampler) hasAllKeys() bool { return s.limit == math.MaxUint64 && s.len <= SampleSize }

// buildSample returns the Sample of counts, which must contain every key whose hash is at
// most limit.
func buildSample[T any](counts *table[T], limit uint64) Sample {
	keys := make([]HashCount, 0, counts.len)
	for slot := range counts.iterateEntries() {
		keys = append(keys, slot)
	}
	slices.SortFunc(keys, func(a, b HashCount) int { return cmp.Compare(a.Hash, b.Hash) })
	if len(keys) > SampleSize {
		keys = keys[:SampleSize]
		limit = keys[SampleSize-1].Hash
	}
	return Sample{Keys: keys, Limit: limit}
}
