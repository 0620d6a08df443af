package duckdb

import (
	"cmp"
	"database/sql/driver"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/unskew/unskew/internal/duckdb"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/schema/eval"
	"github.com/unskew/unskew/source"
)

// DuckDB's functions differ from Spark's, as for upper('ß'). A filter or an expression key is
// therefore a SQL function that calls package eval, so a join and a profile cannot disagree.

// applyEvaluation changes e.tables[side] to apply the row filter of info, and to compute each
// expression in e.Keys[side] as a column with the expression's name. That column is not in
// rewrite.Table.Columns, so the output omits it.
func (e *engine) applyEvaluation(side plan.Side, info *source.Info) error {
	table := &e.tables[side]
	if filter := info.Evaluation.Filter; filter != nil {
		condition, err := e.addFunction(info, filter)
		if err != nil {
			return err
		}
		table.Relation = "(SELECT * FROM " + table.Relation + " WHERE " + condition + ")"
	}
	for _, column := range e.Keys[side] {
		if !column.IsExpression {
			continue
		}
		value, err := e.addFunction(info, expr.ParseKey(column.Name))
		if err != nil {
			return err
		}
		table.Relation = "(SELECT *, " + value + " AS " + dialect.QuoteIdentifier(column.Name) + " FROM " + table.Relation + ")"
	}
	return nil
}

// selectColumns restricts e.tables[side].Columns and e.schemas[side] to e.Columns[side], unless
// that is empty.
func (e *engine) selectColumns(side plan.Side) {
	if len(e.Columns[side]) == 0 {
		return
	}
	table := &e.schemas[side]
	var selected []schema.Field
	for _, column := range e.Columns[side] {
		selected = append(selected, table.Children[table.IndexChild(column.Name)])
	}
	table.Children = selected
	e.tables[side].Columns, _ = table.ListColumns()
}

// addFunction appends the function that evaluates node on a row of info to e.functions, and
// returns the SQL that calls it.
func (e *engine) addFunction(info *source.Info, node *expr.Node) (string, error) {
	first, err := newRowEvaluator(info, node)
	if err != nil {
		return "", err
	}
	evaluators := sync.Pool{New: func() any {
		evaluator, _ := newRowEvaluator(info, node) // the same call has succeeded above
		return evaluator
	}}
	e.functions = append(e.functions, duckdb.TextFunction(func(arguments []driver.Value) (any, error) {
		evaluator := evaluators.Get().(*rowEvaluator)
		defer evaluators.Put(evaluator)
		return evaluator.evaluateRow(arguments)
	}))
	arguments := sqlgen.FormatItems(first.inputs, func(column schema.Column) string {
		reference := column.FormatReference(dialect, "")
		switch column.Type.Kind {
		case schema.Binary:
			return "hex(" + reference + ")"
		case schema.Float:
			reference = "CAST(" + reference + " AS DOUBLE)"
		}
		return "CAST(" + reference + " AS VARCHAR)"
	})
	call := formatFunctionName(len(e.functions)-1) + "(" + cmp.Or(strings.Join(arguments, ", "), "''") + ")"
	if first.program.Type.Kind == schema.Binary {
		return "unhex(" + call + ")", nil
	}
	return first.program.Type.FormatCast(dialect, call), nil
}

func formatFunctionName(index int) string { return fmt.Sprint("unskew_expression_", index) }

// rowEvaluator evaluates one expression on one row at a time. It is not safe for concurrent use.
type rowEvaluator struct {
	program *eval.Program
	inputs  []schema.Column
	row     schema.Batch
	result  schema.Vector
}

func newRowEvaluator(info *source.Info, node *expr.Node) (*rowEvaluator, error) {
	compiler := info.NewCompiler()
	program, err := compiler.Compile(node)
	if err != nil {
		return nil, errcode.Invalid.Errorf("%w", err)
	}
	e := &rowEvaluator{program: program, inputs: compiler.Inputs, row: schema.Batch{RowCount: 1}}
	for _, column := range e.inputs {
		e.row.Columns = append(e.row.Columns, schema.Vector{Type: column.Type})
	}
	return e, nil
}

// evaluateRow implements duckdb.TextFunction. arguments contains DuckDB's text of each of e.inputs.
// A binary argument or result is hexadecimal.
func (e *rowEvaluator) evaluateRow(arguments []driver.Value) (_ any, err error) {
	for i, column := range e.inputs {
		text, isText := arguments[i].(string)
		switch {
		case !isText || slices.Contains([]schema.Kind{schema.Text, schema.Int}, column.Type.Kind):
		case column.Type.Kind == schema.Binary:
			var decoded []byte
			decoded, err = hex.DecodeString(text)
			text = string(decoded)
		default:
			text, err = schema.CanonicalizeText(column.Type, text)
		}
		if err != nil {
			return nil, err
		}
		e.row.Columns[i].Reset()
		e.row.Columns[i].Append(schema.Value{Text: text, Null: !isText})
	}
	if err := e.program.EvaluateBatch(&e.row, &e.result); err != nil || e.result.IsNull(0) {
		return nil, err
	}
	text := e.result.AppendText(nil, 0)
	if e.result.Type.Kind == schema.Binary {
		return hex.EncodeToString(text), nil
	}
	return string(text), nil
}
