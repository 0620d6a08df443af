package wording

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/plan"
)

func formatJoinReason(message advisor.Message) string {
	switch m := message.(type) {
	case advisor.OutputWithinLimit:
		return fmt.Sprintf("%s. An explosion is over %s rows and over %d times.",
			formatOutputRatio(m.Output), formatCount(advisor.ExplosionRows), advisor.ExplosionFactor)
	case advisor.OutputExplodes:
		return fmt.Sprintf("%s, because %s.", formatOutputRatio(m.Output), formatExplosionCause(m))
	case advisor.OutputDependsOnCondition:
		return fmt.Sprintf("The extra condition decides the output. It is evaluated for about %s of rows.", formatQuantity(m.Comparisons, "pair"))
	case advisor.PairsDominate:
		return fmt.Sprintf("The key %s makes %s of rows from few input bytes, so only salts divide that work.",
			formatKey(m.Dominant.Key, m.Dominant.KeyTypes), formatQuantity(m.Dominant.PairCount, "pair"))

	case advisor.PlannedBroadcast:
		return fmt.Sprintf("Spark's plan broadcasts %s.", m.Table)
	case advisor.ShuffleHinted:
		return "A join hint on an input selects a shuffled join."
	case advisor.FilesBelowBroadcastThreshold:
		return fmt.Sprintf("%s, but Spark compares the size of its files, %s, with its threshold of %s.",
			formatTableSize(m.Size), formatBytes(m.FileBytes), formatBytes(m.Threshold))
	case advisor.NoBroadcastSide:
		return "Neither side can be broadcast: " + m.JoinType.ExplainBroadcastRestriction() + "."
	case advisor.BelowBroadcastThreshold:
		return fmt.Sprintf("%s, under Spark's threshold of %s.", formatTableSize(m.Size), formatBytes(m.Threshold))
	case advisor.AboveBroadcastLimit:
		text := fmt.Sprintf("%s, over the broadcast limit of %s", formatTableSize(m.Size), formatBytes(m.Limit))
		if smaller := m.SmallerPreserved; smaller != nil {
			text += fmt.Sprintf("; %s is smaller (%s) but cannot be broadcast: %s",
				smaller.Table, formatBytes(smaller.Bytes), m.JoinType.ExplainBroadcastRestriction())
		}
		return text + "."
	case advisor.BroadcastNotNeeded:
		return fmt.Sprintf("%s, %s, and the skew is too small to force a broadcast.", formatTableSize(m.Size), formatExceededThreshold(m.Threshold))
	case advisor.BroadcastProfileStale:
		return formatTableSize(m.Size) + ", but its profile is stale, and only a fresh one may force a broadcast."
	case advisor.BelowBroadcastLimit:
		return fmt.Sprintf("%s, %s, but under the broadcast limit of %s, and the join is skewed.",
			formatTableSize(m.Size), formatExceededThreshold(m.Threshold), formatBytes(m.Limit))

	case advisor.BelowSkewThreshold:
		return formatLargestPartition(m.Largest, "under")
	case advisor.AboveSkewThreshold:
		return formatLargestPartition(m.Largest, "over")
	case advisor.Straggler:
		return fmt.Sprintf("%s But it is %s an even share of the work on %s, so the stage waits for it.",
			formatLargestPartition(m.Largest, "under"), formatRatio(m.Largest.Bytes, m.SlotBytes), formatQuantity(float64(m.SlotCount), "task slot"))

	case advisor.SkewObserved:
		return "The partitions are uneven, and the event log shows that the job is slow as it is."
	case advisor.KeyExceedsMean:
		return "One key is larger than the mean partition: " + formatDominantKey(m.Dominant) + "."
	case advisor.MostPartitionsEmpty:
		return "Most partitions are empty, so more of them would not help."
	case advisor.AboveSkewFactor:
		return formatMedianRatio(m.Ratio, "past")
	case advisor.WithinSkewFactor:
		return formatMedianRatio(m.Ratio, "within")

	case advisor.DominantKeyNotNull:
		return "The heaviest key is not NULL: " + formatDominantKey(m.Dominant) + "."
	case advisor.NullKeyMatches:
		return "The key " + formatDominantKey(m.Dominant) + ", but a null-safe join matches it like any other."
	case advisor.NullKeyDominates:
		text := fmt.Sprintf("The key %s, which %s preserves. Its %s match nothing, yet all go to one partition.",
			formatDominantKey(m.Dominant), formatJoinType(m.JoinType), formatQuantity(m.Dominant.Rows, "row"))
		if m.RemainingSkewBytes > 0 {
			text += fmt.Sprintf(" Without them a hot key still sends about %s to one task, so the plan handles that too.", formatBytes(m.RemainingSkewBytes))
		}
		return text

	case advisor.AQESplitNotExpected:
		return formatAQEPrediction(m.Prediction)
	case advisor.AQESplitInsufficient:
		return fmt.Sprintf("%s But a task is left with about %s uncompressed, which still delays the stage.",
			formatAQEPrediction(m.Prediction), formatBytes(m.LargestBytes))
	case advisor.AQESplitSufficient:
		return fmt.Sprintf("%s The largest task is then about %s uncompressed.", formatAQEPrediction(m.Prediction), formatBytes(m.LargestBytes))

	case advisor.SplitInputUnstable:
		return fmt.Sprintf("It would read %s twice, and two reads of that may not agree.", m.Table)
	case advisor.SplitInputCostly:
		return fmt.Sprintf("It would read %s twice, and so repeat the joins or shuffles that produce it.", m.Table)
	case advisor.SplitBreaksReferences:
		return "It ends in a union, after which references to the input DataFrames' columns do not resolve."
	case advisor.SplitProfileStale:
		return fmt.Sprintf("The profile of %s is stale, and only a fresh one may force a broadcast.", m.Table)
	case advisor.NoSplittableKey:
		return "No hot key can be split off."
	case advisor.MatchesAboveLimit:
		return "The hot keys have " + formatMatchingRows(m.Matches, "over") + "."
	case advisor.MatchesBelowLimit:
		return "The inputs are stable, and the hot keys have " + formatMatchingRows(m.Matches, "under") + "."

	case advisor.KeySkewRatio:
		return fmt.Sprintf("The hottest key of %s has %s the rows of its typical key; 100 times is the usual threshold for salting.",
			m.Table, formatRatio(m.Ratio, 1))
	}
	return ""
}

func formatGroupingReason(message advisor.Message) string {
	switch message.(type) {
	case advisor.GroupLimitApplies:
		return "From Spark 3.5, each input task sends one row for each key if row_number() is filtered to 1."
	case advisor.WriteBuffersKey:
		return "After repartition or DISTRIBUTE BY, one task writes all rows of a value. Under REBALANCE, AQE splits a large partition " +
			"and merges small ones, so it requires spark.sql.adaptive.enabled."
	case advisor.WindowSortsKey:
		return "One task sorts the whole key, and AQE splits no window."
	case advisor.WindowBuffersKey:
		return "One task buffers all rows of the key, and AQE splits no window. An unordered aggregate requires only one value for each key."
	case advisor.DistinctPairsSpread:
		return "Spark shuffles by key and value first, so the pairs spread over all partitions. Repartitioning by the key would undo that."
	case advisor.ListIsOneRow:
		return "The result contains every value of the key in one row."
	case advisor.PartialResultsMerge:
		return "Parts of the result can be combined, so many tasks can each make one."
	case advisor.PartialAggregationApplies:
		return "Each input task sends one row for each key, however hot. Calling repartition() first would only undo that."
	}
	return ""
}

func formatOutputRows(output advisor.OutputSize) string {
	if output.IsExact {
		return formatQuantity(output.Rows, "row")
	}
	return "about " + formatQuantity(output.Rows, "row")
}

func formatOutputRatio(output advisor.OutputSize) string {
	return fmt.Sprintf("The output is %s, %s the inputs' %s",
		formatOutputRows(output), formatRatio(output.Rows, output.InputRows), formatCount(output.InputRows))
}

// formatExplosionCause returns a clause that names up to three keys of explosion.
func formatExplosionCause(explosion advisor.OutputExplodes) string {
	const cause, maxNamedKeys = "keys repeat on both sides", 3
	var examples []string
	for _, key := range explosion.Keys[:min(len(explosion.Keys), maxNamedKeys)] {
		examples = append(examples, fmt.Sprintf("%s (%s x %s rows)",
			formatKey(key.Key, explosion.KeyTypes), humanize.Comma(key.Rows[plan.Left]), humanize.Comma(key.Rows[plan.Right])))
	}
	if len(examples) == 0 {
		return cause
	}
	return cause + ", above all " + strings.Join(examples, ", ")
}

func formatTableSize(size advisor.TableSize) string {
	return fmt.Sprintf("The %s side, %s, is about %s in memory", size.Side, size.Table, formatBytes(size.Bytes))
}

// formatExceededThreshold returns a clause stating that a table exceeds threshold, Spark's
// automatic broadcast limit. If threshold is negative, the clause states that automatic
// broadcasts are disabled.
func formatExceededThreshold(threshold float64) string {
	if threshold < 0 {
		return "and Spark's automatic broadcast is off"
	}
	return "over Spark's threshold of " + formatBytes(threshold)
}

func formatLargestPartition(largest advisor.LargestPartition, comparison string) string {
	size := formatBytes(largest.Bytes) + " uncompressed"
	if largest.PairBytes > largest.Bytes/10 {
		size = fmt.Sprintf("%s uncompressed, or the work of %s with their matches", formatBytes(largest.Bytes-largest.PairBytes), formatBytes(largest.Bytes))
	}
	return fmt.Sprintf("The heaviest of %s holds %s, about %s, %s Spark's skew threshold of %s.",
		formatQuantity(float64(largest.PartitionCount), "partition"), formatQuantity(largest.Rows, "row"),
		size, comparison, formatBytes(largest.Threshold))
}

func formatMedianRatio(ratio advisor.MedianRatio, comparison string) string {
	return fmt.Sprintf("It is %s the median partition of %s, %s Spark's skew factor of %g.",
		formatRatio(ratio.LargestBytes, ratio.MedianBytes), formatBytes(ratio.MedianBytes), comparison, ratio.SkewFactor)
}

func formatMatchingRows(matches advisor.MatchingRows, comparison string) string {
	return fmt.Sprintf("up to %s, about %s, %s the broadcast limit of %s",
		formatQuantity(matches.MaxRows, "matching row"), formatBytes(matches.MaxBytes), comparison, formatBytes(matches.BroadcastLimit))
}
