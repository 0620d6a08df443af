package sparksql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/stats"
)

// This file measures the compression ratio of a table's rows in a shuffle file. The
// Compressor compresses the values on the client and returns only their sizes.

const (
	// compressedValueCount is the approximate number of column values that are compressed, and
	// minCompressedRows is the minimum number of rows that they come from.
	compressedValueCount = 1 << 13
	minCompressedRows    = 64
	// maxCompressedValueBytes is the maximum number of leading bytes of each variable-length
	// value that are compressed.
	maxCompressedValueBytes = 2048
)

// compressedSample contains the number of formatShuffledRow values that a Compressor
// compressed, and their total size in bytes before and after compression.
type compressedSample struct{ rowCount, rawBytes, compressedBytes int64 }

// formatShuffledRow returns a SQL expression that approximates a row's bytes in a shuffle
// file, in hexadecimal, assuming that all rows have the same key. The expression is NULL
// except in the leading rows of each partition, whose count follows from
// compressedValueCount and minCompressedRows.
func (k relationKey) formatShuffledRow() string {
	const zeroWord = "'0000000000000000'"
	words := []string{"'00000000'", zeroWord} // the length prefix and the NULL bitmap
	var values []string
	for i, column := range k.tableColumns {
		name := fmt.Sprint("c", i)
		text := "CAST(" + name + " AS STRING)"
		// The digits of a number, date or time have about the entropy of its binary form.
		word := fmt.Sprintf("coalesce(try_cast(regexp_replace(%s, '[^0-9]', '') AS BIGINT), xxhash64(%[1]s))", text)
		switch {
		case slices.Contains(schema.ListColumnNames(k.keyColumns), column.Name):
			words = append(words, zeroWord)
			continue
		case column.Type.Kind == schema.Float:
			word = fmt.Sprintf("IF(%[1]s = rint(%[1]s), %s, xxhash64(%[1]s))", name, word)
		case column.Type.Kind == schema.Other || spark.IsVariableLength(column.Type):
			word = "octet_length(" + text + ")"
			padded := fmt.Sprintf("least((%s + 7) DIV 8 * 8, %d)", word, maxCompressedValueBytes)
			values = append(values, fmt.Sprintf("rpad(hex(%s), CAST(2 * %s AS INT), '0')", text, padded))
		}
		words = append(words, "lpad(coalesce(hex("+word+"), ''), 16, '0')")
	}
	rowCount := max(compressedValueCount/len(k.tableColumns), minCompressedRows)
	return fmt.Sprintf("IF(%s < %d, concat_ws('', %s), NULL)", rowIndexSQL, rowCount, strings.Join(slices.Concat(words, values), ", "))
}

func (p *resultParser) parseCompressedSample(row []string) compressedSample {
	if len(row) != 3 {
		p.setError(newMalformedError("compression result field count is %d, expected 3", len(row)))
		return compressedSample{}
	}
	return compressedSample{rowCount: p.parseCount(row[0]), rawBytes: p.parseCount(row[1]), compressedBytes: p.parseCount(row[2])}
}

// correctRowSize replaces Shuffled and ShuffledHot in profile.RowSize, which were measured
// on synthetic rows, with the measurement in c. If c.rowCount is 0, it instead sets
// profile.Sample.HasUnknownCompression if the table has variable-length values outside the
// key, because synthetic text does not compress.
func (c compressedSample) correctRowSize(profile *stats.Profile) {
	size := &profile.RowSize
	bytesWithoutKey := size.Memory
	for _, column := range profile.Key {
		bytesWithoutKey -= profile.Sample.ColumnBytes[column.Name]
	}
	if c.rowCount == 0 {
		profile.Sample.HasUnknownCompression = bytesWithoutKey > float64(spark.ComputeFixedRowBytes(len(profile.Columns)))+1
		return
	}
	keyCost := max(size.Shuffled-size.ShuffledHot, 0)
	truncationFactor := max(bytesWithoutKey*float64(c.rowCount)/float64(max(c.rawBytes, 1)), 1)
	size.ShuffledHot = truncationFactor * float64(c.compressedBytes) / float64(c.rowCount)
	size.Shuffled = size.ShuffledHot + keyCost
}
