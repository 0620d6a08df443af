package sketch

import (
	"fmt"
	"slices"

	"github.com/unskew/unskew/schema"
)

// chunkBuffers contains the scratch buffers that Summary.addChunk reuses between chunks.
type chunkBuffers struct {
	// hashes receives each row's key hash. columnHashes receives one column's hashes, and is
	// used only for a composite key.
	hashes, columnHashes [chunkRows]uint64
	weights              [chunkRows]int64
	hasNull              [chunkRows]bool
	// rowIndexes maps each index of hashes to its row in the chunk, after partitionNulls.
	rowIndexes   [chunkRows]uint16
	text, packed []byte
	hashCaches   []hashCache // hashCaches[i] is the hashCache of key column i
}

// Add counts the rows of batch, whose columns are the key's columns in order. It keeps no
// reference to batch. After an error, s must be discarded.
func (s *Summary) Add(batch *schema.Batch) error { return s.addBatch(batch, nil) }

// addBatch implements Add. If cache is not nil, unweighted non-NULL rows are counted by
// cache.addChunk.
func (s *Summary) addBatch(batch *schema.Batch, cache *hotKeyCache) error {
	if err := s.setColumnCount(len(batch.Columns)); err != nil {
		return err
	}
	remainingRows := MaxRows - s.RowCount()
	if cache != nil {
		remainingRows -= cache.bufferedRows
	}
	if err := validateWeights(batch, remainingRows); err != nil {
		return err
	}
	if s.buffers == nil {
		s.buffers = &chunkBuffers{hashCaches: make([]hashCache, len(batch.Columns))}
	}
	for start := 0; start < batch.RowCount; start += chunkRows {
		if err := s.addChunk(batch, start, min(chunkRows, batch.RowCount-start), cache); err != nil {
			return err
		}
	}
	return nil
}

// validateWeights returns an error if a weight of batch is negative, or if their sum
// exceeds remainingRows.
func validateWeights(batch *schema.Batch, remainingRows int64) error {
	if batch.Weights == nil && int64(batch.RowCount) > remainingRows {
		return errTooManyRows
	}
	for _, weight := range batch.Weights {
		if weight < 0 {
			return fmt.Errorf("a weight is negative: %d", weight)
		}
		remainingRows -= weight
		if remainingRows < 0 {
			return errTooManyRows
		}
	}
	return nil
}

// addChunk counts the rows [start, start+rowCount) of batch. cache may be nil; see addBatch.
func (s *Summary) addChunk(batch *schema.Batch, start, rowCount int, cache *hotKeyCache) error {
	buffers := s.buffers
	hashes, hasNull, err := s.hashChunk(batch, start, rowCount)
	if err != nil {
		return err
	}
	var weights []int64
	if batch.Weights != nil {
		weights = batch.Weights[start:][:rowCount]
	}
	if s.exactCounts.len > 0 {
		for i, hash := range hashes {
			s.exactCounts.incrementExistingEntry(hash, getWeight(weights, i))
		}
	}
	getKey := func(i int) packedKey { return buffers.packKey(batch, start+i) }
	if hasNull != nil {
		var nullWeights []int64
		nonNullCount := buffers.partitionNulls(hasNull)
		if weights != nil {
			for i, row := range buffers.rowIndexes[:rowCount] {
				buffers.weights[i] = weights[row]
			}
			weights = buffers.weights[:nonNullCount]
			nullWeights = buffers.weights[nonNullCount:rowCount]
		}
		getKey = func(i int) packedKey { return buffers.packKey(batch, start+int(buffers.rowIndexes[i])) }
		s.nullKeys.addChunk(hashes[nonNullCount:], nullWeights, func(i int) packedKey { return getKey(nonNullCount + i) })
		hashes = hashes[:nonNullCount]
	}
	if cache != nil && weights == nil {
		cache.addChunk(&s.nonNullKeys, hashes, getKey)
	} else {
		s.nonNullKeys.addChunk(hashes, weights, getKey)
	}
	return nil
}

// hashChunk returns the key hash of each row in [start, start+rowCount) of batch, and
// whether each key contains a NULL. hasNull is nil if no key contains a NULL. It also
// records each text column's first non-integer value in s.nonIntegerExamples.
func (s *Summary) hashChunk(batch *schema.Batch, start, rowCount int) (hashes []uint64, hasNull []bool, err error) {
	buffers := s.buffers
	hashes = buffers.hashes[:rowCount]
	columnHashes := hashes
	if len(batch.Columns) > 1 {
		columnHashes = buffers.columnHashes[:rowCount]
	}
	end := start + rowCount
	for i := range batch.Columns {
		column := &batch.Columns[i]
		hasNonInteger, err := hashVector(column, columnHashes, start, &buffers.hashCaches[i])
		if err != nil {
			return nil, nil, err
		}
		if hasNonInteger && column.Type.Kind == schema.Text && s.nonIntegerExamples[i].Null {
			s.nonIntegerExamples[i] = findFirstNonIntegerValue(column, batch.Weights, start, end)
		}
		for row := column.FindNextNull(start, end); row < end; row = column.FindNextNull(row+1, end) {
			if hasNull == nil {
				hasNull = buffers.hasNull[:rowCount]
				clear(hasNull)
			}
			hasNull[row-start] = true
			columnHashes[row-start] = NullHash
		}
		if len(batch.Columns) == 1 {
			break
		}
		for row, hash := range columnHashes {
			seed := hashes[row]
			if i == 0 {
				seed = sparkSeed
			}
			hashes[row] = hashWord(hash, seed)
		}
	}
	return hashes, hasNull, nil
}

// maxExampleBytes is the length to which each value in Summary.nonIntegerExamples is
// truncated, so that error messages that quote it have a bounded length.
const maxExampleBytes = 40

// findFirstNonIntegerValue returns the first value in the rows [start, end) of the text vector
// column that is not a canonical integer and has a positive weight in weights. It returns NULL
// if there is no such value.
func findFirstNonIntegerValue(column *schema.Vector, weights []int64, start, end int) schema.Value {
	for row := start; row < end; row++ {
		text := column.Bytes[column.Spans[row].Start:column.Spans[row].End]
		if _, ok := parseCanonicalInt(text); !ok && !column.IsNull(row) && getWeight(weights, row) > 0 {
			return schema.Value{Text: string(text[:min(len(text), maxExampleBytes)])}
		}
	}
	return schema.Value{Null: true}
}

// packKey returns the key values at index row of batch as a newly allocated packedKey.
func (b *chunkBuffers) packKey(batch *schema.Batch, row int) packedKey {
	b.packed = b.packed[:0]
	for i := range batch.Columns {
		column := &batch.Columns[i]
		b.text = b.text[:0]
		if !column.IsNull(row) {
			b.text = column.AppendText(b.text, row)
		}
		b.packed = appendPackedValue(b.packed, b.text, column.IsNull(row))
	}
	return packedKey(b.packed)
}

var identityPermutation = func() (indexes [chunkRows]uint16) {
	for i := range indexes {
		indexes[i] = uint16(i)
	}
	return indexes
}()

// partitionNulls moves the hashes of the rows for which hasNull is true to the end of the
// chunk, and records the permutation in b.rowIndexes.
func (b *chunkBuffers) partitionNulls(hasNull []bool) (nonNullCount int) {
	b.rowIndexes = identityPermutation
	end := len(hasNull)
	for row, isNull := range slices.Backward(hasNull) {
		if isNull {
			end--
			b.hashes[row], b.hashes[end] = b.hashes[end], b.hashes[row]
			b.rowIndexes[row], b.rowIndexes[end] = b.rowIndexes[end], b.rowIndexes[row]
		}
	}
	return end
}
