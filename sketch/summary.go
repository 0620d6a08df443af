package sketch

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/unskew/unskew/schema"
)

// MaxRows is the maximum total row weight of a Summary. It is small enough that adding
// several counts does not overflow an int64.
const MaxRows = 1 << 61

var errTooManyRows = fmt.Errorf("the weights add up to over the limit of %d rows", MaxRows)

// Summary contains the sketches of one table's key columns. The zero value is empty. Add,
// Merge, SetExactCountKeys and UnmarshalBinary require exclusive access; the remaining
// methods may be called concurrently.
type Summary struct {
	nonNullKeys, nullKeys FrequencySketch
	// nonIntegerExamples contains, for each key column, the example that FindNonIntegerValue returns,
	// or NULL. It is empty until setColumnCount is called.
	nonIntegerExamples []schema.Value
	// exactCounts maps each hash passed to SetExactCountKeys to its row count plus 1, because
	// table cannot store a count of 0.
	exactCounts table[struct{}]
	buffers     *chunkBuffers
}

// NonNullKeys returns the sketch of the rows that have no NULL in any key column.
func (s *Summary) NonNullKeys() *FrequencySketch { return &s.nonNullKeys }

// NullKeys returns the sketch of the rows that have a NULL in any key column. These keys can
// cause skew, because Spark shuffles equal tuples to one partition, and they match in a
// null-safe join.
func (s *Summary) NullKeys() *FrequencySketch { return &s.nullKeys }

// RowCount returns the exact total row count of s.NonNullKeys() and s.NullKeys().
func (s *Summary) RowCount() int64 { return s.nonNullKeys.rowCount + s.nullKeys.rowCount }

// ListHotKeys returns the non-NULL keys that have at least 2 rows and whose upper bound is
// at least minShare of s.RowCount(), by descending estimate. There are no false negatives if
// minShare is at least MinShare.
func (s *Summary) ListHotKeys(minShare float64) []HeavyHitter {
	candidates := s.nonNullKeys.ListHeavyHitters(ComputeHotThreshold(minShare, s.RowCount()))
	return slices.DeleteFunc(candidates, func(key HeavyHitter) bool { return key.Min < 2 })
}

// ComputeHotThreshold returns the minimum row count of a hot key: minShare times rowCount,
// rounded up, and at least 2.
func ComputeHotThreshold(minShare float64, rowCount int64) int64 {
	// Floating-point error can make the product slightly exceed an integer, as in 0.07 * 100.
	// Multiplying by 1-1e-15 prevents Ceil from rounding such a product up.
	return max(2, int64(math.Ceil(minShare*float64(rowCount)*(1-1e-15))))
}

// FindNonIntegerValue returns a value of the text key column at index column that is not a plain
// integer, such as 007 or abc. found is false if there is no such value. example is
// truncated to maxExampleBytes.
func (s *Summary) FindNonIntegerValue(column int) (example string, found bool) {
	if column >= len(s.nonIntegerExamples) {
		return "", false
	}
	return s.nonIntegerExamples[column].Text, !s.nonIntegerExamples[column].Null
}

// SetExactCountKeys enables exact counting of the keys in hashes for rows that are added
// later, regardless of frequency. Merge combines the exact counts, but MarshalBinary omits
// them.
func (s *Summary) SetExactCountKeys(hashes []uint64) {
	for _, hash := range hashes {
		if !s.exactCounts.containsHash(hash) {
			s.exactCounts.insertEntry(hash, 1, struct{}{})
		}
	}
}

// GetExactCount returns the exact row count of the key with hash. ok is false if hash was
// not passed to SetExactCountKeys.
func (s *Summary) GetExactCount(hash uint64) (rows int64, ok bool) {
	rowsPlusOne, _ := s.exactCounts.findEntry(hash)
	return max(rowsPlusOne-1, 0), rowsPlusOne > 0
}

// Merge adds the rows of other to s, without modifying other. Unless s or other is empty,
// both must have received the same hashes in SetExactCountKeys.
func (s *Summary) Merge(other *Summary) error {
	if other.RowCount() > MaxRows-s.RowCount() {
		return errTooManyRows
	}
	if len(other.nonIntegerExamples) > 0 {
		if err := s.setColumnCount(len(other.nonIntegerExamples)); err != nil {
			return fmt.Errorf("cannot merge sketches: %w", err)
		}
	}
	for i, example := range other.nonIntegerExamples {
		if s.nonIntegerExamples[i].Null {
			s.nonIntegerExamples[i] = example
		}
	}
	for slot := range other.exactCounts.iterateEntries() {
		if !s.exactCounts.incrementExistingEntry(slot.Hash, slot.Rows-1) && s.RowCount() == 0 {
			s.exactCounts.insertEntry(slot.Hash, slot.Rows, struct{}{})
		}
	}
	return errors.Join(s.nonNullKeys.mergeSketch(&other.nonNullKeys), s.nullKeys.mergeSketch(&other.nullKeys))
}

// setColumnCount records columnCount as the number of key columns. It returns an error if
// columnCount is 0 or differs from a previously recorded count.
func (s *Summary) setColumnCount(columnCount int) error {
	if columnCount == 0 {
		return errors.New("key column count is 0, expected at least 1")
	}
	if len(s.nonIntegerExamples) == 0 {
		s.nonIntegerExamples = slices.Repeat([]schema.Value{{Null: true}}, columnCount)
	}
	if columnCount != len(s.nonIntegerExamples) {
		return fmt.Errorf("key column count is %d, expected %d", columnCount, len(s.nonIntegerExamples))
	}
	return nil
}
