package advisor

import (
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
)

// This file defines the Message types for Step.Reason, in the order of decisionTree.

// OutputWithinLimit means that Output.Rows is at most ExplosionRows, or at most
// ExplosionFactor times Output.InputRows.
type OutputWithinLimit struct{ Output OutputSize }

// GetCode implements Message.
func (OutputWithinLimit) GetCode() Code { return "output-within-limit" }

// OutputExplodes means that Output.Rows exceeds both ExplosionRows and ExplosionFactor times
// Output.InputRows. Keys equals Advice.ExplodingKeys.
type OutputExplodes struct {
	Output   OutputSize
	Keys     []KeyReport
	KeyTypes []schema.Type
}

// GetCode implements Message.
func (OutputExplodes) GetCode() Code { return "output-explodes" }

// OutputDependsOnCondition means that the join's extra condition determines its output row
// count. Comparisons is the number of row pairs for which it is evaluated.
type OutputDependsOnCondition struct{ Comparisons float64 }

// GetCode implements Message.
func (OutputDependsOnCondition) GetCode() Code { return "output-depends-on-condition" }

// PairsDominate means that the load of the largest task consists mostly of the matching row
// pairs of Dominant.Key, not of input bytes. A broadcast, a split and AQE all divide work by
// input bytes, so they do not distribute that load.
type PairsDominate struct {
	Dominant DominantKey
}

// GetCode implements Message.
func (PairsDominate) GetCode() Code { return "pairs-dominate" }

// PlannedBroadcast means that Spark's physical plan broadcasts Table.
type PlannedBroadcast struct{ Table string }

// GetCode implements Message.
func (PlannedBroadcast) GetCode() Code { return "planned-broadcast" }

// ShuffleHinted means that a join hint on an input selects a shuffled join
// (physical.Join.HasShuffleHint), so VerdictBroadcast does not apply.
type ShuffleHinted struct{}

// GetCode implements Message.
func (ShuffleHinted) GetCode() Code { return "shuffle-hinted" }

// FilesBelowBroadcastThreshold means that Spark broadcasts Size.Table because FileBytes, its
// size on disk, is at most Spark's automatic broadcast Threshold, although Size.Bytes
// exceeds Threshold.
type FilesBelowBroadcastThreshold struct {
	Size                 TableSize
	FileBytes, Threshold float64
}

// GetCode implements Message.
func (FilesBelowBroadcastThreshold) GetCode() Code { return "files-below-broadcast-threshold" }

// NoBroadcastSide means that JoinType preserves both sides, so neither can be broadcast.
type NoBroadcastSide struct{ JoinType plan.JoinType }

// GetCode implements Message.
func (NoBroadcastSide) GetCode() Code { return "no-broadcast-side" }

// BelowBroadcastThreshold means that Size.Bytes is at most Threshold, Spark's limit for an
// automatic broadcast.
type BelowBroadcastThreshold struct {
	Size      TableSize
	Threshold float64
}

// GetCode implements Message.
func (BelowBroadcastThreshold) GetCode() Code { return "below-broadcast-threshold" }

// AboveBroadcastLimit means that Size, the side that JoinType allows to be broadcast,
// exceeds Limit or Spark's fixed broadcast limits. SmallerPreserved is the opposite side if
// that side is smaller but preserved, and otherwise nil.
type AboveBroadcastLimit struct {
	Size             TableSize
	Limit            float64
	JoinType         plan.JoinType
	SmallerPreserved *TableSize
}

// GetCode implements Message.
func (AboveBroadcastLimit) GetCode() Code { return "above-broadcast-limit" }

// BroadcastNotNeeded means that Size.Bytes exceeds Spark's automatic broadcast Threshold,
// and the join is not skewed. Threshold is negative if automatic broadcasts are disabled.
type BroadcastNotNeeded struct {
	Size      TableSize
	Threshold float64
}

// GetCode implements Message.
func (BroadcastNotNeeded) GetCode() Code { return "broadcast-not-needed" }

// BroadcastProfileStale means that Size.Table is within the broadcast limit, but is not
// broadcast because its profile is stale.
type BroadcastProfileStale struct{ Size TableSize }

// GetCode implements Message.
func (BroadcastProfileStale) GetCode() Code { return "broadcast-profile-stale" }

// BelowBroadcastLimit means that the join is skewed, and Size.Bytes exceeds Spark's
// automatic broadcast Threshold but not Limit, which is Request.BroadcastLimit.
type BelowBroadcastLimit struct {
	Size             TableSize
	Threshold, Limit float64
}

// GetCode implements Message.
func (BelowBroadcastLimit) GetCode() Code { return "below-broadcast-limit" }

// BelowSkewThreshold means that Largest.Bytes is at most Spark's skew threshold.
type BelowSkewThreshold struct{ Largest LargestPartition }

// GetCode implements Message.
func (BelowSkewThreshold) GetCode() Code { return "below-skew-threshold" }

// AboveSkewThreshold means that Largest.Bytes exceeds Spark's skew threshold.
type AboveSkewThreshold struct{ Largest LargestPartition }

// GetCode implements Message.
func (AboveSkewThreshold) GetCode() Code { return "above-skew-threshold" }

// Straggler means that Largest.Bytes is at most Spark's skew threshold, but more than
// stragglerFactor times SlotBytes. SlotBytes is the total load divided by SlotCount, the
// number of task slots.
type Straggler struct {
	Largest   LargestPartition
	SlotBytes float64
	SlotCount int
}

// GetCode implements Message.
func (Straggler) GetCode() Code { return "straggler" }

// SkewObserved means that Request.IsKnownSlow or Request.ObservedAQE overrides the model.
type SkewObserved struct{}

// GetCode implements Message.
func (SkewObserved) GetCode() Code { return "skew-observed" }

// KeyExceedsMean means that Dominant.Key alone is larger than the mean partition, so a
// higher partition count would not remove the skew.
type KeyExceedsMean struct{ Dominant DominantKey }

// GetCode implements Message.
func (KeyExceedsMean) GetCode() Code { return "key-exceeds-mean" }

// MostPartitionsEmpty means that the median shuffle partition has no rows, so
// VerdictMorePartitions does not apply.
type MostPartitionsEmpty struct{}

// GetCode implements Message.
func (MostPartitionsEmpty) GetCode() Code { return "most-partitions-empty" }

// AboveSkewFactor means that Ratio.LargestBytes exceeds Ratio.SkewFactor times
// Ratio.MedianBytes, so a higher partition count would not remove the skew.
type AboveSkewFactor struct{ Ratio MedianRatio }

// GetCode implements Message.
func (AboveSkewFactor) GetCode() Code { return "above-skew-factor" }

// WithinSkewFactor means that the largest partition exceeds Spark's skew threshold, but is
// at most Ratio.SkewFactor times Ratio.MedianBytes.
type WithinSkewFactor struct{ Ratio MedianRatio }

// GetCode implements Message.
func (WithinSkewFactor) GetCode() Code { return "within-skew-factor" }

// DominantKeyNotNull means that Dominant.Key contains no NULL, so VerdictSplitNulls does not
// apply.
type DominantKeyNotNull struct{ Dominant DominantKey }

// GetCode implements Message.
func (DominantKeyNotNull) GetCode() Code { return "dominant-key-not-null" }

// NullKeyMatches means that Dominant.Key contains a NULL, but the join is null-safe, so its
// rows can match and VerdictSplitNulls does not apply.
type NullKeyMatches struct{ Dominant DominantKey }

// GetCode implements Message.
func (NullKeyMatches) GetCode() Code { return "null-key-matches" }

// NullKeyDominates means that NULL keys, which cannot match, cause the skew.
// RemainingSkewBytes is the size of the largest partition without the NULL keys if that
// partition is still skewed, and otherwise 0.
type NullKeyDominates struct {
	Dominant           DominantKey
	JoinType           plan.JoinType
	RemainingSkewBytes float64
}

// GetCode implements Message.
func (NullKeyDominates) GetCode() Code { return "null-key-dominates" }

// AQESplitNotExpected means that Prediction.Outcome is spark.Declines or spark.Uncertain.
type AQESplitNotExpected struct{ Prediction AQEPrediction }

// GetCode implements Message.
func (AQESplitNotExpected) GetCode() Code { return "aqe-split-not-expected" }

// AQESplitInsufficient means that LargestBytes, the largest task input after AQE splits the
// skewed partitions, still exceeds Spark's skew threshold or makes that task a straggler.
type AQESplitInsufficient struct {
	Prediction   AQEPrediction
	LargestBytes float64
}

// GetCode implements Message.
func (AQESplitInsufficient) GetCode() Code { return "aqe-split-insufficient" }

// AQESplitSufficient means that LargestBytes, the largest task input after AQE splits the
// skewed partitions, is at most Spark's skew threshold.
type AQESplitSufficient struct {
	Prediction   AQEPrediction
	LargestBytes float64
}

// GetCode implements Message.
func (AQESplitSufficient) GetCode() Code { return "aqe-split-sufficient" }

// SplitInputUnstable means that plan.SplitHotKeys is unsafe, because it reads Table twice
// and Input.Unstable is true for Table.
type SplitInputUnstable struct{ Table string }

// GetCode implements Message.
func (SplitInputUnstable) GetCode() Code { return "split-input-unstable" }

// SplitInputCostly means that plan.SplitHotKeys would execute the joins or shuffles that
// produce Table twice.
type SplitInputCostly struct{ Table string }

// GetCode implements Message.
func (SplitInputCostly) GetCode() Code { return "split-input-costly" }

// SplitBreaksReferences means that plan.SplitHotKeys is not allowed, because it ends in a
// union and Request.KeepsColumnReferences is true.
type SplitBreaksReferences struct{}

// GetCode implements Message.
func (SplitBreaksReferences) GetCode() Code { return "split-breaks-references" }

// SplitProfileStale means that plan.SplitHotKeys is unsafe, because it forces a broadcast
// and the profile of Table is stale.
type SplitProfileStale struct{ Table string }

// GetCode implements Message.
func (SplitProfileStale) GetCode() Code { return "split-profile-stale" }

// NoSplittableKey means that every key either has too few rows for plan.SplitHotKeys or has
// a KeyRestriction.
type NoSplittableKey struct{}

// GetCode implements Message.
func (NoSplittableKey) GetCode() Code { return "no-splittable-key" }

// MatchesAboveLimit means that the rows that match the hot keys may exceed
// Matches.BroadcastLimit or Spark's fixed broadcast limits.
type MatchesAboveLimit struct{ Matches MatchingRows }

// GetCode implements Message.
func (MatchesAboveLimit) GetCode() Code { return "matches-above-limit" }

// MatchesBelowLimit means that the rows that match the hot keys are within
// Matches.BroadcastLimit and Spark's fixed broadcast limits.
type MatchesBelowLimit struct{ Matches MatchingRows }

// GetCode implements Message.
func (MatchesBelowLimit) GetCode() Code { return "matches-below-limit" }

// KeySkewRatio is the reason for VerdictSalt. Ratio is the InputStats.SkewRatio of Table,
// the input to salt.
type KeySkewRatio struct {
	Table string
	Ratio float64
}

// GetCode implements Message.
func (KeySkewRatio) GetCode() Code { return "key-skew-ratio" }

// The following Message types for Step.Reason apply only to a Grouping.

// GroupLimitApplies means that Spark filters on row_number() in each map task, before the shuffle.
type GroupLimitApplies struct{}

// GetCode implements Message.
func (GroupLimitApplies) GetCode() Code { return "group-limit-applies" }

// WriteBuffersKey means that one task writes all rows of a partition value.
type WriteBuffersKey struct{}

// GetCode implements Message.
func (WriteBuffersKey) GetCode() Code { return "write-buffers-key" }

// WindowSortsKey means that an ordered window sorts all rows of a key in one task.
type WindowSortsKey struct{}

// GetCode implements Message.
func (WindowSortsKey) GetCode() Code { return "window-sorts-key" }

// WindowBuffersKey means that an unordered window buffers all rows of a key in one task.
type WindowBuffersKey struct{}

// GetCode implements Message.
func (WindowBuffersKey) GetCode() Code { return "window-buffers-key" }

// DistinctPairsSpread means that Spark shuffles plan.CountDistinct by (key, value), which
// distributes a hot key's rows across partitions.
type DistinctPairsSpread struct{}

// GetCode implements Message.
func (DistinctPairsSpread) GetCode() Code { return "distinct-pairs-spread" }

// ListIsOneRow means that collect_list returns all values of a key in a single row.
type ListIsOneRow struct{}

// GetCode implements Message.
func (ListIsOneRow) GetCode() Code { return "list-is-one-row" }

// PartialResultsMerge means that the aggregate can be computed for each salt and then merged.
type PartialResultsMerge struct{}

// GetCode implements Message.
func (PartialResultsMerge) GetCode() Code { return "partial-results-merge" }

// PartialAggregationApplies means that Spark's partial aggregation already reduces each key
// to one row per map task before the shuffle.
type PartialAggregationApplies struct{}

// GetCode implements Message.
func (PartialAggregationApplies) GetCode() Code { return "partial-aggregation-applies" }
