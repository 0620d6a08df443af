package rewrite

import (
	"fmt"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
)

// This file generates the SQL fragments of a program, in program.dialect.

const sqlFalse = "false"

func (p *program) formatColumn(alias string, column schema.Column) string {
	return column.FormatReference(p.dialect, alias)
}

// formatCoercion returns expression, which is of type from, converted for a comparison as
// type to. It omits the cast if Spark and DuckDB widen the number implicitly.
func (p *program) formatCoercion(expression string, from, to schema.Type) string {
	switch {
	case from.Kind == to.Kind, from.Kind != schema.Text && to.Kind == schema.Decimal:
		return expression
	case p.dialect == sqlgen.DuckDB && to.Kind == schema.Binary:
		return "encode(" + expression + ")"
	case p.dialect == sqlgen.DuckDB && from.Kind == schema.Binary:
		return "decode(" + expression + ")"
	}
	return to.FormatCast(p.dialect, expression)
}

// formatKeyEquality returns the SQL condition that left[i] equals right[i] for every i. NULL
// equals NULL only if p.plan.NullSafe is true.
func (p *program) formatKeyEquality(left, right []string) string {
	if p.plan.NullSafe {
		return formatEqualities(left, p.getNullSafeOperator(), right)
	}
	return formatEqualities(left, " = ", right)
}

func (p *program) getNullSafeOperator() string {
	return p.dialect.SelectSyntax(" <=> ", " IS NOT DISTINCT FROM ")
}

func formatEqualities(left []string, operator string, right []string) string {
	conditions := make([]string, len(left))
	for i := range left {
		conditions[i] = left[i] + operator + right[i]
	}
	return strings.Join(conditions, " AND ")
}

func (p *program) formatHash(expressions []string) string {
	return "hash(" + strings.Join(expressions, ", ") + ")"
}

// formatModulo returns an INT expression that maps hash into the range [0, modulus).
func (p *program) formatModulo(hash, modulus string) string {
	return fmt.Sprintf(p.dialect.SelectSyntax("pmod(%s, %s)", "CAST(%s %% CAST(%s AS UBIGINT) AS INT)"), hash, modulus)
}

// formatHint returns hint as a Spark hint comment. For DuckDB it returns "".
func (p *program) formatHint(hint string) string {
	return p.dialect.SelectSyntax("/*+ "+hint+" */ ", "")
}

func (p *program) formatJoinKeywords(joinType plan.JoinType) string {
	keywords := strings.ToUpper(string(joinType)) + " JOIN"
	if joinType.IsExistenceJoin() {
		return p.dialect.SelectSyntax("LEFT "+keywords, keywords)
	}
	return keywords
}

// caseBranch is the clause "WHEN when THEN then" of a SQL CASE expression.
type caseBranch struct{ when, then string }

// formatCase returns a CASE expression, or defaultValue alone if branches is empty. Several
// branches are written on separate lines.
func formatCase(branches []caseBranch, defaultValue string) string {
	if len(branches) == 0 {
		return defaultValue
	}
	separator := " "
	if len(branches) > 1 {
		separator = "\n    "
	}
	clauses := sqlgen.FormatItems(branches, func(b caseBranch) string { return "WHEN " + b.when + " THEN " + b.then })
	return "CASE" + separator + strings.Join(clauses, separator) + separator + "ELSE " + defaultValue + " END"
}

func formatCoalesce(expressions []string) string {
	if len(expressions) == 1 {
		return expressions[0]
	}
	return "coalesce(" + strings.Join(expressions, ", ") + ")"
}

// formatTuple returns items as a parenthesized, comma-separated list. A single item is
// returned without parentheses.
func formatTuple(items []string) string {
	if len(items) == 1 {
		return items[0]
	}
	return "(" + strings.Join(items, ", ") + ")"
}

// lineWidth is the line length, in bytes, at which lists in generated code wrap.
const lineWidth = 96

// formatWrappedList joins items with commas. It starts a new line with indent before an item
// that would exceed lineWidth.
func formatWrappedList(items []string, indent string) string {
	var text strings.Builder
	width := len(indent)
	for i, item := range items {
		switch {
		case i == 0:
		case width+len(item) > lineWidth:
			text.WriteString(",\n" + indent)
			width = len(indent)
		default:
			text.WriteString(", ")
		}
		text.WriteString(item)
		width += len(item) + len(", ")
	}
	return text.String()
}
