package arrow

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
)

// sliceRows is the maximum number of rows of a record batch in one worker's task.
const sliceRows = 1 << 16

// Scan implements the method of source.FileReader.
func (r *Reader) Scan(ctx context.Context, info *source.Info, scan source.Scan) (source.Report, error) {
	projection := source.NewProjection(scan.Keys)
	totalBytes := info.SumFileSizes()
	var sampler source.Sampler
	err := r.visitFiles(ctx, info, func(file source.File, batches *batchReader) error {
		defer scan.Progress(file.Size, totalBytes)
		queue := sliceQueue{reader: batches}
		return source.RunTasksInParallel(ctx, len(scan.Sinks), len(scan.Sinks), func(ctx context.Context, _, i int) error {
			w := worker{Reader: r, info: info, file: file, converters: make([]converter, len(projection.Columns)+1)}
			for _, column := range projection.Columns {
				w.paths = append(w.paths, w.findStoredPath(batches.schema, column))
			}
			for ctx.Err() == nil {
				slice, err := queue.readSlice()
				if slice == nil {
					return err
				}
				sampler.OfferBatch(int(slice.NumRows()), func() source.Sample { return buildSample(slice, info.Columns) })
				batch, err := w.convertSlice(slice, projection.Columns)
				if err == nil {
					err = projection.Dispatch(scan.Sinks[i], batch)
				}
				slice.Release()
				if err != nil {
					return err
				}
				if totalBytes == 0 {
					scan.Progress(int64(batch.RowCount), 0)
				}
			}
			return context.Cause(ctx)
		})
	})
	return source.Report{Sample: sampler.Sample}, err
}

// sliceQueue splits the record batches of reader into slices of at most sliceRows rows,
// which concurrent workers dequeue with readSlice.
type sliceQueue struct {
	reader  *batchReader
	mu      sync.Mutex
	batch   arrow.RecordBatch
	nextRow int64
	done    bool
}

// readSlice returns the next slice of at most sliceRows rows, which the caller must release,
// or nil at the end of the input.
func (s *sliceQueue) readSlice() (_ arrow.RecordBatch, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.done && (s.batch == nil || s.nextRow >= s.batch.NumRows()) {
		if s.batch != nil {
			s.batch.Release()
		}
		s.done = true // s.done remains true if readBatch panics
		s.batch, err = s.reader.readBatch()
		s.nextRow = 0
		s.done = s.batch == nil || err != nil
	}
	if s.done {
		return nil, err
	}
	from := s.nextRow
	s.nextRow = min(from+sliceRows, s.batch.NumRows())
	return s.batch.NewSlice(from, s.nextRow), nil
}

type worker struct {
	*Reader
	info       *source.Info
	file       source.File
	converters []converter // converters has one element per projected column, followed by one for the weight column
	paths      [][]string  // paths[i] is the result of findStoredPath for projected column i
}

func (w *worker) convertSlice(slice arrow.RecordBatch, columns []schema.Column) (*schema.Batch, error) {
	batch := &schema.Batch{RowCount: int(slice.NumRows()), Columns: make([]schema.Vector, len(columns))}
	for i, column := range columns {
		values, found, err := w.converters[i].convertField(slice, w.paths[i])
		if err != nil {
			return nil, err
		}
		if _, isPartition := w.info.GetPartitionValue(w.file, column); isPartition || !found {
			values = w.info.NewConstantVector(w.file, column, batch.RowCount)
		}
		batch.Columns[i] = values
	}
	if w.weight == nil {
		return batch, nil
	}
	weights, _, err := w.converters[len(columns)].convertField(slice, w.weight.GetFullPath())
	if err == nil && (len(weights.Int64s) != batch.RowCount || slices.Contains(weights.Null, true)) {
		err = errors.New("a weight is NULL, or too large")
	}
	batch.Weights = weights.Int64s
	return batch, err
}

// findStoredPath returns column's path with its top-level name replaced by the matching
// field name in stored, the file's schema. It returns nil if schema.MatchName finds no match
// or an ambiguous case-insensitive match.
func (w *worker) findStoredPath(stored *arrow.Schema, column schema.Column) []string {
	path := column.GetFullPath()
	columnIndex := slices.IndexFunc(w.info.Columns, func(c schema.Column) bool { return c.Name == path[0] })
	if columnIndex < 0 { // the weight column is not in info.Columns
		return path
	}
	names := make([]string, stored.NumFields())
	for i := range names {
		names[i] = stored.Field(i).Name
	}
	index := schema.MatchName(schema.ListColumnNames(w.info.Columns), columnIndex, names, func(name *string) string { return *name })
	if index < 0 {
		return nil
	}
	return slices.Concat(names[index:index+1], path[1:])
}

func buildSample(batch arrow.RecordBatch, columns []schema.Column) (sample source.Sample) {
	slice := batch.NewSlice(0, min(batch.NumRows(), source.SampleRows))
	defer slice.Release()
	for _, column := range columns {
		i := indexField(slice.Schema().Fields(), column.Name)
		if i < 0 {
			continue
		}
		if values, err := new(converter).convertArray(slice.Column(i)); err == nil {
			sample.AddColumn(column.Name, &values, int(slice.NumRows()))
		} else if data := slice.Column(i).Data(); len(data.Children()) > 0 {
			// data.SizeInBytes() covers the buffers of the entire batch, which slice shares, so it is
			// divided by batch.NumRows().
			sample.OtherBytes += float64(data.SizeInBytes()) / float64(max(batch.NumRows(), 1))
		}
	}
	return sample
}
