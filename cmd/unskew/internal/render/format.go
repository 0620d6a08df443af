package render

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/unskew/unskew/internal/textfmt"
)

// escapeText escapes the non-printable characters in s, which could move a terminal's cursor
// or hide text.
func escapeText(s string) string {
	var text strings.Builder
	for _, r := range s {
		if strconv.IsPrint(r) {
			text.WriteRune(r)
		} else {
			text.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return text.String()
}

// EscapeLines escapes the non-printable characters in s, except newlines.
func EscapeLines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = escapeText(line)
	}
	return strings.Join(lines, "\n")
}

// textWidth, barWidth and sparklineWidth are the maximum widths, in characters, of wrapped
// text, share bars and sparklines.
const (
	textWidth      = 100
	barWidth       = 24
	sparklineWidth = 50
	// maxValueRunes is the length, in runes, above which formatKeyValue truncates a key value.
	maxValueRunes = 48
)

// formatKeyValue truncates a value longer than maxValueRunes, and quotes a value that is
// ambiguous: empty, the text NULL, padded with spaces, or starting with a quote.
func formatKeyValue(value string) string {
	if utf8.RuneCountInString(value) > maxValueRunes {
		return escapeText(fmt.Sprintf("%.*s... (%s)", maxValueRunes-12, value, formatBytes(int64(len(value)))))
	}
	if value == "" || value == "NULL" || strings.TrimSpace(value) != value || value[0] == '"' {
		return strconv.Quote(value)
	}
	return escapeText(value)
}

// formatKey formats values, one per key column, as a table cell. Two or more values are
// formatted as a parenthesized tuple.
func formatKey(values []string) string {
	formatted := make([]string, len(values))
	for i, value := range values {
		formatted[i] = formatKeyValue(value)
	}
	if len(formatted) == 1 {
		return formatted[0]
	}
	return "(" + strings.Join(formatted, ", ") + ")"
}

func formatColumns(names []string) string { return escapeText(strings.Join(names, ",")) }

func formatCount(n int64) string { return humanize.Comma(n) }

// formatQuantity returns n followed by noun, pluralized: "1 row" or "2,000 rows".
func formatQuantity[N int | int64 | uint32](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return formatCount(int64(n)) + " " + noun
}

// formatPercent formats share as a percentage. A share strictly between 0 and 1 is never
// rounded to 0% or 100%.
func formatPercent(share float64) string {
	switch {
	case share == 0:
		return "0%"
	case share < 0.00005:
		return "<0.01%"
	case share < 0.01:
		return fmt.Sprintf("%.2f%%", 100*share)
	case share > 0.999 && share < 1:
		return "99.9%"
	}
	return fmt.Sprintf("%.1f%%", 100*share)
}

// formatBar returns a horizontal bar that fills share of width cells, with a resolution of one
// eighth of a cell.
func formatBar(share float64, width int) string {
	if !(share > 0) {
		return ""
	}
	eighths := max(int(math.Round(min(share, 1)*float64(width)*8)), 1)
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

// formatAge returns age as a relative time, such as "3 hours ago".
func formatAge(age time.Duration) string {
	if age < time.Minute {
		return "just now"
	}
	return humanize.Time(time.Now().Add(-age))
}

func formatTime(t *timestamppb.Timestamp) string {
	if t == nil {
		return "-"
	}
	return t.AsTime().Local().Format(time.DateTime)
}

// formatEnum returns the name of value in lowercase, with prefix removed: JOB_STATE_RUNNING
// becomes "running".
func formatEnum(value fmt.Stringer, prefix string) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(value.String(), prefix), "_", " "))
}

// formatDistinctCount formats the distinct count keys, with the prefix "~" unless exact is
// set.
func formatDistinctCount(keys int64, exact bool) string {
	if exact {
		return formatCount(keys)
	}
	return "~" + formatCount(keys)
}

// quoteShellWord returns text as one word for a POSIX shell, with non-printable characters escaped.
func quoteShellWord(text string) string { return textfmt.QuoteShellWord(escapeText(text)) }

// writeWrappedText writes text to w, word-wrapped to textWidth. The first line starts with prefix,
// and each continuation line with indent.
func writeWrappedText(w io.Writer, prefix, indent, text string) {
	line := prefix
	isFirstWord := true
	for word := range strings.SplitSeq(escapeText(text), " ") {
		switch {
		case isFirstWord:
			line += word
		case utf8.RuneCountInString(line+word) >= textWidth:
			fmt.Fprintln(w, line)
			line = indent + word
		default:
			line += " " + word
		}
		isFirstWord = false
	}
	fmt.Fprintln(w, line)
}

// formatSparkline returns a sparkline of the per-partition row counts in rows, where a count
// of scale has the full height. A cell that covers several partitions shows their maximum.
func formatSparkline(rows []int64, scale int64) string {
	var cells strings.Builder
	for cell := range slices.Chunk(rows, max((len(rows)+sparklineWidth-1)/sparklineWidth, 1)) {
		cells.WriteRune([]rune("▁▂▃▄▅▆▇█")[int(float64(slices.Max(cell))/float64(scale)*7+0.5)])
	}
	return cells.String()
}

func formatBytes(size int64) string { return humanize.IBytes(uint64(size)) }
