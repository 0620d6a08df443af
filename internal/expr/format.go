package expr

import (
	"regexp"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
)

var plainIdentifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// keywords lists the words that Parse does not read as a column name unless they are quoted.
var keywords = []string{"and", "or", "not", "in", "is", "as", "between", "null", "true", "false", "case"}

// String returns the canonical text of n, which Parse reads back as an equivalent Node. It
// quotes a column's name only if necessary.
func (n *Node) String() string { return n.FormatSQL(FormatPath) }

// FormatPath returns the canonical text of the column or struct field at path.
func FormatPath(path []string) string {
	return strings.Join(sqlgen.FormatItems(path, func(name string) string {
		if plainIdentifier.MatchString(name) && !slices.Contains(keywords, strings.ToLower(name)) {
			return name
		}
		return "`" + strings.ReplaceAll(name, "`", "``") + "`"
	}), ".")
}

// QuoteColumn returns an unqualified Spark SQL reference to the column or struct field at path.
func QuoteColumn(path []string) string { return sqlgen.Spark.QuoteField("", path) }

// FormatSQL returns n as Spark SQL. formatColumn returns the reference to each column.
func (n *Node) FormatSQL(formatColumn func(path []string) string) string {
	switch n.Kind {
	case Column:
		return formatColumn(n.Path)
	case String, Untyped:
		return sqlgen.Spark.QuoteString(n.Text)
	case Number, Boolean:
		return n.Text
	case Null:
		return "NULL"
	}
	args := make([]string, len(n.Args))
	for i, arg := range n.Args {
		args[i] = arg.FormatSQL(formatColumn)
		// Only the operands of IN's list are delimited by commas.
		if precedence := n.getPrecedence(); precedence < primaryPrecedence && arg.getPrecedence() <= precedence && (n.Text != "in" || i == 0) {
			args[i] = "(" + args[i] + ")"
		}
	}
	switch {
	case n.Kind == Cast:
		return "cast(" + args[0] + " as " + n.Text + ")"
	case n.Kind == TryCast:
		return "try_cast(" + args[0] + " as " + n.Text + ")"
	case n.getPrecedence() == primaryPrecedence:
		return n.Text + "(" + strings.Join(args, ", ") + ")"
	case n.Text == "not":
		return "NOT " + args[0]
	case n.Text == "isnull":
		return args[0] + " IS NULL"
	case n.Text == "isnotnull":
		return args[0] + " IS NOT NULL"
	case n.Text == "in":
		return args[0] + " IN (" + strings.Join(args[1:], ", ") + ")"
	}
	return strings.Join(args, " "+strings.ToUpper(n.Text)+" ")
}

// FormatOperand is like FormatSQL, but encloses an operator in parentheses, so that the result
// can be an operand of any other operator.
func (n *Node) FormatOperand(formatColumn func(path []string) string) string {
	if n.getPrecedence() < primaryPrecedence {
		return "(" + n.FormatSQL(formatColumn) + ")"
	}
	return n.FormatSQL(formatColumn)
}

// These constants are the precedence levels of Spark's grammar, from lowest to highest.
const (
	orPrecedence = iota
	andPrecedence
	notPrecedence
	predicatePrecedence
	primaryPrecedence
)

func (n *Node) getPrecedence() int {
	switch {
	case n.IsCall("or"):
		return orPrecedence
	case n.IsCall("and"):
		return andPrecedence
	case len(n.Args) == 0:
		return primaryPrecedence
	case n.IsCall("not"):
		return notPrecedence
	case n.IsComparison() || n.IsCall("in", "isnull", "isnotnull") || n.IsCall(arithmeticOperators...):
		return predicatePrecedence
	}
	return primaryPrecedence
}
