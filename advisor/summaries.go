package advisor

import "github.com/unskew/unskew/plan"

// The following Message types are the values of Advice.Summary for a join.

// FixExplosion is the summary for VerdictExplosion. It recommends changing the join columns
// or the data model, because no plan reduces the output row count.
type FixExplosion struct{ Explosion OutputExplodes }

// GetCode implements Message.
func (FixExplosion) GetCode() Code { return "fix-explosion" }

// BalanceExplosion is the summary for VerdictExplosion if the plan distributes the output
// rows evenly.
type BalanceExplosion struct{ Explosion OutputExplodes }

// GetCode implements Message.
func (BalanceExplosion) GetCode() Code { return "balance-explosion" }

// KeepBroadcast recommends no change, because Spark already broadcasts Table.
type KeepBroadcast struct{ Table string }

// GetCode implements Message.
func (KeepBroadcast) GetCode() Code { return "keep-broadcast" }

// KeepSmallJoin recommends no change, because EstimatedBytes, Spark's estimate of the total
// size of both inputs, is within its automatic broadcast threshold.
type KeepSmallJoin struct{ EstimatedBytes float64 }

// GetCode implements Message.
func (KeepSmallJoin) GetCode() Code { return "keep-small-join" }

// OverridePlan is the summary for a forced or saved plan whose Strategy differs from that of
// the plan for Verdict.
type OverridePlan struct {
	Strategy plan.Strategy
	Verdict  Verdict
	Dominant DominantKey
}

// GetCode implements Message.
func (OverridePlan) GetCode() Code { return "override-plan" }

// RelyOnAutoBroadcast recommends no broadcast hint: Table is within Spark's automatic
// broadcast threshold, but its profile is stale.
type RelyOnAutoBroadcast struct{ Table string }

// GetCode implements Message.
func (RelyOnAutoBroadcast) GetCode() Code { return "rely-on-auto-broadcast" }

// BroadcastTable recommends a broadcast hint for Size.Table.
type BroadcastTable struct{ Size TableSize }

// GetCode implements Message.
func (BroadcastTable) GetCode() Code { return "broadcast-table" }

// KeepJoin recommends no change, because LargestBytes, the size of the largest partition, is
// at most Spark's skew threshold.
type KeepJoin struct{ LargestBytes float64 }

// GetCode implements Message.
func (KeepJoin) GetCode() Code { return "keep-join" }

// IncreasePartitions recommends a shuffle into PartitionCount partitions. It also applies to a
// Grouping.
type IncreasePartitions struct{ PartitionCount int }

// GetCode implements Message.
func (IncreasePartitions) GetCode() Code { return "increase-partitions" }

// SeparateNullKeys recommends plan.NullsSplit or plan.NullsSalted, because Dominant.Key
// contains a NULL and cannot match.
type SeparateNullKeys struct{ Dominant DominantKey }

// GetCode implements Message.
func (SeparateNullKeys) GetCode() Code { return "separate-null-keys" }

// RelyOnAQE recommends no change, because AQE splits the partition of Dominant.Key into
// SplitCount tasks.
type RelyOnAQE struct {
	Dominant   DominantKey
	SplitCount int
}

// GetCode implements Message.
func (RelyOnAQE) GetCode() Code { return "rely-on-aqe" }

// SeparateHotKeys recommends a broadcast join for the hot keys, and a shuffle join for the
// remaining keys.
type SeparateHotKeys struct{ Dominant DominantKey }

// GetCode implements Message.
func (SeparateHotKeys) GetCode() Code { return "separate-hot-keys" }

// DeduplicateRight recommends reducing the right side of a semi or anti join to its distinct keys.
type DeduplicateRight struct {
	Dominant DominantKey
	JoinType plan.JoinType
}

// GetCode implements Message.
func (DeduplicateRight) GetCode() Code { return "deduplicate-right" }

// SaltHotKeys recommends plan.Salt, because no earlier verdict in decisionTree applies.
type SaltHotKeys struct{ Dominant DominantKey }

// GetCode implements Message.
func (SaltHotKeys) GetCode() Code { return "salt-hot-keys" }

// SaltUnsupported means that Restriction prevents the plan from salting Dominant.Key.
// OtherTable is the input whose rows salting would replicate.
type SaltUnsupported struct {
	Dominant    DominantKey
	Restriction KeyRestriction
	OtherTable  string
}

// GetCode implements Message.
func (SaltUnsupported) GetCode() Code { return "salt-unsupported" }

// The following Message types are the values of Advice.Summary for a Grouping.

// KeepQuery recommends no change, because LargestBytes, the size of the largest partition,
// is at most Spark's skew threshold.
type KeepQuery struct{ LargestBytes float64 }

// GetCode implements Message.
func (KeepQuery) GetCode() Code { return "keep-query" }

// RebalanceWrite recommends the REBALANCE hint for a write that is shuffled by its partition columns.
type RebalanceWrite struct{ Dominant DominantKey }

// GetCode implements Message.
func (RebalanceWrite) GetCode() Code { return "rebalance-write" }

// SplitWindowRanges recommends partitioning an ordered window by both its key columns and
// ranges of its order.
type SplitWindowRanges struct{ Dominant DominantKey }

// GetCode implements Message.
func (SplitWindowRanges) GetCode() Code { return "split-window-ranges" }

// BroadcastAggregates recommends aggregating the hot keys separately, and joining the results back
// by broadcast.
type BroadcastAggregates struct{ Dominant DominantKey }

// GetCode implements Message.
func (BroadcastAggregates) GetCode() Code { return "broadcast-aggregates" }

// ReconsiderList recommends avoiding collect_list, which returns all values of Dominant.Key
// in one row and therefore cannot be distributed across tasks.
type ReconsiderList struct{ Dominant DominantKey }

// GetCode implements Message.
func (ReconsiderList) GetCode() Code { return "reconsider-list" }

// AggregateInTwoPhases recommends aggregating by key and salt, and then by key.
type AggregateInTwoPhases struct{ Dominant DominantKey }

// GetCode implements Message.
func (AggregateInTwoPhases) GetCode() Code { return "aggregate-in-two-phases" }

// RelyOnPartialAggregation recommends no change, because Spark's partial aggregation
// combines the rows of Dominant.Key before the shuffle.
type RelyOnPartialAggregation struct{ Dominant DominantKey }

// GetCode implements Message.
func (RelyOnPartialAggregation) GetCode() Code { return "rely-on-partial-aggregation" }
