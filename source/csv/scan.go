package csv

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/text"
)

// tableScan contains the workers, progress callback and skipped-line counters that all files
// share during one Scan or Materialize call.
type tableScan struct {
	workers  []*text.Worker
	progress func(bytes int64)

	mu                                        sync.Mutex
	titleLines, blankLines, trailingEmptyRows int64 // the skipped line counts, summed over all files
	paddedFiles                               int64
}

func newTableScan(workers int, progress func(int64)) *tableScan {
	s := &tableScan{progress: progress}
	for i := range workers {
		s.workers = append(s.workers, &text.Worker{Boundary: &parser{workerIndex: i}, Body: &parser{workerIndex: i}})
	}
	return s
}

// scanFile parses in on the workers at workerIndices, and passes the rows to file.consume.
// nullRows is the number of delimiter-only rows before the last record. These rows are not
// passed to file.consume, so the caller must emit them as NULL rows.
func (s *tableScan) scanFile(ctx context.Context, in *text.Input, workerIndices []int, file *fileScan) (nullRows int64, err error) {
	if _, err := in.Peek(file.dataOffset); err != nil {
		return 0, err
	}
	in.SkipBytes(file.dataOffset)
	workers := s.workers[workerIndices[0]:][:len(workerIndices)]
	for _, w := range workers {
		w.Boundary.(*parser).fileScan = file
		w.Body.(*parser).fileScan = file
	}
	trailingEmptyRows, err := in.Scan(ctx, workers, s.progress)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.titleLines += int64(file.titleLines)
	s.blankLines += file.blankLines.Load()
	s.trailingEmptyRows += trailingEmptyRows
	if file.isPadded {
		s.paddedFiles++
	}
	return file.delimiterOnlyRows.Load() - trailingEmptyRows, err
}

func (s *tableScan) listNotes() (notes []string) {
	for _, skipped := range []struct {
		n            int64
		noun, suffix string
	}{{s.titleLines, "line", " above the header"}, {s.blankLines, "blank line", ""}, {s.trailingEmptyRows, "row", " of only delimiters at the end"}} {
		if skipped.n > 0 {
			notes = append(notes, fmt.Sprintf("Skipped %s%s.", formatCount(int(skipped.n), skipped.noun), skipped.suffix))
		}
	}
	if s.paddedFiles > 0 {
		notes = append(notes, "The header has a space after each separator, so such spaces were dropped from every row. "+
			"Spark keeps them unless ignoreLeadingWhiteSpace is set.")
	}
	return notes
}

// Scan implements source.FileReader.
func (r *Reader) Scan(ctx context.Context, info *source.Info, scan source.Scan) (report source.Report, err error) {
	totalBytes := info.SumFileSizes()
	projection := source.NewProjection(scan.Keys)
	state := newTableScan(len(scan.Sinks), func(bytes int64) { scan.Progress(bytes, totalBytes) })
	columns := make([][]schema.Vector, len(scan.Sinks))
	for i := range columns {
		columns[i] = make([]schema.Vector, len(projection.Columns))
	}
	var sampler source.Sampler
	report.Unsplittable, err = r.files.VisitFiles(ctx, info, len(scan.Sinks), func(ctx context.Context, file source.File, in *text.Input, workerIndices []int) error {
		h := r.headers[file.Path]
		if h == nil {
			return nil
		}
		fieldIndices := h.findFieldIndices(info, file, projection.Columns)
		nullRows, err := state.scanFile(ctx, in, workerIndices, &fileScan{header: h, consume: func(p *parser) error {
			sampler.OfferBatch(p.index.rowCount, p.buildSample)
			batch := schema.Batch{RowCount: p.index.rowCount, Columns: slices.Clone(columns[p.workerIndex])}
			for i, fieldIndex := range fieldIndices {
				if fieldIndex >= 0 {
					p.index.extractColumn(&columns[p.workerIndex][i], fieldIndex, p.getNullTexts())
					batch.Columns[i] = columns[p.workerIndex][i]
				} else {
					batch.Columns[i] = info.NewConstantVector(file, projection.Columns[i], batch.RowCount)
				}
			}
			return projection.Dispatch(scan.Sinks[p.workerIndex], &batch)
		}})
		if err != nil || nullRows == 0 {
			return err
		}
		batch := schema.Batch{RowCount: 1, Weights: []int64{nullRows}}
		for _, column := range projection.Columns {
			batch.Columns = append(batch.Columns, info.NewConstantVector(file, column, 1))
		}
		return projection.Dispatch(scan.Sinks[workerIndices[0]], &batch)
	})
	report.Sample = sampler.Sample
	report.Notes = state.listNotes()
	return report, err
}

// findFieldIndices returns the field index of each of columns in file's rows, or -1 for a
// column that is absent from the header or is a partition column.
func (h *header) findFieldIndices(info *source.Info, file source.File, columns []schema.Column) []int {
	fieldIndices := make([]int, len(columns))
	for i, column := range columns {
		if _, isPartition := info.GetPartitionValue(file, column); isPartition {
			fieldIndices[i] = -1
		} else {
			fieldIndices[i] = schema.IndexName(h.names, column.Name)
		}
	}
	return fieldIndices
}

// buildSample returns a source.Sample of the first source.SampleRows rows of p.index. It
// copies p.index.data first, because extractColumn unescapes quotes in place.
func (p *parser) buildSample() (sample source.Sample) {
	x := p.index
	x.rowCount = min(x.rowCount, source.SampleRows)
	x.data = slices.Clone(x.data[:x.ends[x.rowCount*x.columnCount]+1])
	var column schema.Vector
	for i, name := range p.names {
		x.extractColumn(&column, i, p.getNullTexts())
		sample.AddColumn(name, &column, x.rowCount)
	}
	return sample
}
