package schema

import (
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/expr"
)

// EqualNames reports whether the column names a and b are equal ignoring case, which is
// Spark's default comparison.
func EqualNames(a, b string) bool { return strings.EqualFold(a, b) }

// EqualKeyNames is like EqualNames, but also compares two expressions, which may differ in their
// spacing but not in the case of a literal.
func EqualKeyNames(a, b string) bool {
	if nodeA, nodeB := expr.ParseKey(a), expr.ParseKey(b); nodeA != nil && nodeB != nil {
		return nodeA.IsEquivalent(nodeB)
	}
	return EqualNames(a, b)
}

// lookUpName returns the indices of the items for which getName returns exactly name. If
// there is no exact match, it returns the indices of the case-insensitive matches, and
// isExact is false. IndexName, MatchName and FindColumns all call lookUpName.
func lookUpName[T any](items []T, name string, getName func(*T) string) (indices []int, isExact bool) {
	for i := range items {
		if getName(&items[i]) == name {
			indices = append(indices, i)
		}
	}
	if len(indices) > 0 {
		return indices, true
	}
	for i := range items {
		if EqualNames(getName(&items[i]), name) {
			indices = append(indices, i)
		}
	}
	return indices, false
}

// IndexName returns the index of the first exact match of name in names. If there is no
// exact match, it returns the index of the first case-insensitive match, or -1.
func IndexName(names []string, name string) int {
	indices, _ := lookUpName(names, name, func(item *string) string { return *item })
	if len(indices) == 0 {
		return -1
	}
	return indices[0]
}

// MatchName returns the index of the item in others whose name, as returned by getName,
// matches that of columns[index], or -1. A case-insensitive match is accepted only if it is
// unambiguous in both columns and others.
func MatchName[T any](columns []T, index int, others []T, getName func(*T) string) int {
	name := getName(&columns[index])
	if index < len(others) && getName(&others[index]) == name {
		return index
	}
	indices, isExact := lookUpName(others, name, getName)
	if isExact {
		return indices[0]
	}
	if len(indices) != 1 {
		return -1
	}
	for i := range columns {
		if i != index && EqualNames(getName(&columns[i]), name) {
			return -1
		}
	}
	return indices[0]
}

// FindColumns returns the best matches for name in columns and structFields. An exact match
// takes precedence over a case-insensitive match. Among equally exact matches, a top-level
// column takes precedence over a struct field. More than one result means that name is
// ambiguous.
func FindColumns(columns, structFields []Column, name string) []Column {
	candidates := slices.Concat(columns, structFields)
	indices, _ := lookUpName(candidates, name, getColumnName)
	var matches []Column
	for _, index := range indices {
		if index >= len(columns) && indices[0] < len(columns) {
			break
		}
		matches = append(matches, candidates[index])
	}
	return matches
}

func getColumnName(c *Column) string { return c.Name }

func getPhysicalName(f *Field) string { return f.PhysicalName }
