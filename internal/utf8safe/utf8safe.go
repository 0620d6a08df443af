// Package utf8safe makes arbitrary bytes valid UTF-8, which protobuf strings and stored
// names must be. Keys, column names and paths need not be.
//
//	utf8safe.EscapeText("caf\xe9") // caf\xe9, with a literal backslash
package utf8safe

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// EscapeText returns text with each byte that is not valid UTF-8 written as \xNN.
func EscapeText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var escaped strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&escaped, `\x%02x`, text[0])
		} else {
			escaped.WriteString(text[:size])
		}
		text = text[size:]
	}
	return escaped.String()
}

// EscapeTexts calls EscapeText on each element of texts, and returns the results in the same
// order.
func EscapeTexts(texts []string) []string {
	escaped := make([]string, len(texts))
	for i, text := range texts {
		escaped[i] = EscapeText(text)
	}
	return escaped
}
