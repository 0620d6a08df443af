package arrow

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
)

const spoolGroupRows = 1 << 17

// Spool writes Arrow record batches to one temporary Parquet file, which the join engine
// reads.
type Spool struct {
	output   source.MaterializedFile
	file     *os.File
	buffered *bufio.Writer
	writer   *pqarrow.FileWriter
	err      error
}

// NewSpool returns a Spool that writes batches with schema to a new file in
// scratchDirectory. partition becomes MaterializedFile.Partition. If the file cannot be
// created, Write and Close return the error.
func NewSpool(schema *arrow.Schema, scratchDirectory string, partition map[string]schema.Value) *Spool {
	s := &Spool{output: source.MaterializedFile{Partition: partition}}
	var err error
	s.file, err = os.CreateTemp(scratchDirectory, "unskew-*.parquet")
	if err != nil {
		s.err = source.WrapScratchError(err)
		return s
	}
	s.output.Path = s.file.Name()
	s.buffered = bufio.NewWriterSize(s.file, 1<<20)
	properties := parquet.NewWriterProperties(parquet.WithMaxRowGroupLength(spoolGroupRows), parquet.WithStats(false))
	s.writer, err = pqarrow.NewFileWriter(schema, s.buffered, properties, pqarrow.DefaultWriterProps())
	if err != nil {
		s.err = errcode.Invalid.Errorf("a column cannot be joined: %w", err)
	}
	return s
}

// Write appends batch to the Parquet file, and releases batch.
func (s *Spool) Write(batch arrow.RecordBatch) error {
	defer batch.Release()
	if s.err == nil && batch.NumRows() > 0 {
		s.err = source.WrapScratchError(s.writer.WriteBuffered(batch))
	}
	return s.err
}

// Close writes the Parquet footer, closes the file, and returns its path and partition
// values.
func (s *Spool) Close() (source.MaterializedFile, error) {
	if s.err == nil {
		s.err = source.WrapScratchError(errors.Join(s.writer.Close(), s.buffered.Flush()))
	}
	if s.file != nil {
		s.err = errors.Join(s.err, source.WrapScratchError(s.file.Close()))
	}
	return s.output, s.err
}

// WriteParquet writes the rows of info.Files as Parquet files in scratchDirectory.
func (r *Reader) WriteParquet(ctx context.Context, info *source.Info, scratchDirectory string) (files []source.MaterializedFile, err error) {
	if r.weight != nil {
		return nil, errcode.Invalid.Errorf("weighted rows cannot be joined")
	}
	err = r.visitFiles(ctx, info, func(file source.File, batches *batchReader) error {
		spool := NewSpool(batches.schema, scratchDirectory, info.MapPartitionValues(file))
		err := copyBatches(ctx, spool, batches)
		written, closeErr := spool.Close()
		files = append(files, written)
		return cmp.Or(err, closeErr)
	})
	return files, err
}

func copyBatches(ctx context.Context, spool *Spool, batches *batchReader) error {
	for ctx.Err() == nil {
		batch, err := batches.readBatch()
		if batch == nil || err != nil {
			return err
		}
		for _, column := range batch.Columns() {
			if err := validateValues(column); err != nil {
				return err
			}
		}
		if err := spool.Write(batch); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}
