// Package textfmt formats the values that appear both in errors and in advice.
//
//	textfmt.FormatBytes(200 << 20) // 200 MiB
//	textfmt.QuoteValue("a\tb")     // "a\tb"
package textfmt

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// maxQuotedRunes is the length, in runes, at which QuoteValue truncates text, so that the
// result fits on one terminal line.
const maxQuotedRunes = 60

// QuoteValue returns text as a Go string literal, which is safe to print on a terminal. Text
// longer than 60 characters is truncated to that length and marked with an ellipsis.
func QuoteValue(text string) string {
	if utf8.RuneCountInString(text) > maxQuotedRunes {
		return fmt.Sprintf("%.*q...", maxQuotedRunes, text)
	}
	return strconv.Quote(text)
}

// FormatBytes formats byteCount with an IEC unit, as in "200 MiB". It first clamps byteCount
// to [0, math.MaxInt64].
func FormatBytes(byteCount float64) string {
	return humanize.IBytes(uint64(math.Round(min(max(byteCount, 0), math.MaxInt64))))
}

var plainShellWord = regexp.MustCompile(`^[\w./:=,-]+$`)

// QuoteShellWord returns text as one word for a POSIX shell. It adds single quotes unless text has only
// letters, digits and punctuation that a shell does not interpret.
func QuoteShellWord(text string) string {
	if plainShellWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
