package schema

import (
	"fmt"
	"slices"
)

// FindStoredChild returns the index in stored.Children of the field that corresponds to
// f.Children[index], or -1 if there is none. f is a struct of the table's schema, and stored
// is the same struct in a file's schema. Fields are matched by field ID if both schemas have
// IDs, and otherwise by PhysicalName.
func (f *Field) FindStoredChild(index int, stored *Field) int {
	id := f.Children[index].ID
	if id != 0 && slices.ContainsFunc(stored.Children, func(child Field) bool { return child.Storage.ID != 0 }) {
		return slices.IndexFunc(stored.Children, func(child Field) bool { return child.Storage.ID == id })
	}
	return MatchName(f.Children, index, stored.Children, getPhysicalName)
}

// LocateField returns the field at path in the table schema f, and the corresponding field
// in the file schema file. path has one child name per nesting level. Both results are nil
// if the field is absent from either schema, or if its Shape in file is Void.
func (f *Field) LocateField(path []string, file *Field) (tableField, storedField *Field, err error) {
	tableField, storedField = f, file
	for _, name := range path {
		index := tableField.IndexChild(name)
		if index < 0 {
			return nil, nil, nil
		}
		storedIndex := tableField.FindStoredChild(index, storedField)
		if storedIndex < 0 {
			return nil, nil, nil
		}
		tableField, storedField = &tableField.Children[index], &storedField.Children[storedIndex]
		if storedField.Shape == Void {
			return nil, nil, nil
		}
		if err := tableField.CheckStoredType(storedField); err != nil {
			return nil, nil, err
		}
	}
	return tableField, storedField, nil
}

// CheckStoredType returns an error unless values of the file field stored can be converted
// losslessly to the type of the table field f. It does not check child fields.
func (f *Field) CheckStoredType(stored *Field) error {
	switch {
	case f.Conflict != "":
		return fmt.Errorf("column %q is %s", f.Name, f.Conflict)
	case f.Shape == Variant && stored.Shape == Struct:
		return nil
	case f.Shape == stored.Shape && (f.Shape != Scalar || isConvertible(stored.Type, f.Type)):
		return nil
	}
	return fmt.Errorf("column %q is stored as %s, but the table declares %s", f.Name, stored.FormatTypeName(), f.FormatTypeName())
}

// isConvertible reports whether values of type stored can be read as type table. It accepts
// Delta's type widening, and the types that some writers store without a Parquet annotation.
func isConvertible(stored, table Type) bool {
	isBytes := func(t Type) bool { return t.Kind == Text || t.Kind == Binary }
	switch {
	case isBytes(stored):
		return isBytes(table)
	case stored.Kind == Timestamp:
		return table.Kind == Timestamp
	case stored.Kind == Date:
		return table.Kind == Date || table.Kind == Timestamp && table.NoTimeZone
	case stored.Kind == Int && stored.Bits <= 32 && table.Kind != Decimal:
		return table.Kind == Int || table == Type{Kind: Float, Bits: 64}
	}
	widest, ok := WidenTypes(stored, table)
	return ok && widest == table
}
