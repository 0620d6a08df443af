package parquet

import (
	"errors"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/schema"
)

// fileSchema is the parsed schema of a Parquet file. footerReader returns the same
// *fileSchema for consecutive files with equal schemas.
type fileSchema struct {
	// root is the schema tree, with each column's Parquet type mapped to its Spark type.
	root   schema.Field
	leaves []leaf // the primitive columns, in the order of a row group's chunks
	// assumesZone is set if the file has Julian timestamps and records no time zone.
	assumesZone bool
}

// node is a node of a Parquet schema tree: a format.SchemaElement and its child nodes.
type node struct {
	*format.SchemaElement
	children []node
	// leafIndex is the node's index in fileSchema.leaves, or -1 for a group node.
	leafIndex int
}

func (n *node) isRepeated() bool { return n.RepetitionType.V == format.Repeated }

// parseSchema parses elements, a schema tree in depth-first order, using Spark's mapping of
// Parquet types. The result does not reference the memory of elements.
func parseSchema(elements []format.SchemaElement) (*fileSchema, error) {
	p := schemaParser{rest: elements}
	root, err := p.parseNode(leaf{}, 0)
	if err != nil {
		return nil, err
	}
	if len(p.rest) > 0 || root.leafIndex >= 0 {
		return nil, fmt.Errorf("the schema is corrupt: its root is not a group of all %d elements", len(elements))
	}
	return &fileSchema{root: p.convertStruct(&root), leaves: p.leaves}, nil
}

type schemaParser struct {
	rest   []format.SchemaElement
	leaves []leaf
}

// parseNode consumes one element and its descendants from p.rest. levels has the maximum
// definition and repetition levels of the parent, and depth is the element's nesting depth.
func (p *schemaParser) parseNode(levels leaf, depth int) (node, error) {
	if len(p.rest) == 0 {
		return node{}, errors.New("the schema is corrupt: it has fewer elements than its groups declare")
	}
	if depth > schema.MaxDepth {
		return node{}, errcode.Limit.Errorf("the schema's nesting exceeds the depth limit of %d", schema.MaxDepth)
	}
	n := node{SchemaElement: &p.rest[0], leafIndex: -1}
	p.rest = p.rest[1:]
	if depth > 0 && n.isRepeated() {
		levels.maxRepetitionLevel++
	}
	if depth > 0 && (n.isRepeated() || n.RepetitionType.V == format.Optional) {
		levels.maxDefinitionLevel++
	}
	if n.NumChildren.V <= 0 && n.Type.Valid && depth > 0 {
		if n.Type.V < format.Boolean || n.Type.V > format.FixedLenByteArray {
			return node{}, fmt.Errorf("the schema is corrupt: column %q has the unknown physical type %d", n.Name, int32(n.Type.V))
		}
		levels.setType(n.SchemaElement)
		n.leafIndex = len(p.leaves)
		p.leaves = append(p.leaves, levels)
		return n, nil
	}
	for range n.NumChildren.V {
		child, err := p.parseNode(levels, depth+1)
		if err != nil {
			return node{}, err
		}
		n.children = append(n.children, child)
	}
	return n, nil
}

func renameField(field schema.Field, name string) schema.Field {
	field.Name = strings.Clone(name)
	field.PhysicalName = field.Name
	return field
}

func newArray(element schema.Field) schema.Field {
	return schema.Field{Shape: schema.Array, Children: []schema.Field{renameField(element, "element")}}
}

// convertField converts n to a schema.Field. If n is repeated, the result is an Array whose
// element type is p.convertType(n).
func (p *schemaParser) convertField(n *node) schema.Field {
	if n.isRepeated() {
		return newArray(p.convertType(n))
	}
	return p.convertType(n)
}

// convertType returns the type of a single value of n, ignoring whether n is repeated.
func (p *schemaParser) convertType(n *node) schema.Field {
	if n.leafIndex >= 0 {
		field := p.leaves[n.leafIndex].convertToField(n.SchemaElement)
		field.Storage.LeafIndex = n.leafIndex
		return field
	}
	annotation := getLogicalType(n.SchemaElement)
	hasOneRepeatedChild := len(n.children) == 1 && n.children[0].isRepeated()
	switch annotation.(type) {
	case *format.VariantType:
		shredded := p.convertStruct(n)
		hasLegacyList := shredded.Contains(func(f *schema.Field) bool { return f.Storage.SingleFieldGroup })
		return schema.Field{Shape: schema.Variant, Storage: schema.Storage{IrregularShredding: hasLegacyList}}
	case *format.ListType:
		if hasOneRepeatedChild {
			return p.convertList(n)
		}
		return schema.Field{Shape: schema.Opaque}
	case *format.MapType:
		if hasOneRepeatedChild && len(n.children[0].children) == 2 {
			entry := n.children[0].children
			key, value := renameField(p.convertField(&entry[0]), "key"), renameField(p.convertField(&entry[1]), "value")
			return schema.Field{Shape: schema.Map, Children: []schema.Field{key, value}}
		}
		return schema.Field{Shape: schema.Opaque}
	}
	field := p.convertStruct(n)
	field.Storage.SingleFieldGroup = n.isRepeated() && len(n.children) == 1
	return field
}

// convertList returns the array type of the LIST-annotated group list. It applies Parquet's
// backward-compatibility rules, under which the repeated child of list can itself be the
// element.
func (p *schemaParser) convertList(list *node) schema.Field {
	repeated := &list.children[0]
	if len(repeated.children) != 1 || repeated.Name == "array" || repeated.Name == list.Name+"_tuple" {
		return newArray(p.convertType(repeated))
	}
	return newArray(p.convertField(&repeated.children[0]))
}

func (p *schemaParser) convertStruct(n *node) schema.Field {
	parent := schema.Field{Shape: schema.Struct}
	for i := range n.children {
		child := &n.children[i]
		field := renameField(p.convertField(child), child.Name)
		field.Storage.ID = child.FieldID
		parent.Children = append(parent.Children, field)
	}
	return parent
}
