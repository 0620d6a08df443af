// Package eval computes the types and values of expressions, with the semantics of Spark 4 in
// ANSI mode.
//
//	compiler := eval.Compiler{FindColumn: findColumn}
//	program, err := compiler.Compile(node)
//	...
//	err = program.EvaluateBatch(batch, &result) // batch has the columns compiler.Inputs
//
// A Compiler and its Programs share buffers, so they must be used by one goroutine at a time.
package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/schema"
)

// Options contains the Spark settings that affect an expression's values.
type Options struct {
	// TimeZone is the session's time zone, or nil for UTC.
	TimeZone *time.Location
	// HasLenientCasts makes every cast return NULL for an invalid value.
	HasLenientCasts bool
}

// Compiler compiles expressions over the columns of one table.
type Compiler struct {
	Options
	// FindColumn resolves the name of a column or struct field.
	FindColumn func(name string) (schema.Column, error)
	// Inputs lists the distinct columns that the compiled expressions read.
	Inputs []schema.Column
	// UsesTimeZone is true if the value of a compiled expression depends on Options.TimeZone.
	UsesTimeZone bool

	// vectors and row are the input of the current evaluation, and err is its first error.
	vectors []schema.Vector
	row     int
	err     error
}

// operand is a compiled expression. Its type is the zero Type for the literal NULL.
type operand struct {
	schema.Type
	isConstant bool
	// evaluate returns the value for Compiler.row. Its text is valid until the next call.
	evaluate func() value
}

// Program is one compiled expression.
type Program struct {
	// Node is the expression, with each column's name as the table spells it.
	Node *expr.Node
	Type schema.Type

	compiler *Compiler
	evaluate func() value
}

// Compile returns the Program for node, which must pass CheckSupport. It appends the columns
// that node reads to c.Inputs.
func (c *Compiler) Compile(node *expr.Node) (*Program, error) {
	root, err := c.compileNode(node)
	if err != nil {
		return nil, err
	}
	resolved := node.Transform(func(n *expr.Node) *expr.Node {
		if n.Kind == expr.Column {
			column, _ := c.FindColumn(strings.Join(n.Path, ".")) // compileNode has found the column
			n.Path = column.GetFullPath()
		}
		return n
	})
	return &Program{Node: resolved, Type: root.Type, compiler: c, evaluate: root.evaluate}, nil
}

// AddInput returns the index of column in c.Inputs, and appends it if it is missing.
func (c *Compiler) AddInput(column schema.Column) int {
	index := slices.IndexFunc(c.Inputs, func(input schema.Column) bool { return slices.Equal(input.GetFullPath(), column.GetFullPath()) })
	if index < 0 {
		index = len(c.Inputs)
		c.Inputs = append(c.Inputs, column)
	}
	return index
}

func (c *Compiler) compileNode(node *expr.Node) (operand, error) {
	switch node.Kind {
	case expr.Column:
		return c.compileColumn(strings.Join(node.Path, "."))
	case expr.String, expr.Number, expr.Boolean, expr.Null:
		return compileLiteral(node)
	}
	args := make([]operand, len(node.Args))
	for i, arg := range node.Args {
		var err error
		args[i], err = c.compileNode(arg)
		if err != nil {
			return operand{}, err
		}
	}
	if node.Kind == expr.Call {
		return c.compileCall(node.Text, args)
	}
	target, err := schema.ParseType(node.Text)
	if err != nil {
		return operand{}, err
	}
	return c.compileCast(args[0], target, node.Kind == expr.TryCast)
}

func (c *Compiler) compileColumn(name string) (operand, error) {
	column, err := c.FindColumn(name)
	if err != nil {
		return operand{}, err
	}
	index := c.AddInput(column)
	return operand{Type: column.Type, evaluate: func() value { return readValue(&c.vectors[index], c.row) }}, nil
}

// setErrorf records the first error of the current evaluation, and returns NULL.
func (c *Compiler) setErrorf(format string, args ...any) value {
	c.err = cmp.Or(c.err, fmt.Errorf(format, args...))
	return null
}

// visitRows calls visit with the value of p for each row of batch. A row of weight 0 is not
// evaluated, so it cannot fail, and its value is NULL.
func (p *Program) visitRows(batch *schema.Batch, visit func(value)) error {
	c := p.compiler
	c.vectors = batch.Columns
	c.err = nil
	for c.row = 0; c.row < batch.RowCount && c.err == nil; c.row++ {
		if batch.Weights != nil && batch.Weights[c.row] == 0 {
			visit(null)
		} else {
			visit(p.evaluate())
		}
	}
	return c.err
}

// EvaluateBatch sets result, which must own its buffers, to the value of p for each row of
// batch. batch.Columns must correspond to Compiler.Inputs.
func (p *Program) EvaluateBatch(batch *schema.Batch, result *schema.Vector) error {
	result.Type = p.Type
	result.Reset()
	return p.visitRows(batch, func(v value) { appendValue(result, v) })
}

// FilterBatch returns the weight of each row of batch, or 0 for a row where p is not true. p must
// be a boolean expression. The result reuses the memory of weights.
func (p *Program) FilterBatch(batch *schema.Batch, weights []int64) ([]int64, error) {
	weights = weights[:0]
	err := p.visitRows(batch, func(v value) {
		weight := v.number
		if batch.Weights != nil {
			weight *= batch.Weights[len(weights)]
		}
		weights = append(weights, weight)
	})
	return weights, err
}
