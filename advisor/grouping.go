package advisor

import (
	"cmp"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/stats"
)

var (
	// algebraicAggregates lists the aggregates that Spark computes by merging partial results of
	// a fixed size.
	algebraicAggregates = []plan.Aggregate{"sum", "count", "min", "max", "avg"}
	windowAggregates    = slices.Concat(algebraicAggregates, plan.RangedAggregates, []plan.Aggregate{plan.Latest})
	groupByAggregates   = slices.Concat(algebraicAggregates, []plan.Aggregate{plan.CountDistinct, plan.Latest, plan.CollectList, plan.CollectSet})
)

// Grouping describes a group-by, a window or a write, partitioned by the columns in
// Input.Profile.Key.
type Grouping struct {
	Input Input
	// Window is true for a window, and false for a group-by or a write.
	Window    bool
	Aggregate plan.Aggregate
	// Conf maps the names of Spark settings to their values.
	Conf map[string]string
	// IsKnownSlow is as in Request.
	IsKnownSlow bool
}

// Validate returns an error if g is invalid. It does not read g.Input.Profile, which may be
// nil.
func (g *Grouping) Validate() error {
	_, settingsErr := spark.ParseSettings(g.Conf)
	if err := cmp.Or(settingsErr, g.Input.validateScale()); err != nil {
		return err
	}
	if g.Aggregate == plan.Write && !g.Window {
		return nil
	}
	if g.Window {
		return errcode.CheckAllowedValue("aggregate for a window", g.Aggregate, windowAggregates...)
	}
	return errcode.CheckAllowedValue("aggregate for a group-by", g.Aggregate, groupByAggregates...)
}

// ReadsInputTwice reports whether the rewrite of g is correct only if two reads of its input
// return the same rows.
func (g *Grouping) ReadsInputTwice() bool { return g.Window && g.Aggregate != plan.Latest }

// AdviseGrouping returns the advice for grouping, whose input is reported as plan.Left.
// Advice.Output, RowsAfter and AQE are unset. Advice.Plan specifies only the key columns,
// the hot keys and any new partition count.
func AdviseGrouping(grouping Grouping) (*Advice, error) {
	if err := grouping.Validate(); err != nil {
		return nil, err
	}
	if grouping.Input.Unstable && grouping.ReadsInputTwice() {
		return nil, errcode.Refused.Errorf("the rewrite of this window reads %s twice, so materialize that input first, with a checkpoint or a table; "+
			"if two reads of it return the same rows, pass %s", grouping.Input.Name, option.Stable.With("left"))
	}
	e, err := newEvaluation(grouping.buildJoinRequest())
	if err != nil {
		return nil, err
	}
	// A grouping treats NULL keys as equal. NullSafe is set after newEvaluation, which would
	// otherwise compute the partition hash of a null-safe join instead of a grouping's.
	e.NullSafe = true
	advice := e.advice
	advice.Plan.NullSafe = true
	advice.Plan.HotKeys = listHotKeys(e.selectHotKeys(advice.Plan, plan.SplitHotKeys, true))
	advice.InputStats[plan.Left] = e.computeInputStats(plan.Left)
	advice.HotKeys = e.reportHotKeys(plan.Plan{})
	e.addSettingWarnings()
	e.addPlaceholderWarning()

	verdict, rewriteReason, summary := grouping.selectRewrite(e.findDominantKey())
	if verdict == VerdictNoAction {
		advice.RowsBefore = nil // Spark reduces the rows before it shuffles them by the key
	}
	isBelowThreshold, reason := e.checkSkewThreshold()
	if isBelowThreshold || verdict != VerdictNoAction {
		e.addStep(VerdictNoAction, isBelowThreshold, reason)
	}
	if isBelowThreshold {
		advice.Summary = KeepQuery{LargestBytes: e.plainStats.largestBytes}
		return advice, nil
	}
	if verdict != VerdictNoAction && grouping.Aggregate != plan.Write {
		applies, reason := e.evaluateMorePartitions()
		e.addStep(VerdictMorePartitions, applies, reason)
		if applies {
			return advice, nil
		}
	}
	e.addStep(verdict, true, rewriteReason)
	advice.Summary = summary
	return advice, nil
}

// buildJoinRequest returns a Request for a left join of g.Input to an empty table. That join
// has the same shuffle partitions as g.
func (g *Grouping) buildJoinRequest() Request {
	emptyInput := Input{Profile: &stats.Profile{Summary: new(sketch.Summary)}}
	request := Request{Join: plan.Join{Type: plan.LeftOuter}, Conf: g.Conf, IsKnownSlow: g.IsKnownSlow, Inputs: [2]Input{g.Input, emptyInput}}
	for _, column := range g.Input.Profile.Key {
		request.On = append(request.On, plan.KeyPair{Columns: [2]schema.Column{column, column}, As: column.Type})
	}
	return request
}

// selectRewrite returns the verdict, reason and summary for g if its largest partition
// exceeds Spark's skew threshold. The summary reports dominant as the cause.
func (g *Grouping) selectRewrite(dominant DominantKey) (verdict Verdict, reason, summary Message) {
	switch {
	case g.Aggregate == plan.Latest:
		return VerdictNoAction, GroupLimitApplies{}, RelyOnPartialAggregation{Dominant: dominant}
	case g.Aggregate == plan.Write:
		return VerdictRewrite, WriteBuffersKey{}, RebalanceWrite{Dominant: dominant}
	case g.Aggregate.RequiresOrder():
		return VerdictRewrite, WindowSortsKey{}, SplitWindowRanges{Dominant: dominant}
	case g.Window:
		return VerdictSplitHotKeys, WindowBuffersKey{}, BroadcastAggregates{Dominant: dominant}
	case g.Aggregate == plan.CountDistinct:
		return VerdictNoAction, DistinctPairsSpread{}, RelyOnPartialAggregation{Dominant: dominant}
	case g.Aggregate == plan.CollectList:
		return VerdictNoRemedy, ListIsOneRow{}, ReconsiderList{Dominant: dominant}
	case g.Aggregate == plan.CollectSet:
		return VerdictSalt, PartialResultsMerge{}, AggregateInTwoPhases{Dominant: dominant}
	}
	return VerdictNoAction, PartialAggregationApplies{}, RelyOnPartialAggregation{Dominant: dominant}
}
