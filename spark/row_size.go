package spark

import (
	"encoding/binary"
	"slices"

	"github.com/pierrec/lz4/v4"

	"github.com/unskew/unskew/schema"
)

// These constants describe Spark's UnsafeRow, which consists of a NULL bitmap, one word per
// column, and the variable-length values. The bitmap and each value are padded to a multiple
// of wordBytes.
const (
	wordBytes = 8
	// maxInlinePrecision is the precision of the widest decimal that fits in a column's word.
	maxInlinePrecision = 18
)

// These constants describe a shuffle file, which is a sequence of length-prefixed rows,
// compressed in LZ4 blocks.
const (
	lengthPrefixBytes = 4
	// ShuffleBlockBytes is the default of spark.io.compression.lz4.blockSize.
	ShuffleBlockBytes = 32 << 10
	// shuffleSampleBytes limits the data that EstimateShuffleBytes compresses. LZ4 blocks are
	// compressed independently, so more than four blocks do not improve the accuracy measurably.
	shuffleSampleBytes = 4 * ShuffleBlockBytes
)

// ComputeFixedRowBytes returns the size of an UnsafeRow of columnCount columns, without
// its variable-length values.
func ComputeFixedRowBytes(columnCount int) int {
	return wordBytes * ((columnCount+63)/64 + columnCount)
}

// IsVariableLength reports whether an UnsafeRow stores a value of type t after its
// fixed-size part.
func IsVariableLength(t schema.Type) bool {
	return t.Kind == schema.Text || t.Kind == schema.Binary || t.Precision > maxInlinePrecision
}

// PadToWord rounds byteCount up to a multiple of wordBytes, which is the size of a
// variable-length value in an UnsafeRow.
func PadToWord(byteCount int) int { return (byteCount + wordBytes - 1) / wordBytes * wordBytes }

// RowSample contains sampled rows of a table, for estimating the mean row size in Spark.
type RowSample struct {
	RowCount int
	// Columns lists the top-level columns in order. The element for an unsampled column is nil.
	Columns []*schema.Vector
	// OtherBytes is the mean total size per row of the values of the unsampled columns.
	OtherBytes float64

	compressor lz4.Compressor
}

// EstimateMemoryBytes returns the mean size in bytes of the rows of s as uncompressed
// UnsafeRows, including s.OtherBytes.
func (s *RowSample) EstimateMemoryBytes() float64 {
	if s.RowCount == 0 {
		return float64(ComputeFixedRowBytes(len(s.Columns))) + s.OtherBytes
	}
	var encoded []byte
	totalBytes := 0
	for row := range s.RowCount {
		encoded = s.appendRow(encoded[:0], func(int) int { return row })
		totalBytes += len(encoded) - lengthPrefixBytes
	}
	return float64(totalBytes)/float64(s.RowCount) + s.OtherBytes
}

// EstimateShuffleBytes returns the mean size of a row in a shuffle file, assuming that each
// column whose index is in constantColumns has the same value in every row. It returns 0 if
// s.RowCount is 0.
func (s *RowSample) EstimateShuffleBytes(constantColumns []int) float64 {
	if s.RowCount == 0 {
		return 0
	}
	constantRows := slices.Repeat([]int{-1}, len(s.Columns))
	unsampledBytes := s.OtherBytes
	for i, column := range s.Columns {
		if column == nil {
			unsampledBytes += wordBytes
		} else if slices.Contains(constantColumns, i) {
			constantRows[i] = max(slices.Index(column.Null, false), 0)
		}
	}
	var encoded []byte
	rowCount := 0
	for ; rowCount < s.RowCount && len(encoded) < shuffleSampleBytes; rowCount++ {
		encoded = s.appendRow(encoded, func(column int) int {
			if constantRows[column] >= 0 {
				return constantRows[column]
			}
			return rowCount
		})
	}
	compressedBytes := 0
	buffer := make([]byte, lz4.CompressBlockBound(ShuffleBlockBytes))
	for block := range slices.Chunk(encoded, ShuffleBlockBytes) {
		size, _ := s.compressor.CompressBlock(block, buffer) // cannot fail with a CompressBlockBound buffer
		compressedBytes += min(size, len(block))
	}
	// The unsampled columns are assumed to compress to half of unsampledBytes.
	return float64(compressedBytes)/float64(rowCount) + unsampledBytes/2
}

// appendRow appends a length prefix and an UnsafeRow to dst. It reads the value of column i
// from the row at index selectRow(i).
func (s *RowSample) appendRow(dst []byte, selectRow func(column int) int) []byte {
	start := len(dst) + lengthPrefixBytes
	fixedBytes := ComputeFixedRowBytes(len(s.Columns))
	dst = append(dst, make([]byte, lengthPrefixBytes+fixedBytes)...)
	wordsStart := start + fixedBytes - wordBytes*len(s.Columns)
	for i, column := range s.Columns {
		var word uint64
		switch row := selectRow(i); {
		case column == nil:
		case column.IsNull(row):
			dst[start+i/8] |= 1 << (i % 8)
		case IsVariableLength(column.Type):
			offset := len(dst)
			dst = column.AppendText(dst, row)
			size := len(dst) - offset
			word = uint64(offset-start)<<32 | uint64(size)
			dst = append(dst, make([]byte, PadToWord(size)-size)...)
		case len(column.Int64s) > 0:
			word = uint64(column.Int64s[row])
		default: // a number stored as text; its digits approximate the entropy of its binary form
			for _, digit := range column.AppendText(nil, row) {
				word = word*10 + uint64(digit&0xf)
			}
		}
		binary.LittleEndian.PutUint64(dst[wordsStart+wordBytes*i:], word)
	}
	binary.BigEndian.PutUint32(dst[start-lengthPrefixBytes:], uint32(len(dst)-start))
	return dst
}
