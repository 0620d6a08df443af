package render

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// AdviceSection selects the output of WriteAdvice: the full report, the Spark SQL or the
// PySpark code.
type AdviceSection int

// Values of AdviceSection. SectionAll selects the full report. SectionSQL and SectionPySpark
// select only the generated code, so that the output can be redirected to a file.
const (
	SectionAll AdviceSection = iota
	SectionSQL
	SectionPySpark
)

// maxListedKeys is the maximum number of keys that WriteAdvice and WriteJoinReport list.
const maxListedKeys = 8

// WriteAdvice writes the selected section of advice to w. SectionAll includes the verdict, the
// evidence, the partition sizes and the generated code.
func WriteAdvice(w io.Writer, advice *pb.Advice, section AdviceSection) {
	switch section {
	case SectionSQL:
		fmt.Fprintln(w, EscapeLines(advice.SparkSql))
		return
	case SectionPySpark:
		fmt.Fprint(w, EscapeLines(advice.Pyspark))
		return
	}
	writeWrappedText(w, strings.ToUpper(advice.Headline)+": ", "", advice.Summary)
	fmt.Fprintln(w)
	writeInputs(w, advice)
	writeJoinKeys(w, advice)

	fmt.Fprintln(w, "\nWhy")
	for _, step := range advice.Steps {
		answer := "no "
		if step.Applies {
			answer = "YES"
		}
		prefix := fmt.Sprintf("  %-16s %s  ", formatEnum(step.Verdict, "VERDICT_")+"?", answer)
		writeWrappedText(w, prefix, strings.Repeat(" ", len(prefix)), step.Reason)
	}
	writePartitionSizes(w, advice)
	writeWarnings(w, advice.Warnings)
	writePlan(w, advice)
}

func writeSettings(w io.Writer, settings map[string]string) {
	if len(settings) > 0 {
		fmt.Fprintln(w, "\nSettings")
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(w, "  %s=%s\n", name, settings[name])
	}
}

// writePlan writes the plan's summary, settings and code in advice to w.
func writePlan(w io.Writer, advice *pb.Advice) {
	if advice.PlanSummary != "" {
		fmt.Fprintln(w)
		writeWrappedText(w, "Plan: ", "", advice.PlanSummary)
	}
	writeSettings(w, advice.Settings)
	writeCode(w, "-- Spark SQL", advice.SparkSql)
	writeCode(w, "# PySpark", advice.Pyspark)
	writeCode(w, "-- With Databricks' SKEW hint", advice.SkewHintSql)
}

func writeCode(w io.Writer, heading, code string) {
	if code != "" {
		fmt.Fprintf(w, "\n%s\n%s\n", heading, EscapeLines(strings.TrimSpace(code)))
	}
}

func writeWarnings(w io.Writer, warnings []string) {
	if len(warnings) > 0 {
		fmt.Fprintln(w)
	}
	for _, warning := range warnings {
		writeWrappedText(w, "! ", "  ", warning)
	}
}

func writeInputs(w io.Writer, advice *pb.Advice) {
	var unmatchedHeading string
	if advice.OutputRows != nil {
		unmatchedHeading = "keys unmatched"
	}
	t := newTable("lrrrlrrl", "table", "rows", "NULL", "keys", "unique", "top:typical", unmatchedHeading, "profile")
	for _, in := range advice.Inputs {
		profile := "made just now"
		var ratio, unmatched string
		if in.Revision > 0 {
			profile = fmt.Sprintf("revision %d, %s", in.Revision, formatAge(in.Age.AsDuration()))
		}
		if in.Stale {
			profile += " (stale)"
		}
		if in.SkewRatio > 0 {
			ratio = formatCount(int64(in.SkewRatio+0.5)) + ":1"
		}
		if advice.OutputRows != nil {
			unmatched = formatPercent(in.UnmatchedKeyShare)
		}
		t.addRow(escapeText(in.Name), formatCount(in.Rows), formatCount(in.NullRows), formatDistinctCount(in.DistinctKeys, in.ExactKeys), in.Unique, ratio, unmatched, profile)
	}
	t.writeTo(w)
	switch out := advice.OutputRows; {
	case out == nil:
	case out.Min == out.Max:
		fmt.Fprintf(w, "\n  Output: exactly %s\n", formatQuantity(out.Estimate, "row"))
	default:
		fmt.Fprintf(w, "\n  Output: about %s (95%%: %s to %s; guaranteed %s to %s)\n",
			formatQuantity(out.Estimate, "row"), formatCount(out.Low), formatCount(out.High), formatCount(out.Min), formatCount(out.Max))
	}
}

func writeJoinKeys(w io.Writer, advice *pb.Advice) {
	keys := advice.HotKeys
	heading := "hot key"
	if len(advice.ExplodingKeys) > 0 {
		keys = advice.ExplodingKeys
		heading = "exploding key"
	}
	if len(keys) == 0 {
		return
	}
	isJoin := len(advice.Inputs) > 1
	var rightHeading, outputHeading string
	if isJoin {
		rightHeading = escapeText(advice.Inputs[1].Name)
		outputHeading = "output"
	}
	t := newTable("lrrrl", heading, escapeText(advice.Inputs[0].Name), rightHeading, outputHeading, "")
	for _, key := range keys[:min(len(keys), maxListedKeys)] {
		label := formatKey(key.Key)
		if key.HasNull {
			label = strings.ReplaceAll(label, `"NULL"`, "NULL")
		}
		var rightRows, outputRows string
		if isJoin {
			rightRows = formatCount(key.RightRows)
			outputRows = formatCount(key.OutputRows)
		}
		var remarks []string
		if key.Salts > 0 {
			remarks = append(remarks, formatQuantity(key.Salts, "salt"))
		}
		if key.Split {
			remarks = append(remarks, "split off")
		}
		if key.Placeholder {
			remarks = append(remarks, "likely a placeholder")
		}
		if !key.ExactPartners {
			remarks = append(remarks, "matching rows estimated")
		}
		t.addRow(label, formatCount(key.LeftRows), rightRows, outputRows, strings.Join(remarks, ", "))
	}
	fmt.Fprintln(w)
	t.writeTo(w)
}

// writePartitionSizes writes sparklines of advice.PartitionRows.Before and After to w. Both
// are scaled to the maximum of advice.HeaviestTaskRows.
func writePartitionSizes(w io.Writer, advice *pb.Advice) {
	partitions := advice.PartitionRows
	if len(partitions.Before) == 0 {
		return
	}
	heaviest := advice.HeaviestTaskRows
	scale := max(heaviest.Before, heaviest.After, 1)
	fmt.Fprintln(w, "\nRows in each shuffle partition")
	t := &table{align: "lll"}
	t.addRow("before", formatSparkline(partitions.Before, scale), "heaviest "+formatCount(heaviest.Before))
	if len(partitions.After) > 0 {
		t.addRow("after", formatSparkline(partitions.After, scale), "heaviest "+formatCount(heaviest.After))
	} else if advice.OutputRows != nil {
		t.addRow("after", "nothing is shuffled", "")
	}
	t.writeTo(w)
}
