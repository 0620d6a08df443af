package arrow

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/unskew/unskew/schema"
)

// convertType returns the Spark type for the Arrow type t. The result's Kind is Other if t
// cannot be a key column.
func convertType(t arrow.DataType) schema.Type {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return convertType(t.ValueType)
	case arrow.ExtensionType:
		if isUUID(t) {
			return schema.Type{Kind: schema.Text}
		}
		return convertType(t.StorageType())
	case *arrow.TimestampType:
		return schema.Type{Kind: schema.Timestamp, NoTimeZone: t.TimeZone == ""}
	case arrow.DecimalType:
		decimal := schema.Type{Kind: schema.Decimal, Precision: int(t.GetPrecision()), Scale: int(t.GetScale())}
		decimal, _ = schema.ParseType(decimal.String()) // a negative scale results in the kind Other
		return decimal
	}
	switch id := t.ID(); {
	case arrow.IsInteger(id):
		return schema.NewIntType(t.(arrow.FixedWidthDataType).BitWidth(), arrow.IsSignedInteger(id))
	case arrow.IsFloating(id), id == arrow.FLOAT16:
		return schema.Type{Kind: schema.Float, Bits: max(32, t.(arrow.FixedWidthDataType).BitWidth())}
	case id == arrow.STRING, id == arrow.LARGE_STRING, id == arrow.STRING_VIEW, id == arrow.NULL:
		return schema.Type{Kind: schema.Text}
	case id == arrow.BINARY, id == arrow.LARGE_BINARY, id == arrow.BINARY_VIEW, id == arrow.FIXED_SIZE_BINARY:
		return schema.Type{Kind: schema.Binary}
	case id == arrow.DATE32, id == arrow.DATE64:
		return schema.Type{Kind: schema.Date}
	case id == arrow.BOOL:
		return schema.Type{Kind: schema.Bool}
	}
	return schema.Type{}
}

func isUUID(t arrow.ExtensionType) bool { return t.ExtensionName() == "arrow.uuid" }

// listColumns returns the top-level columns of arrowSchema, and the fields of its
// structs that can be keys.
func listColumns(arrowSchema *arrow.Schema) (columns, fields []schema.Column) {
	var collectFields func(path []string, t arrow.DataType)
	collectFields = func(path []string, t arrow.DataType) {
		if parent, ok := t.(*arrow.StructType); ok {
			for _, field := range parent.Fields() {
				collectFields(append(slices.Clip(path), field.Name), field.Type)
			}
		} else if t := convertType(t); len(path) > 1 && t.Kind != schema.Other {
			fields = append(fields, schema.Column{Name: strings.Join(path, "."), Path: path, Type: t})
		}
	}
	for _, field := range arrowSchema.Fields() {
		columns = append(columns, schema.Column{Name: field.Name, Type: convertType(field.Type), Unhashable: containsMap(field.Type)})
		collectFields([]string{field.Name}, field.Type)
	}
	return columns, fields
}

func containsMap(t arrow.DataType) bool {
	nested, ok := t.(arrow.NestedType)
	return t.ID() == arrow.MAP || ok && slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return containsMap(f.Type) })
}
