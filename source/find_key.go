package source

import (
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/schema"
)

// maxListedColumns is the maximum number of column names that the error message for a
// missing column lists.
const maxListedColumns = 40

// GetDisplayName returns info.Origin.Source for use in error messages, or "the input" if it
// is empty.
func (info *Info) GetDisplayName() string {
	if info.Origin.Source == "" {
		return "the input"
	}
	return info.Origin.Source
}

// FindKey resolves names to key columns. As in Spark, matching ignores case unless case
// distinguishes two columns. The name a.b refers to the top-level column "a.b" if it exists,
// and otherwise to field b of column a. A name that is no column may be an expression.
// FindKey returns errcode.Invalid if a column is
// missing, ambiguous or repeated, or has an unsupported type or collation.
func (info *Info) FindKey(names []string) ([]schema.Column, error) {
	key := make([]schema.Column, len(names))
	for i, name := range names {
		find := info.findKeyColumn
		if info.isKeyExpression(name) {
			find = info.resolveExpression
		}
		column, err := find(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(schema.ListColumnNames(key[:i]), column.Name) {
			return nil, errcode.Invalid.Errorf("%s: the key names column %q twice", info.GetDisplayName(), column.Name)
		}
		key[i] = column
	}
	return key, nil
}

// findKeyColumn returns the column or struct field called name, if its type can be in a key.
func (info *Info) findKeyColumn(name string) (schema.Column, error) {
	column, err := info.findColumn(name)
	switch {
	case err != nil:
	case column.Type.Kind == schema.Other:
		err = errcode.Invalid.Errorf("%s: column %q cannot be a key, because it is not text, binary, "+
			"a number, a date, a timestamp or a boolean; name a struct's field as COLUMN.FIELD", info.GetDisplayName(), name)
	case column.Collation != "":
		err = errcode.Invalid.Errorf("%s: column %q has the collation %s, under which equal strings hash differently; "+
			"use a key that is collated as UTF8_BINARY, such as its lower case", info.GetDisplayName(), column.Name, column.Collation)
	}
	return column, err
}

func (info *Info) findColumn(name string) (schema.Column, error) {
	matches := schema.FindColumns(info.Columns, info.Fields, name)
	if len(matches) == 1 {
		return matches[0], nil
	}
	if len(matches) > 1 {
		return schema.Column{}, errcode.Invalid.Errorf("%s: %d columns are called %q; rename all but one", info.GetDisplayName(), len(matches), name)
	}
	names := schema.ListColumnNames(slices.Concat(info.Columns, info.Fields))
	if len(names) > maxListedColumns {
		names = append(names[:maxListedColumns], "...")
	}
	return schema.Column{}, errcode.Invalid.Errorf("%s: no column %q; the columns are %.2000s",
		info.GetDisplayName(), name, strings.Join(names, ", "))
}
