package workflow

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/spark/catalog"
	"github.com/unskew/unskew/workflow/access"
)

// Advice is an advisor.Advice with its resolved inputs and its generated code.
type Advice struct {
	*advisor.Advice
	// Inputs contains the two inputs of a join, or the single input of a grouping. Input.Close
	// has been called on each element.
	Inputs []*Input
	// Notes describes skipped data and assumptions, one sentence per element.
	Notes []string
	Code  GeneratedCode
	// Unchanged is the result of advisor.Request.CheckPhysicalPlan: the reason to keep the plain
	// join without profiling either input. If it is not nil, all other fields are unset. It is
	// nil unless JoinRequest.OnlyIfSkewed is set.
	Unchanged advisor.Message
}

// AdviseJoin chooses a plan for request, and generates its code. It scans an input only if
// the input has no usable stored profile, or to count the other side's hot keys exactly. It
// does not write to the registry.
func (w *Workflow) AdviseJoin(ctx context.Context, caller *access.Caller, request JoinRequest) (*Advice, error) {
	task, err := w.newJoinTask(request)
	if err != nil {
		return nil, err
	}
	defer task.closeInputs()
	if err := task.readPhysicalPlan(ctx); err != nil {
		return nil, err
	}
	if reason := task.advisorRequest.CheckPhysicalPlan(); reason != nil {
		return &Advice{Unchanged: reason}, nil
	}
	// A ReplaySession repeats this method for each query, so the queries precede the reading of profiles.
	if err := task.detectStableInputs(ctx); err != nil {
		return nil, err
	}
	if err := task.resolveInputs(ctx, caller, nil); err != nil {
		return nil, err
	}
	decision, err := task.computeAdvice(ctx)
	if err != nil {
		return nil, err
	}
	return task.newAdvice(decision), nil
}

// resolveInputs sets t.inputs, and also t.session if t.request.OnSpark is set. It passes
// caller and job to ResolveInput; job is nil if the join will not be run.
func (t *joinTask) resolveInputs(ctx context.Context, caller *access.Caller, job Job) (err error) {
	if t.request.OnSpark {
		t.session, err = t.cluster.OpenSession(caller)
		if err != nil {
			return err
		}
		t.advisorRequest.Conf, err = catalog.ApplySettings(ctx, t.session, t.request.SparkSettings)
		if err != nil {
			return err
		}
	}
	for _, side := range plan.Sides {
		t.inputs[side], err = t.ResolveInput(ctx, caller, t.request.Inputs[side], ResolveOptions{
			Role: side.String(), KeyColumns: t.keyColumns[side], KeyType: t.keyType,
			MaxAge: t.request.MaxAge, StoredOnly: t.request.StoredOnly, Session: t.session, Job: job,
		})
		if err != nil {
			return err
		}
	}
	t.distinguishInputNames()
	return checkInputOptions(t.inputs[:]...)
}

// distinguishInputNames adds the side as a suffix to the name of each of t.inputs, if the two are equal.
func (t *joinTask) distinguishInputNames() {
	left, right := t.inputs[plan.Left], t.inputs[plan.Right]
	if !schema.EqualNames(left.Name, right.Name) {
		return
	}
	left.Name += "_left"
	right.Name += "_right"
	if !left.isSameTable(right) {
		left.tableName = left.Name
		right.tableName = right.Name
	}
}

// isSameTable reports whether in and other name the same registry table or source, with the same
// read options.
func (in *Input) isSameTable(other *Input) bool {
	hasSameOptions := storedOptions{Options: in.request.Options}.encodeJSON() == storedOptions{Options: other.request.Options}.encodeJSON()
	info, otherInfo := in.getSourceInfo(), other.getSourceInfo()
	hasSameSource := info != nil && otherInfo != nil && info.Origin.Source != "" && info.Origin.Source == otherInfo.Origin.Source
	return hasSameOptions && (hasSameSource || in.request.Table != "" && in.request.Table == other.request.Table)
}

// closeInputs closes t.inputs and t.session. It is safe to call after resolveInputs fails.
func (t *joinTask) closeInputs() {
	for _, in := range t.inputs {
		if in != nil {
			in.Close()
		}
	}
	if t.session != nil {
		t.session.Close()
	}
}

// computeAdvice scans the inputs whose profile or exact counts are missing, resolves the key
// and salt columns, and returns the result of advisor.AdviseJoin.
func (t *joinTask) computeAdvice(ctx context.Context) (*advisor.Advice, error) {
	if err := t.scanUnprofiledInputs(ctx); err != nil {
		return nil, err
	}
	pairs, err := t.pairKeyColumns(ctx)
	if err != nil {
		return nil, err
	}
	t.advisorRequest.On = pairs
	for _, side := range plan.Sides {
		in := t.inputs[side]
		if !t.request.OnlyIfSkewed {
			if err := in.countMatchingRows(ctx, t.inputs[side.Other()].Profile.Summary); err != nil {
				return nil, err
			}
		}
		if err := in.selectColumns(); err != nil {
			return nil, err
		}
		saltBy := in.request.SaltBy
		if saved := t.advisorRequest.SavedPlan; len(saltBy) == 0 && saved != nil {
			saltBy = saved.SaltBy[side]
		}
		in.SaltBy, err = in.resolveSaltColumns(saltBy)
		if err != nil {
			return nil, err
		}
		if !in.hasUnknownColumns() {
			in.Columns = in.listColumns()
		}
		in.Blocks = t.getInitialBlocks(side)
		t.advisorRequest.Inputs[side] = in.Input
	}
	decision, err := advisor.AdviseJoin(ctx, t.advisorRequest)
	if err != nil {
		return nil, err
	}
	if isMeasured, err := t.measureBlocks(ctx, decision); err != nil || !isMeasured {
		return decision, err
	}
	return advisor.AdviseJoin(ctx, t.advisorRequest)
}

// scanUnprofiledInputs profiles each input whose Profile is nil. The larger input is scanned
// second, so that the same scan counts the smaller input's hot keys exactly. If the sizes
// are unknown, the left input is assumed to be larger.
//
// If t.request.OnlyIfSkewed is set, no input is scanned again. The order is then reversed,
// because a plan depends on the matching rows of the larger input's hot keys.
func (t *joinTask) scanUnprofiledInputs(ctx context.Context) error {
	smaller := plan.Right
	if t.inputs[plan.Right].getTotalFileSize() > t.inputs[plan.Left].getTotalFileSize() {
		smaller = plan.Left
	}
	if join := t.advisorRequest.Physical; join != nil && join.Inputs[plan.Right].EstimatedBytes > join.Inputs[plan.Left].EstimatedBytes {
		smaller = plan.Left
	}
	order := []plan.Side{smaller, smaller.Other()}
	selectKeys := advisor.SelectExactCountKeys
	if t.request.OnlyIfSkewed {
		slices.Reverse(order)
		selectKeys = advisor.SelectPlannedCountKeys
	}
	for _, side := range order {
		if t.inputs[side].Profile != nil {
			continue
		}
		var exactCountKeys []uint64
		if other := t.inputs[side.Other()].Profile; other != nil {
			exactCountKeys = selectKeys(other.Summary)
		}
		if err := t.inputs[side].refreshProfile(ctx, nil, exactCountKeys); err != nil {
			return err
		}
	}
	return nil
}

// newAdvice returns an Advice that contains decision, t.inputs, the notes of those inputs
// and the generated code for decision.Plan.
func (t *joinTask) newAdvice(decision *advisor.Advice) *Advice {
	advice := &Advice{
		Advice: decision,
		Inputs: t.inputs[:],
		Notes:  slices.Concat(t.inputs[plan.Left].Notes, t.inputs[plan.Right].Notes),
		Code:   t.generateCode(decision),
	}
	if strings.Contains(advice.Code.SparkSQL, ".* EXCEPT (") {
		advice.Notes = append(advice.Notes, "Not all columns of a streamed table are known, so the SQL uses * EXCEPT, which requires Spark 4. "+
			"For Spark 3.5, list the columns or use the PySpark.")
	}
	strategy := decision.Plan.Strategy
	for _, side := range plan.Sides {
		isAssumedUnstable := t.inputs[side].Unstable && !t.inputs[side].request.Unstable
		if isAssumedUnstable && strategy != plan.Plain && strategy != plan.Broadcast {
			advice.Notes = append(advice.Notes, fmt.Sprintf("The %s relation may not be deterministic, so the plan reads it only once; "+
				"if it is, pass %s.", side, option.Stable.With(side.String())))
		}
	}
	return advice
}
