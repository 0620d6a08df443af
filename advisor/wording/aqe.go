package wording

import (
	"fmt"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/spark"
)

// FormatAQESettingsNote returns a sentence that describes prediction.Settings, or explains
// why it is empty. serverless is the value of advisor.Request.Serverless.
func FormatAQESettingsNote(prediction advisor.AQEPrediction, serverless bool) string {
	switch {
	case prediction.Outcome == spark.Splits:
		return "AQE requires no other settings to split the heaviest partition."
	case serverless:
		return "Serverless Spark lets nobody change AQE's settings."
	case len(prediction.Settings) == 0:
		return "No settings would make AQE split the heaviest partition."
	case prediction.Settings[spark.SettingAccurateBlockFactor] != "":
		return "With the settings shown, AQE would split the plain join's heaviest partition. Spark reads " +
			spark.SettingAccurateBlockFactor + " only when the application starts, so pass it to spark-submit."
	}
	return "With the settings shown, AQE would split the plain join's heaviest partition. The plan requires none of them."
}

func formatAQEPrediction(prediction advisor.AQEPrediction) string {
	reason := formatAQEReason(prediction.Reason)
	switch prediction.Outcome {
	case spark.Splits:
		return fmt.Sprintf("AQE splits it into %d pieces, because %s.", prediction.SplitCount, reason)
	case spark.Uncertain:
		return "Whether AQE splits it is uncertain, because " + reason + "."
	}
	return "AQE declines, because " + reason + "."
}

func formatAQEReason(message advisor.Message) string {
	switch m := message.(type) {
	case advisor.AQEAboveLimit:
		return fmt.Sprintf("the partition is about %s compressed, over its limit of %s, and comes from %s",
			formatBytes(m.Bytes), formatBytes(m.LimitBytes), formatQuantity(m.InputSplits, "input split"))
	case advisor.AQEBroadcastJoin:
		return "Spark broadcasts one side"
	case advisor.AQEUnsplittableSide:
		if m.JoinType == plan.Full {
			return "it splits neither side of a full join"
		}
		return fmt.Sprintf("the skew is in %s, and it cannot split the %s side of %s", m.Table, m.Side, formatJoinType(m.JoinType))
	case advisor.AQEAlreadyPartitioned:
		return m.Table + " is already partitioned by the key, and it splits only shuffles that the planner adds"
	case advisor.AQEDeduplicatedSide:
		return m.Table + " is deduplicated by the key"
	case advisor.AQESplitObserved:
		return "the partition is over its limit"
	case advisor.AQEUnexplained:
		return "of a cause that the event log does not show"
	case advisor.AQEDisabled:
		return m.Setting + " is false"
	case advisor.AQEPartitioningRequired:
		return "a " + m.Operator + " on the key follows, and requires the join's partitioning"
	case advisor.AQEBelowThreshold:
		return formatSizeBelowLimit(m.Partition, "its threshold of "+formatBytes(m.Threshold))
	case advisor.AQEBelowSkewFactor:
		return formatSizeBelowLimit(m.Partition, fmt.Sprintf("%g times the median of %s", m.SkewFactor, formatBytes(m.MedianBytes)))
	case advisor.AQEAveragedBlockSizes:
		return fmt.Sprintf("with over %s partitions, Spark records each block under %s as an average, and so sees no skew",
			formatCount(float64(m.PartitionLimit)), formatBytes(m.BlockThreshold))
	case advisor.AQESingleInputSplit:
		return "the key's rows may all come from one input split, which it cannot cut"
	case advisor.AQEBelowTargetSize:
		return formatSizeBelowLimit(m.Partition, "the size of one piece, "+formatBytes(m.TargetBytes))
	}
	return ""
}

// formatSizeBelowLimit returns a clause that compares partition with limit, a noun phrase.
func formatSizeBelowLimit(partition advisor.CompressedPartition, limit string) string {
	comparison := "under"
	if partition.IsNearLimit {
		comparison = "too uncertain to compare with"
	}
	return fmt.Sprintf("the partition is about %s compressed, %s %s", formatBytes(partition.Bytes), comparison, limit)
}
