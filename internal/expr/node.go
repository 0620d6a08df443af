// Package expr parses and prints a subset of Spark SQL expressions, for keys and row filters.
//
//	key, err := expr.Parse("LOWER( TRIM(email) )")                  // as a user types it
//	key, err = expr.ParsePlan("lower(trim(email#7, None))")         // as a physical plan prints it
//	key.String()                                                    // lower(trim(email))
//	key.FormatSQL(expr.QuoteColumn)                                 // lower(trim(`email`))
//
// SQL is always generated from the tree, so no text of a caller is run as SQL. Package
// schema/eval computes an expression's type and values. A Node is immutable, and all
// functions may be called concurrently.
package expr

import (
	"iter"
	"slices"
	"strings"
)

// maxDepth is the maximum nesting depth of an expression. It bounds the recursion of every
// function that takes a Node.
const maxDepth = 200

// Kind is the category of a Node.
type Kind uint8

// Values of Kind.
const (
	Column  Kind = iota
	String       // a string literal, whose value is Node.Text
	Number       // a numeric literal, such as -7, 12.50 or 1E3
	Boolean      // the literal true or false
	Null         // the literal NULL
	Untyped      // a literal in a plan, whose type InferLiterals has not yet determined
	Call         // a function or an operator, whose lower-case name is Node.Text
	Cast         // a cast to the type Node.Text, which fails on an invalid value
	TryCast      // a cast to the type Node.Text, which returns NULL for an invalid value
)

// Node is one column, literal, call or cast in an expression tree.
type Node struct {
	Kind Kind
	// Text is a literal's value, a call's name or a cast's type. For a Column from ParsePlan, it
	// is the attribute's ID.
	Text string
	// Path contains a column's name, followed by the names of any nested struct fields.
	Path []string
	Args []*Node
}

// NewCall returns a Call of the function or operator name.
func NewCall(name string, args ...*Node) *Node { return &Node{Kind: Call, Text: name, Args: args} }

// NewColumn returns a reference to the column or struct field at path.
func NewColumn(path ...string) *Node { return &Node{Kind: Column, Path: path} }

// NewCast returns a Cast of operand to the Spark SQL type typeName.
func NewCast(operand *Node, typeName string) *Node {
	return &Node{Kind: Cast, Text: typeName, Args: []*Node{operand}}
}

// IsCall reports whether n is a Call of one of names.
func (n *Node) IsCall(names ...string) bool { return n.Kind == Call && slices.Contains(names, n.Text) }

// Walk returns an iterator over n and its descendants, in preorder.
func (n *Node) Walk() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.visitNodes(yield) }
}

func (n *Node) visitNodes(yield func(*Node) bool) bool {
	return yield(n) && !slices.ContainsFunc(n.Args, func(arg *Node) bool { return !arg.visitNodes(yield) })
}

// Transform returns a copy of n in which each node is replaced by the result of replace.
// replace receives a copy of the node, whose arguments are already replaced, and may modify it.
func (n *Node) Transform(replace func(*Node) *Node) *Node {
	copied := *n
	copied.Args = make([]*Node, len(n.Args))
	for i, arg := range n.Args {
		copied.Args[i] = arg.Transform(replace)
	}
	return replace(&copied)
}

// ListColumns returns the distinct names of the columns that n reads. The name of a struct
// field is its path, joined with dots.
func (n *Node) ListColumns() []string {
	var names []string
	for node := range n.Walk() {
		if name := strings.Join(node.Path, "."); node.Kind == Column && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// IsEquivalent reports whether n and other are the same expression. As in Spark, the case of
// column names is ignored.
func (n *Node) IsEquivalent(other *Node) bool {
	return n.Kind == other.Kind && (n.Kind == Column || n.Text == other.Text) &&
		slices.EqualFunc(n.Path, other.Path, strings.EqualFold) && slices.EqualFunc(n.Args, other.Args, (*Node).IsEquivalent)
}

// ListConjuncts returns the operands of the nested AND operators at the root of n, or n itself.
func (n *Node) ListConjuncts() []*Node {
	if !n.IsCall("and") {
		return []*Node{n}
	}
	var conjuncts []*Node
	for _, arg := range n.Args {
		conjuncts = append(conjuncts, arg.ListConjuncts()...)
	}
	return conjuncts
}

// NewConjunction returns the AND of conditions, which must not be empty.
func NewConjunction(conditions []*Node) *Node {
	if len(conditions) == 1 {
		return conditions[0]
	}
	return NewCall("and", conditions...)
}

// FormatConjunction returns the canonical text of the AND of conditions, or "" if there are none.
func FormatConjunction(conditions []*Node) string {
	if len(conditions) == 0 {
		return ""
	}
	return NewConjunction(conditions).String()
}
