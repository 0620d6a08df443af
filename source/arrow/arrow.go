// Package arrow reads the key columns of Arrow IPC streams and files, and writes record
// batches as Parquet for the join engine. Package resolve calls Open or OpenStream:
//
//	reader, err := arrow.Open(ctx, store, info, options)
//	report, err := reader.Scan(ctx, info, scan)
//
// A Reader of a stream can be read only once.
package arrow

import (
	"context"
	"io"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/objstore"
)

// Reader reads record batches from the Arrow IPC files of a table, or from a single Arrow
// IPC stream.
type Reader struct {
	store  *objstore.Store
	stream *batchReader
	weight *schema.Column
}

// Open reads the schema of each of info.Files from store, and sets info.Columns and
// info.Fields to the union of the schemas. The column options.Weight is excluded from
// info.Columns.
func Open(ctx context.Context, store *objstore.Store, info *source.Info, options source.Options) (*Reader, error) {
	reader := &Reader{store: store}
	return reader, reader.readSchemas(ctx, info, options)
}

// OpenStream reads the schema from input, and sets info.Columns and info.Fields. The column
// options.Weight is excluded from info.Columns.
func OpenStream(ctx context.Context, input io.Reader, info *source.Info, options source.Options) (*Reader, error) {
	stream, err := newStreamReader(input)
	if err != nil {
		return nil, source.WrapErrorWithPath(info.GetDisplayName(), err)
	}
	reader := &Reader{stream: stream}
	return reader, reader.readSchemas(ctx, info, options)
}

func (r *Reader) readSchemas(ctx context.Context, info *source.Info, options source.Options) error {
	err := r.visitFiles(ctx, info, func(_ source.File, batches *batchReader) (err error) {
		columns, fields := listColumns(batches.schema)
		info.Columns, err = schema.MergeColumns(info.Columns, columns, options.RequiredColumns)
		if err == nil {
			info.Fields, err = schema.MergeColumns(info.Fields, fields, options.RequiredColumns)
		}
		return err
	})
	if err != nil || options.Weight == "" {
		return err
	}
	weight, err := info.FindKey([]string{options.Weight})
	if err != nil {
		return err
	}
	r.weight = &weight[0]
	if kind := r.weight.Type.Kind; kind != schema.Int && (kind != schema.Decimal || r.weight.Type.Scale > 0) {
		return errcode.Invalid.Errorf("the weight column %q is %s, not an integer", r.weight.Name, r.weight.Type)
	}
	info.Columns = slices.DeleteFunc(info.Columns, func(c schema.Column) bool { return c.Name == r.weight.Name })
	return nil
}

func (r *Reader) visitFiles(ctx context.Context, info *source.Info, visit func(source.File, *batchReader) error) error {
	if r.stream != nil {
		return source.WrapErrorWithPath(info.GetDisplayName(), visit(source.File{}, r.stream))
	}
	return source.RunTasksInParallel(ctx, 1, len(info.Files), func(ctx context.Context, _, i int) error {
		file := info.Files[i]
		object, err := r.store.Open(ctx, file)
		if err != nil {
			return err
		}
		defer object.Close()
		batches, err := newFileReader(io.NewSectionReader(object, 0, file.Size), int(min(file.Size, 256<<10)))
		if err == nil {
			err = visit(file, batches)
		}
		return source.WrapErrorWithPath(file.Path, err)
	})
}
