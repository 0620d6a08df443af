package source

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/unskew/unskew/schema"
)

// Sampler builds a Sample from one batch of a scan. The first batch may have only one row,
// so Sampler replaces Sample when a batch has more than twice Sample.RowCount rows.
type Sampler struct {
	Sample Sample

	mu       sync.Mutex
	rowCount atomic.Int64
}

// OfferBatch sets s.Sample to the result of buildSample if min(rowCount, SampleRows) is more
// than twice the current sample's row count. It is safe for concurrent use.
func (s *Sampler) OfferBatch(rowCount int, buildSample func() Sample) {
	if int64(min(rowCount, SampleRows)) <= 2*s.rowCount.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if rowCount > s.Sample.RowCount {
		s.Sample = buildSample()
		s.rowCount.Store(int64(s.Sample.RowCount))
	}
}

// SampleRows is the target row count of a Sample.
const SampleRows = 2048

// AddColumn adds a copy of the first rowCount rows of vector to the sample under name,
// up to SampleRows.
func (s *Sample) AddColumn(name string, vector *schema.Vector, rowCount int) {
	rowCount = min(rowCount, SampleRows)
	copied := schema.Vector{Type: vector.Type, Int64s: slices.Clone(vector.Int64s[:min(rowCount, len(vector.Int64s))])}
	for row := range rowCount {
		copied.Null = append(copied.Null, vector.IsNull(row))
		if len(vector.Int64s) == 0 {
			start := len(copied.Bytes)
			if !vector.IsNull(row) {
				copied.Bytes = vector.AppendText(copied.Bytes, row)
			}
			copied.Spans = append(copied.Spans, schema.Span{Start: uint32(start), End: uint32(len(copied.Bytes))})
		}
	}
	if s.Columns == nil {
		s.Columns = map[string]schema.Vector{}
		s.RowCount = rowCount
	}
	s.Columns[name] = copied
	s.RowCount = min(s.RowCount, rowCount)
}

// Sample contains the column values of at most SampleRows rows of a table. It is used to
// estimate the mean size in bytes of a row in Spark.
type Sample struct {
	RowCount int
	// Columns maps a column name to its sampled values. It omits nested columns, and columns
	// that exceed the reader's byte budget for the sample.
	Columns map[string]schema.Vector
	// OtherBytes is the mean size in bytes, per row, of the columns omitted from Columns.
	OtherBytes float64
}
