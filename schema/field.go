package schema

import (
	"slices"
	"strings"
)

// MaxDepth is the maximum nesting depth of the types in a schema.
const MaxDepth = 100

// Shape is the structural category of a Field's type, such as Scalar, Struct, Array or Map.
type Shape uint8

// These constants are the values of Shape. Opaque is the zero value.
const (
	// Opaque is a type that unskew passes through without interpreting it, such as TIME.
	Opaque Shape = iota
	Scalar
	Struct
	// Array is the shape of a list type. Field.Children[0] is the element type.
	Array
	// Map is the shape of a map type. Field.Children[0] is the key type, and Field.Children[1]
	// is the value type.
	Map
	Variant
	// Void is the type of a column that contains only NULLs. MergeFields accepts it with every Shape.
	Void
)

// Field is a node of a schema tree: a table, a column, or a type nested in a column.
type Field struct {
	Name     string
	Shape    Shape
	Children []Field
	// Type is the value type if Shape is Scalar. If Shape is Void, Type may be the type that a
	// file declares for the column.
	Type Type
	// Nanos is set for a timestamp that is stored in nanoseconds.
	Nanos bool

	// Collation is the collation name of a text field, or empty for bytewise comparison.
	Collation string
	// CharLength is n if the field's type is CHAR(n), and otherwise 0.
	CharLength int
	// SparkType is Spark's JSON for a type that has no Parquet annotation: an interval or a
	// user-defined type. Shape, Type and Children then describe the storage type.
	SparkType string

	// PhysicalName is the field's name in the data files.
	PhysicalName string
	// ID is the Parquet field ID that identifies the field in the data files, or 0 if the field
	// is matched by PhysicalName.
	ID int32
	// Conflict is the error text that names the field's types in different files, if those have
	// no common type. Shape is then Opaque, and the field cannot be read.
	Conflict string

	// Storage is the field's Parquet representation. It is set only in a file's schema.
	Storage Storage
}

// Storage describes the physical representation of a Field in one Parquet file: its field
// ID, column chunk index, calendar and type annotations.
type Storage struct {
	// ID is the Parquet field ID, or 0 if the file has none for this field.
	ID int32
	// LeafIndex is the index of a primitive field's column chunk in each row group.
	LeafIndex int
	// Julian is set for a date or timestamp in the hybrid Julian and Gregorian
	// calendar of Spark 2 and of Spark's LEGACY rebase mode.
	Julian bool
	// JulianZone is the time zone that a Julian timestamp was written in, or empty
	// for UTC.
	JulianZone string
	// Unzoned is true for an instant that has no TIMESTAMP logical type, because it is stored as
	// INT96 or has only a converted type.
	Unzoned bool
	// Reinterpreted is true if Spark has no equivalent of the Parquet type and reads it as a
	// different type. Examples are unsigned integers and UUIDs.
	Reinterpreted bool
	// SingleFieldGroup is set for a struct that is a repeated group of one field.
	SingleFieldGroup bool
	// Unannotated is set for a variant that is stored as a plain struct.
	Unannotated bool
	// IrregularShredding is set for a shredded variant that has no annotation, or
	// whose lists have the legacy layout.
	IrregularShredding bool
}

// NewScalar returns a Field of shape Scalar with column.Name and column.Type.
func NewScalar(column Column) Field {
	return Field{Name: column.Name, PhysicalName: column.Name, Shape: Scalar, Type: column.Type}
}

// Contains reports whether the predicate matches is true for f or any descendant of f.
func (f *Field) Contains(matches func(*Field) bool) bool {
	if matches(f) {
		return true
	}
	for i := range f.Children {
		if f.Children[i].Contains(matches) {
			return true
		}
	}
	return false
}

// IndexChild returns the index of the element of f.Children whose Name equals name
// case-sensitively, or -1 if there is none.
func (f *Field) IndexChild(name string) int {
	return slices.IndexFunc(f.Children, func(child Field) bool { return child.Name == name })
}

// ToColumn converts f to a top-level Column. The column's Type.Kind is Other if f cannot be
// a key column.
func (f *Field) ToColumn() Column {
	column := Column{Name: f.Name, Collation: f.Collation, CharLength: f.CharLength}
	if f.SparkType == "" {
		column.Type = f.Type
	}
	column.Unhashable = f.Contains(func(nested *Field) bool { return nested.Shape == Map || nested.Shape == Variant })
	return column
}

// ListColumns returns the top-level columns of the table f, and the fields of its struct
// columns that can be keys.
func (f *Field) ListColumns() (columns, structFields []Column) {
	for i := range f.Children {
		child := &f.Children[i]
		columns = append(columns, child.ToColumn())
		structFields = child.appendKeyFields(structFields, []string{child.Name})
	}
	return columns, structFields
}

func (f *Field) appendKeyFields(fields []Column, path []string) []Column {
	if f.Shape != Struct || f.SparkType != "" {
		return fields
	}
	for i := range f.Children {
		child := &f.Children[i]
		childPath := append(slices.Clip(path), child.Name)
		fields = child.appendKeyFields(fields, childPath)
		if column := child.ToColumn(); column.Type.Kind != Other {
			// Spark applies CHAR(n) padding in comparisons only to top-level columns, so CharLength is 0
			// for a struct field.
			column.CharLength = 0
			column.Name = strings.Join(childPath, ".")
			column.Path = childPath
			fields = append(fields, column)
		}
	}
	return fields
}

// FormatTypeName returns the name of f's type for error messages, such as "bigint" or
// "struct". A SparkType is truncated to 80 bytes.
func (f *Field) FormatTypeName() string {
	switch {
	case f.SparkType != "":
		return strings.Trim(f.SparkType[:min(len(f.SparkType), 80)], `"`)
	case f.Shape == Scalar:
		return f.Type.String()
	}
	return [...]string{Opaque: "other", Struct: "struct", Array: "array", Map: "map", Variant: "variant", Void: "void"}[f.Shape]
}
