package workflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/advisor/diagnosis"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/spark/eventlog"
	"github.com/unskew/unskew/stats"
)

// These empirical constants decide whether a profile confirms that an unfinished operator is skewed.
// Its top key must have hotKeyFactor times the rows of the mean partition, and minHotKeyRows rows.
const (
	hotKeyFactor  = 3
	minHotKeyRows = 1000
)

// explainFinding profiles the key of candidate, and adds its hot keys and its advice. The profile can
// confirm or change the cause. A source that cannot be read is a note, not an error.
func (t *diagnoseTask) explainFinding(ctx context.Context, candidate *diagnosis.Finding) (*Finding, error) {
	finding := &Finding{Finding: candidate}
	if !candidate.RequiresProfile() {
		return finding, nil
	}
	inputs := make([]*Input, len(candidate.Inputs))
	var exactCountKeys []uint64
	for _, side := range []plan.Side{candidate.Side, candidate.Side.Other()}[:len(inputs)] {
		in, err := t.profileInput(ctx, &candidate.Inputs[side], candidate.TimeZone, exactCountKeys)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case isPanic(err):
			return nil, err
		case err != nil:
			finding.IsUnreachable = true
			finding.addNotef("No profile of %s: %v", candidate.Inputs[side].Name, err)
			continue
		}
		inputs[side] = in
		exactCountKeys = advisor.SelectExactCountKeys(in.Profile.Summary)
	}
	finding.Relations = formatRelations(candidate.Operation)
	finding.selectDominantKey(inputs)
	isHot := finding.hasHotKey()
	if finding.AQE == nil && isHot && finding.Cause != diagnosis.Explosion && finding.haveInputsRun() {
		finding.ExplainAQE(float64(finding.GetInput().ShuffleBytes) * finding.Dominant.Rows / finding.Dominant.TableRows)
	}
	// An explosion in a broadcast join has no shuffle to plan.
	if !finding.IsUnreachable && (finding.IsShuffledJoin || finding.Operator != diagnosis.Join) {
		var err error
		finding.Advice, err = t.adviseOperation(ctx, finding, inputs)
		if ctx.Err() != nil || isPanic(err) {
			return nil, cmp.Or(context.Cause(ctx), err)
		}
		if err != nil {
			finding.addNotef("No code was generated: %v", err)
		}
	}
	for _, in := range inputs {
		if in != nil && finding.Advice == nil {
			finding.Notes = append(finding.Notes, in.Notes...)
		}
	}
	finding.reviseCause(isHot)
	if finding.Cause == diagnosis.Explosion && finding.Advice != nil && finding.Advice.Verdict != advisor.VerdictExplosion {
		finding.Advice = nil // the profiles do not show the duplicates, as when an earlier join adds them
	}
	return finding, nil
}

func (f *Finding) addNotef(format string, args ...any) {
	f.Notes = append(f.Notes, fmt.Sprintf(format, args...)+".")
}

// haveInputsRun reports whether the shuffles of f have been written, so that AQE has made its decision.
func (f *Finding) haveInputsRun() bool {
	return f.Tasks != nil || !slices.ContainsFunc(f.Inputs, func(input diagnosis.Input) bool { return input.ShuffleBytes == 0 })
}

// selectDominantKey sets f.Dominant and f.Profile from inputs, whose elements are nil for the inputs
// that were not profiled. Unless f.IsSideMeasured is true, it sets f.Side to the side of that key.
func (f *Finding) selectDominantKey(inputs []*Input) {
	for index, in := range inputs {
		side := plan.Side(index)
		if in == nil || f.IsSideMeasured && side != f.Side {
			continue
		}
		summary := in.Profile.Summary
		key, rows := findTopKey(summary, f.ShufflesNulls(side) && f.Cause != diagnosis.Explosion)
		if f.Profile != nil && (key == nil || f.Dominant != nil && float64(rows) <= f.Dominant.Rows) {
			continue
		}
		f.Side = side
		f.Profile = registry.NewRevision(f.Inputs[side].Name, in.Profile, stats.DefaultMinShare)
		if key != nil {
			f.Dominant = &advisor.DominantKey{
				Key: key, KeyTypes: in.Profile.ListKeyTypes(), Side: side, Table: f.Inputs[side].Name, Rows: float64(rows), TableRows: float64(summary.RowCount()),
			}
		}
	}
}

// hasHotKey reports whether f.Dominant alone makes its partition skewed.
func (f *Finding) hasHotKey() bool {
	if f.Dominant == nil || f.Dominant.Rows < minHotKeyRows {
		return false
	}
	// With very few partitions, hotKeyFactor times the mean would exceed the table.
	return f.Dominant.Rows > f.Dominant.TableRows*min(hotKeyFactor/float64(max(f.PartitionCount, 1)), 0.5)
}

// reviseCause updates f.Cause if the tasks' metrics did not determine it. isHot is the result of hasHotKey.
func (f *Finding) reviseCause(isHot bool) {
	var advice advisor.Advice
	if f.Advice != nil {
		advice = *f.Advice.Advice
	}
	_, isBroadcast := advice.AQE.Reason.(advisor.AQEBroadcastJoin)
	isFixedBySpark := isBroadcast || advice.Verdict == advisor.VerdictAQE || advice.AQE.Outcome == spark.Splits && f.AQE == nil
	isOutOfMemory := f.Tasks != nil && f.Tasks.Slowest.State == eventlog.OutOfMemory
	switch {
	case f.Cause != diagnosis.Unconfirmed && !isOutOfMemory:
		return
	case advice.Verdict == advisor.VerdictExplosion:
		f.Cause = diagnosis.Explosion
	case isHot && !isFixedBySpark:
		f.Cause = diagnosis.KeySkew
		return
	case f.IsUnreachable:
		return
	case isOutOfMemory:
		f.Cause = diagnosis.Spill
		f.Advice = nil
	case f.Tasks != nil && f.Tasks.SucceededCount > 0:
		f.Cause = diagnosis.Straggler
		f.Advice = nil
	}
	f.AQE = nil
}
