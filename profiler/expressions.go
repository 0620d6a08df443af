package profiler

import (
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/schema/eval"
	"github.com/unskew/unskew/source"
)

// keyEvaluator applies a table's row filter, and computes the columns of one key. It is not safe
// for concurrent use.
type keyEvaluator struct {
	// compiler.Inputs lists the columns that the scan must read.
	compiler *eval.Compiler
	filter   *eval.Program
	// programs has one element for each key column. It is nil for a stored column, whose index in
	// compiler.Inputs is in inputIndexes.
	programs     []*eval.Program
	inputIndexes []int

	computed []schema.Vector
	weights  []int64
}

// newKeyEvaluator returns the keyEvaluator for columns, a key of the table info. It returns nil if
// the table has no filter and no column is an expression.
func newKeyEvaluator(info *source.Info, columns []schema.Column) (e *keyEvaluator, err error) {
	if info.Evaluation.Filter == nil && !slices.ContainsFunc(columns, func(c schema.Column) bool { return c.IsExpression }) {
		return nil, nil
	}
	e = &keyEvaluator{
		compiler: info.NewCompiler(), programs: make([]*eval.Program, len(columns)),
		inputIndexes: make([]int, len(columns)), computed: make([]schema.Vector, len(columns)),
	}
	for i, column := range columns {
		if !column.IsExpression {
			e.inputIndexes[i] = e.compiler.AddInput(column)
			continue
		}
		e.programs[i], err = e.compiler.Compile(expr.ParseKey(column.Name))
		if err != nil {
			return nil, err
		}
	}
	e.filter, err = info.CompileFilter(e.compiler)
	return e, err
}

// evaluateBatch returns the key columns for inputs, a batch of e.compiler.Inputs. A row that the
// filter rejects has weight 0. The result is valid until the next call.
func (e *keyEvaluator) evaluateBatch(inputs *schema.Batch) (_ *schema.Batch, err error) {
	filtered := *inputs
	if e.filter != nil {
		e.weights, err = e.filter.FilterBatch(inputs, e.weights)
		if err != nil {
			return nil, errcode.Invalid.Errorf("%s: %w", option.Filter, err)
		}
		filtered.Weights = e.weights
	}
	keys := &schema.Batch{RowCount: inputs.RowCount, Weights: filtered.Weights, Columns: make([]schema.Vector, len(e.programs))}
	for i, program := range e.programs {
		if program == nil {
			keys.Columns[i] = inputs.Columns[e.inputIndexes[i]]
			continue
		}
		if err := program.EvaluateBatch(&filtered, &e.computed[i]); err != nil {
			return nil, err
		}
		keys.Columns[i] = e.computed[i]
	}
	return keys, nil
}
