package parquet

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
)

// sampleBudgetBytes is the maximum number of bytes that readSample reads to estimate the
// mean row size.
const sampleBudgetBytes = 4 << 20

var errBudgetExceeded = errors.New("the read exceeds the sample's byte budget")

// budgetReader is an io.ReaderAt that subtracts the size of each read from remainingBytes.
// It returns errBudgetExceeded for a read that exceeds remainingBytes.
type budgetReader struct {
	io.ReaderAt
	remainingBytes int
}

func (b *budgetReader) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) > b.remainingBytes {
		return 0, errBudgetExceeded
	}
	b.remainingBytes -= len(p)
	return b.ReaderAt.ReadAt(p, offset)
}

// readSample reads the first rows of task.group, starting with the BYTE_ARRAY columns. If a
// column exceeds sampleBudgetBytes or is corrupt, its size is estimated from the footer.
// Neither case is an error, because the column may not be a key column.
func (w *worker) readSample(ctx context.Context, task scanTask) (source.Sample, error) {
	var sample source.Sample
	if err := w.openFile(ctx, task.file); err != nil {
		return sample, source.WrapErrorWithPath(task.file.Path, err)
	}
	names := map[int]string{}
	for _, column := range w.info.Columns {
		if leaf := w.findLeaf(column, task.footer); leaf >= 0 && column.Type.Kind != schema.Other {
			names[leaf] = column.Name
		}
	}
	file := &budgetReader{ReaderAt: w.object, remainingBytes: sampleBudgetBytes}
	for _, isByteArray := range []bool{true, false} {
		for i, l := range task.footer.leaves {
			name, isColumn := names[i]
			if (l.physicalType == format.ByteArray) != isByteArray {
				continue
			}
			var rows schema.Vector
			if isColumn || isByteArray {
				rows = readFirstRows(w.resetCursor(0, file, task, i, 0))
			}
			if n := len(rows.Null); isColumn && n > 0 {
				sample.AddColumn(name, &rows, n)
				continue
			}
			sample.OtherBytes += estimateLeafBytes(task.group.chunks[i], &rows, isByteArray, isColumn) / float64(task.group.rowCount)
		}
	}
	return sample, ctx.Err()
}

// estimateLeafBytes returns the estimated total size of the values of c in Spark's row
// format, using the sampled values in rows if there are any. If isColumn is true, it
// excludes the 8-byte slot of each value. If isByteArray is true, it includes Spark's
// padding to a multiple of 8 bytes, estimated as 4 bytes per value.
func estimateLeafBytes(c chunk, rows *schema.Vector, isByteArray, isColumn bool) (size float64) {
	const wordBytes = 8
	if !isColumn {
		size = float64(wordBytes * c.valueCount)
	}
	switch {
	case len(rows.Null) > 0:
		size += (float64(len(rows.Bytes))/float64(len(rows.Null)) + wordBytes/2) * float64(c.valueCount)
	case isByteArray:
		size += float64(c.plainBytes + wordBytes/2*c.valueCount)
	}
	return size
}

// readFirstRows reads rows from c until it has at least source.SampleRows rows or 1 MiB of
// text. On an error, it returns the rows that it has already read.
func readFirstRows(c *cursor) (rows schema.Vector) {
	const maxBytes = 1 << 20
	if c.leaf.maxRepetitionLevel == 0 {
		rows.Type = c.leaf.keyType
	}
	for len(rows.Null) < source.SampleRows && len(rows.Bytes) < maxBytes && c.ensurePage() == nil {
		n := min(c.unreadRows, source.SampleRows/16)
		column, err := c.readRows(n)
		if err != nil {
			break
		}
		if len(column.Int64s) > 0 && len(rows.Spans) == 0 {
			rows.Int64s = append(rows.Int64s, column.Int64s...)
		} else if len(rows.Int64s) > 0 { // the page has only NULLs, or decimals that overflow int64
			rows.Int64s = append(rows.Int64s, slices.Repeat([]int64{0}, n)...)
		}
		for row := range n {
			if len(rows.Int64s) == 0 {
				start := len(rows.Bytes)
				if !column.IsNull(row) {
					rows.Bytes = column.AppendText(rows.Bytes, row)
				}
				rows.Spans = append(rows.Spans, schema.Span{Start: uint32(start), End: uint32(len(rows.Bytes))})
			}
			rows.Null = append(rows.Null, column.IsNull(row))
		}
	}
	return rows
}
