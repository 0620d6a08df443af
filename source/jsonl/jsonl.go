// Package jsonl reads JSON Lines: one object on each line. Every value is text, and a
// number keeps its original digits. Package resolve calls it:
//
//	reader, err := jsonl.Open(ctx, files, info, requiredColumns)
//	report, err := reader.Scan(ctx, info, scan)
//
// Most lines are matched against a template of an earlier line, and lines that do
// not match are parsed with gjson.
package jsonl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/text"
)

// headBytes is the number of bytes at the start of each file from which Open infers the
// columns.
const headBytes = 64 << 10

// Reader reads the JSON Lines files of a table, or a single JSON Lines stream.
type Reader struct {
	files *text.FileSet
	root  schemaNode
	// assumedColumns lists the required columns that were not found in the first headBytes bytes
	// of any file.
	assumedColumns []string
}

// Open infers info.Columns and info.Fields from the first headBytes bytes of each file. A
// name in requiredColumns that is not found there is assumed to exist, and Scan returns an
// error if no line contains that field.
func Open(ctx context.Context, files *text.FileSet, info *source.Info, requiredColumns []string) (*Reader, error) {
	r := &Reader{files: files}
	roots := make([]schemaNode, max(len(info.Files), 1))
	var hasContent atomic.Bool
	err := files.VisitHeads(ctx, info, func(i int, in *text.Input) error {
		head, err := in.Peek(headBytes)
		for line := range strings.Lines(string(head)) {
			hasContent.CompareAndSwap(false, strings.TrimSpace(line) != "")
			if err == nil && !exceedsMaxDepth(line) && gjson.Valid(line) { // Scan reports an invalid line with its line number
				err = roots[i].addLine(line)
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if !hasContent.Load() {
		return nil, source.WrapErrorWithPath(info.GetDisplayName(), errors.New("the file is empty"))
	}
	for i := range roots {
		r.root.mergeNode(&roots[i])
	}
	known := schema.ListColumnNames(slices.Concat(r.root.listColumns(), r.root.listKeyFields(nil), info.PartitionBy))
	for _, name := range requiredColumns {
		if schema.IndexName(known, name) < 0 {
			r.assumedColumns = append(r.assumedColumns, name)
			r.addAssumedColumn(name)
		}
	}
	info.Columns = r.root.listColumns()
	info.Fields = r.root.listKeyFields(nil)
	return r, nil
}

// addAssumedColumn adds the column name to the schema r.root. A dotted name a.b adds the
// field b of the struct a.
func (r *Reader) addAssumedColumn(name string) {
	n := &r.root
	for part := range strings.SplitSeq(name, ".") {
		n = n.getOrAddField(part)
	}
}

// readLines parses info.Files on workerCount workers, and reports whether any file is
// compressed. It calls newConsumer for each pair of file and worker, and passes the worker's
// batches to the returned function. If strict is true, invalid UTF-8 is an error. progress
// receives the byte count of each parsed block.
func (r *Reader) readLines(ctx context.Context, info *source.Info, workerCount int, strict bool, progress func(int64),
	newConsumer func(file source.File, worker int) func(*lineBatch) error,
) (compressed bool, err error) {
	allWorkers := make([]*text.Worker, workerCount)
	for i := range allWorkers {
		allWorkers[i] = new(text.Worker)
	}
	return r.files.VisitFiles(ctx, info, workerCount, func(ctx context.Context, file source.File, in *text.Input, workerIndices []int) error {
		for _, index := range workerIndices {
			consume := newConsumer(file, index)
			allWorkers[index].Boundary = &parser{strict: strict, consume: consume}
			allWorkers[index].Body = &parser{strict: strict, consume: consume}
		}
		_, err := in.Scan(ctx, allWorkers[workerIndices[0]:][:len(workerIndices)], progress)
		return err
	})
}

// Scan implements the method of source.FileReader.
func (r *Reader) Scan(ctx context.Context, info *source.Info, scan source.Scan) (report source.Report, err error) {
	projection := source.NewProjection(scan.Keys)
	totalBytes := info.SumFileSizes()
	seen := make([]atomic.Bool, len(projection.Columns))
	var sampler source.Sampler
	progress := func(bytes int64) { scan.Progress(bytes, totalBytes) }
	report.Unsplittable, err = r.readLines(ctx, info, len(scan.Sinks), false, progress, func(file source.File, worker int) func(*lineBatch) error {
		batch := schema.Batch{Columns: make([]schema.Vector, len(projection.Columns))}
		return func(l *lineBatch) error {
			sampler.OfferBatch(len(l.lines), func() source.Sample { return l.buildSample(info.ListStoredColumns()) })
			batch.RowCount = len(l.lines)
			for i, column := range projection.Columns {
				if _, isPartition := info.GetPartitionValue(file, column); isPartition {
					batch.Columns[i] = info.NewConstantVector(file, column, batch.RowCount)
					continue
				}
				isPresent, isNested := l.extractColumn(&batch.Columns[i], column, batch.RowCount)
				if isNested {
					return fmt.Errorf("%q contains an object or a list on some line, so it cannot be a key", column.Name)
				}
				seen[i].CompareAndSwap(false, isPresent)
			}
			return projection.Dispatch(scan.Sinks[worker], &batch)
		}
	})
	for i, column := range projection.Columns {
		if err == nil && !seen[i].Load() && slices.Contains(r.assumedColumns, column.Name) {
			err = r.newMissingColumnError(info, column.Name)
		}
	}
	report.Sample = sampler.Sample
	return report, err
}

func (r *Reader) newMissingColumnError(info *source.Info, name string) error {
	known := *info
	isAssumed := func(c schema.Column) bool { return slices.Contains(r.assumedColumns, c.Name) }
	known.Columns = slices.DeleteFunc(slices.Clone(info.Columns), isAssumed)
	known.Fields = slices.DeleteFunc(slices.Clone(info.Fields), isAssumed)
	_, err := known.FindKey([]string{name})
	return err
}

// buildSample returns a sample of columns from the batch. Each column requires one pass over
// the lines, so the sampled row count is reduced proportionally if len(columns) exceeds 8.
func (batch *lineBatch) buildSample(columns []schema.Column) (sample source.Sample) {
	rowCount := min(len(batch.lines), source.SampleRows, 1+8*source.SampleRows/max(len(columns), 1))
	var values schema.Vector
	for _, column := range columns {
		batch.extractColumn(&values, column, rowCount)
		sample.AddColumn(column.Name, &values, rowCount)
	}
	return sample
}
