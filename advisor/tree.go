package advisor

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/spark"
)

// decisionTree lists the verdicts for a join in evaluation order. AdviseJoin selects the
// first verdict that applies, and VerdictSalt always applies. An evaluate function that
// returns true sets Advice.Summary and, unless the plain join is unchanged, Advice.Plan. An
// evaluate function that returns false does not modify the advice.
var decisionTree = []struct {
	verdict  Verdict
	evaluate func(*evaluation) (applies bool, reason Message)
}{
	{VerdictExplosion, (*evaluation).evaluateExplosion},
	{VerdictBroadcast, (*evaluation).evaluateBroadcast},
	{VerdictNoAction, (*evaluation).evaluateNoAction},
	{VerdictMorePartitions, (*evaluation).evaluateMorePartitions},
	{VerdictSplitNulls, (*evaluation).evaluateSplitNulls},
	{VerdictAQE, (*evaluation).evaluateAQE},
	{VerdictSplitHotKeys, (*evaluation).evaluateSplitHotKeys},
	{VerdictSalt, (*evaluation).evaluateSalt},
}

// VerdictExplosion applies if a join's output row count exceeds both ExplosionRows and
// ExplosionFactor times the total input row count. Both constants are empirical: lower
// values would flag intentional many-to-many joins and small, inexpensive joins.
const (
	ExplosionRows   = 10_000_000
	ExplosionFactor = 10
	// minSlowExplosionRows replaces ExplosionRows if Request.IsKnownSlow is true.
	minSlowExplosionRows = 100_000
)

func (e *evaluation) evaluateExplosion() (bool, Message) {
	if e.HasExtraCondition {
		innerJoin := plan.Join{Type: plan.Inner, On: e.On, NullSafe: e.NullSafe}
		return false, OutputDependsOnCondition{Comparisons: float64(e.estimator.EstimateOutput(innerJoin).Estimate)}
	}
	estimate := e.advice.Output
	output := OutputSize{
		Rows: float64(estimate.Estimate), IsExact: estimate.Min >= estimate.Max,
		InputRows: e.sizes[plan.Left].rows + e.sizes[plan.Right].rows,
	}
	minRows := float64(ExplosionRows)
	if e.IsKnownSlow {
		minRows = minSlowExplosionRows
	}
	if output.Rows <= minRows || output.Rows <= ExplosionFactor*output.InputRows {
		return false, OutputWithinLimit{Output: output}
	}
	keys := slices.DeleteFunc(slices.Clone(e.keys), func(key *scaledKey) bool {
		return !e.canMatch(key) || min(key.rows[plan.Left], key.rows[plan.Right]) < 2
	})
	countPairs := func(key *scaledKey) float64 { return key.rows[plan.Left] * key.rows[plan.Right] }
	slices.SortStableFunc(keys, func(a, b *scaledKey) int { return cmp.Compare(countPairs(b), countPairs(a)) })
	for _, key := range keys[:min(len(keys), maxReportedKeys)] {
		e.advice.ExplodingKeys = append(e.advice.ExplodingKeys, e.reportKey(key, plan.Plan{}))
	}
	reason := OutputExplodes{Output: output, Keys: e.advice.ExplodingKeys, KeyTypes: e.ListKeyTypes()}
	e.advice.Summary = FixExplosion{Explosion: reason}
	if (e.AllowExplosion || e.OnlyIfSkewed && e.plainStats.isSkewed) && (e.Physical == nil || !e.Physical.HasBroadcastHint) {
		e.advice.Plan = e.buildSaltPlan(false)
		e.advice.Plan.Repartition = true
		e.advice.Summary = BalanceExplosion{Explosion: reason}
	}
	return true, reason
}

func (e *evaluation) evaluateBroadcast() (bool, Message) {
	side, ok := e.selectBroadcastSide()
	if !ok {
		return false, NoBroadcastSide{JoinType: e.Type}
	}
	if e.hasConcentratedPairs() && (e.Physical == nil || !e.Physical.HasBroadcastHint) {
		return false, PairsDominate{Dominant: e.findDominantKey()}
	}
	if e.Physical != nil && e.Physical.HasShuffleHint {
		return false, ShuffleHinted{}
	}
	if table, reason := e.findAutomaticBroadcast(); reason != nil {
		e.advice.RowsAfter = []int64{}
		e.advice.Summary = KeepBroadcast{Table: table}
		return true, reason
	}
	size, isStale := e.getTableSize(side), !e.Inputs[side].isBounded()
	threshold, limit := max(e.settings.BroadcastThreshold, e.settings.GetRuntimeBroadcastThreshold()), float64(e.BroadcastLimit)
	var reason Message
	switch {
	case size.Bytes <= threshold && (e.ObservedAQE == nil || !isStale):
		reason = BelowBroadcastThreshold{Size: size, Threshold: threshold}
	case !e.canBroadcastSide(side):
		return false, AboveBroadcastLimit{Size: size, Limit: limit, JoinType: e.Type, SmallerPreserved: e.findSmallerPreservedSide(side)}
	case !e.plainStats.isSkewed:
		return false, BroadcastNotNeeded{Size: size, Threshold: threshold}
	case isStale:
		return false, BroadcastProfileStale{Size: size}
	default:
		reason = BelowBroadcastLimit{Size: size, Threshold: threshold, Limit: limit}
	}
	if isStale {
		e.advice.Summary = RelyOnAutoBroadcast{Table: size.Table}
		return true, reason
	}
	e.advice.Plan = e.buildBroadcastPlan(side)
	e.advice.Summary = BroadcastTable{Size: size}
	return true, reason
}

// hasConcentratedPairs reports whether e.plainStats.isPairBound is true and the dominant
// key's rows may be in fewer input splits than there are task slots. A broadcast join would
// then also compute the row pairs in too few tasks.
func (e *evaluation) hasConcentratedPairs() bool {
	if !e.plainStats.isPairBound {
		return false
	}
	largest := e.plainStats.largest
	side := largest.findDominantSide()
	minBlocks, _ := e.newSparkJoinSide(side).Table.EstimateBlockCount(e.settings, e.toSparkPartition(largest, side))
	return minBlocks < float64(e.settings.GetSlotCount())
}

func (e *evaluation) evaluateNoAction() (bool, Message) {
	isBelowThreshold, reason := e.checkSkewThreshold()
	if isBelowThreshold {
		e.advice.Summary = KeepJoin{LargestBytes: e.plainStats.largestBytes}
	}
	return isBelowThreshold, reason
}

// checkSkewThreshold reports whether the load of the plain join's largest partition is at
// most Settings.SkewThreshold. It reports false for any size if that partition is a straggler,
// or if an event log has shown the skew.
func (e *evaluation) checkSkewThreshold() (isBelow bool, reason Message) {
	largest := e.describeLargestPartition()
	if e.plainStats.exceedsThreshold {
		return false, AboveSkewThreshold{Largest: largest}
	}
	if e.IsKnownSlow && e.plainStats.isSkewed {
		return false, SkewObserved{}
	}
	if e.plainStats.isSkewed {
		slotCount := e.settings.GetSlotCount()
		return false, Straggler{Largest: largest, SlotBytes: e.plainStats.totalBytes / float64(slotCount), SlotCount: slotCount}
	}
	return true, BelowSkewThreshold{Largest: largest}
}

func (e *evaluation) describeLargestPartition() LargestPartition {
	largest := e.plainStats.largest
	return LargestPartition{
		PartitionCount: e.partitionCount, Rows: largest.sumRows(), Bytes: e.plainStats.largestBytes, PairBytes: largest.pairBytes, Threshold: e.settings.SkewThreshold,
	}
}

func (e *evaluation) evaluateMorePartitions() (bool, Message) {
	if e.plainStats.medianBytes < 1 {
		return false, MostPartitionsEmpty{}
	}
	ratio := MedianRatio{LargestBytes: e.plainStats.largestBytes, MedianBytes: e.plainStats.medianBytes, SkewFactor: e.settings.SkewFactor}
	if ratio.LargestBytes > ratio.SkewFactor*ratio.MedianBytes {
		return false, AboveSkewFactor{Ratio: ratio}
	}
	if e.plainStats.isSkewed {
		return false, KeyExceedsMean{Dominant: e.findDominantKey()}
	}
	partitionCount := e.recommendPartitionCount(e.plainShuffle)
	e.advice.Plan.Partitions = partitionCount
	e.advice.Plan.Repartition = true
	e.advice.Summary = IncreasePartitions{PartitionCount: partitionCount}
	if !e.Serverless {
		_, settingName := e.settings.GetPartitionCount()
		e.advice.Settings = map[string]string{settingName: strconv.Itoa(partitionCount)}
	}
	if after := e.computeShuffleStats(e.predictShuffle(e.advice.Plan)); after.isSkewed {
		e.addWarning(WarnSkewAfterRepartition{PartitionCount: partitionCount, LargestBytes: after.largestBytes})
	}
	return true, WithinSkewFactor{Ratio: ratio}
}

// findDominantKey returns the key with the largest load in e.plainStats.largest, the plain
// join's largest partition.
func (e *evaluation) findDominantKey() DominantKey { return e.findDominantKeyIn(e.plainStats.largest) }

// findDominantKeyIn returns the DominantKey for p.topKey, on the side that has more bytes in
// p. DominantKey.Key is nil if p has no tracked key.
func (m *model) findDominantKeyIn(p partition) DominantKey {
	side := p.findDominantSide()
	dominant := DominantKey{KeyTypes: m.ListKeyTypes(), Side: side, Table: m.Inputs[side].Name, TableRows: m.sizes[side].rows}
	if key := p.topKey; key != nil {
		dominant.Key = key.Key
		dominant.Rows = key.rows[side]
		dominant.WidthRatio = key.rowBytes[side] / max(m.sizes[side].rowBytes, 1)
		if p.hasMostlyPairs() {
			dominant.PairCount = key.rows[plan.Left] * key.rows[plan.Right]
		}
	}
	return dominant
}

func (e *evaluation) evaluateSplitNulls() (bool, Message) {
	dominant := e.findDominantKey()
	switch {
	case !dominant.Key.HasNull():
		return false, DominantKeyNotNull{Dominant: dominant}
	case e.NullSafe:
		return false, NullKeyMatches{Dominant: dominant}
	}
	reason := NullKeyDominates{Dominant: dominant, JoinType: e.Type}
	nulls := e.selectNullStrategy(0)
	joinPlan := e.buildPlainPlan()
	joinPlan.Nulls = nulls
	remaining := e.computeShuffleStats(e.predictShuffle(joinPlan))
	if remaining.isSkewed || remaining.largest.topKeyBytes > e.plainStats.totalBytes/float64(e.partitionCount)/2 {
		reason.RemainingSkewBytes = remaining.largestBytes
		splitPlan, canSplit, _ := e.tryHotKeySplit()
		if canSplit {
			joinPlan = splitPlan
		} else {
			joinPlan = e.buildSaltPlan(false)
		}
		joinPlan.Nulls = cmp.Or(joinPlan.Nulls, nulls)
	}
	joinPlan.Strategy = plan.SplitNulls
	e.advice.Plan = joinPlan
	e.advice.Summary = SeparateNullKeys{Dominant: dominant}
	return true, reason
}

func (e *evaluation) evaluateAQE() (bool, Message) {
	prediction := e.advice.AQE
	if e.plainStats.isPairBound {
		return false, PairsDominate{Dominant: e.findDominantKey()}
	}
	if prediction.Outcome != spark.Splits {
		return false, AQESplitNotExpected{Prediction: prediction}
	}
	if e.ObservedAQE != nil {
		return false, SkewObserved{}
	}
	splits := e.predictLargestSplits()
	after := e.computeShuffleStats(splits)
	if after.exceedsThreshold || e.isStraggler(after.largestBytes, e.plainStats.totalBytes) {
		return false, AQESplitInsufficient{Prediction: prediction, LargestBytes: after.largestBytes}
	}
	e.advice.RowsAfter = splits.listRowCounts()
	e.advice.Summary = RelyOnAQE{Dominant: e.findDominantKey(), SplitCount: prediction.SplitCount}
	return true, AQESplitSufficient{Prediction: prediction, LargestBytes: after.largestBytes}
}

// tryHotKeySplit builds a plan.SplitHotKeys plan. ok is false if hasConcentratedPairs is
// true, an input is unstable, costly to reread or stale, e.KeepsColumnReferences forbids a
// union, no key qualifies, or the matching rows exceed the broadcast limits. reason explains
// the value of ok.
func (e *evaluation) tryHotKeySplit() (joinPlan plan.Plan, ok bool, reason Message) {
	if e.hasConcentratedPairs() {
		return plan.Plan{}, false, PairsDominate{Dominant: e.findDominantKey()}
	}
	for _, side := range plan.Sides {
		switch input := e.Inputs[side]; {
		case input.Unstable:
			return plan.Plan{}, false, SplitInputUnstable{Table: input.Name}
		case e.isCostlyToReread(side):
			return plan.Plan{}, false, SplitInputCostly{Table: input.Name}
		case !input.isBounded():
			return plan.Plan{}, false, SplitProfileStale{Table: input.Name}
		}
	}
	if e.KeepsColumnReferences {
		return plan.Plan{}, false, SplitBreaksReferences{}
	}
	joinPlan, matches := e.buildSplitPlan(false)
	switch {
	case len(joinPlan.HotKeys) == 0 && !joinPlan.DistinctRight:
		return plan.Plan{}, false, NoSplittableKey{}
	case !e.canBroadcast(matches.MaxBytes, matches.MaxRows):
		return plan.Plan{}, false, MatchesAboveLimit{Matches: matches}
	}
	return joinPlan, true, MatchesBelowLimit{Matches: matches}
}

func (e *evaluation) evaluateSplitHotKeys() (bool, Message) {
	joinPlan, ok, reason := e.tryHotKeySplit()
	if !ok {
		return false, reason
	}
	e.advice.Plan = joinPlan
	if dominant := e.findDominantKey(); joinPlan.DistinctRight && dominant.Side == plan.Right {
		e.advice.Summary = DeduplicateRight{Dominant: dominant, JoinType: e.Type}
	} else {
		e.advice.Summary = SeparateHotKeys{Dominant: dominant}
	}
	return true, reason
}

func (e *evaluation) evaluateSalt() (bool, Message) {
	dominant := e.findDominantKey()
	e.advice.Plan = e.buildSaltPlan(false)
	isDominant := func(hotKey plan.HotKey) bool { return hotKey.Key.Compare(dominant.Key) == 0 }
	restriction := e.findKeyRestriction(plan.HotKey{Key: dominant.Key, Side: dominant.Side, SaltCount: 1})
	switch {
	case e.advice.Plan.DistinctRight && dominant.Side == plan.Right:
		e.advice.Summary = DeduplicateRight{Dominant: dominant, JoinType: e.Type}
	case restriction == NoRestriction || slices.ContainsFunc(e.advice.Plan.HotKeys, isDominant):
		e.advice.Summary = SaltHotKeys{Dominant: dominant}
	default:
		e.advice.Summary = SaltUnsupported{Dominant: dominant, Restriction: restriction, OtherTable: e.Inputs[dominant.Side.Other()].Name}
	}
	return true, KeySkewRatio{Table: dominant.Table, Ratio: e.advice.InputStats[dominant.Side].SkewRatio}
}
