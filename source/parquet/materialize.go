package parquet

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/arrow"
	"github.com/unskew/unskew/source/objstore"
)

// Materialize implements source.FileReader. It copies a file into scratchDirectory only if
// the file is remote or uses an encoding that DuckDB cannot read.
func (r *Reader) Materialize(ctx context.Context, info *source.Info, scratchDirectory string) (*source.MaterializedTable, error) {
	footers, err := r.loadFooters(ctx, info.Files)
	if err != nil {
		return nil, err
	}
	result := info.NewMaterializedTable(r.table.Schema)
	result.Files = make([]source.MaterializedFile, len(info.Files))
	result.Notes = listAssumptions(footers)
	err = source.RunTasksInParallel(ctx, objstore.ChooseReaderCount(info.Files), len(info.Files), func(ctx context.Context, _, i int) (err error) {
		file := info.Files[i]
		out := &result.Files[i]
		out.Partition = info.MapPartitionValues(file)
		out.Schema = &footers[i].root
		out.Path, err = r.store.FetchFile(ctx, file, scratchDirectory)
		if err == nil && footers[i].hasByteStreamSplit {
			err = source.WrapErrorWithPath(file.Path, replaceWithReencodedFile(ctx, out, scratchDirectory))
		}
		if err == nil {
			out.DeletedRowsPath, err = r.writeDeletedRows(ctx, file, scratchDirectory)
		}
		return err
	})
	shareSchemas(result.Files)
	return result, err
}

// DescribeSpooledFiles returns the source.MaterializedTable for files, which are Parquet copies of a
// table in a different file format. It sets each file's Schema from its footer, and merges
// the file schemas with info.Columns.
func DescribeSpooledFiles(info *source.Info, files []source.MaterializedFile) (*source.MaterializedTable, error) {
	var reader footerReader
	merged := schema.Field{Shape: schema.Struct}
	for i := range files {
		root, err := reader.readLocalSchema(files[i].Path)
		if err != nil {
			return nil, errcode.Internal.Errorf("reading a temporary copy of %s: %w", info.GetDisplayName(), err)
		}
		files[i].Schema = root
		merged = schema.MergeFields(merged, *root, "one file")
	}
	shareSchemas(files)
	result := info.NewMaterializedTable(merged)
	result.Files = files
	return result, nil
}

// openSection opens the file at path as an io.SectionReader. A read at an offset outside the
// section returns io.EOF instead of an I/O error, so a corrupt offset is reported as corrupt
// data.
func openSection(path string) (*io.SectionReader, io.Closer, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, nil, err
	}
	size, err := opened.Seek(0, io.SeekEnd)
	if err != nil {
		opened.Close()
		return nil, nil, err
	}
	return io.NewSectionReader(opened, 0, size), opened, nil
}

func (r *footerReader) readLocalSchema(path string) (*schema.Field, error) {
	section, closer, err := openSection(path)
	if err != nil {
		return nil, err
	}
	defer closer.Close()
	f, err := r.readFooter(section, section.Size())
	if err != nil {
		return nil, err
	}
	return &f.root, nil
}

// shareSchemas deduplicates the Schema pointers in files, so that deeply equal schemas have
// the same pointer.
func shareSchemas(files []source.MaterializedFile) {
	var distinct []*schema.Field
	for i := range files {
		fileSchema := files[i].Schema
		index := slices.IndexFunc(distinct, func(other *schema.Field) bool { return other == fileSchema || reflect.DeepEqual(other, fileSchema) })
		if index < 0 {
			distinct = append(distinct, fileSchema)
		} else {
			files[i].Schema = distinct[index]
		}
	}
}

// replaceWithReencodedFile copies file into scratchDirectory with the default encodings, and
// updates file.Path and file.Schema. The copy stores INT96 timestamps as nanoseconds and
// omits Spark's metadata, so a file with an Unzoned or Julian field is rejected.
func replaceWithReencodedFile(ctx context.Context, file *source.MaterializedFile, scratchDirectory string) (err error) {
	if file.Schema.Contains(func(f *schema.Field) bool { return f.Storage.Unzoned || f.Storage.Julian }) {
		return errcode.Invalid.Errorf("the file has both legacy dates or timestamps and a fixed-length column in BYTE_STREAM_SPLIT, "+
			"which the embedded engine cannot join; use %s", option.Engine.With("spark"))
	}
	file.Path, err = reencodeFile(ctx, file.Path, scratchDirectory)
	if err != nil {
		return err
	}
	file.Schema, err = new(footerReader).readLocalSchema(file.Path)
	return err
}

// reencodeFile copies the rows of the Parquet file at path, in order and with the default
// encodings, to a new file in scratchDirectory. It returns the new file's path.
func reencodeFile(ctx context.Context, path, scratchDirectory string) (_ string, err error) {
	defer source.RecoverDecoderPanic(&err)
	section, closer, err := openSection(path)
	if err != nil {
		return "", err
	}
	defer closer.Close()
	if err := CheckStructure(section); err != nil {
		return "", err
	}
	in, err := file.NewParquetReader(section)
	if err != nil {
		return "", err
	}
	reader, err := pqarrow.NewFileReader(in, pqarrow.ArrowReadProperties{BatchSize: batchRows}, memory.DefaultAllocator)
	if err != nil {
		return "", err
	}
	batches, err := reader.GetRecordReader(ctx, nil, nil)
	if err != nil {
		return "", err
	}
	defer batches.Release()
	spool := arrow.NewSpool(batches.Schema(), scratchDirectory, nil)
	for err == nil && batches.Next() {
		batches.RecordBatch().Retain()
		err = cmp.Or(spool.Write(batches.RecordBatch()), ctx.Err())
	}
	written, closeErr := spool.Close()
	return written.Path, cmp.Or(err, batches.Err(), closeErr)
}

func (r *Reader) writeDeletedRows(ctx context.Context, file source.File, scratchDirectory string) (string, error) {
	deleted, err := r.readDeletedRows(ctx, file)
	if deleted == nil || err != nil {
		return "", source.WrapErrorWithPath(file.Path, err)
	}
	return objstore.WriteTempFile(scratchDirectory, func(w io.Writer) error {
		buffered := bufio.NewWriter(w)
		for _, row := range deleted.ToArray() {
			fmt.Fprintln(buffered, row)
		}
		return buffered.Flush()
	})
}
