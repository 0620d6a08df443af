// Package source defines the interfaces for reading a table, independent of its location
// and format. Package resolve opens a Table by combining a TableFormat, which lists the
// files, with a FileReader, which decodes them.
//
//	table, err := resolve.Open(ctx, "orders.parquet", source.Options{})
//	defer table.Close()
//	key, err := table.Info().FindKey([]string{"customer_id"})
//	report, err := table.Scan(ctx, source.Scan{Keys: [][]schema.Column{key}, Sinks: sinks})
//
// A scan uses at most one goroutine for each sink, and never calls one sink
// concurrently.
package source

import (
	"context"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/stats"
)

// Table is an immutable set of rows. A Table that was opened from a stream can be read only
// once, by either Scan or Materialize.
type Table interface {
	// Info returns the table's metadata, which the caller must not modify.
	Info() *Info
	// WithFiles returns a Table with the same columns that contains only files, which must be a
	// subset of Info().Files.
	WithFiles(files []File) Table
	// Scan reads the columns in scan.Keys. It passes each key of each row exactly once to one of
	// scan.Sinks.
	Scan(ctx context.Context, scan Scan) (Report, error)
	// Materialize returns local files, for the join engine, with the same rows that Scan
	// reads. It may write them in scratchDirectory, which the caller removes.
	Materialize(ctx context.Context, scratchDirectory string) (*MaterializedTable, error)
	// CheckFilesUnchanged returns an error if a file has changed since it was listed or first opened.
	// Scan calls CheckFilesUnchanged itself. A caller of Materialize must call CheckFilesUnchanged after
	// reading the materialized files.
	CheckFilesUnchanged() error
	// Close removes the table's temporary files. A Table returned by WithFiles does not have to
	// be closed.
	Close() error
}

// Info contains a table's origin, columns, partition columns and file list. It is available
// before any row is read.
type Info struct {
	Origin stats.Origin
	// Columns lists the top-level columns in order, including the partition columns.
	Columns []schema.Column
	// Fields lists the nested struct fields that can be key columns.
	Fields      []schema.Column
	PartitionBy []schema.Column
	// Files lists the data files, sorted by Path. It is empty for a stream.
	Files []File
	// SchemaVersion identifies the table-level metadata that affects how rows are read, such as
	// a Delta table's schema. It is empty if the table has no such metadata.
	SchemaVersion string
	Evaluation    Evaluation
	// Notes contains one user-facing sentence for each input that was skipped and each
	// assumption that was made while opening the table.
	Notes []string
}

// File contains the path, size in bytes, version and partition values of one data file of a
// table.
type File struct {
	Path string // an absolute path or a URL
	Size int64
	// Version is a modification time or an ETag. A change to the file's rows changes Version or
	// Size.
	Version string
	// Partition contains the file's value for each column in Info.PartitionBy.
	Partition sketch.Key
}

// Scan is the request argument of Table.Scan: the keys to read and the sinks that receive
// them.
type Scan struct {
	// Keys lists the columns of each key, as Info.FindKey returns them.
	Keys [][]schema.Column
	// Sinks contains one Sink for each goroutine that the scan may use.
	Sinks []Sink
	// Progress, if not nil, is called from any goroutine. completed is the number of bytes or
	// rows, depending on the file format, read since the previous call. total is the table's
	// size in the same unit, or 0 if it is unknown.
	Progress func(completed, total int64)
}

// Sink receives a batch of the columns of Scan.Keys[keyIndex]. The batch is valid only
// during the call.
type Sink func(keyIndex int, batch *schema.Batch) error

// Report is the result of Table.Scan: a row sample, the row group sizes, the sort order and
// notes for the user.
type Report struct {
	Sample            Sample
	RowGroupRowCounts []int64 // the row count of each Parquet row group
	Unsplittable      bool
	// IsSorted[i] is true if the files appear to be sorted by the first column of Scan.Keys[i].
	// IsSorted is nil if the format has no column statistics.
	IsSorted []bool
	// Notes contains one user-facing sentence for each input that the scan skipped and each
	// assumption that it made.
	Notes []string
}
