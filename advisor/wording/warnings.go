package wording

import (
	"fmt"
	"strings"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/textfmt"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/spark"
)

func formatWarning(message advisor.Message) string {
	switch m := message.(type) {
	case advisor.WarnSkewAfterRepartition:
		return fmt.Sprintf("With that many partitions a hot key will stand out, at about %s. Ask again with %s=%d.",
			formatBytes(m.LargestBytes), spark.SettingShufflePartitions, m.PartitionCount)
	case advisor.WarnSkewRemains:
		return fmt.Sprintf("The join is still skewed: %s, and one task has a load of about %s, because %s. %s",
			formatDominantKey(m.Dominant), formatBytes(m.LargestBytes), formatRestriction(m.Restriction, m.OtherTable), formatRemedy(m))
	case advisor.WarnUnmodeledSetting:
		return formatUnmodeledSetting(m.Setting)
	case advisor.WarnNoMatches:
		return formatNoMatches(m)
	case advisor.WarnSavedKeysDropped:
		return "Some of the saved plan's hot keys do not suit these inputs, and are joined like any other key."
	case advisor.WarnNoNullsToSplit:
		return "There are no NULLs to split off: a null-safe join matches them, and an inner or semi join drops them before the shuffle."
	case advisor.WarnSplitReplacedBySalt:
		return "Splitting hot keys off reads each input twice, and one is unstable, so the plan salts them instead."
	case advisor.WarnKeyTypesDiffer:
		left, right := m.Pair.Columns[plan.Left], m.Pair.Columns[plan.Right]
		return fmt.Sprintf("The key types differ: %s is %s in %s and %s is %s in %s. They are compared as %s.",
			textfmt.QuoteValue(left.Name), left.Type, m.Tables[plan.Left], textfmt.QuoteValue(right.Name), right.Type, m.Tables[plan.Right], m.Pair.As)
	case advisor.WarnStaleProfile:
		return fmt.Sprintf("The profile of %s is stale: %s. The plan still returns the right rows, but may not spread them.", m.Table, m.StaleReason)
	case advisor.WarnKeyOnlyProfile:
		return fmt.Sprintf("Only the key of %s was profiled, so its size is too low if it has other columns.", m.Table)
	case advisor.WarnOversizedAutoBroadcast:
		return fmt.Sprintf("Spark judges a broadcast by file size, so it may broadcast %s, which is %s on disk but about %s in memory. A MERGE hint prevents that.",
			m.Size.Table, formatBytes(m.FileBytes), formatBytes(m.Size.Bytes))
	case advisor.WarnPlaceholderKeys:
		texts := make([]string, len(m.Keys))
		for i, key := range m.Keys {
			texts[i] = formatKey(key, m.KeyTypes)
		}
		return fmt.Sprintf("Likely placeholders for a missing value: %s. They count as ordinary keys; if they should not, make them NULL upstream.",
			strings.Join(texts, ", "))
	case advisor.WarnEstimatedMatches:
		return "Some hot keys' matching rows are estimated, because a source was not read again to count them."
	case advisor.WarnSaltOverhead:
		return "Salting does not reduce the total work. It pays on a cluster whose other cores would wait for the slow task."
	case advisor.WarnDownstreamSkew:
		return fmt.Sprintf("The %s that follows sends the hot key to one task again, and requires separate advice.", m.Operator)
	case advisor.WarnExtraCondition:
		return "The code joins on the key alone. Add your condition to each join of the two sides. " +
			"The output estimate assumes that it selects one match for each row."
	}
	return ""
}

// formatRemedy returns a sentence that recommends a fix for warning.Restriction.
func formatRemedy(warning advisor.WarnSkewRemains) string {
	table, stable := warning.Dominant.Table, option.Stable.With(warning.Dominant.Side.String())
	switch warning.Restriction {
	case advisor.RestrictionExtraCondition:
		return fmt.Sprintf("Run it as an inner join, which can be salted, and derive the rows to keep of %s from that result.", warning.OtherTable)
	case advisor.RestrictionUnstableInput:
		return fmt.Sprintf("If two reads of %s return the same rows, as after a checkpoint, pass %s.", table, stable)
	case advisor.RestrictionCostlyInput:
		return fmt.Sprintf("Write %s to a table or checkpoint it, and pass %s.", table, stable)
	case advisor.RestrictionIdenticalRows:
		return fmt.Sprintf("Keep a column of %s that varies, such as an id, or aggregate before the join, or pass %s.",
			table, option.Strategy.With(string(plan.SplitHotKeys)))
	case advisor.RestrictionCopyLimit:
		return "Add a column to the key, or aggregate one side before the join."
	case advisor.RestrictionOverridden:
		return fmt.Sprintf("Request a new plan with %s.", option.Strategy.With(string(plan.Auto)))
	}
	return "Filter that value out, or replace it upstream."
}

func formatUnmodeledSetting(setting spark.UnmodeledSetting) string {
	switch {
	case setting.Value != "":
		return fmt.Sprintf("%s=%.40s is not modeled, so the predictions are less certain.", setting.Name, setting.Value)
	case setting.SimilarName != "":
		return fmt.Sprintf("The setting %.100q is not modeled, and has no effect on this advice. Did you mean %s?", setting.Name, setting.SimilarName)
	}
	return fmt.Sprintf("The setting %.100q is not modeled, and has no effect on this advice.", setting.Name)
}

func formatNoMatches(warning advisor.WarnNoMatches) string {
	const statement = "No key of one side was found in the other."
	left, right := warning.Examples[plan.Left], warning.Examples[plan.Right]
	if left == nil || right == nil {
		return statement + " Check that the key columns correspond, and have the same format."
	}
	examples := formatKey(left, warning.KeyTypes) + " and " + formatKey(right, warning.KeyTypes)
	explanation, isExplained := map[advisor.KeyMismatch]string{
		advisor.MismatchWhitespace:   "whitespace, so trim both keys",
		advisor.MismatchCase:         "letter case, so convert both keys to lower case",
		advisor.MismatchFraction:     "a zero fraction, so one key was probably written as a float; cast both to a number",
		advisor.MismatchLeadingZeros: "leading zeros; to compare them as integers, pass " + option.KeyType.With("int"),
	}[warning.Mismatch]
	if isExplained {
		return fmt.Sprintf("%s %s differ only in %s.", statement, examples, explanation)
	}
	return fmt.Sprintf("%s The keys look like %s, so check that the columns correspond.", statement, examples)
}
