package sketch

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/axiomhq/hyperloglog"

	"github.com/unskew/unskew/schema"
)

// HeavyDivisor defines AggregatedCounts.Heavy: a key is heavy if its row count exceeds
// AggregatedCounts.Rows/HeavyDivisor, rounded down. There are fewer than HeavyDivisor heavy
// keys.
const HeavyDivisor = int(thresholdDivisor)

// AggregatedCounts contains the per-key row counts that an external engine computed, limited
// to the data required to build a FrequencySketch. Each key is in Heavy, in Light, or
// summarized by Unlisted.
type AggregatedCounts struct {
	Rows int64
	// Heavy lists every key with more than Rows/HeavyDivisor rows. Min must equal Max in each
	// element.
	Heavy []HeavyHitter
	// Light lists any subset of the keys that are not in Heavy, in any order. The listed keys
	// whose hash is below Unlisted.MinHash form the KMV sample.
	Light []HashCount
	// Unlisted is nil if every key is in Heavy or Light.
	Unlisted *UnlistedKeys
}

// UnlistedKeys summarizes the keys that are in neither AggregatedCounts.Heavy nor
// AggregatedCounts.Light.
type UnlistedKeys struct {
	// MaxRows is an upper bound on the row count of each unlisted key.
	MaxRows int64
	// MinHash is a lower bound on the hash of each unlisted key.
	MinHash uint64
	// Registers contains one hash for each non-empty HyperLogLog register. The top 16 bits are
	// the register's index, and the low 48 bits have as many leading zeros as those of the
	// register's smallest hash. The registers may also reflect listed keys.
	Registers []uint64
}

// EstimateDistinctCount returns the number of distinct keys that a HyperLogLog estimates
// from u.Registers.
func (u *UnlistedKeys) EstimateDistinctCount() uint64 {
	hll := hyperloglog.New16NoSparse()
	for _, hash := range u.Registers {
		hll.InsertHash(hash)
	}
	return hll.Estimate()
}

// AggregatedSummary contains the precomputed counts from which BuildSummary creates a
// Summary without reading the rows.
type AggregatedSummary struct {
	// Keys counts the rows with no NULL in any key column, and Nulls counts the rows with at
	// least one NULL.
	Keys, Nulls AggregatedCounts
	// NonInteger contains, for each key column, the example for Summary.FindNonIntegerValue, or NULL.
	NonInteger []schema.Value
	// ExactCountKeys is the argument for Summary.SetExactCountKeys. Each of these keys that has
	// rows must be listed in AggregatedCounts.Heavy or AggregatedCounts.Light.
	ExactCountKeys []uint64
}

// ErrInconsistent is wrapped by the error that AggregatedSummary.BuildSummary returns if its
// counts are contradictory or out of range.
var ErrInconsistent = errors.New("the counts contradict each other")

// BuildSummary returns a Summary that has the same guarantees as the result of Summary.Add,
// and that supports Summary.Merge. If the counts in a are invalid, the error wraps
// ErrInconsistent.
func (a *AggregatedSummary) BuildSummary() (*Summary, error) {
	columnCount := len(a.NonInteger)
	if err := cmp.Or(a.Keys.validateCounts(columnCount, false), a.Nulls.validateCounts(columnCount, true)); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInconsistent, err)
	}
	if a.Keys.Rows > MaxRows-a.Nulls.Rows {
		return nil, fmt.Errorf("%w: %w", ErrInconsistent, errTooManyRows)
	}
	summary := new(Summary)
	for _, example := range a.NonInteger {
		example.Text = example.Text[:min(len(example.Text), maxExampleBytes)]
		summary.nonIntegerExamples = append(summary.nonIntegerExamples, example)
	}
	summary.nonNullKeys.loadCounts(&a.Keys)
	summary.nullKeys.loadCounts(&a.Nulls)
	summary.SetExactCountKeys(a.ExactCountKeys)
	for _, key := range append(a.Keys.listKeys(), a.Nulls.listKeys()...) {
		summary.exactCounts.incrementExistingEntry(key.Hash, key.Rows)
	}
	return summary, nil
}

// listKeys returns the hash and row count of each key in c.Heavy, followed by c.Light.
func (c *AggregatedCounts) listKeys() []HashCount {
	keys := make([]HashCount, 0, len(c.Heavy)+len(c.Light))
	for _, heavy := range c.Heavy {
		keys = append(keys, HashCount{heavy.Hash, heavy.Min})
	}
	return append(keys, c.Light...)
}

// validateCounts returns an error if the counts in c are contradictory or out of range. Each
// key in c.Heavy must have columnCount values, and must include a NULL if and only if
// hasNull is true.
func (c *AggregatedCounts) validateCounts(columnCount int, hasNull bool) error {
	if c.Rows < 0 || c.Rows > MaxRows {
		return fmt.Errorf("row count is %d, expected 0 to %d", c.Rows, MaxRows)
	}
	threshold := c.Rows / thresholdDivisor
	remainingRows := c.Rows
	seen := make(map[uint64]bool, len(c.Heavy)+len(c.Light))
	for i, key := range c.listKeys() {
		isHeavy := i < len(c.Heavy)
		switch {
		case seen[key.Hash]:
			return fmt.Errorf("key %d repeats an earlier key", i)
		case key.Rows <= 0 || key.Rows > remainingRows:
			return fmt.Errorf("key %d has %d rows, expected 1 to %d", i, key.Rows, remainingRows)
		case isHeavy != (key.Rows > threshold):
			return fmt.Errorf("key %d has %d rows and heavy=%t, but the threshold is %d", i, key.Rows, isHeavy, threshold)
		case isHeavy && len(c.Heavy[i].Key) != columnCount:
			return fmt.Errorf("key %d has %d columns, expected %d", i, len(c.Heavy[i].Key), columnCount)
		case isHeavy && c.Heavy[i].Key.HasNull() != hasNull:
			return fmt.Errorf("key %d has NULL=%t, expected %t", i, !hasNull, hasNull)
		}
		seen[key.Hash] = true
		remainingRows -= key.Rows
	}
	switch unlisted := c.Unlisted; {
	case unlisted == nil:
		if remainingRows != 0 {
			return fmt.Errorf("the keys have %d rows in total, expected %d", c.Rows-remainingRows, c.Rows)
		}
	case unlisted.MaxRows <= 0 || unlisted.MaxRows > min(threshold, remainingRows):
		return fmt.Errorf("the largest unlisted key has %d rows, expected 1 to %d", unlisted.MaxRows, min(threshold, remainingRows))
	case unlisted.MinHash == 0:
		return errors.New("the smallest unlisted hash is 0, which leaves no range for the KMV sample")
	case len(unlisted.Registers) == 0:
		return errors.New("the unlisted keys have no HyperLogLog registers")
	}
	return nil
}

// loadCounts initializes the empty sketch f from counts, which must have passed
// validateCounts.
func (f *FrequencySketch) loadCounts(counts *AggregatedCounts) {
	f.rowCount = counts.Rows
	for _, heavy := range counts.Heavy {
		f.admitKey(heavy.Hash, heavy.Min, 0, heavy.Key.packValues())
	}
	if counts.Unlisted == nil && len(counts.Light) == 0 && len(counts.Heavy) <= SampleSize {
		return
	}

	state := newApproximateState()
	f.approximate = state
	if counts.Unlisted != nil {
		f.threshold = counts.Unlisted.MaxRows
		state.sampler.limit = counts.Unlisted.MinHash - 1
		for _, hash := range counts.Unlisted.Registers {
			state.distinct.addHash(hash)
		}
	}
	for _, light := range counts.Light {
		f.threshold = max(f.threshold, light.Rows)
	}

	// The hashes of the unlisted keys are unknown, so every counter is initialized to
	// f.threshold. Each counter must bound the row count of each key that maps to it, but not
	// the sum of those counts.
	state.countMin.fillCounters(f.threshold)
	for _, key := range counts.listKeys() {
		first, second := state.countMin.locateCounters(key.Hash)
		*first = max(*first, saturateCounter(key.Rows))
		*second = max(*second, saturateCounter(key.Rows))
		state.sampler.addRows(key.Hash, key.Rows)
		state.distinct.addHash(key.Hash)
	}
}
