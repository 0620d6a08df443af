package workflow

import (
	"cmp"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/rewrite"
	"github.com/unskew/unskew/schema"
)

// hasDeclaredColumns reports whether in.request.Columns overrides the table's columns.
func (in *Input) hasDeclaredColumns() bool { return len(in.request.Columns) > 0 }

// hasUnknownColumns reports whether the table may have more columns than listColumns returns.
func (in *Input) hasUnknownColumns() bool {
	return in.selectedColumns == nil && !in.hasDeclaredColumns() && in.getSourceInfo() == nil && in.HasUnknownColumns()
}

// listColumns returns the top-level columns that generated code can refer to:
// in.selectedColumns or in.request.Columns if set, or else the open source's columns, or else
// in.Profile.Columns.
func (in *Input) listColumns() []schema.Column {
	if in.selectedColumns != nil {
		return in.selectedColumns
	}
	if in.hasDeclaredColumns() {
		return in.request.Columns
	}
	if info := in.getSourceInfo(); info != nil {
		return info.Columns
	}
	return in.Profile.Columns
}

// findColumn returns the top-level column called name. If the table has unknown columns,
// any name is accepted and the result has no type.
func (in *Input) findColumn(name string) (schema.Column, error) {
	columns := in.listColumns()
	names := schema.ListColumnNames(columns)
	if index := schema.IndexName(names, name); index >= 0 {
		return columns[index], nil
	}
	if in.hasUnknownColumns() {
		return schema.Column{Name: name}, nil
	}
	return schema.Column{}, errcode.Invalid.Errorf("%s: no column %q; the columns are %.2000s", in.Name, name, strings.Join(names, ", "))
}

// selectColumns sets in.selectedColumns to in.request.SelectedColumns, followed by any other column
// that the key reads. It does nothing if the request selects no columns. in.Profile must be set.
func (in *Input) selectColumns() error {
	if len(in.request.SelectedColumns) == 0 {
		return nil
	}
	names := slices.Clone(in.request.SelectedColumns)
	for _, key := range in.listKeyColumns() {
		names = append(names, key.ListTopLevelInputs()...)
	}
	var selected []schema.Column
	for _, name := range names {
		column, err := in.findColumn(name)
		if err != nil {
			return err
		}
		if !slices.Contains(schema.ListColumnNames(selected), column.Name) {
			selected = append(selected, column)
		}
	}
	in.selectedColumns = selected
	return nil
}

// listKeyColumns returns the key columns with their types in the table's schema. The types
// in in.Profile.Key can differ if the profile was created with a KeyType.
func (in *Input) listKeyColumns() []schema.Column {
	if info := in.getSourceInfo(); info != nil && !in.hasDeclaredColumns() {
		if columns, err := info.FindKey(in.keyColumns); err == nil {
			return columns
		}
	}
	columns := slices.Clone(in.Profile.Key)
	for i, profiled := range columns {
		if column, err := in.findColumn(profiled.Name); err == nil && len(profiled.Path) == 0 && column.Type.Kind != schema.Other {
			columns[i] = column
		}
	}
	return columns
}

// resolveSaltColumns returns names with the letter case of the table's schema. It returns an
// error if a column is missing or unhashable.
func (in *Input) resolveSaltColumns(names []string) (resolved []string, err error) {
	for _, name := range names {
		column, err := in.findColumn(name)
		if err != nil {
			return nil, err
		}
		if column.Unhashable {
			return nil, errcode.Invalid.Errorf("%s: column %q contains a map or a variant, which Spark cannot hash for a salt", in.Name, column.Name)
		}
		resolved = append(resolved, column.Name)
	}
	return resolved, nil
}

// toRewriteTable converts in to a rewrite.Table. It reads in.request.Relation, or else the table
// in.tableName with in.filter. A relation is not filtered, because it may lack the filter's columns.
func (in *Input) toRewriteTable() rewrite.Table {
	relation := formatSubquery(in.request.Relation, in.selectedColumns, nil)
	if in.request.Relation == "" {
		relation = formatSubquery(rewrite.QuoteTableName(in.tableName), in.selectedColumns, in.filter)
	}
	return rewrite.Table{Relation: relation, Columns: in.listColumns(), Partial: in.hasUnknownColumns()}
}

// formatSubquery returns a Spark SQL relation with the columns of relation and the rows that satisfy
// filter. If columns is nil it has every column, and if filter is nil, every row.
func formatSubquery(relation string, columns []schema.Column, filter *expr.Node) string {
	if columns == nil && filter == nil {
		return relation
	}
	selectList := strings.Join(sqlgen.FormatItems(schema.ListColumnNames(columns), sqlgen.Spark.QuoteIdentifier), ", ")
	query := "SELECT " + cmp.Or(selectList, "*") + " FROM " + relation
	if filter != nil {
		query += " WHERE " + filter.FormatSQL(expr.QuoteColumn)
	}
	return "(" + query + ")"
}
