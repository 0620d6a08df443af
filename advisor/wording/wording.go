// Package wording formats the advisor's decisions in English. It is the only source of
// message text. The text may change between releases, but each advisor.Code is stable.
//
//	fmt.Println(wording.FormatSummary(advice))
//	for _, warning := range advice.Warnings {
//		fmt.Println(warning.GetCode(), wording.FormatMessage(warning))
//	}
//
// The text may quote key values, and may contain references to options, which the server
// expands; see internal/option. All functions may be called concurrently.
package wording

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/sketch"
)

// FormatMessage returns message as one or more sentences, except that an
// advisor.AQEPrediction.Reason is formatted as a clause to follow "because". For a message
// of an unknown type, it returns the message's code.
func FormatMessage(message advisor.Message) string {
	// Each format function returns "" for a message type that it does not handle.
	return cmp.Or(
		formatJoinReason(message), formatGroupingReason(message), formatAQEReason(message),
		formatJoinSummary(message), formatGroupingSummary(message), formatWarning(message), formatFinding(message),
		string(message.GetCode()))
}

// FormatSummary returns advice.Summary as one sentence.
func FormatSummary(advice *advisor.Advice) string { return FormatMessage(advice.Summary) }

// FormatHeadline returns the label of advice.Summary, in lower case: the verdict, or the
// strategy of a plan that replaced the recommended one.
func FormatHeadline(advice *advisor.Advice) string {
	if summary, ok := advice.Summary.(advisor.OverridePlan); ok {
		return strings.ReplaceAll(string(summary.Strategy), "-", " ")
	}
	return string(advice.Verdict)
}

// FormatPlan returns advice.Plan as one sentence. advice must be a result of
// advisor.AdviseJoin.
func FormatPlan(advice *advisor.Advice) string {
	joinPlan := advice.Plan
	var splitKeyCount, saltedKeyCount, saltCount float64
	for _, hotKey := range joinPlan.HotKeys {
		if hotKey.CountSalts() == 0 {
			splitKeyCount++
		} else {
			saltedKeyCount++
			saltCount += float64(hotKey.CountSalts())
		}
	}
	leftName, rightName := advice.InputStats[plan.Left].Name, advice.InputStats[plan.Right].Name
	var clauses []string
	for _, clause := range []struct {
		applies bool
		text    string
	}{
		{joinPlan.Broadcast[plan.Left], "broadcast " + leftName},
		{joinPlan.Broadcast[plan.Right], "broadcast " + rightName},
		{joinPlan.DistinctRight, "keep one row for each key of " + rightName},
		{splitKeyCount > 0, "split off " + formatQuantity(splitKeyCount, "hot key") + " and broadcast the matching rows"},
		{saltedKeyCount > 0, "spread " + formatQuantity(saltedKeyCount, "hot key") + " over " + formatQuantity(saltCount, "salt")},
		{joinPlan.Nulls == plan.NullsSplit, "take the NULL keys around the shuffle"},
		{joinPlan.Nulls == plan.NullsSalted, "spread the NULL keys over all partitions"},
		{joinPlan.Repartition, "shuffle into " + formatQuantity(float64(joinPlan.Partitions), "partition")},
		{joinPlan.ShuffleHash[plan.Left], "hash each partition of " + leftName + " instead of sorting"},
		{joinPlan.ShuffleHash[plan.Right], "hash each partition of " + rightName + " instead of sorting"},
	} {
		if clause.applies {
			clauses = append(clauses, clause.text)
		}
	}
	if len(clauses) == 0 {
		return "Run the plain join."
	}
	text := strings.Join(clauses, "; ")
	return upperFirst(text) + "."
}

// CodeImbalancedSalts is the code of the warning that FormatImbalancedSalts returns.
const CodeImbalancedSalts = "imbalanced-salts"

// FormatImbalancedSalts returns the warning for a join that ran and assigned
// largestSaltRows of the rowCount rows of key to a single salt.
func FormatImbalancedSalts(key sketch.Key, largestSaltRows, rowCount int64) string {
	texts := make([]string, len(key))
	for i, value := range key {
		texts[i] = value.Text
		if value.Null {
			texts[i] = "NULL"
		}
	}
	return fmt.Sprintf("Key %.60q did not spread: %s of its %s rows got one salt. "+
		"Rows that are equal in the columns that choose the salt always get the same one.",
		strings.Join(texts, ", "), humanize.Comma(largestSaltRows), humanize.Comma(rowCount))
}
