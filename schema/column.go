package schema

import "github.com/unskew/unskew/internal/expr"

// Column describes the name and type of a top-level table column, or of a field of a struct
// column.
type Column struct {
	// Name has the same case as in the table. For a struct field, Name is the elements of Path
	// joined with dots.
	Name string `json:"name"`
	// Path is set only for a struct field. It lists the top-level column's name, followed by the
	// field name at each nesting level.
	Path []string `json:"path,omitempty"`
	Type Type     `json:"type"`
	// Unhashable is true if the column contains a map or a variant at any depth. Spark's hash
	// functions reject these types.
	Unhashable bool `json:"unhashable,omitzero"`
	// Collation is the collation name of a text column, or empty for bytewise comparison.
	Collation string `json:"collation,omitzero"`
	// CharLength is n for a CHAR(n) column, and otherwise 0. Spark pads CHAR values with spaces
	// before comparing them.
	CharLength int `json:"charLength,omitzero"`
	// IsExpression is true for a key column that is computed from other columns. Name is then the
	// expression's canonical text, for which expr.ParseKey succeeds.
	IsExpression bool `json:"isExpression,omitzero"`
}

// GetFullPath returns c.Path for a struct field, and a slice of only c.Name for a top-level
// column.
func (c Column) GetFullPath() []string {
	if len(c.Path) > 0 {
		return c.Path
	}
	return []string{c.Name}
}

// ListTopLevelInputs returns the names of the top-level columns that are read to obtain c.
func (c Column) ListTopLevelInputs() (names []string) {
	if !c.IsExpression {
		return c.GetFullPath()[:1]
	}
	for node := range expr.ParseKey(c.Name).Walk() {
		if node.Kind == expr.Column {
			names = append(names, node.Path[0])
		}
	}
	return names
}

// ListColumnNames returns the Name field of each element of columns, in order.
func ListColumnNames(columns []Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}
