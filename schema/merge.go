package schema

import (
	"cmp"
	"fmt"
	"slices"
)

// MergeFields returns the union of the table field table and the corresponding field stored of the
// file fileName. It adds missing struct fields and widens numeric types. If the two fields
// have no common type, the result's Conflict is set. The initial value of table is
// Field{Shape: Void}. Neither argument is modified.
func MergeFields(table, stored Field, fileName string) Field {
	switch {
	case table.Conflict != "" || stored.Shape == Void:
		return table
	case table.Shape == Void:
		stored.Name, stored.PhysicalName = table.Name, table.PhysicalName
		return stored
	}
	widest, hasCommonType := WidenTypes(table.Type, stored.Type)
	if !hasCommonType || table.Shape != stored.Shape || table.SparkType != stored.SparkType {
		conflict := fmt.Sprintf("%s in %s, and %s in the files before it", stored.FormatTypeName(), fileName, table.FormatTypeName())
		return Field{Name: table.Name, PhysicalName: table.PhysicalName, Conflict: conflict}
	}
	table.Type = widest
	table.Nanos = table.Nanos || stored.Nanos
	table.Collation = cmp.Or(table.Collation, stored.Collation)
	table.CharLength = max(table.CharLength, stored.CharLength)

	previousChildren := table.Children
	table.Children = slices.Clone(previousChildren)
	for i, child := range stored.Children {
		index := i
		if table.Shape == Struct {
			index = MatchName(stored.Children, i, previousChildren, getPhysicalName)
		}
		if index < 0 {
			table.Children = append(table.Children, child)
		} else {
			table.Children[index] = MergeFields(table.Children[index], child, fileName)
		}
	}
	return table
}

// MergeColumns returns the union of the flat column lists table and file. Columns are
// matched by MatchName, and their types are widened. A column with conflicting types gets
// the kind Other, so it cannot be a key column. If that column is listed in required,
// MergeColumns returns an error.
func MergeColumns(table, file []Column, required []string) ([]Column, error) {
	merged := slices.Clone(table)
	for fileIndex, column := range file {
		i := MatchName(file, fileIndex, table, getColumnName)
		if i < 0 {
			merged = append(merged, column)
			continue
		}
		widest, ok := WidenTypes(table[i].Type, column.Type)
		if !ok && IndexName(required, column.Name) >= 0 {
			return nil, fmt.Errorf("column %q is %s here, and %s in the files before it", column.Name, column.Type, table[i].Type)
		}
		if !ok {
			widest = Type{}
		}
		merged[i].Type = widest
		merged[i].Unhashable = table[i].Unhashable || column.Unhashable
	}
	return merged, nil
}
