package workflow

import (
	"context"
	"math"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/spark/physical"
	"github.com/unskew/unskew/workflow/access"
)

// FramePlan names the temporary views in Session on which EXPLAIN is run, to obtain Spark's
// physical plan for a join of two DataFrames. EXPLAIN starts no Spark job.
type FramePlan struct {
	// JoinView is a view of the plain join, and InputViews contains a view of each input.
	JoinView   string
	InputViews [2]string
	Session    *ReplaySession
}

// readPhysicalPlan runs EXPLAIN COST on t.request.FramePlan.JoinView, and stores the parsed
// plan in t.advisorRequest.Physical. It does nothing if FramePlan is nil.
func (t *joinTask) readPhysicalPlan(ctx context.Context) error {
	views := t.request.FramePlan
	if views == nil {
		return nil
	}
	for _, name := range []string{views.JoinView, views.InputViews[plan.Left], views.InputViews[plan.Right]} {
		if err := access.CheckName("view name", name); err != nil {
			return err
		}
	}
	structure, err := views.Session.ExtractQueryResult(ctx, "EXPLAIN COST SELECT * FROM "+sqlgen.Spark.QuoteIdentifier(views.JoinView), physical.StructurePattern)
	t.advisorRequest.Physical = physical.ParseJoin(structure)
	return err
}

// detectStableInputs marks each of t.request.Inputs as stable if its operators and expressions are all
// deterministic in Spark's plan.
func (t *joinTask) detectStableInputs(ctx context.Context) error {
	join, views := t.advisorRequest.Physical, t.request.FramePlan
	for _, side := range plan.Sides {
		request := &t.request.Inputs[side]
		mayBeReread := !t.request.Splice || t.advisorRequest.Type.KeepsUnmatchedRows(side.Other())
		if join == nil || request.Stable || !mayBeReread || !join.Inputs[side].HasDeterministicOperators {
			continue
		}
		if err := request.detectDeterministicFunctions(ctx, views.Session, views.InputViews[side]); err != nil {
			return err
		}
	}
	return nil
}

// detectStableFrame is like detectStableInputs, for the one input of a grouping. session must contain r.Frame.
func (r *InputRequest) detectStableFrame(ctx context.Context, session *ReplaySession) error {
	structure, err := session.ExtractQueryResult(ctx, "EXPLAIN COST SELECT * FROM "+sqlgen.Spark.QuoteIdentifier(r.Frame.View), physical.StructurePattern)
	if err != nil || !physical.ParseInput(structure).HasDeterministicOperators {
		return err
	}
	return r.detectDeterministicFunctions(ctx, session, r.Frame.View)
}

// detectDeterministicFunctions marks r as stable if the plan of view calls only deterministic functions.
func (r *InputRequest) detectDeterministicFunctions(ctx context.Context, session *ReplaySession, view string) error {
	unknownCalls, err := session.ExtractQueryResult(ctx, "EXPLAIN FORMATTED SELECT * FROM "+sqlgen.Spark.QuoteIdentifier(view), physical.UnknownFunctionPattern)
	if err == nil && unknownCalls == "" {
		r.Stable, r.Unstable = true, false
	}
	return err
}

// getInitialBlocks returns the value of advisor.Input.Blocks for side, before measureBlocks
// runs. It returns spark.UnknownBlocks for a DataFrame, unless the DataFrame is a scan and
// its profile has a file layout. Otherwise it returns the zero value.
func (t *joinTask) getInitialBlocks(side plan.Side) spark.BlockBounds {
	in, join := t.inputs[side], t.advisorRequest.Physical
	isScanOfFiles := in.Profile.Layout.Files.Count > 0 && (join == nil || join.Inputs[side].IsScan)
	if (in.request.Frame != nil || in.hasDeclaredColumns()) && !isScanOfFiles {
		return spark.UnknownBlocks
	}
	return spark.BlockBounds{}
}

// measureBlocks counts the map tasks that write the dominant key of decision, if that number
// can change the advice and the key's side is a DataFrame. It reports whether it updated
// t.advisorRequest with the count.
func (t *joinTask) measureBlocks(ctx context.Context, decision *advisor.Advice) (bool, error) {
	dominant := decision.Dominant
	in := t.inputs[dominant.Side]
	isRelevant := decision.AQE.Outcome == spark.Uncertain && (!t.request.OnlyIfSkewed || decision.HasStep(advisor.VerdictAQE))
	if !isRelevant || in.request.Frame == nil || in.IsApproximate || !isProfiledLiteral(in, dominant.Key) {
		return false, nil
	}
	count, err := in.sparkTable.CountMapTasks(ctx, in.Profile, dominant.Key)
	if err != nil {
		return false, err
	}
	blocks := spark.BlockBounds{Min: math.Round(count), Max: math.Ceil(count)}
	// CountMapTasks reads only the key columns, so AQE coalesces an input's shuffle into fewer
	// tasks than it would in the join, and count is not an upper bound.
	if join := t.advisorRequest.Physical; join == nil || join.Inputs[dominant.Side].HasShuffle {
		blocks.Max = spark.UnknownBlocks.Max
	}
	t.advisorRequest.Inputs[dominant.Side].Blocks = blocks
	return true, nil
}

// isProfiledLiteral reports whether key is not nil, and each of its values has a SQL literal of
// its type in in.Profile.
func isProfiledLiteral(in *Input, key sketch.Key) bool {
	for i, value := range key {
		if !value.Null && !plan.IsValidLiteral(in.Profile.Key[i].Type, value.Text) {
			return false
		}
	}
	return key != nil
}
