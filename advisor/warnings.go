package advisor

import (
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/spark"
)

// This file defines the Message types for Advice.Warnings.

// WarnSkewAfterRepartition means that the largest partition is skewed at the recommended
// PartitionCount.
type WarnSkewAfterRepartition struct {
	PartitionCount int
	LargestBytes   float64
}

// GetCode implements Message.
func (WarnSkewAfterRepartition) GetCode() Code { return "skew-after-repartition" }

// WarnSkewRemains means that under Advice.Plan, Dominant.Key still causes a task with a load
// of LargestBytes, because of Restriction. OtherTable is the input opposite Dominant.Table.
type WarnSkewRemains struct {
	Dominant     DominantKey
	LargestBytes float64
	Restriction  KeyRestriction
	OtherTable   string
}

// GetCode implements Message.
func (WarnSkewRemains) GetCode() Code { return "skew-remains" }

// WarnUnmodeledSetting means that the Spark model ignores Setting, an entry of Request.Conf
// or Grouping.Conf.
type WarnUnmodeledSetting struct{ Setting spark.UnmodeledSetting }

// GetCode implements Message.
func (WarnUnmodeledSetting) GetCode() Code { return "unmodeled-setting" }

// WarnNoMatches means that no key of either input was found in the opposite input. Examples
// contains a key of each input, or nil. If Mismatch is not NoMismatch, it is the only
// difference between the two Examples.
type WarnNoMatches struct {
	Mismatch KeyMismatch
	Examples [2]sketch.Key
	KeyTypes []schema.Type
}

// GetCode implements Message.
func (WarnNoMatches) GetCode() Code { return "no-matches" }

// WarnSavedKeysDropped means that some hot keys of Request.SavedPlan were removed from the
// plan, because they have a KeyRestriction.
type WarnSavedKeysDropped struct{}

// GetCode implements Message.
func (WarnSavedKeysDropped) GetCode() Code { return "saved-keys-dropped" }

// WarnNoNullsToSplit means that plan.SplitNulls was forced, but the join shuffles no unmatchable
// NULLs.
type WarnNoNullsToSplit struct{}

// GetCode implements Message.
func (WarnNoNullsToSplit) GetCode() Code { return "no-nulls-to-split" }

// WarnSplitReplacedBySalt means that plan.SplitHotKeys was forced, but the plan uses
// plan.Salt because Input.Unstable is true for an input.
type WarnSplitReplacedBySalt struct{}

// GetCode implements Message.
func (WarnSplitReplacedBySalt) GetCode() Code { return "split-replaced-by-salt" }

// WarnKeyTypesDiffer means that the columns of Pair, one from each of Tables, have different
// types.
type WarnKeyTypesDiffer struct {
	Pair   plan.KeyPair
	Tables [2]string
}

// GetCode implements Message.
func (WarnKeyTypesDiffer) GetCode() Code { return "key-types-differ" }

// WarnStaleProfile reports Input.StaleReason for Table.
type WarnStaleProfile struct{ Table, StaleReason string }

// GetCode implements Message.
func (WarnStaleProfile) GetCode() Code { return "stale-profile" }

// WarnKeyOnlyProfile means that only the key columns of Table were profiled, so its row size
// may be underestimated.
type WarnKeyOnlyProfile struct{ Table string }

// GetCode implements Message.
func (WarnKeyOnlyProfile) GetCode() Code { return "key-only-profile" }

// WarnOversizedAutoBroadcast means that Spark may broadcast Size.Table automatically,
// because FileBytes is within its broadcast threshold, although the table's size in memory
// exceeds the broadcast limits.
type WarnOversizedAutoBroadcast struct {
	Size      TableSize
	FileBytes float64
}

// GetCode implements Message.
func (WarnOversizedAutoBroadcast) GetCode() Code { return "oversized-auto-broadcast" }

// WarnPlaceholderKeys lists the hot keys for which IsPlaceholder is true.
type WarnPlaceholderKeys struct {
	Keys     []sketch.Key
	KeyTypes []schema.Type
}

// GetCode implements Message.
func (WarnPlaceholderKeys) GetCode() Code { return "placeholder-keys" }

// WarnEstimatedMatches means that KeyReport.ExactMatchCount is false for some hot key.
type WarnEstimatedMatches struct{}

// GetCode implements Message.
func (WarnEstimatedMatches) GetCode() Code { return "estimated-matches" }

// WarnSaltOverhead means that the plan salts keys, which can increase the total work.
type WarnSaltOverhead struct{}

// GetCode implements Message.
func (WarnSaltOverhead) GetCode() Code { return "salt-overhead" }

// WarnDownstreamSkew means that Operator, which follows the join, shuffles by the same key
// columns and is therefore also skewed.
type WarnDownstreamSkew struct{ Operator string }

// GetCode implements Message.
func (WarnDownstreamSkew) GetCode() Code { return "downstream-skew" }

// WarnExtraCondition means that the generated code omits the join's extra condition, and that
// the output row estimate assumes that the condition selects one match for each row.
type WarnExtraCondition struct{}

// GetCode implements Message.
func (WarnExtraCondition) GetCode() Code { return "extra-condition" }
