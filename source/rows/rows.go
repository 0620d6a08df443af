// Package rows adapts a sequence of in-memory batches to a source.Table.
//
//	table := rows.New(columns, source.Evaluation{}, func() (*schema.Batch, error) { return receiveBatch(stream) })
//
// A scan reads the batches on one goroutine.
package rows

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/stats"
)

// New returns a Table that can be scanned once. Each batch from readBatch must have one
// vector for each of columns, and must remain valid until the next call. readBatch must
// return an unwrapped io.EOF after the last batch. Scan returns all other errors from
// readBatch.
func New(columns []schema.Column, evaluation source.Evaluation, readBatch func() (*schema.Batch, error)) source.Table {
	return source.NewTable(source.Info{Origin: stats.Origin{Format: "rows"}, Columns: columns, Evaluation: evaluation}, batchStream(readBatch), nil)
}

type batchStream func() (*schema.Batch, error)

func (readBatch batchStream) Scan(ctx context.Context, info *source.Info, scan source.Scan) (source.Report, error) {
	projection := source.NewProjection(scan.Keys)
	names := schema.ListColumnNames(info.Columns)
	var sampler source.Sampler
	for ctx.Err() == nil {
		batch, err := readBatch()
		if err == io.EOF {
			return source.Report{Sample: sampler.Sample}, nil
		}
		if err != nil {
			return source.Report{}, err
		}
		sampler.OfferBatch(batch.RowCount, func() (sample source.Sample) {
			for i, name := range names {
				sample.AddColumn(name, &batch.Columns[i], batch.RowCount)
			}
			return sample
		})
		keys := schema.Batch{RowCount: batch.RowCount, Weights: batch.Weights}
		for _, column := range projection.Columns {
			keys.Columns = append(keys.Columns, batch.Columns[slices.Index(names, column.Name)])
		}
		if err := projection.Dispatch(scan.Sinks[0], &keys); err != nil {
			return source.Report{}, err
		}
		scan.Progress(int64(batch.RowCount), 0)
	}
	return source.Report{}, context.Cause(ctx)
}

func (batchStream) Materialize(context.Context, *source.Info, string) (*source.MaterializedTable, error) {
	return nil, errors.New("a stream of rows cannot be joined")
}
