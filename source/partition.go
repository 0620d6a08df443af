package source

import (
	"fmt"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/schema"
)

// GetPartitionValue returns file's partition value for column. The second result is false if
// column is not a partition column.
func (info *Info) GetPartitionValue(file File, column schema.Column) (schema.Value, bool) {
	i := slices.IndexFunc(info.PartitionBy, func(c schema.Column) bool { return c.Name == column.Name })
	if i < 0 || column.Path != nil {
		return schema.Value{}, false
	}
	return file.Partition[i], true
}

// NullPartition is the directory name that Hive and Spark use for a NULL partition
// value.
const NullPartition = "__HIVE_DEFAULT_PARTITION__"

// SplitByPartition returns one Table for each value of the partition column named column in
// t, keyed by the value's text. NULL has the key NullPartition.
func SplitByPartition(t Table, column string) (map[string]Table, error) {
	info := t.Info()
	i, err := info.findPartitionIndex(column)
	if err != nil {
		return nil, errcode.Invalid.Errorf("%s: %w", option.PartBy, err)
	}
	files := map[string][]File{}
	for _, file := range info.Files {
		name := file.Partition[i].Text
		if file.Partition[i].Null {
			name = NullPartition
		}
		files[name] = append(files[name], file)
	}
	parts := make(map[string]Table, len(files))
	for name, files := range files {
		parts[name] = t.WithFiles(files)
	}
	return parts, nil
}

func (info *Info) findPartitionIndex(name string) (int, error) {
	names := schema.ListColumnNames(info.PartitionBy)
	if i := schema.IndexName(names, name); i >= 0 {
		return i, nil
	}
	if len(names) == 0 {
		return 0, fmt.Errorf("%s has no partition columns", info.GetDisplayName())
	}
	return 0, fmt.Errorf("%q is not a partition column of %s, which is partitioned by %q", name, info.GetDisplayName(), names)
}

// NewConstantVector returns a vector of rowCount equal values for a column that file does
// not store. The value is file's partition value, or NULL if column is not a partition
// column.
func (info *Info) NewConstantVector(file File, column schema.Column, rowCount int) schema.Vector {
	value, isPartition := info.GetPartitionValue(file, column)
	vector := schema.Vector{Type: column.Type}
	vector.Append(schema.Value{Text: value.Text, Null: value.Null || !isPartition})
	vector.Spans = slices.Repeat(vector.Spans, rowCount)
	vector.Null = slices.Repeat(vector.Null, rowCount)
	return vector
}

// ListStoredColumns returns the elements of info.Columns that are not in info.PartitionBy.
func (info *Info) ListStoredColumns() []schema.Column {
	partitions := schema.ListColumnNames(info.PartitionBy)
	return slices.DeleteFunc(slices.Clone(info.Columns), func(c schema.Column) bool { return slices.Contains(partitions, c.Name) })
}
