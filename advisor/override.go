package advisor

import (
	"fmt"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/textfmt"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/spark"
)

// overridePlan replaces e.advice.Plan if the Request sets SavedPlan, HasHotKeysTable or a
// forced Strategy, in that order of precedence.
func (e *evaluation) overridePlan() (err error) {
	recommended := e.advice.Plan
	switch {
	case e.SavedPlan != nil:
		e.advice.Plan, err = e.rebindPlan(*e.SavedPlan)
	case e.HasHotKeysTable:
		e.advice.Plan, err = e.buildRuntimeSaltPlan()
	case e.forcesStrategy():
		e.advice.Plan, err = e.buildForcedPlan()
	default:
		return nil
	}
	e.advice.RowsAfter = nil
	e.advice.Settings = nil
	isReplaced := e.advice.Plan.Strategy != recommended.Strategy || e.advice.Plan.Repartition != recommended.Repartition
	if isReplaced && e.advice.Verdict != VerdictExplosion {
		e.advice.Summary = OverridePlan{Strategy: e.advice.Plan.Strategy, Verdict: e.advice.Verdict, Dominant: e.findDominantKey()}
	}
	return err
}

// buildRuntimeSaltPlan sets e.advice.RuntimeSalts for the side of the dominant key, and
// returns a plan.Salt plan with that side's current hot keys. It returns a Refused error if
// a KeyRestriction prevents salting that side.
func (e *evaluation) buildRuntimeSaltPlan() (plan.Plan, error) {
	side := e.findDominantKey().Side
	if e.Type.IsExistenceJoin() {
		side = plan.Left
	}
	switch e.findKeyRestriction(plan.HotKey{Side: side, SaltCount: 1}) {
	case NoRestriction:
	case RestrictionExtraCondition:
		return plan.Plan{}, errcode.Refused.Errorf("with an extra condition, a %s join cannot salt the hot keys of %s", e.Type, e.Inputs[side].Name)
	default:
		return plan.Plan{}, errcode.Refused.Errorf("salting the hot keys of %s in a %s join reads it twice; if two reads of it return the same rows, pass %s",
			e.Inputs[side].Name, e.Type, option.Stable.With(side.String()))
	}
	joinPlan := e.buildSaltPlan(true)
	joinPlan.HotKeys = slices.DeleteFunc(joinPlan.HotKeys, func(hotKey plan.HotKey) bool { return hotKey.Side != side })
	if e.hasUnmatchableNulls() {
		joinPlan.Nulls = plan.NullsSalted
	}
	e.advice.RuntimeSalts = &RuntimeSalts{Side: side, SaltCount: e.computeRuntimeSaltCount(side)}
	return joinPlan, nil
}

// buildForcedPlan returns the plan for Request.Strategy. If that strategy is replaced by a
// different one, it adds a warning to e.advice.
func (e *evaluation) buildForcedPlan() (plan.Plan, error) {
	switch e.Strategy {
	case plan.Broadcast:
		return e.forceBroadcast()
	case plan.SplitNulls:
		return e.forceNullSplit(), nil
	case plan.SplitHotKeys:
		return e.forceHotKeySplit()
	case plan.Salt:
		return e.buildSaltPlan(true), nil
	}
	return e.buildPlainPlan(), nil
}

func (e *evaluation) forceBroadcast() (plan.Plan, error) {
	side, ok := e.selectBroadcastSide()
	if !ok {
		return plan.Plan{}, errcode.Invalid.Errorf("neither side can be broadcast: %s", e.Type.ExplainBroadcastRestriction())
	}
	if e.canBroadcastSide(side) {
		return e.buildBroadcastPlan(side), nil
	}
	size := e.getTableSize(side)
	message := fmt.Sprintf("%s is about %s in memory, over the %s of %s", size.Table, textfmt.FormatBytes(size.Bytes),
		option.BroadcastLimit, textfmt.FormatBytes(min(float64(e.BroadcastLimit), spark.MaxBroadcastBytes)))
	if smaller := e.findSmallerPreservedSide(side); smaller != nil {
		message += fmt.Sprintf("; %s is smaller (%s) but cannot be broadcast: %s",
			smaller.Table, textfmt.FormatBytes(smaller.Bytes), e.Type.ExplainBroadcastRestriction())
	}
	return plan.Plan{}, errcode.Refused.Errorf("%s", message)
}

func (e *evaluation) forceNullSplit() plan.Plan {
	joinPlan := e.buildPlainPlan()
	if !e.hasUnmatchableNulls() {
		e.addWarning(WarnNoNullsToSplit{})
		return joinPlan
	}
	joinPlan.Strategy = plan.SplitNulls
	joinPlan.Nulls = plan.NullsSplit
	if e.rereadsUnstableInput(joinPlan) {
		joinPlan.Nulls = plan.NullsSalted
	}
	return joinPlan
}

func (e *evaluation) forceHotKeySplit() (plan.Plan, error) {
	if e.Inputs[plan.Left].Unstable || e.Inputs[plan.Right].Unstable {
		e.addWarning(WarnSplitReplacedBySalt{})
		return e.buildSaltPlan(true), nil
	}
	joinPlan, matches := e.buildSplitPlan(true)
	if !e.canBroadcast(matches.MaxBytes, matches.MaxRows) {
		return plan.Plan{}, errcode.Refused.Errorf("the hot keys' matching rows are up to %s in memory, which exceeds the %s of %s",
			textfmt.FormatBytes(matches.MaxBytes), option.BroadcastLimit, textfmt.FormatBytes(matches.BroadcastLimit))
	}
	return joinPlan, nil
}

// rebindPlan adapts saved to e.Inputs, whose key types may have changed. It removes each hot
// key that has a KeyRestriction, and adds WarnSavedKeysDropped if it removes any.
func (e *evaluation) rebindPlan(saved plan.Plan) (plan.Plan, error) {
	if err := saved.Validate(); err != nil {
		return plan.Plan{}, err
	}
	joinPlan := saved
	joinPlan.Join = e.Join
	joinPlan.HotKeys = nil
	joinPlan.DistinctRight = saved.DistinctRight && e.canDeduplicateRight()
	for _, hotKey := range saved.HotKeys {
		hotKey.Key = slices.Clone(hotKey.Key)
		e.canonicalizeDecimals(hotKey.Key)
		if e.findKeyRestriction(hotKey) == NoRestriction {
			joinPlan.HotKeys = append(joinPlan.HotKeys, hotKey)
		}
	}
	if len(joinPlan.HotKeys) < len(saved.HotKeys) {
		e.addWarning(WarnSavedKeysDropped{})
	}
	for side, input := range e.Inputs {
		if len(input.SaltBy) > 0 {
			joinPlan.SaltBy[side] = input.SaltBy
		}
	}
	if e.rereadsUnstableInput(joinPlan) {
		joinPlan.Nulls = plan.NullsSalted
	}
	return joinPlan, joinPlan.Validate()
}
