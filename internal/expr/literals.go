package expr

import (
	"regexp"
	"slices"
	"strings"
)

// InferLiterals returns n, a result of ParsePlan, with a type for each Untyped literal. The type
// comes from the function's signature or from another operand. getColumnType returns the Spark
// SQL type of a Column, or "" if it is unknown.
func (n *Node) InferLiterals(getColumnType func(column *Node) string) *Node {
	types := map[*Node]string{}
	return n.Transform(func(node *Node) *Node {
		operands := node.Args
		if node.IsCall("if") && len(operands) > 0 {
			operands = operands[1:]
		}
		var operandType string
		if index := slices.IndexFunc(operands, func(operand *Node) bool { return types[operand] != "" }); index >= 0 {
			operandType = types[operands[index]]
		}
		for i, arg := range node.Args {
			switch {
			case arg.Kind != Untyped:
			case arg.Text == "null" && node.IsCall("if"):
				node.Args[i] = &Node{Kind: Null}
			case node.IsCall("substring") && i > 0:
				node.Args[i] = newLiteral(arg.Text, "int")
			case node.IsCall(stringFunctions...):
				node.Args[i] = newLiteral(arg.Text, "string")
			default:
				node.Args[i] = newLiteral(arg.Text, operandType)
			}
		}
		switch {
		case node.Kind == Column:
			types[node] = getColumnType(node)
		case node.Kind == Cast || node.Kind == TryCast:
			types[node] = node.Text
		case node.IsCall(stringFunctions...):
			types[node] = "string"
		case node.IsCall("coalesce", "nullif", "if"):
			types[node] = operandType
		}
		return simplifyNullIf(node)
	})
}

// stringFunctions lists the supported functions that return a string.
var stringFunctions = []string{"lower", "upper", "trim", "ltrim", "rtrim", "substring", "concat", "concat_ws"}

var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?(E-?\d+)?$`)

// newLiteral returns the literal of the type typeName that a plan prints as text. If typeName is
// empty, the type is inferred from text.
func newLiteral(text, typeName string) *Node {
	isNumeric := typeName == "" || typeName == "double" || strings.HasSuffix(typeName, "int") || strings.HasPrefix(typeName, "decimal")
	switch {
	case typeName == "string":
	case text == "null":
		return &Node{Kind: Null}
	case isNumeric && plainNumber.MatchString(text):
		return &Node{Kind: Number, Text: text}
	case (typeName == "" || typeName == "boolean") && (text == "true" || text == "false"):
		return &Node{Kind: Boolean, Text: text}
	case typeName != "":
		return NewCast(&Node{Kind: String, Text: text}, typeName)
	}
	return &Node{Kind: String, Text: text}
}

// simplifyNullIf returns nullif(a, b) if node is if(a = b, NULL, a), which is how Spark plans
// that call. Otherwise it returns node.
func simplifyNullIf(node *Node) *Node {
	if !node.IsCall("if") || len(node.Args) != 3 {
		return node
	}
	if condition := node.Args[0]; condition.IsCall("=") && node.Args[1].Kind == Null && condition.Args[0].IsEquivalent(node.Args[2]) {
		return NewCall("nullif", condition.Args...)
	}
	return node
}

// RedactLiterals returns n with each literal replaced by the symbol ?, for display.
func (n *Node) RedactLiterals() *Node {
	return n.Transform(func(node *Node) *Node {
		if node.Kind == String || node.Kind == Number || node.Kind == Untyped {
			return &Node{Kind: Number, Text: "?"}
		}
		return node
	})
}
