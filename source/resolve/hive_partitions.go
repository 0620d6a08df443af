package resolve

import (
	"net/url"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
)

// parsePartitions sets each file's Partition from the COLUMN=VALUE directories below
// base, and returns the partition columns.
func parsePartitions(files []source.File, base string) ([]schema.Column, error) {
	var first []string
	for i := range files {
		file := &files[i]
		var names []string
		directories := strings.Split(strings.TrimPrefix(file.Path, base), "/")
		for _, directory := range directories[:len(directories)-1] {
			if name, value, ok := strings.Cut(directory, "="); ok && name != "" {
				value := schema.Value{Text: unescapeName(value)}
				if value.Text == source.NullPartition {
					value = schema.Value{Null: true}
				}
				names = append(names, unescapeName(name))
				file.Partition = append(file.Partition, value)
			}
		}
		if i == 0 {
			first = names
		}
		if !slices.EqualFunc(names, first, schema.EqualNames) {
			return nil, errcode.Invalid.Errorf("%s is partitioned by %q, but %s by %q; select one table's files with a glob",
				file.Path, names, files[0].Path, first)
		}
	}
	var columns []schema.Column
	for i, name := range first {
		columns = append(columns, schema.Column{Name: name, Type: inferPartitionType(files, i)})
	}
	return columns, nil
}

// unescapeName decodes the percent-encoding of name. Like Spark, it returns name unchanged
// if the encoding is invalid.
func unescapeName(name string) string {
	if plain, err := url.PathUnescape(name); err == nil {
		return plain
	}
	return name
}

// inferPartitionType returns the type that Spark infers for the partition values at index
// column of files. It returns text if the inferred type would change the text of a value:
// month=2 is an integer, but month=02 is text.
func inferPartitionType(files []source.File, column int) schema.Type {
	for _, t := range []schema.Type{schema.NewIntType(32, true), schema.NewIntType(64, true), {Kind: schema.Date}} {
		changesText := func(f source.File) bool {
			v := f.Partition[column]
			canonical, err := schema.CanonicalizeText(t, v.Text)
			return !v.Null && (err != nil || canonical != v.Text)
		}
		if !slices.ContainsFunc(files, changesText) && slices.ContainsFunc(files, func(f source.File) bool { return !f.Partition[column].Null }) {
			return t
		}
	}
	return schema.Type{Kind: schema.Text}
}

// addPartitionColumns appends info.PartitionBy to info.Columns, as Spark does. A
// partition column replaces a stored column of the same name.
func addPartitionColumns(info *source.Info) {
	names := schema.ListColumnNames(info.PartitionBy)
	info.Fields = slices.DeleteFunc(info.Fields, func(c schema.Column) bool { return schema.IndexName(names, c.Path[0]) >= 0 })
	info.Columns = slices.DeleteFunc(info.Columns, func(c schema.Column) bool { return schema.IndexName(names, c.Name) >= 0 })
	info.Columns = append(info.Columns, info.PartitionBy...)
}
