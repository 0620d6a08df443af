package wording

import (
	"fmt"
	"strings"

	"github.com/unskew/unskew/advisor"
)

func formatJoinSummary(message advisor.Message) string {
	switch m := message.(type) {
	case advisor.FixExplosion:
		return fmt.Sprintf("The join explodes to %s because %s: fix the key or the data model, since no plan makes the output smaller.",
			formatOutputRows(m.Explosion.Output), formatExplosionCause(m.Explosion))
	case advisor.BalanceExplosion:
		return fmt.Sprintf("The join explodes to %s because %s: the plan spreads those rows evenly, but if they are not intended, fix the key.",
			formatOutputRows(m.Explosion.Output), formatExplosionCause(m.Explosion))
	case advisor.KeepBroadcast:
		return fmt.Sprintf("Leave the join as it is: Spark already broadcasts %s, so nothing is shuffled.", m.Table)
	case advisor.KeepSmallJoin:
		return fmt.Sprintf("Leave the join as it is: Spark estimates both inputs at %s in total, which is too little to matter.", formatBytes(m.EstimatedBytes))
	case advisor.OverridePlan:
		return fmt.Sprintf("Use the requested %s plan, although the verdict is %s: %s.", m.Strategy, strings.ToUpper(string(m.Verdict)), formatDominantKey(m.Dominant))
	case advisor.RelyOnAutoBroadcast:
		return fmt.Sprintf("Spark should broadcast %s by itself, but its profile is stale, so the plan does not force that.", m.Table)
	case advisor.BroadcastTable:
		return fmt.Sprintf("Broadcast %s: at about %s it fits in every task, so nothing is shuffled and skew cannot matter.",
			m.Size.Table, formatBytes(m.Size.Bytes))
	case advisor.KeepJoin:
		return fmt.Sprintf("Leave the join as it is: its heaviest task reads about %s, which is too little to matter.", formatBytes(m.LargestBytes))
	case advisor.IncreasePartitions:
		return fmt.Sprintf("Shuffle into %s: every task is large, so the trouble is spill and not skew.", formatQuantity(float64(m.PartitionCount), "partition"))
	case advisor.SeparateNullKeys:
		return fmt.Sprintf("Keep the NULL keys out of one task: %s, and those rows can match nothing.", formatDominantKey(m.Dominant))
	case advisor.RelyOnAQE:
		return fmt.Sprintf("Leave it to AQE: %s, but Spark will split that partition into %d pieces by itself.", formatDominantKey(m.Dominant), m.SplitCount)
	case advisor.SeparateHotKeys:
		return fmt.Sprintf("Join the hot keys apart, with their few matching rows broadcast: %s, and Spark will not spread it as evenly.",
			formatDominantKey(m.Dominant))
	case advisor.DeduplicateRight:
		return fmt.Sprintf("Keep one row for each key of %s: %s, and %s requires only one.", m.Dominant.Table, formatDominantKey(m.Dominant), formatJoinType(m.JoinType))
	case advisor.SaltHotKeys:
		return fmt.Sprintf("Salt the hot keys: %s, and nothing cheaper will spread it.", formatDominantKey(m.Dominant))
	case advisor.SaltUnsupported:
		return fmt.Sprintf("The key %s and requires salting, which this plan cannot do: %s.", formatDominantKey(m.Dominant), formatRestriction(m.Restriction, m.OtherTable))
	}
	return ""
}

// formatRestriction returns a clause that explains restriction. otherTable is the input whose
// rows a salt would replicate.
func formatRestriction(restriction advisor.KeyRestriction, otherTable string) string {
	switch restriction {
	case advisor.RestrictionExtraCondition:
		return fmt.Sprintf("with an extra condition, the rows of %s cannot be copied to it", otherTable)
	case advisor.RestrictionUnstableInput:
		return "salting it requires two reads of an input that may not be deterministic"
	case advisor.RestrictionCostlyInput:
		return "salting it would repeat the many joins that produce its input"
	case advisor.RestrictionIdenticalRows:
		return "its rows are mostly identical, and identical rows get the same salt"
	case advisor.RestrictionCopyLimit:
		return fmt.Sprintf("more salts would copy too many rows of %s", otherTable)
	case advisor.RestrictionOverridden:
		return "the requested plan does not spread it"
	}
	return "no SQL literal can represent its value"
}

func formatGroupingSummary(message advisor.Message) string {
	appendCause := func(recommendation string, dominant advisor.DominantKey) string {
		return recommendation + ": " + formatDominantKey(dominant) + "."
	}
	switch m := message.(type) {
	case advisor.KeepQuery:
		return fmt.Sprintf("Leave the query as it is: its heaviest task reads at most about %s, which is too little to matter.", formatBytes(m.LargestBytes))
	case advisor.RebalanceWrite:
		return appendCause("Shuffle the write with the REBALANCE hint, in place of repartition", m.Dominant)
	case advisor.SplitWindowRanges:
		return appendCause("Narrow the window to ranges of its order, and carry each range's result into the next", m.Dominant)
	case advisor.BroadcastAggregates:
		return appendCause("Aggregate the hot keys apart and broadcast the results back to their rows", m.Dominant)
	case advisor.ReconsiderList:
		return appendCause("Ask whether the list is needed, since no plan can spread one huge row", m.Dominant)
	case advisor.AggregateInTwoPhases:
		return appendCause("Aggregate in two phases, by key and salt and then by key", m.Dominant)
	case advisor.RelyOnPartialAggregation:
		return appendCause("Leave the query as it is, since partial aggregation already spreads it", m.Dominant)
	}
	return ""
}
