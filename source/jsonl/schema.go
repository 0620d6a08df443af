package jsonl

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/tidwall/gjson"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/schema"
)

const (
	maxColumns = 10_000
	// A nested object with more than maxFields fields, or at a depth greater than maxDepth, is
	// stored as JSON text instead of as a struct.
	maxFields = 256
	maxDepth  = 16
)

// schemaNode is the inferred type at one JSON path. The type is a struct if every non-null
// value at that path is an object, and otherwise text.
type schemaNode struct {
	name                 string
	fields               []*schemaNode
	indexByName          map[string]int
	hasScalar, hasOpaque bool // hasOpaque is true for an array, or an object that exceeds maxFields or maxDepth
}

func (n *schemaNode) isStruct() bool { return len(n.fields) > 0 && !n.hasScalar && !n.hasOpaque }

func (n *schemaNode) getOrAddField(name string) *schemaNode {
	i, ok := n.indexByName[name]
	if !ok {
		if n.indexByName == nil {
			n.indexByName = map[string]int{}
		}
		i = len(n.fields)
		name = strings.Clone(name)
		n.fields = append(n.fields, &schemaNode{name: name})
		n.indexByName[name] = i
	}
	return n.fields[i]
}

// addLine merges the fields and types of the JSON object line into n, which must be the root
// node. It returns errcode.Limit if n then has more than maxColumns fields.
func (n *schemaNode) addLine(line string) error {
	n.addValue(gjson.Parse(line), 0)
	if len(n.fields) > maxColumns {
		return errcode.Limit.Errorf("the number of distinct fields exceeds the limit of %d", maxColumns)
	}
	return nil
}

func (n *schemaNode) addValue(value gjson.Result, depth int) {
	switch {
	case value.Type == gjson.Null:
	case value.Type != gjson.JSON:
		n.hasScalar = true
	case value.IsArray() || depth > maxDepth || depth > 0 && len(n.fields) > maxFields:
		n.hasOpaque = true
	default:
		value.ForEach(func(name, field gjson.Result) bool {
			n.getOrAddField(name.Str).addValue(field, depth+1)
			return true
		})
	}
}

func (n *schemaNode) mergeNode(other *schemaNode) {
	n.hasScalar = n.hasScalar || other.hasScalar
	n.hasOpaque = n.hasOpaque || other.hasOpaque
	for _, field := range other.fields {
		n.getOrAddField(field.name).mergeNode(field)
	}
}

func (n *schemaNode) inferKeyType() schema.Type {
	if n.hasScalar || !n.hasOpaque && len(n.fields) == 0 {
		return schema.Type{Kind: schema.Text}
	}
	return schema.Type{}
}

func (n *schemaNode) listColumns() (columns []schema.Column) {
	for _, field := range n.fields {
		columns = append(columns, schema.Column{Name: field.name, Type: field.inferKeyType()})
	}
	return columns
}

// listKeyFields returns the struct fields below n that can be keys. path is n's path.
func (n *schemaNode) listKeyFields(path []string) (fields []schema.Column) {
	for _, field := range n.fields {
		path := append(slices.Clip(path), field.name)
		if field.isStruct() {
			fields = append(fields, field.listKeyFields(path)...)
		} else if keyType := field.inferKeyType(); len(path) > 1 && keyType.Kind == schema.Text {
			fields = append(fields, schema.Column{Name: strings.Join(path, "."), Path: path, Type: keyType})
		}
	}
	return fields
}

func (n *schemaNode) convertToArrowFields() []arrow.Field {
	fields := make([]arrow.Field, len(n.fields))
	for i, field := range n.fields {
		fields[i] = arrow.Field{Name: field.name, Type: arrow.BinaryTypes.String, Nullable: true}
		if field.isStruct() {
			fields[i].Type = arrow.StructOf(field.convertToArrowFields()...)
		}
	}
	return fields
}
