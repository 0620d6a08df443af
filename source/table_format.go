package source

import (
	"context"

	"github.com/unskew/unskew/schema"
)

// TableFormat is the layout of one table, which determines the data files that belong
// to it: Hive-style directories, or a Delta log. Package resolve selects the
// implementation for a location.
type TableFormat interface {
	// ReadSnapshot returns the file list and schema of the table's current version. It reads no
	// rows, and does not apply options.Where.
	ReadSnapshot(ctx context.Context, options Options) (*Snapshot, error)
}

// Snapshot is one version of a table: its files, their partition values and its schema.
type Snapshot struct {
	// Location is the table's absolute path or URL.
	Location string
	// Format is the name of the table format, such as delta, if Schema is set. Otherwise it is
	// the name of the file format, such as csv.
	Format string
	// Version is the snapshot's version number, or nil if the table format is unversioned.
	Version *int64

	// Files lists the data files, sorted by Path. Each File.Partition has one value for each
	// column in PartitionBy.
	Files       []File
	PartitionBy []schema.Column

	// Schema is the declared schema, including partition columns, of a table with Parquet data
	// files. If Schema is nil, the table's schema is merged from the file schemas.
	Schema *schema.Field
	// SchemaVersion is a hash of the table metadata that affects how rows are read, or empty.
	// Package resolve copies it to Info.SchemaVersion.
	SchemaVersion string
	// ReadDeletedRows returns a file's deleted rows. It may be nil, and is used only if Schema
	// is set.
	ReadDeletedRows DeletedRowsFunc

	// Notes contains one user-facing sentence for each skipped input and each assumption.
	// Package resolve copies it to Info.Notes.
	Notes []string
}

// DeletedRowsFunc returns the indices of the deleted rows of file, or nil if file has no
// deleted rows. It must be safe for concurrent use.
type DeletedRowsFunc func(ctx context.Context, file File) (RowSet, error)

// RowSet is a set of zero-based row indices in one file.
type RowSet interface {
	Contains(row uint64) bool
	ToArray() []uint64
}
