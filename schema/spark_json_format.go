package schema

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strings"
)

// FormatSparkJSON returns the table schema f as the JSON that Spark reads from a Parquet
// footer. It returns an empty string if f has no collation, variant or SparkType, or if f
// contains an Opaque type or a nanosecond timestamp, which Spark does not support.
func (f *Field) FormatSparkJSON() (string, error) {
	needsJSON := func(f *Field) bool { return f.Collation != "" || f.SparkType != "" || f.Shape == Variant }
	unknownToSpark := func(f *Field) bool { return f.Shape == Opaque || f.Nanos }
	if !f.Contains(needsJSON) || f.Contains(unknownToSpark) {
		return "", nil
	}
	text, err := json.Marshal(f.formatType("", nil), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return string(text), err
}

// jsonTypeNames maps a Spark SQL type name to the name in Spark's JSON schema, for the types
// whose two names differ.
var jsonTypeNames = map[string]string{"tinyint": "byte", "smallint": "short", "int": "integer", "bigint": "long", "other": "string"}

// formatType returns f's type as a JSON value. It adds the collation of each string type in
// f to collations, under a key that starts with collationPath.
func (f *Field) formatType(collationPath string, collations object) any {
	if f.SparkType != "" {
		return jsontext.Value(f.SparkType)
	}
	formatChild := func(index int, name string) any {
		return f.Children[index].formatType(collationPath+"."+name, collations)
	}
	switch f.Shape {
	case Struct:
		return f.formatStruct()
	case Array:
		return object{"type": "array", "elementType": formatChild(0, "element"), "containsNull": true}
	case Map:
		return object{"type": "map", "keyType": formatChild(0, "key"), "valueType": formatChild(1, "value"), "valueContainsNull": true}
	case Variant:
		return "variant"
	}
	if f.Collation != "" && f.Type.Kind == Text {
		provider := "icu."
		if strings.HasPrefix(f.Collation, "UTF8_") {
			provider = "spark."
		}
		collations[collationPath] = provider + f.Collation
	}
	return cmp.Or(jsonTypeNames[f.Type.String()], f.Type.String())
}

func (f *Field) formatStruct() object {
	var entries []object
	for i := range f.Children {
		child := &f.Children[i]
		collations, metadata := object{}, object{}
		childType := child.formatType(child.Name, collations)
		if len(collations) > 0 {
			metadata[collationsKey] = collations
		}
		entries = append(entries, object{"name": child.Name, "type": childType, "nullable": true, "metadata": metadata})
	}
	return object{"type": "struct", "fields": entries}
}
