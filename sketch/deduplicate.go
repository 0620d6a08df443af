package sketch

import "slices"

// Deduplicate returns the summary of a table that has one row for each distinct key of s. Its row
// count is s's estimate of the distinct keys, so it is exact only if that is.
func (s *Summary) Deduplicate() *Summary {
	distinct := &Summary{nonIntegerExamples: slices.Clone(s.nonIntegerExamples)}
	distinct.nonNullKeys.loadDistinctKeys(&s.nonNullKeys)
	distinct.nullKeys.loadDistinctKeys(&s.nullKeys)
	for slot := range s.exactCounts.iterateEntries() {
		distinct.exactCounts.insertEntry(slot.Hash, min(slot.Rows, 2), struct{}{})
	}
	return distinct
}

// loadDistinctKeys initializes the empty sketch f with one row for each key of other.
func (f *FrequencySketch) loadDistinctKeys(other *FrequencySketch) {
	f.rowCount = other.EstimateDistinctCount()
	for slot, tracked := range other.tracked.iterateEntries() {
		f.admitKey(slot.Hash, 1, 0, tracked.key)
	}
	if other.approximate == nil {
		return
	}
	f.threshold = 1
	f.approximate = newApproximateState()
	f.approximate.distinct.hll = other.approximate.distinct.hll.Clone()
	f.approximate.countMin.fillCounters(1)
	f.approximate.sampler.limit = other.approximate.sampler.limit
	for slot := range other.approximate.sampler.iterateEntries() {
		f.approximate.sampler.addRows(slot.Hash, 1)
	}
}
