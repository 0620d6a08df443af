package expr

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	quotedNameToken
	stringToken
	numberToken
	symbolToken
)

// token is one lexeme. text is the value of a string or quoted name, and otherwise the source text.
type token struct {
	kind tokenKind
	text string
}

// tokenPattern has one capture group for each tokenKind after endToken, in the same order.
var tokenPattern = regexp.MustCompile(`(?s)^\s*(?:([\pL_][\pL\pN_]*)` +
	"|(`(?:[^`]|``)+`)" +
	`|('(?:[^'\\]|\\.|'')*'|"(?:[^"\\]|\\.|"")*")` +
	`|(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?\w*)` +
	`|(<=>|<=|>=|<>|!=|==|\|\||::|[^\s'"` + "`]))")

// splitTokens returns the tokens of text, followed by an endToken.
func splitTokens(text string) ([]token, error) {
	var tokens []token
	for text = strings.TrimSpace(text); text != ""; {
		match := tokenPattern.FindStringSubmatch(text)
		if match == nil {
			return nil, fmt.Errorf("the quotation at %.20q is empty or not closed", strings.TrimSpace(text))
		}
		next := token{kind: wordToken}
		for match[next.kind] == "" {
			next.kind++
		}
		next.text = match[next.kind]
		switch next.kind {
		case quotedNameToken:
			next.text = strings.ReplaceAll(next.text[1:len(next.text)-1], "``", "`")
		case stringToken:
			next.text = unquoteString(next.text)
		}
		tokens = append(tokens, next)
		text = text[len(match[0]):]
	}
	return append(tokens, token{kind: endToken}), nil
}

var (
	escapeSequence = regexp.MustCompile(`(?s)(\\u[0-9a-fA-F]{4})+|\\[01][0-7][0-7]|\\.|''|""`)
	// escapedCharacters lists the escapes of Spark's lexer that do not just remove the backslash.
	escapedCharacters = map[string]string{`\0`: "\x00", `\b`: "\b", `\n`: "\n", `\r`: "\r", `\t`: "\t", `\Z`: "\x1a", `\%`: `\%`, `\_`: `\_`}
)

// unquoteString returns the value of literal, a Spark SQL string with its quotes.
func unquoteString(literal string) string {
	return escapeSequence.ReplaceAllStringFunc(literal[1:len(literal)-1], func(escape string) string {
		switch value, isListed := escapedCharacters[escape]; {
		case isListed:
			return value
		case escape[0] != '\\' && escape[0] != literal[0]:
			return escape
		case len(escape) > 2 && escape[1] == 'u':
			return decodeUnicodeEscapes(escape)
		case len(escape) == 4 && escape[1] <= '1':
			code, _ := strconv.ParseUint(escape[1:], 8, 7)
			return string(rune(code))
		}
		return escape[1:]
	})
}

// decodeUnicodeEscapes decodes consecutive \uXXXX escapes, which are UTF-16 code units.
func decodeUnicodeEscapes(escapes string) string {
	var units []uint16
	for digits := range strings.SplitSeq(escapes[len(`\u`):], `\u`) {
		unit, _ := strconv.ParseUint(digits, 16, 16)
		units = append(units, uint16(unit))
	}
	return string(utf16.Decode(units))
}

// IndexOutsideParentheses returns the index in text of the first separator that is not inside
// parentheses, or -1. Quotes are significant only inside parentheses, so that text may be a
// column's name. If a parenthesis is not closed, parentheses are ignored.
func IndexOutsideParentheses(text string, separator byte) int {
	var depth int
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && quote != '`' && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case depth > 0 && strings.IndexByte("'\"`", c) >= 0:
			quote = c
		case c == '(':
			depth++
		case c == ')' && depth > 0:
			depth--
		case c == separator && depth == 0:
			return i
		}
	}
	if depth > 0 {
		return strings.IndexByte(text, separator)
	}
	return -1
}
