package schema

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"
)

// SparkSchemaKey is the Parquet footer metadata key whose value is Spark's JSON schema.
const SparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata"

// These constants are keys of the "metadata" object of a struct field in Spark's JSON
// schema.
const (
	collationsKey   = "__COLLATIONS"
	charTypeKey     = "__CHAR_VARCHAR_TYPE_STRING"
	physicalNameKey = "delta.columnMapping.physicalName"
	fieldIDKey      = "delta.columnMapping.id"
)

// binaryCollation is the name of Spark's default collation, which compares strings bytewise.
const binaryCollation = "UTF8_BINARY"

// ColumnMapping is the mode by which a Delta table matches its schema fields to the columns
// of its data files.
type ColumnMapping uint8

// These ColumnMapping values correspond to the delta.columnMapping.mode settings none, name
// and id.
const (
	MappingNone ColumnMapping = iota
	MappingByName
	MappingByID
)

type object = map[string]any

// ParseSparkJSON parses text, Spark's JSON schema from a Parquet footer or a Delta log.
// mapping determines whether PhysicalName and ID are read from each field's metadata.
func ParseSparkJSON(text string, mapping ColumnMapping) (Field, error) {
	var root any
	if err := json.Unmarshal([]byte(text), &root); err != nil {
		return Field{}, err
	}
	table, err := sparkParser{mapping: mapping}.parseType(root, "", 0)
	if err == nil && table.Shape != Struct {
		err = fmt.Errorf("the schema's type is %s, expected struct", table.FormatTypeName())
	}
	return table, err
}

type sparkParser struct {
	mapping ColumnMapping
	// collations is the collationsKey metadata of the innermost struct field. Each key is that
	// field's name, followed by .element, .key or .value for each nesting level.
	collations object
}

func (p sparkParser) parseType(value any, collationPath string, depth int) (Field, error) {
	if depth > MaxDepth {
		return Field{}, fmt.Errorf("the schema's type nesting exceeds the depth limit of %d", MaxDepth)
	}
	if name, ok := value.(string); ok {
		field := parseTypeName(name)
		if collation, ok := p.collations[collationPath].(string); ok {
			field.Collation = normalizeCollation(collation)
		}
		return field, nil
	}
	complexType, _ := value.(object)
	switch complexType["type"] {
	case "struct":
		return p.parseStruct(complexType, depth)
	case "array":
		return p.parseCollection(Array, complexType, collationPath, depth, "element")
	case "map":
		return p.parseCollection(Map, complexType, collationPath, depth, "key", "value")
	case "udt":
		field, err := p.parseType(complexType["sqlType"], collationPath, depth+1)
		text, marshalErr := json.Marshal(complexType, json.Deterministic(true))
		field.SparkType = string(text)
		return field, errors.Join(err, marshalErr)
	}
	return Field{}, fmt.Errorf("type %.80v is not a name, struct, array, map or udt", value)
}

func (p sparkParser) parseCollection(shape Shape, complexType object, collationPath string, depth int, childNames ...string) (Field, error) {
	field := Field{Shape: shape}
	for _, name := range childNames {
		child, err := p.parseType(complexType[name+"Type"], collationPath+"."+name, depth+1)
		if err != nil {
			return Field{}, err
		}
		child.Name, child.PhysicalName = name, name
		field.Children = append(field.Children, child)
	}
	return field, nil
}

func (p sparkParser) parseStruct(complexType object, depth int) (Field, error) {
	parent := Field{Shape: Struct}
	entries, _ := complexType["fields"].([]any)
	for _, value := range entries {
		entry, _ := value.(object)
		name, _ := entry["name"].(string)
		metadata, _ := entry["metadata"].(object)
		p.collations, _ = metadata[collationsKey].(object)
		field, err := p.parseType(entry["type"], name, depth+1)
		if err != nil {
			return Field{}, err
		}
		field.Name, field.PhysicalName = name, name
		if charType, ok := metadata[charTypeKey].(string); ok {
			field.CharLength = ParseCharLength(charType)
		}
		if physicalName, ok := metadata[physicalNameKey].(string); ok && p.mapping != MappingNone {
			field.PhysicalName = cmp.Or(physicalName, name)
		}
		if id, ok := metadata[fieldIDKey].(float64); ok && p.mapping == MappingByID {
			field.ID = int32(id)
		}
		parent.Children = append(parent.Children, field)
	}
	return parent, nil
}

func parseTypeName(name string) Field {
	if scalar, collation, ok := ParseSparkScalar(name); ok {
		return Field{Shape: Scalar, Type: scalar, Collation: collation, CharLength: ParseCharLength(name)}
	}
	switch {
	case name == "variant":
		return Field{Shape: Variant}
	case name == "void":
		return Field{Shape: Void}
	case strings.HasPrefix(name, "interval "):
		bits := 64 // a day-time interval is stored as int64 microseconds
		if strings.HasSuffix(name, "year") || strings.HasSuffix(name, "month") {
			bits = 32 // a year-month interval is stored as int32 months
		}
		quoted, _ := jsontext.AppendQuote(nil, name) // AppendQuote cannot fail, because name was decoded from valid JSON
		return Field{Shape: Scalar, Type: NewIntType(bits, true), SparkType: string(quoted)}
	}
	return Field{Shape: Opaque}
}

// ParseSparkScalar parses name, a Spark SQL type name. ok is false if the type cannot be a
// key column. collation is empty unless name specifies a non-default collation.
func ParseSparkScalar(name string) (scalar Type, collation string, ok bool) {
	name, collation, _ = strings.Cut(name, " collate ")
	if strings.HasPrefix(name, "varchar(") || strings.HasPrefix(name, "char(") {
		name = "string"
	}
	scalar, _ = ParseType(name) // if ParseType fails, scalar.Kind is Other
	return scalar, normalizeCollation(collation), scalar.Kind != Other
}

// ParseCharLength returns n if typeName is char(n), and otherwise 0.
func ParseCharLength(typeName string) (length int) {
	_, _ = fmt.Sscanf(typeName, "char(%d)", &length)
	return length
}

// normalizeCollation removes the provider prefix from name, such as "spark." in
// spark.UTF8_LCASE. It returns an empty string for binaryCollation.
func normalizeCollation(name string) string {
	if _, withoutProvider, ok := strings.Cut(name, "."); ok {
		name = withoutProvider
	}
	if strings.EqualFold(name, binaryCollation) {
		return ""
	}
	return name
}
