package eval

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unskew/unskew/schema"
)

// compileCall returns the result of the function or operator name on args.
func (c *Compiler) compileCall(name string, args []operand) (operand, error) {
	switch name {
	case "=", "!=", "<", "<=", ">", ">=", "<=>":
		return c.compileComparison(name, args)
	case "in":
		return c.compileIn(args)
	case "and", "or", "not":
		return compileLogic(name, args)
	case "isnull", "isnotnull":
		return operand{Type: boolType, evaluate: func() value { return newBool(args[0].evaluate().isNull == (name == "isnull")) }}, nil
	case "coalesce", "if", "nullif":
		return c.compileChoice(name, args)
	case "to_date":
		return c.compileCast(args[0], dateType, false)
	}
	return c.compileTextFunction(name, args)
}

// findCommonType returns the type in which Spark compares a value of type a with one of type b.
func findCommonType(a, b schema.Type) (common schema.Type, exists bool) {
	if a == nullType || a.Kind == schema.Text && b != nullType || a.Kind == schema.Date && b.Kind == schema.Timestamp {
		a, b = b, a
	}
	switch widened, isWidened := schema.WidenTypes(a, b); {
	case b == nullType:
		return a, true
	case isWidened:
		return widened, true
	case a.Kind == schema.Int && b.Kind == schema.Text:
		return bigintType, true
	case isNumeric(a) && (isNumeric(b) || b.Kind == schema.Text):
		return doubleType, true
	case isTemporal(a) && isTemporal(b):
		return schema.Type{Kind: schema.Timestamp, NoTimeZone: a.NoTimeZone && b.Kind == schema.Date}, true
	}
	return a, b.Kind == schema.Text
}

// coerceOperands returns args, the operands of the function name, cast to their common type.
func (c *Compiler) coerceOperands(name string, args []operand) (coerced []operand, err error) {
	common := nullType
	for _, arg := range args {
		next, exists := findCommonType(common, arg.Type)
		if !exists {
			return nil, fmt.Errorf("%s cannot combine %s with %s; cast one of them", strings.ToUpper(name), common, arg.Type)
		}
		common = next
	}
	coerced = make([]operand, len(args))
	for i, arg := range args {
		coerced[i], err = c.compileCast(arg, common, false)
		if err != nil {
			return nil, err
		}
	}
	return coerced, nil
}

func (c *Compiler) compileComparison(operator string, args []operand) (operand, error) {
	args, err := c.coerceOperands(operator, args)
	if err != nil {
		return operand{}, err
	}
	compare, isNullSafe := selectComparator(args[0].Kind), operator == "<=>"
	// results contains the operator's value for a comparator result of -1, 0 and 1.
	results := map[string][3]bool{
		"=": {1: true}, "<=>": {1: true}, "!=": {0: true, 2: true}, "<": {0: true}, "<=": {0: true, 1: true}, ">": {2: true}, ">=": {1: true, 2: true},
	}[operator]
	return operand{Type: boolType, evaluate: func() value {
		switch left, right := args[0].evaluate(), args[1].evaluate(); {
		case !left.isNull && !right.isNull:
			return newBool(results[compare(left, right)+1])
		case isNullSafe:
			return newBool(left.isNull == right.isNull)
		}
		return null
	}}, nil
}

func (c *Compiler) compileIn(args []operand) (operand, error) {
	args, err := c.coerceOperands("in", args)
	if err != nil {
		return operand{}, err
	}
	compare := selectComparator(args[0].Kind)
	return operand{Type: boolType, evaluate: func() value {
		tested := args[0].evaluate()
		if tested.isNull {
			return null
		}
		result := newBool(false)
		for _, item := range args[1:] {
			if v := item.evaluate(); v.isNull {
				result = null
			} else if compare(tested, v) == 0 {
				return newBool(true)
			}
		}
		return result
	}}, nil
}

func checkBooleans(name string, args ...operand) error {
	for _, arg := range args {
		if arg.Type != boolType && arg.Type != nullType {
			return fmt.Errorf("%s requires a condition, not a value of type %s", strings.ToUpper(name), arg.Type)
		}
	}
	return nil
}

// compileLogic compiles AND, OR or NOT in three-valued logic. As in Spark, evaluation stops at the
// first operand that determines the result.
func compileLogic(name string, args []operand) (operand, error) {
	decisive := newBool(name == "or")
	onDecisive, otherwise := decisive, newBool(name == "and")
	if name == "not" {
		onDecisive = newBool(true)
	}
	return operand{Type: boolType, evaluate: func() value {
		result := otherwise
		for _, arg := range args {
			if v := arg.evaluate(); v.isNull {
				result = null
			} else if v.number == decisive.number {
				return onDecisive
			}
		}
		return result
	}}, checkBooleans(name, args...)
}

// compileChoice compiles coalesce, if or nullif, which return one of their arguments or NULL.
func (c *Compiler) compileChoice(name string, args []operand) (operand, error) {
	if name == "nullif" {
		isEqual, err := c.compileComparison("=", args)
		return chooseOperand(isEqual, newConstant(args[0].Type, null), args[0]), err
	}
	branches := args
	if name == "if" {
		branches = args[1:]
	}
	isText := func(arg operand) bool { return arg.Kind == schema.Text }
	if other := slices.IndexFunc(branches, func(arg operand) bool { return !isText(arg) && arg.Type != nullType }); other >= 0 && slices.ContainsFunc(branches, isText) {
		return operand{}, fmt.Errorf("the type of %s on string and %s depends on Spark's ANSI mode; cast one of them", name, branches[other].Type)
	}
	branches, err := c.coerceOperands(name, branches)
	if err != nil {
		return operand{}, err
	}
	if name == "if" {
		return chooseOperand(args[0], branches[0], branches[1]), checkBooleans(name, args[0])
	}
	return operand{Type: branches[0].Type, evaluate: func() value {
		for _, branch := range branches {
			if v := branch.evaluate(); !v.isNull {
				return v
			}
		}
		return null
	}}, nil
}

func chooseOperand(condition, whenTrue, otherwise operand) operand {
	return operand{Type: otherwise.Type, evaluate: func() value {
		if condition.evaluate().number != 0 {
			return whenTrue.evaluate()
		}
		return otherwise.evaluate()
	}}
}
