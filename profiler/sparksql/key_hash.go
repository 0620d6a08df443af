package sparksql

import (
	"fmt"
	"math"
	"strings"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// This file computes the key hash of package sketch in Spark SQL. Every expression is
// independent of ANSI mode and the session time zone. No expression contains a backslash, so
// none depends on how Spark parses escape sequences.

// formatKeyHash returns the SQL expression for the hash of a key. For each key column, columns
// has its expression, types its type, and isInteger its formatIntegerPredicate predicate.
func formatKeyHash(columns, isInteger []string, types []schema.Type) string {
	hashes := make([]string, len(columns))
	for i, column := range columns {
		hashes[i] = fmt.Sprintf("IF(%s IS NULL, %dL, %s)", column, sketch.NullHash, formatColumnHash(column, isInteger[i], types[i]))
	}
	if len(hashes) == 1 {
		return hashes[0]
	}
	return "xxhash64(" + strings.Join(hashes, ", ") + ")"
}

func formatColumnHash(column, isInteger string, t schema.Type) string {
	formatTaggedHash := func(tag int64, value string) string { return fmt.Sprintf("xxhash64(%dL, %s)", tag, value) }
	asInteger := formatTaggedHash(sketch.IntTag, "CAST("+column+" AS BIGINT)")
	text := formatCastToText(column, t)
	switch t.Kind {
	case schema.Int:
		return asInteger
	case schema.Float:
		return formatTaggedHash(sketch.FloatTag, "CAST("+column+" AS DOUBLE)")
	case schema.Timestamp:
		return formatTaggedHash(sketch.TimestampTag, column) // Spark hashes a timestamp as microseconds
	case schema.Date, schema.Bool:
		return formatTaggedHash(sketch.TextTag, text)
	case schema.Decimal:
		if t.Scale > 0 {
			text = "trim(TRAILING '.' FROM trim(TRAILING '0' FROM " + text + "))"
		}
	default:
		asInteger = formatTaggedHash(sketch.IntTag, "CAST("+text+" AS BIGINT)")
	}
	return fmt.Sprintf("IF(%s, %s, %s)", isInteger, asInteger, formatTaggedHash(sketch.TextTag, text))
}

// formatIntegerPredicate returns a SQL predicate that is true if the value of column, which has the
// non-integer type t, is hashed as an integer.
func formatIntegerPredicate(column string, t schema.Type) string {
	switch t.Kind {
	case schema.Decimal:
		return formatIntegerDecimalPredicate(column, t)
	case schema.Text, schema.Binary:
		return formatIntegerTextPredicate(formatCastToText(column, t))
	}
	return "false"
}

// formatIntegerDecimalPredicate returns a SQL predicate that is true if column, of decimal type t, is
// an integer in the BIGINT range.
func formatIntegerDecimalPredicate(column string, t schema.Type) string {
	condition := fmt.Sprintf("%[1]s >= %[2]dBD AND %[1]s <= %[3]dBD", column, math.MinInt64, math.MaxInt64)
	if t.Precision-t.Scale <= 18 { // every integer of 18 digits fits in a BIGINT
		condition = "true"
	}
	if t.Scale > 0 {
		condition += fmt.Sprintf(" AND %[1]s = CAST(try_cast(%[1]s AS BIGINT) AS %[2]s)", column, t)
	}
	return condition
}

// formatIntegerTextPredicate returns a SQL predicate that is true if the expression text is the
// canonical form of a BIGINT. The fastest checks are evaluated first, and only a value of 19
// bytes or more, which may overflow, is parsed. The pattern ends in (?!.) because $ would also
// match before a trailing newline.
func formatIntegerTextPredicate(text string) string {
	return fmt.Sprintf("(%[2]s AND %[1]s RLIKE '(?s)^(0|-?[1-9][0-9]*)(?!.)' AND (octet_length(%[1]s) < 19 OR try_cast(%[1]s AS BIGINT) IS NOT NULL))",
		text, formatIntegerTextPrefilter(text))
}

// formatIntegerTextPrefilter returns a fast SQL predicate on the expression text that is a
// necessary condition for formatIntegerTextPredicate. A canonical BIGINT has at most 20 bytes, and
// sorts before ':', which follows '9' in ASCII.
func formatIntegerTextPrefilter(text string) string {
	return fmt.Sprintf("octet_length(%[1]s) <= 20 AND %[1]s < ':'", text)
}

// formatSlowHashPredicate returns a SQL predicate that is true if hashing columns, which have types,
// requires formatting or parsing a value. Such a hash is several times slower than reading the
// columns.
func formatSlowHashPredicate(columns []string, types []schema.Type) string {
	conditions := []string{"false"}
	for i, column := range columns {
		switch t := types[i]; {
		case t.Kind == schema.Text || t.Kind == schema.Binary:
			conditions = append(conditions, formatIntegerTextPrefilter(formatCastToText(column, t)))
		case t.Kind == schema.Date || t.Kind == schema.Decimal && t.Scale > 0:
			return "true"
		}
	}
	return strings.Join(conditions, " OR ")
}

// formatCastToText returns the SQL expression that converts column, of type t, to text: epoch
// microseconds for a timestamp, Java's format for a float, and otherwise the canonical text.
func formatCastToText(column string, t schema.Type) string {
	text := "CAST(" + column + " AS STRING)"
	switch {
	case t.Kind == schema.Text:
		return column
	case t.Kind == schema.Float:
		return "CAST(CAST(" + column + " AS DOUBLE) AS STRING)"
	case t.Kind == schema.Timestamp:
		return "CAST(" + formatEpochMicros(column, t) + " AS STRING)"
	case t.Kind == schema.Date:
		return "trim(LEADING '+' FROM " + text + ")"
	case t.Kind == schema.Decimal && t.Scale > 6:
		// Expand scientific notation, because without ANSI mode Spark formats 0.00000012 as
		// 1.2E-7.
		return fmt.Sprintf("IF(instr(%[1]s, 'E') = 0, %[1]s, concat(IF(%[2]s < 0, '-0.', '0.'), "+
			"lpad(translate(substring_index(%[1]s, 'E', 1), '-.', ''), %[3]d, '0')))", text, column, t.Scale)
	}
	return text
}

func formatEpochMicros(column string, t schema.Type) string {
	if t.NoTimeZone {
		// Append 'Z' to parse the value as UTC, because a direct cast would use the session time
		// zone.
		column = "CAST(concat(CAST(" + column + " AS STRING), 'Z') AS TIMESTAMP_LTZ)"
	}
	return "unix_micros(" + column + ")"
}
