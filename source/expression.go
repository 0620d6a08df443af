package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/schema/eval"
)

// Evaluation contains a table's row filter, and the settings under which that filter and the
// table's expression keys are evaluated. Table.Scan and Table.Materialize do not apply it.
type Evaluation struct {
	// Filter is the condition that a row must satisfy, or nil for every row.
	Filter *expr.Node
	eval.Options
}

// ParseEvaluation returns the Evaluation that o.Filter, o.TimeZone and o.HasLenientCasts specify.
func (o Options) ParseEvaluation() (evaluation Evaluation, err error) {
	evaluation.HasLenientCasts = o.HasLenientCasts
	if o.TimeZone != "" {
		evaluation.TimeZone, err = o.LoadTimeZone()
	}
	if err != nil || o.Filter == "" {
		return evaluation, err
	}
	evaluation.Filter, err = expr.Parse(o.Filter)
	if err != nil {
		return evaluation, errcode.Invalid.Errorf("%s: %w", option.Filter, err)
	}
	return evaluation, nil
}

// combineFilters returns the AND of two values of Options.Filter. It returns stored if that already
// contains each condition of added.
func combineFilters(stored, added string) string {
	storedNode, storedErr := expr.Parse(stored)
	addedNode, addedErr := expr.Parse(added)
	switch {
	case added == "":
		return stored
	case storedErr != nil || addedErr != nil: // stored is empty, or ParseEvaluation will report the error in added
		return added
	}
	conditions := storedNode.ListConjuncts()
	storedCount := len(conditions)
	for _, condition := range addedNode.ListConjuncts() {
		if !slices.ContainsFunc(conditions, condition.IsEquivalent) {
			conditions = append(conditions, condition)
		}
	}
	if len(conditions) == storedCount {
		return stored
	}
	return expr.FormatConjunction(conditions)
}

// NewCompiler returns a compiler for expressions over the columns of info.
func (info *Info) NewCompiler() *eval.Compiler {
	return &eval.Compiler{Options: info.Evaluation.Options, FindColumn: info.findKeyColumn}
}

// CompileFilter compiles info.Evaluation.Filter with compiler. It returns nil if there is no filter.
func (info *Info) CompileFilter(compiler *eval.Compiler) (*eval.Program, error) {
	if info.Evaluation.Filter == nil {
		return nil, nil
	}
	program, err := compiler.Compile(info.Evaluation.Filter)
	if err == nil && program.Type.Kind != schema.Bool {
		err = fmt.Errorf("it is a value of type %s, not a condition", program.Type)
	}
	if err != nil {
		return nil, errcode.Invalid.Errorf("%s: %w", option.Filter, err)
	}
	return program, nil
}

// PruneFiles removes from info.Files each file whose partition values fail a conjunct of the row
// filter, so that it is not read. It keeps at least one file, which supplies the schema.
func (info *Info) PruneFiles() {
	if info.Evaluation.Filter == nil || len(info.Files) == 0 {
		return
	}
	partitions := &Info{Columns: info.PartitionBy, Evaluation: info.Evaluation}
	first := info.Files[0]
	for _, condition := range info.Evaluation.Filter.ListConjuncts() {
		compiler := partitions.NewCompiler()
		program, err := compiler.Compile(condition)
		if err != nil || program.Type.Kind != schema.Bool { // the scan evaluates this condition, and reports any error
			continue
		}
		info.Files = slices.DeleteFunc(info.Files, func(file File) bool {
			row := schema.Batch{RowCount: 1}
			for _, column := range compiler.Inputs {
				row.Columns = append(row.Columns, info.NewConstantVector(file, column, 1))
			}
			weights, err := program.FilterBatch(&row, nil)
			return err == nil && weights[0] == 0
		})
	}
	if len(info.Files) == 0 {
		info.Files = []File{first}
	}
}

// isKeyExpression reports whether name, one column of a key, is meant as an expression: it has a
// parenthesis or an operator, and info has no column of that name.
func (info *Info) isKeyExpression(name string) bool {
	return strings.ContainsAny(name, "(+*/%|") && len(schema.FindColumns(info.Columns, info.Fields, name)) == 0
}

// resolveExpression returns the computed column for text, an expression over the columns of info.
func (info *Info) resolveExpression(text string) (schema.Column, error) {
	node, err := expr.Parse(text)
	if err != nil {
		_, missingErr := info.findColumn(text)
		return schema.Column{}, errcode.Invalid.Errorf("%w. As an expression: %w", missingErr, err)
	}
	if node.Kind == expr.Column {
		return info.findKeyColumn(strings.Join(node.Path, "."))
	}
	compiler := info.NewCompiler()
	program, err := compiler.Compile(node)
	if err == nil && (len(compiler.Inputs) == 0 || program.Type.Kind == schema.Other) {
		err = fmt.Errorf("it has the same value in every row")
	}
	if err != nil {
		return schema.Column{}, errcode.Invalid.Errorf("the key %.200s: %w", text, err)
	}
	return schema.Column{Name: program.Node.FormatOperand(expr.FormatPath), Type: program.Type, IsExpression: true}, nil
}
