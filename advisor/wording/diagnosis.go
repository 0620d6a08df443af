package wording

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/unskew/unskew/advisor/diagnosis"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/spark/eventlog"
)

// FormatNoFindings returns the summary of a diagnosis that has no finding, and uncheckedCount
// operators that could not be checked. isComplete is true if the log has its end.
func FormatNoFindings(uncheckedCount int, isComplete bool) string {
	switch {
	case uncheckedCount > 0:
		return fmt.Sprintf("No finished task shows a problem, but the key of %s could not be checked.", formatQuantity(float64(uncheckedCount), "unfinished shuffle"))
	case !isComplete:
		return "There is nothing to fix as far as the log goes."
	}
	return "There is nothing to fix."
}

// FormatFindingSummary returns the sentence that states what f cost, and in which operator.
func FormatFindingSummary(f *diagnosis.Finding) string {
	operation := formatOperation(f)
	if f.Tasks == nil {
		outlook := map[diagnosis.Cause]string{diagnosis.KeySkew: ", and its key is skewed", diagnosis.Explosion: ", and it explodes"}[f.Cause]
		return fmt.Sprintf("Query %d has not finished %s%s.", f.ExecutionID, cmp.Or(operation, "a shuffle"), outlook)
	}
	tasks := formatQuantity(float64(f.Tasks.SlowCount), "task")
	if f.Tasks.SlowCount == 1 {
		tasks = "one task"
	}
	slowest := time.Duration(f.Tasks.Slowest.RunTime) * time.Millisecond
	var text string
	switch lost := "lost " + formatDuration(f.Recoverable) + " to "; {
	case f.Tasks.Slowest.State == eventlog.OutOfMemory:
		text = "ran out of memory in " + formatQuantity(float64(f.Tasks.OutOfMemoryCount), "task")
	case f.Tasks.Slowest.State != eventlog.Succeeded:
		text = "waited " + formatDuration(slowest) + " for " + tasks + " that did not finish"
	case f.Cause == diagnosis.Explosion:
		text = lost + "an exploding join"
	case f.Cause == diagnosis.Spill:
		text = lost + "spilling"
	case 10*f.Recoverable < slowest: // other tasks kept the slots busy
		text = "spent " + formatDuration(slowest) + " in " + tasks
	default:
		text = lost + tasks
	}
	if operation != "" {
		text += ": " + operation
	}
	return fmt.Sprintf("Stage %d %s.", f.StageID, text)
}

// formatOperation returns a noun phrase for the operator and key of o, or "" if its plan is unknown.
func formatOperation(o *diagnosis.Finding) string {
	if len(o.Inputs) == 0 {
		return ""
	}
	name, key := o.Inputs[0].Name, strings.Join(o.GetInput().ListKeyTexts(), ", ")
	preposition := " by "
	var phrase string
	switch o.Operator {
	case diagnosis.Join:
		phrase = "the " + strings.TrimSpace(string(o.JoinType)+" join") + " of " + name + " and " + o.Inputs[1].Name
		preposition = " on "
	case diagnosis.Window:
		phrase = "the window over " + name
		preposition = " partitioned by "
	case diagnosis.OtherOperator:
		phrase = "the shuffle of " + name
	default:
		phrase = "the " + string(o.Operator) + " of " + name
	}
	if key == "" {
		return phrase
	}
	return phrase + preposition + key
}

// ListFindingDetails returns the sentences that explain the cause of f.
func ListFindingDetails(f *diagnosis.Finding) (details []string) {
	addSentence := func(format string, args ...any) { details = append(details, fmt.Sprintf(format, args...)+".") }
	if f.Dominant != nil && (f.Cause == diagnosis.KeySkew || f.Dominant.PairCount > 0) {
		addSentence("%s", upperFirst(formatDominantKey(*f.Dominant)))
	}
	switch {
	case f.AQE == nil:
	case f.AQE.Outcome == spark.Splits:
		addSentence("AQE split the join's largest partitions, and the tasks are still uneven")
	default:
		addSentence("AQE did not split it, because %s", formatAQEReason(f.AQE.Reason))
	}
	if f.Tasks == nil {
		return details
	}
	tasks, slowest := f.Tasks, &f.Tasks.Slowest
	switch {
	case f.Cause == diagnosis.Explosion && f.JoinedRows > 0:
		addSentence("In the slowest task, %s became %s, so keys repeat on both sides", formatQuantity(float64(slowest.SumRows()), "row"), formatCount(float64(f.JoinedRows)))
	case f.Cause == diagnosis.Spill && tasks.SpillingCount > 0:
		addSentence("%d of its %d tasks spilled, %s in all, so the partitions are too large and not uneven", tasks.SpillingCount, tasks.Count, formatBytes(tasks.SpilledBytes))
	case f.Cause == diagnosis.InputSkew && slowest.FileRows > 0:
		addSentence("The slowest task read %s from files, and the median task %s", formatQuantity(float64(slowest.FileRows), "row"), formatCount(float64(tasks.Median.FileRows)))
	case f.Cause == diagnosis.Straggler && hasLongGC(slowest):
		addSentence("The slowest task read no more data, but spent %s of its time in garbage collection", formatPercent(float64(slowest.GCTime), float64(slowest.RunTime)))
	case f.Cause == diagnosis.Straggler && tasks.SlowHost != "":
		addSentence("The slow tasks read no more data, and all ran on %.100s", tasks.SlowHost)
	case f.Cause == diagnosis.Straggler:
		addSentence("Its data does not explain that, so the cause is its host or a few costly rows")
	case f.Cause == diagnosis.KeySkew && f.PartitionCount == 1:
		addSentence("It has no key, so one task gets every row")
	case f.Dominant != nil && f.GetInput().TaskRows > 0:
		addSentence("%s", formatAgreement(f.Dominant.Rows, float64(f.GetInput().TaskRows)))
	}
	return details
}

func hasLongGC(task *eventlog.Task) bool { return 3*task.GCTime > task.RunTime }

// formatAgreement compares keyRows, the dominant key's row count in its profile, with taskRows, the
// rows that the slowest task read from the same input.
func formatAgreement(keyRows, taskRows float64) string {
	verdict := "which agrees"
	switch ratio := keyRows / taskRows; {
	case ratio > 1.25:
		verdict = "so a filter, a join, a split or a change to the table has removed some"
	case ratio < 0.5:
		verdict = "so other keys, an earlier join or a change to the table explain the rest"
	}
	return fmt.Sprintf("The key has %s and the slowest task read %s, %s", formatQuantity(keyRows, "row"), formatCount(taskRows), verdict)
}

// FormatRemedy returns the fix for f in general terms, for a finding that has no advice.
func FormatRemedy(f *diagnosis.Finding) string {
	switch {
	case f.Cause == diagnosis.Unconfirmed:
		return ""
	case f.Cause == diagnosis.Explosion:
		return "If a row should have one match, deduplicate one side by the key, or add the missing column to the condition."
	case f.Cause == diagnosis.Spill && f.Operator != diagnosis.Scan:
		return "Shuffle into more partitions, or give each task more memory."
	case f.Cause == diagnosis.Spill:
		return "Lower " + spark.SettingMaxSplitBytes + ", or give each task more memory."
	case f.Cause == diagnosis.InputSkew:
		return "Spark cannot divide a gzip file or a Parquet row group. Rewrite the largest files as smaller ones, or repartition right after the read."
	case f.Cause == diagnosis.Straggler && hasLongGC(&f.Tasks.Slowest):
		return "Give the executors more memory, or cache less."
	case f.Cause == diagnosis.Straggler:
		return "Set spark.speculation=true, so that Spark runs a slow task again elsewhere. If the same task is slow in every run, check its rows."
	case f.Operator == diagnosis.Join:
		return "Salt the hot keys, or split them off and broadcast their matching rows."
	case f.Operator == diagnosis.Aggregate:
		return "Aggregate in two phases: by the key and a salt, and then by the key."
	case f.Operator == diagnosis.Window:
		return "One task sorts all rows of a key. Add a column such as the day to PARTITION BY, or treat the hot keys apart."
	}
	return "Replace repartition with the REBALANCE hint, under which AQE splits a large partition."
}

// formatDuration returns duration in its largest unit, as in "11 min" or "2.5 s".
func formatDuration(duration time.Duration) string {
	value, unit := duration.Seconds(), "s"
	switch {
	case duration >= 100*time.Minute:
		value, unit = duration.Hours(), "h"
	case duration >= 100*time.Second:
		value, unit = duration.Minutes(), "min"
	}
	if value >= 10 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%g %s", math.Round(value*10)/10, unit)
}

func upperFirst(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
