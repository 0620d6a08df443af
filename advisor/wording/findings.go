package wording

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/textfmt"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/stats"
)

// ListFindings returns the result of advisor.ListFindings for profile, in the form that
// the registry stores.
func ListFindings(profile *stats.Profile) []stats.Finding {
	var findings []stats.Finding
	for _, finding := range advisor.ListFindings(profile) {
		findings = append(findings, stats.Finding{Code: string(finding.Message.GetCode()), Message: FormatMessage(finding.Message), Fix: finding.Fix})
	}
	return findings
}

func formatFinding(message advisor.Message) string {
	switch m := message.(type) {
	case advisor.NearDuplicateKeys:
		return fmt.Sprintf("Some keys differ only in case or padding, such as %s and %s. Spark will not match them, so they are counted apart.",
			quoteKey(m.Keys[0]), quoteKey(m.Keys[1]))
	case advisor.NonUTF8Keys:
		return fmt.Sprintf("Some keys are not UTF-8, and are counted by their bytes. If the text is in another encoding, name it with %s.", option.Encoding)
	case advisor.QuotedEmptyKeys:
		return `Some keys are written "", which is the empty text and not NULL. ` +
			"Spark's CSV reader parses it as NULL by default; to do the same, pass " + option.Null.With(`""`) + "."
	case advisor.UnevenFiles:
		return formatUnevenSizes("files", m.Bytes, formatBytes)
	case advisor.UnevenRowGroups:
		return formatUnevenSizes("row groups", m.Rows, func(rows int64) string { return humanize.Comma(rows) + " rows" })
	case advisor.UnevenPartitions:
		return formatUnevenSizes("partitions", m.Bytes, formatBytes)
	case advisor.SmallFiles:
		text := fmt.Sprintf("%s of the %s files are under %s (the median is %s), so Spark spends its time opening them.",
			humanize.Comma(m.SmallFileCount), humanize.Comma(m.Bytes.Count), textfmt.FormatBytes(stats.SmallFileBytes), formatBytes(m.Bytes.Median))
		if m.HasSmallPartitions {
			text += " The partitions are too small for compaction to help."
		}
		return text
	case advisor.GoodPartitionColumn:
		return fmt.Sprintf("%s suits partitioning: %s even values of about %s each.",
			m.Column.Name, humanize.Comma(m.Column.ValueCount), formatBytes(m.Column.MeanBytes))
	case advisor.PoorPartitionColumn:
		return formatPoorPartitionColumn(m)
	}
	return ""
}

// quoteKey returns the values of key, each quoted so that its padding is visible.
func quoteKey(key sketch.Key) string {
	texts := make([]string, len(key))
	for i, value := range key {
		texts[i] = textfmt.QuoteValue(value.Text)
	}
	return strings.Join(texts, ",")
}

func formatUnevenSizes(pluralNoun string, sizes stats.SizeDistribution, formatSize func(int64) string) string {
	return fmt.Sprintf("The %s %s are uneven: the largest has %s, and the median %s.",
		humanize.Comma(sizes.Count), pluralNoun, formatSize(sizes.Max), formatSize(sizes.Median))
}

func formatPoorPartitionColumn(finding advisor.PoorPartitionColumn) string {
	column := finding.Column
	var problems []string
	if finding.HasTooManyValues {
		problems = append(problems, fmt.Sprintf("it has %s values, over %s", humanize.Comma(column.ValueCount), humanize.Comma(advisor.MaxPartitionValues)))
	}
	if finding.IsSkewed {
		problems = append(problems, fmt.Sprintf("one value holds %.3g%% of the rows", 100*column.LargestShare))
	}
	if finding.IsTooSmall {
		problems = append(problems, fmt.Sprintf("a partition would contain %s, far from %d GiB", formatBytes(column.MeanBytes), advisor.TargetPartitionBytes>>30))
	}
	return fmt.Sprintf("%s is a poor partition column: %s.", column.Name, strings.Join(problems, "; "))
}
