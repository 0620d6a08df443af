package workflow

import (
	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/advisor/wording"
	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/rewrite"
	"github.com/unskew/unskew/sketch"
)

// GeneratedCode contains a plan's code in each supported output format. For a grouping, only
// SparkSQL, PySpark and Grouping are set.
type GeneratedCode struct {
	SparkSQL, PySpark string
	// SkewHintSQL is the plain join with a SKEW hint, or empty unless JoinRequest.SkewHint is
	// set.
	SkewHintSQL string
	// Steps is the plan as DataFrame calls. FallbackSteps contains the calls for
	// Plan.RemoveBroadcasts, and is nil if the two plans are equal.
	Steps, FallbackSteps []rewrite.Step
	// HotKeysSQL is a query for the plan's hot keys, or empty if it has none.
	HotKeysSQL string
	// Splice is nil unless JoinRequest.Splice is set and the plan has salts.
	Splice   []rewrite.SpliceSide
	Grouping rewrite.GroupingSQL
}

func (t *joinTask) generateCode(decision *advisor.Advice) GeneratedCode {
	joinPlan := decision.Plan
	var tables [2]rewrite.Table
	var scriptInputs [2]rewrite.ScriptInput
	for _, side := range plan.Sides {
		in := t.inputs[side]
		tables[side] = in.toRewriteTable()
		// An input with the default name, left or right, and no Relation is referenced as a
		// DataFrame variable of that name.
		if in.Name != side.String() || in.request.Relation != "" {
			scriptInputs[side].Relation = tables[side].Relation
		}
		hasRuntimeReread := decision.RuntimeSalts != nil && decision.RuntimeSalts.Side == side && joinPlan.Type.KeepsUnmatchedRows(side.Other())
		scriptInputs[side].Checkpoint = (joinPlan.ReadsSideTwice(side) || hasRuntimeReread) && !in.request.Stable
	}
	frameOptions := rewrite.FrameOptions{BothKeys: t.request.KeepBothKeys, Condition: t.request.HasExtraCondition}
	code := GeneratedCode{Steps: rewrite.GenerateFrameSteps(joinPlan, tables, frameOptions), HotKeysSQL: rewrite.GenerateHotKeysSQL(joinPlan)}
	if fallback, differs := joinPlan.RemoveBroadcasts(); differs {
		code.FallbackSteps = rewrite.GenerateFrameSteps(fallback, tables, frameOptions)
	}
	if t.request.Splice {
		code.Splice = rewrite.GenerateSplice(joinPlan, tables)
	}
	if t.request.SkewHint {
		code.SkewHintSQL = generateSkewHint(decision, tables)
	}

	if runtime := decision.RuntimeSalts; runtime != nil {
		tables[runtime.Side].HotKeys = &rewrite.HotKeysTable{Relation: rewrite.QuoteTableName(t.request.HotKeysTable), SaltCount: runtime.SaltCount}
		joinPlan.HotKeys = nil
	}
	// The PySpark script for two tables returns the columns of SparkSQL. The script for
	// DataFrames returns the columns of DataFrame.join.
	frameOptions.SQLColumns = frameOptions == rewrite.FrameOptions{} && !t.hasFrames()
	comment := wording.FormatCodeComment(decision, [2]uint64{t.inputs[plan.Left].getRevision(), t.inputs[plan.Right].getRevision()})
	code.SparkSQL = rewrite.FormatComment(rewrite.SQLComment, comment) + rewrite.GenerateSQL(sqlgen.Spark, joinPlan, tables)
	code.PySpark = rewrite.FormatComment(rewrite.PythonComment, comment) +
		rewrite.GeneratePySpark(rewrite.GenerateFrameSteps(joinPlan, tables, frameOptions), scriptInputs)
	return code
}

// getRevision returns in.Stored.Number, or 0 if in.Profile is not from the registry.
func (in *Input) getRevision() uint64 {
	if in.Stored == nil {
		return 0
	}
	return in.Stored.Number
}

// generateSkewHint returns the SQL of the plain join of tables, with a SKEW hint for the
// side of decision.HotKeys[0] that lists that side's non-NULL hot keys.
func generateSkewHint(decision *advisor.Advice, tables [2]rewrite.Table) string {
	side := plan.Left
	if len(decision.HotKeys) > 0 {
		side = decision.HotKeys[0].Side
	}
	var keys []sketch.Key
	for _, hotKey := range decision.HotKeys {
		if hotKey.Side == side && !hotKey.Key.HasNull() {
			keys = append(keys, hotKey.Key)
		}
	}
	return rewrite.GenerateSkewHintSQL(decision.Plan.Join, tables, side, keys)
}
