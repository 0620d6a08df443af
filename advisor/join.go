package advisor

import (
	"context"
	"slices"

	"github.com/unskew/unskew/advisor/cardinality"
	"github.com/unskew/unskew/plan"
)

// evaluation contains the model and the partial Advice of one call of AdviseJoin or
// AdviseGrouping.
type evaluation struct {
	*model
	advice *Advice
	// plainShuffle is the predicted shuffle of the plain join, and plainStats is the result of
	// computeShuffleStats for that shuffle.
	plainShuffle shuffle
	plainStats   shuffleStats
}

// newEvaluation validates request, and returns an evaluation in which advice.Plan and
// advice.RowsBefore describe the plain join.
func newEvaluation(request Request) (*evaluation, error) {
	m, err := newModel(request)
	if err != nil {
		return nil, err
	}
	plainPlan := m.buildPlainPlan()
	plainShuffle := m.predictShuffle(plainPlan)
	return &evaluation{
		model:        m,
		advice:       &Advice{Plan: plainPlan, RowsBefore: plainShuffle.listRowCounts()},
		plainShuffle: plainShuffle,
		plainStats:   m.computeShuffleStats(plainShuffle),
	}, nil
}

// AdviseJoin returns the advice for request. It returns an error if request is invalid,
// or if its saved plan or forced strategy is unsafe for its inputs. It stops early if ctx is
// cancelled.
func AdviseJoin(ctx context.Context, request Request) (*Advice, error) {
	e, err := newEvaluation(request)
	if err != nil {
		return nil, err
	}
	advice := e.advice
	advice.Output = e.estimator.EstimateOutput(e.Join)
	if e.HasExtraCondition {
		advice.Output = e.widenOutputForCondition(advice.Output)
	}
	advice.Dominant = e.findDominantKey()
	advice.AQE = e.predictAQE()
	for _, side := range plan.Sides {
		inputStats := e.computeInputStats(side)
		inputStats.UnmatchedKeyShare, inputStats.UnmatchedRowShare = e.estimator.EstimateUnmatchedShares(e.Join, side)
		advice.InputStats[side] = inputStats
	}
	for _, node := range decisionTree {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		applies, reason := node.evaluate(e)
		e.addStep(node.verdict, applies, reason)
		if applies {
			break
		}
	}
	if e.OnlyIfSkewed && !e.plainStats.isSkewed && !e.AllowExplosion {
		advice.Plan = e.buildPlainPlan()
	}
	if err := e.overridePlan(); err != nil {
		return nil, err
	}
	if advice.RowsAfter == nil {
		e.evaluatePlan()
	}
	advice.HotKeys = e.reportHotKeys(advice.Plan)
	e.addJoinWarnings()
	return advice, nil
}

// evaluatePlan sets e.advice.RowsAfter for e.advice.Plan, whose strategy and hot keys must
// be final. Unless e.SavedPlan is set, it also sets Plan.ShuffleHash and Plan.Repartition
// where they apply. It adds WarnSkewRemains if the plan's shuffle is still skewed.
func (e *evaluation) evaluatePlan() {
	joinPlan := &e.advice.Plan
	after := e.predictShuffle(*joinPlan)
	e.advice.RowsAfter = after.listRowCounts()
	if after == nil {
		return
	}
	if joinPlan.HasSalts() && e.SavedPlan == nil && e.shouldPinPartitions() {
		joinPlan.Partitions = len(after)
		joinPlan.Repartition = true
	}
	joinPlan.Repartition = joinPlan.Repartition && !e.IsSplice
	changesShuffle := len(joinPlan.HotKeys) > 0 || joinPlan.Nulls != plan.NullsKept || joinPlan.DistinctRight
	if changesShuffle && e.SavedPlan == nil && !e.HasHotKeysTable {
		joinPlan.ShuffleHash = e.selectHashBuildSide(after, !joinPlan.Repartition)
	}
	// For these verdicts, e.advice.Summary or another warning already reports the skew of the
	// plain join.
	isDescribed := joinPlan.Strategy == plan.Plain &&
		slices.Contains([]Verdict{VerdictExplosion, VerdictBroadcast, VerdictMorePartitions, VerdictAQE}, e.advice.Verdict) && !e.forcesStrategy()
	afterStats := e.computeShuffleStats(after)
	// Splitting keys removes rows from the shuffle, so afterStats.largestBytes is compared with
	// the mean partition size of the plain join.
	if afterStats.isSkewed && !isDescribed && afterStats.largestBytes > stragglerFactor*e.plainStats.totalBytes/float64(len(after)) {
		e.addWarning(e.newSkewWarning(afterStats))
	}
}

// widenOutputForCondition adapts output, the estimate for the key equality alone, to a join
// with an extra condition of unknown selectivity. The estimate assumes that each row of the
// larger side has at most one match, as in a point-in-time join.
func (e *evaluation) widenOutputForCondition(output cardinality.RowEstimate) cardinality.RowEstimate {
	var largerRows, preservedRows int64
	widened := cardinality.RowEstimate{Max: output.Max}
	for _, side := range plan.Sides {
		rows := cardinality.RoundCount(e.sizes[side].rows)
		largerRows = max(largerRows, rows)
		if e.Type.KeepsUnmatchedRows(side) {
			preservedRows += rows
			widened.Min = max(widened.Min, rows)
		}
	}
	switch e.Type {
	case plan.Anti:
		widened.Min = output.Min
		widened.Max = preservedRows
	case plan.Full:
		widened.Max += preservedRows
	}
	widened.Estimate = max(min(output.Estimate, largerRows), widened.Min)
	widened.Low = widened.Min
	widened.High = widened.Max
	return widened
}

// addStep appends a Step with verdict and reason to e.advice.Steps. If applies is true, it
// also sets e.advice.Verdict.
func (e *evaluation) addStep(verdict Verdict, applies bool, reason Message) {
	e.advice.Steps = append(e.advice.Steps, Step{Verdict: verdict, Applies: applies, Reason: reason})
	if applies {
		e.advice.Verdict = verdict
	}
}
