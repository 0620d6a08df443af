// Package sqlgen quotes identifiers and strings for Spark SQL and DuckDB. All generated
// SQL passes users' text through it, so that the text is never parsed as SQL.
//
//	sqlgen.Spark.QuoteIdentifier("order id") // `order id`
//	sqlgen.DuckDB.QuoteString("it's")        // 'it''s'
//
// Package schema builds typed literals and column references on these.
package sqlgen

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Dialect identifies the SQL syntax of an engine.
type Dialect int

// Spark and DuckDB are the values of Dialect, for Spark SQL and DuckDB SQL.
const (
	Spark Dialect = iota
	DuckDB
)

// SelectSyntax returns spark if d is Spark, and duckdb otherwise.
func (d Dialect) SelectSyntax(spark, duckdb string) string {
	if d == Spark {
		return spark
	}
	return duckdb
}

// QuoteIdentifier returns name as a quoted SQL identifier in dialect d.
func (d Dialect) QuoteIdentifier(name string) string { return d.QuoteQualifiedName("", name) }

// QuotePath quotes each element of parts as an identifier and joins them with dots, as in
// catalog.schema.table.
func (d Dialect) QuotePath(parts []string) string {
	return strings.Join(FormatItems(parts, d.QuoteIdentifier), ".")
}

// QuoteQualifiedName returns name as a quoted identifier, qualified by alias unless that is
// empty. The alias is not quoted.
func (d Dialect) QuoteQualifiedName(alias, name string) string {
	quote := d.SelectSyntax("`", `"`)
	quoted := quote + strings.ReplaceAll(name, quote, quote+quote) + quote
	if alias != "" {
		quoted = alias + "." + quoted
	}
	// Spark does not support escape sequences in a quoted identifier, so a name that requires
	// them is passed to IDENTIFIER() as a string literal.
	if d == Spark && (templateSyntax.MatchString(name) || strings.ContainsFunc(name, IsUnprintable)) {
		return "IDENTIFIER(" + d.QuoteString(quoted) + ")"
	}
	return quoted
}

// QuoteField returns a reference to the column path[0], or to its nested struct field path[1:].
// The reference is qualified by alias unless that is empty.
func (d Dialect) QuoteField(alias string, path []string) string {
	reference := d.QuoteQualifiedName(alias, path[0])
	// Use subscript syntax, because in dot syntax a struct column is ambiguous with a relation
	// of the same name.
	for _, field := range path[1:] {
		reference += "[" + d.QuoteString(field) + "]"
	}
	return reference
}

// templateSyntax matches the template delimiters that Spark's variable substitution or dbt's
// Jinja renderer interprets.
var templateSyntax = regexp.MustCompile(`\$\{|\{[{%#]`)

// IsUnprintable reports whether unicode.IsPrint is false for r, in which case generated code
// must write r as an escape sequence.
func IsUnprintable(r rune) bool { return !unicode.IsPrint(r) }

// QuoteString returns text as a SQL string literal in dialect d. If d is DuckDB, text must
// be valid UTF-8.
func (d Dialect) QuoteString(text string) string {
	switch {
	case d == DuckDB && strings.ContainsRune(text, 0):
		return fmt.Sprintf("decode(unhex('%X'))", text)
	case d == DuckDB:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	case !utf8.ValidString(text):
		return fmt.Sprintf("CAST(X'%X' AS STRING)", text)
	}
	var escaped strings.Builder
	for _, r := range text {
		switch {
		case r == '\'' || r == '\\':
			escaped.WriteString(`\` + string(r))
		// Braces are escaped so that Spark (${x}), PySpark ({x}) and dbt ({{ x }}) do not expand
		// them.
		case r == '{' || r == '}' || r <= 0xFFFF && IsUnprintable(r):
			fmt.Fprintf(&escaped, `\u%04X`, r)
		default:
			escaped.WriteRune(r)
		}
	}
	return "'" + escaped.String() + "'"
}

// FormatItems calls format on each element of items, and returns the results in the same
// order.
func FormatItems[T any](items []T, format func(T) string) []string {
	formatted := make([]string, len(items))
	for i, item := range items {
		formatted[i] = format(item)
	}
	return formatted
}
