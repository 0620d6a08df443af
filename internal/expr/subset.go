package expr

import (
	"fmt"
	"math"
	"regexp"
	"slices"
)

// comparisons lists the comparison operators by their canonical names.
var comparisons = []string{"=", "!=", "<", "<=", ">", ">=", "<=>"}

// IsComparison reports whether n compares two operands.
func (n *Node) IsComparison() bool { return n.IsCall(comparisons...) }

// arity is the range of a function's argument count.
type arity struct{ min, max int }

// functions lists the supported functions and operators, except the comparisons.
var functions = map[string]arity{
	"lower": {1, 1}, "upper": {1, 1}, "trim": {1, 1}, "ltrim": {1, 1}, "rtrim": {1, 1}, "substring": {2, 3},
	"concat": {1, math.MaxInt}, "concat_ws": {2, math.MaxInt}, "coalesce": {1, math.MaxInt}, "nullif": {2, 2}, "if": {3, 3},
	"to_date": {1, 1}, "isnull": {1, 1}, "isnotnull": {1, 1},
	"not": {1, 1}, "and": {2, math.MaxInt}, "or": {2, math.MaxInt}, "in": {2, math.MaxInt},
}

// functionAliases and typeAliases map Spark's alternative names to the canonical ones.
var (
	functionAliases = map[string]string{"lcase": "lower", "ucase": "upper", "substr": "substring", "nvl": "coalesce", "ifnull": "coalesce"}
	typeAliases     = map[string]string{"long": "bigint", "integer": "int", "short": "smallint", "byte": "tinyint", "decimal": "decimal(10,0)"}
)

var castTypes = regexp.MustCompile(`^(string|(big|small|tiny)?int|double|float|boolean|date|timestamp(_ntz)?|decimal\(\d\d?,\d\d?\))$`)

// UnsupportedError is the error for valid Spark SQL that is outside the subset.
type UnsupportedError struct {
	// Construct names the function, operator or type, such as "the function md5".
	Construct string
}

func (e *UnsupportedError) Error() string {
	return e.Construct + " is not supported; compute the value in a DataFrame, and pass that to the Python client"
}

func newUnsupportedError(format string, args ...any) error {
	return &UnsupportedError{Construct: fmt.Sprintf(format, args...)}
}

// CheckSupport returns an UnsupportedError for the first function, operator or type in n that
// is outside the subset.
func (n *Node) CheckSupport() error {
	for node := range n.Walk() {
		switch allowed, isSupported := functions[node.Text]; {
		case (node.Kind == Cast || node.Kind == TryCast) && !castTypes.MatchString(node.Text):
			return newUnsupportedError("a cast to %.40s", node.Text)
		case node.Kind != Call || node.IsComparison():
		case !isSupported && slices.Contains(arithmeticOperators, node.Text):
			return newUnsupportedError("the operator %s", node.Text)
		case !isSupported:
			return newUnsupportedError("the function %.40s", node.Text)
		case len(node.Args) < allowed.min || len(node.Args) > allowed.max:
			return newUnsupportedError("%s with %d arguments", node.Text, len(node.Args))
		}
	}
	return nil
}

// arithmeticOperators lists infix operators that are outside the subset. ParsePlan reads them,
// so that a key can be displayed.
var arithmeticOperators = []string{"+", "-", "*", "/", "%", "||", "&", "|", "^"}
