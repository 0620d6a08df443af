package advisor

import (
	"cmp"
	"slices"

	"github.com/unskew/unskew/plan"
)

// This file decides which warnings apply. Their types are in warnings.go.

func (e *evaluation) addWarning(warning Message) {
	e.advice.Warnings = append(e.advice.Warnings, warning)
}

// addJoinWarnings appends the warnings for a join to e.advice.Warnings. It must be called
// after the Verdict, Plan and HotKeys fields of e.advice are final.
func (e *evaluation) addJoinWarnings() {
	advice := e.advice
	for _, pair := range e.On {
		if pair.Columns[plan.Left].Type != pair.Columns[plan.Right].Type {
			e.addWarning(WarnKeyTypesDiffer{Pair: pair, Tables: [2]string{e.Inputs[plan.Left].Name, e.Inputs[plan.Right].Name}})
		}
	}
	for _, side := range plan.Sides {
		e.addInputWarnings(side)
	}
	e.addSettingWarnings()
	e.addNoMatchesWarning()
	e.addPlaceholderWarning()
	if slices.ContainsFunc(advice.HotKeys, func(key KeyReport) bool { return !key.ExactMatchCount }) {
		e.addWarning(WarnEstimatedMatches{})
	}
	if advice.Verdict == VerdictSalt && len(advice.Plan.HotKeys) > 0 {
		e.addWarning(WarnSaltOverhead{})
	}
	if e.plainStats.isSkewed && advice.Verdict != VerdictAQE && (e.Then == "window" || e.Then == "join") {
		e.addWarning(WarnDownstreamSkew{Operator: e.Then})
	}
	if e.HasExtraCondition {
		e.addWarning(WarnExtraCondition{})
	}
}

func (e *evaluation) addInputWarnings(side plan.Side) {
	input := &e.Inputs[side]
	if input.isStale() {
		e.addWarning(WarnStaleProfile{Table: input.Name, StaleReason: input.StaleReason})
	}
	if input.hasKeyOnlyProfile() {
		e.addWarning(WarnKeyOnlyProfile{Table: input.Name})
	}
	if e.hasBroadcastableFiles(side) && !e.canBroadcastSide(side) {
		e.addWarning(WarnOversizedAutoBroadcast{Size: e.getTableSize(side), FileBytes: input.getFileBytes()})
	}
}

func (e *evaluation) addPlaceholderWarning() {
	warning := WarnPlaceholderKeys{KeyTypes: e.ListKeyTypes()}
	for _, report := range e.advice.HotKeys {
		if IsPlaceholder(report.Key) {
			warning.Keys = append(warning.Keys, report.Key)
		}
	}
	if len(warning.Keys) > 0 {
		e.addWarning(warning)
	}
}

func (e *evaluation) addSettingWarnings() {
	for _, setting := range e.settings.Unmodeled {
		e.addWarning(WarnUnmodeledSetting{Setting: setting})
	}
}

// newSkewWarning returns a WarnSkewRemains with the dominant key of after.largest, and the
// KeyRestriction that leaves that key skewed. after describes the shuffle of e.advice.Plan.
func (e *evaluation) newSkewWarning(after shuffleStats) WarnSkewRemains {
	dominant := e.findDominantKeyIn(after.largest)
	warning := WarnSkewRemains{
		Dominant: dominant, LargestBytes: after.largestBytes, Restriction: RestrictionOverridden, OtherTable: e.Inputs[dominant.Side.Other()].Name,
	}
	key := after.largest.topKey
	if key == nil {
		return warning
	}
	hotKey, isPlanned := e.indexHotKeys(e.advice.Plan)[key.Hash]
	isSalted := isPlanned || !e.canMatch(key) && e.advice.Plan.Nulls == plan.NullsSalted
	distinctRows := e.Inputs[dominant.Side].estimateDistinctRows()
	switch {
	case isSalted && distinctRows > 0 && (!isPlanned || distinctRows < float64(hotKey.CountSalts())):
		warning.Restriction = RestrictionIdenticalRows
	case isSalted && e.SavedPlan == nil:
		warning.Restriction = RestrictionCopyLimit
	case !isSalted && e.canMatch(key):
		warning.Restriction = cmp.Or(e.findKeyRestriction(plan.HotKey{Key: key.Key, Side: dominant.Side, SaltCount: 1}), warning.Restriction)
	}
	return warning
}
