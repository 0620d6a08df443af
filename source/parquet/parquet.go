// Package parquet reads the key columns of Parquet files, page by page. Package resolve
// calls Open, or NewReader if the table declares its schema:
//
//	reader, err := parquet.Open(ctx, store, info, options)
//	report, err := reader.Scan(ctx, info, scan)
//
// parquet-go decodes footers, page headers and the less common encodings. This package
// iterates over the pages, so that values remain in the page's buffer and every count and
// size is checked against the footer. A Reader is safe for concurrent use.
package parquet

import (
	"context"
	"slices"
	"sync"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/objstore"
)

// Reader is the source.FileReader for Parquet files.
type Reader struct {
	store       *objstore.Store
	table       Table
	footerCache sync.Map // footerCache maps a file path to its *footer
}

// Table contains the table-level settings that a Reader applies to every file: the schema,
// the default time zone and the deleted-row lookup.
type Table struct {
	// Schema is the table's schema. Values in the files are converted to its column types.
	Schema schema.Field
	// TimeZone is the time zone for files that record none, from source.Options.TimeZone.
	TimeZone string
	// ReadDeletedRows returns a file's deleted rows. It is nil if the table format does not
	// support row deletion.
	ReadDeletedRows source.DeletedRowsFunc
}

// NewReader returns a Reader for the files of table in store. Unlike Open, it uses the
// declared table.Schema, such as the schema in a Delta log, and reads no footers.
func NewReader(store *objstore.Store, table Table) *Reader {
	return &Reader{store: store, table: table}
}

// julianSchemaVersion is the source.Info.SchemaVersion of a table that has a column
// in the Julian calendar.
const julianSchemaVersion = "julian"

// Open reads the footer of each of info.Files, and sets info's columns to the union of
// their columns. Each of options.RequiredColumns must have compatible types in all
// files.
func Open(ctx context.Context, store *objstore.Store, info *source.Info, options source.Options) (*Reader, error) {
	reader := NewReader(store, Table{Schema: schema.Field{Shape: schema.Struct}, TimeZone: options.TimeZone})
	footers, err := reader.loadFooters(ctx, info.Files)
	if err != nil {
		return nil, err
	}
	merged := map[*fileSchema]bool{}
	for i, f := range footers {
		if merged[f.fileSchema] {
			continue
		}
		merged[f.fileSchema] = true
		reader.table.Schema = schema.MergeFields(reader.table.Schema, f.root, info.Files[i].Path)
		if f.root.Contains(func(field *schema.Field) bool { return field.Storage.Julian }) {
			info.SchemaVersion = julianSchemaVersion
		}
	}
	info.Columns, info.Fields = reader.table.Schema.ListColumns()
	return reader, checkConflicts(&reader.table.Schema, "", options.RequiredColumns)
}

// checkConflicts returns an error if a descendant of parent is listed in required and has a
// Conflict. prefix is parent's dotted path followed by a dot, or empty for the root.
func checkConflicts(parent *schema.Field, prefix string, required []string) error {
	for i := range parent.Children {
		field := &parent.Children[i]
		name := prefix + field.Name
		if field.Conflict != "" && schema.IndexName(required, name) >= 0 {
			return errcode.Invalid.Errorf("column %q is %s", name, field.Conflict)
		}
		if err := checkConflicts(field, name+".", required); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) loadFooters(ctx context.Context, files []source.File) ([]*footer, error) {
	footers := make([]*footer, len(files))
	readers := make([]footerReader, objstore.ChooseReaderCount(files))
	err := source.RunTasksInParallel(ctx, len(readers), len(files), func(ctx context.Context, worker, i int) (err error) {
		readers[worker].defaultZone = r.table.TimeZone
		footers[i], err = r.loadFooter(ctx, &readers[worker], files[i])
		return source.WrapErrorWithPath(files[i].Path, err)
	})
	return footers, err
}

func (r *Reader) loadFooter(ctx context.Context, decoder *footerReader, file source.File) (*footer, error) {
	if f, ok := r.footerCache.Load(file.Path); ok {
		return f.(*footer), nil
	}
	object, err := r.store.Open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer object.Close()
	f, err := decoder.readFooter(object, file.Size)
	if err != nil {
		return nil, err
	}
	r.footerCache.Store(file.Path, f)
	return f, nil
}

// listAssumptions returns a note that UTC was assumed if any of footers has assumesZone set,
// and otherwise nil.
func listAssumptions(footers []*footer) []string {
	if !slices.ContainsFunc(footers, func(f *footer) bool { return f.assumesZone }) {
		return nil
	}
	return []string{"Some files use Spark's legacy calendar and record no time zone, so timestamps before 1900 were read " +
		"as if written in UTC; if they were not, pass " + option.SourceTimeZone.String() + "."}
}

// locateColumn returns the conversion for column in the file with the footer f. The result's
// stored field is nil if the file does not contain column.
func (r *Reader) locateColumn(column schema.Column, f *footer) (conversion, error) {
	table, stored, err := r.table.Schema.LocateField(column.GetFullPath(), &f.root)
	return conversion{table: table, stored: stored}, err
}

// findLeaf returns the index of column in f.leaves, or -1 if the file has no readable scalar
// field for column.
func (r *Reader) findLeaf(column schema.Column, f *footer) int {
	located, _ := r.locateColumn(column, f) // openCursor reports the error if column is scanned
	if located.stored == nil || located.stored.Shape != schema.Scalar {
		return -1
	}
	return located.stored.Storage.LeafIndex
}

func (r *Reader) readDeletedRows(ctx context.Context, file source.File) (source.RowSet, error) {
	if r.table.ReadDeletedRows == nil {
		return nil, nil
	}
	return r.table.ReadDeletedRows(ctx, file)
}
