package wording

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/advisor/cardinality"
	"github.com/unskew/unskew/internal/textfmt"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// formatBytes returns byteCount with a binary unit, as in "1.5 MiB".
func formatBytes[T int64 | float64](byteCount T) string {
	return textfmt.FormatBytes(float64(byteCount))
}

// formatCount returns count rounded to an integer, with thousands separators.
func formatCount(count float64) string { return humanize.Comma(cardinality.RoundCount(count)) }

// formatQuantity returns count and noun, as in "1 row" or "1,200 rows".
func formatQuantity(count float64, noun string) string {
	if cardinality.RoundCount(count) == 1 {
		return "1 " + noun
	}
	return formatCount(count) + " " + noun + "s"
}

// formatPercent returns part as a percentage of total, with at most one decimal place.
func formatPercent(part, total float64) string {
	return strconv.FormatFloat(math.Round(1000*part/max(total, 1))/10, 'f', -1, 64) + "%"
}

// formatRatio returns numerator/denominator, as in "2.5 times" or "1,200 times".
func formatRatio(numerator, denominator float64) string {
	ratio := numerator / max(denominator, 1)
	if ratio < 10 {
		return fmt.Sprintf("%.1f times", ratio)
	}
	return formatCount(ratio) + " times"
}

// formatJoinType returns joinType as a noun phrase, such as "a left join" or "an anti join".
func formatJoinType(joinType plan.JoinType) string {
	if joinType == plan.Inner || joinType == plan.Anti {
		return "an " + string(joinType) + " join"
	}
	return "a " + string(joinType) + " join"
}

// formatKey returns the values of key, quoting each whose element of types is text or
// binary. A key of several columns is enclosed in parentheses.
func formatKey(key sketch.Key, types []schema.Type) string {
	texts := make([]string, len(key))
	for i, value := range key {
		switch kind := types[i].Kind; {
		case value.Null:
			texts[i] = "NULL"
		case kind == schema.Text || kind == schema.Binary:
			texts[i] = textfmt.QuoteValue(value.Text)
		default:
			texts[i] = value.Text
		}
	}
	if len(texts) == 1 {
		return texts[0]
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

// formatDominantKey returns a clause that states dominant.Key and its percentage of the rows
// of dominant.Table.
func formatDominantKey(dominant advisor.DominantKey) string {
	if dominant.Key == nil {
		return "no one key stands out"
	}
	text := fmt.Sprintf("%s holds %s of %s", formatKey(dominant.Key, dominant.KeyTypes), formatPercent(dominant.Rows, dominant.TableRows), dominant.Table)
	if dominant.WidthRatio > 1 {
		text += ", in rows of " + formatRatio(dominant.WidthRatio, 1) + " the mean size"
	}
	if dominant.PairCount > 0 {
		text += ", and makes " + formatQuantity(dominant.PairCount, "pair") + " of rows"
	}
	return text
}
