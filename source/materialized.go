package source

import (
	"slices"

	"github.com/unskew/unskew/schema"
)

// MaterializedTable lists the schema and the local data files of a table. The files are in
// one of the two formats that the join engine reads: Parquet or strict CSV.
type MaterializedTable struct {
	// IsCSV is true if Files are strict CSV, and false if they are Parquet. Strict CSV is UTF-8
	// with no header, comma delimiters, LF line endings and RFC 4180 quoting. Every stored
	// column is text, and an unquoted empty field is NULL, so an empty line is NULL in a
	// one-column file. DuckDB must be given the new_line option, because otherwise it can infer
	// the line ending from a quoted line break.
	IsCSV bool
	// Schema lists the table's columns in order, with their Spark types.
	Schema schema.Field
	// PartitionBy names the columns whose values are in MaterializedFile.Partition.
	PartitionBy []string
	// Files lists the data files, and is empty if the table has no rows. Each Path is a literal
	// path, not a glob.
	Files []MaterializedFile
	// Notes contains one user-facing sentence for each assumption made in reading the files.
	Notes []string
}

// MaterializedFile contains the path, schema, partition values and deleted-row list of one
// local data file of a MaterializedTable.
type MaterializedFile struct {
	Path string
	// Schema is the file's schema, and is set only for Parquet. Files with equal schemas share
	// one pointer.
	Schema *schema.Field
	// Partition maps each partition column's name to its value for this file.
	Partition map[string]schema.Value
	// DeletedRowsPath, if not empty, is the path of a text file that lists the zero-based
	// indices of the deleted rows, one per line.
	DeletedRowsPath string
}

// NewMaterializedTable returns a MaterializedTable with no Files. stored is the merged schema of the
// table's Parquet files. The result's Schema has info.Columns, followed by the columns that
// exist only in stored. A non-partition column that is in both uses the type in stored.
func (info *Info) NewMaterializedTable(stored schema.Field) *MaterializedTable {
	result := &MaterializedTable{Schema: schema.Field{Shape: schema.Struct}, PartitionBy: schema.ListColumnNames(info.PartitionBy)}
	fields := make([]schema.Field, len(info.Columns))
	for i, column := range info.Columns {
		fields[i] = schema.NewScalar(column)
	}
	result.Schema.Children = slices.Clone(fields)
	for storedIndex, field := range stored.Children {
		i := schema.MatchName(stored.Children, storedIndex, fields, func(f *schema.Field) string { return f.Name })
		switch {
		case i < 0:
			result.Schema.Children = append(result.Schema.Children, field)
		case slices.Contains(result.PartitionBy, fields[i].Name):
		case field.Shape != schema.Void || fields[i].Type.Kind == schema.Other:
			result.Schema.Children[i] = field
		}
	}
	return result
}

// MapPartitionValues returns a map from the name of each column in info.PartitionBy to its
// value in file.Partition.
func (info *Info) MapPartitionValues(file File) map[string]schema.Value {
	values := make(map[string]schema.Value, len(file.Partition))
	for i, v := range file.Partition {
		values[info.PartitionBy[i].Name] = v
	}
	return values
}
