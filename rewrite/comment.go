package rewrite

import (
	"fmt"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
)

// Line comment markers, for FormatComment.
const (
	SQLComment    = "--"
	PythonComment = "#"
)

// FormatComment returns text as a one-line comment that starts with marker and ends with a
// newline, or "" if text is empty. text may contain users' values. Line breaks and other
// unprintable characters, opening braces (which Spark and dbt expand even in a comment) and a
// final backslash (which continues a Spark comment) are written as escape sequences.
func FormatComment(marker, text string) string {
	if text == "" {
		return ""
	}
	var escaped strings.Builder
	for i, r := range text {
		if r == '{' || sqlgen.IsUnprintable(r) || r == '\\' && i == len(text)-1 {
			fmt.Fprintf(&escaped, `\u%04X`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return marker + " " + escaped.String() + "\n"
}
