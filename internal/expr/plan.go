package expr

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

// This file parses expressions as Spark's physical plans print them. A plan prints a column as
// NAME#ID, every binary operator in parentheses, and a literal without quotes or type.

var (
	attributePattern = regexp.MustCompile(`(?s)^(.+)#(\d+)L?((?:\.[^.#()]+)*)$`)
	attributeID      = regexp.MustCompile(`#\d`)
	callPattern      = regexp.MustCompile(`^[A-Za-z_][\w.$]*\(`)

	// planOperators lists the infix operators of a plan, with their surrounding spaces.
	planOperators = func() (operators []string) {
		for _, operator := range slices.Concat([]string{"AND", "OR"}, comparisons, arithmeticOperators) {
			operators = append(operators, " "+operator+" ")
		}
		return operators
	}()
	// planWrappers lists the functions that Spark's optimizer adds, which do not change which values
	// are equal.
	planWrappers = []string{"knownfloatingpointnormalized", "normalizenanandzero", "knownnotnull", "knownnullable"}

	// errUnreadable does not quote the text, because a plan can contain secrets.
	errUnreadable = errors.New("the plan prints the expression in an unknown form")
)

// ParsePlan parses text, one expression in a physical plan. It accepts any function, so the
// result must pass CheckSupport before it is used as SQL. Each literal is Untyped.
func ParsePlan(text string) (*Node, error) {
	if len(text) > MaxTextBytes || !utf8.ValidString(text) {
		return nil, fmt.Errorf("the expression is not UTF-8 of at most %d bytes", MaxTextBytes)
	}
	var p planParser
	node := p.parseExpression(text)
	return node, p.err
}

// planParser records the first error in err. It returns a placeholder for the text that failed.
type planParser struct {
	depth int
	err   error
}

func (p *planParser) setError(err error) *Node {
	p.err = cmp.Or(p.err, err)
	return &Node{Kind: Untyped}
}

func (p *planParser) parseAll(texts ...string) []*Node {
	nodes := make([]*Node, len(texts))
	for i, text := range texts {
		nodes[i] = p.parseExpression(text)
	}
	return nodes
}

func (p *planParser) parseExpression(text string) *Node {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > maxDepth || p.err != nil:
		return p.setError(errTooDeep)
	case !attributeID.MatchString(text) && !callPattern.MatchString(text):
		return &Node{Kind: Untyped, Text: text}
	case strings.HasPrefix(text, "NOT "):
		return NewCall("not", p.parseExpression(text[len("NOT "):]))
	case strings.HasPrefix(text, "if ("):
		return p.parseIf(text[len("if "):])
	case strings.HasPrefix(text, "CASE WHEN "):
		return p.setError(newUnsupportedError("CASE"))
	}
	if operand, list, found := CutTopLevel(text, " IN ("); found && strings.HasSuffix(list, ")") {
		return NewCall("in", p.parseAll(append([]string{operand}, SplitTopLevel(list[:len(list)-1], ",")...)...)...)
	}
	if operand, list, found := CutTopLevel(text, " INSET "); found {
		return NewCall("in", p.parseAll(append([]string{operand}, strings.Split(list, ", ")...)...)...)
	}
	if _, _, found := CutTopLevel(text, " LIKE "); found {
		return p.setError(newUnsupportedError("LIKE"))
	}
	if inner, isEnclosed := CutEnclosed(text, "("); isEnclosed {
		return p.parseInfix(inner)
	}
	if prefix := callPattern.FindString(text); prefix != "" {
		if inner, isEnclosed := CutEnclosed(text, prefix); isEnclosed {
			return p.parseCall(strings.ToLower(prefix[:len(prefix)-1]), inner)
		}
	}
	if match := attributePattern.FindStringSubmatch(text); match != nil {
		return &Node{Kind: Column, Text: match[2], Path: append([]string{match[1]}, strings.Split(match[3], ".")[1:]...)}
	}
	return p.setError(errUnreadable)
}

// parseIf parses text, of the form "(CONDITION) A else B".
func (p *planParser) parseIf(text string) *Node {
	enclosed, branches, _ := CutTopLevel(text, " ")
	condition, isEnclosed := CutEnclosed(enclosed, "(")
	whenTrue, whenFalse, hasElse := CutTopLevel(branches, " else ")
	if !isEnclosed || !hasElse {
		return p.setError(errUnreadable)
	}
	return NewCall("if", p.parseAll(condition, whenTrue, whenFalse)...)
}

// parseInfix parses text, two operands around an operator. The first operator is the right one,
// because a later one can be part of a literal.
func (p *planParser) parseInfix(text string) *Node {
	index, operator := indexTopLevel(text, planOperators...)
	if index < 0 {
		return p.setError(errUnreadable)
	}
	return NewCall(strings.ToLower(strings.TrimSpace(operator)), p.parseAll(text[:index], text[index+len(operator):])...)
}

// parseCall parses arguments, the text inside the parentheses of a call of the function name.
func (p *planParser) parseCall(name, arguments string) *Node {
	if name == "cast" || name == "ansi_cast" || name == "try_cast" {
		operand, typeName, found := CutTopLevel(arguments, " as ")
		if !found {
			return p.setError(errUnreadable)
		}
		node := NewCast(p.parseExpression(operand), typeName)
		if name == "try_cast" {
			node.Kind = TryCast
		}
		return node
	}
	texts := SplitTopLevel(arguments, ", ")
	if strings.HasSuffix(name, "trim") && len(texts) == 2 && texts[1] == "None" {
		texts = texts[:1]
	}
	args := p.parseAll(texts...)
	switch {
	case slices.Contains(planWrappers, name) && len(args) == 1:
		return args[0]
	case name == "concat" || name == "concat_ws":
		args = mergeAdjacentLiterals(args)
	}
	return NewCall(cmp.Or(functionAliases[name], name), args...)
}

// mergeAdjacentLiterals joins each run of literals in args with the argument separator. A literal
// that contains that separator is far more common than two literals in a row.
func mergeAdjacentLiterals(args []*Node) (merged []*Node) {
	var run []string
	for i, arg := range args {
		if arg.Kind != Untyped {
			merged = append(merged, arg)
			continue
		}
		run = append(run, arg.Text)
		if i == len(args)-1 || args[i+1].Kind != Untyped {
			merged = append(merged, &Node{Kind: Untyped, Text: strings.Join(run, ", ")})
			run = nil
		}
	}
	return merged
}

// indexTopLevel returns the index and the text of the first of separators in text that is outside
// all parentheses and brackets. index is -1 if there is none.
func indexTopLevel(text string, separators ...string) (index int, separator string) {
	depth := 0
	for i := range len(text) {
		for _, separator := range separators {
			if depth == 0 && strings.HasPrefix(text[i:], separator) {
				return i, separator
			}
		}
		switch text[i] {
		case '(', '[':
			depth++
		case ')', ']':
			depth--
		}
	}
	return -1, ""
}

// CutTopLevel is like strings.Cut, but ignores a separator inside parentheses or brackets.
func CutTopLevel(text, separator string) (before, after string, found bool) {
	index, _ := indexTopLevel(text, separator)
	if index < 0 {
		return text, "", false
	}
	return text[:index], text[index+len(separator):], true
}

// SplitTopLevel is like strings.Split, but ignores a separator inside parentheses or brackets. It
// returns nil if text is empty.
func SplitTopLevel(text, separator string) (items []string) {
	for hasMore := text != ""; hasMore; {
		var item string
		item, text, hasMore = CutTopLevel(text, separator)
		items = append(items, item)
	}
	return items
}

// CutEnclosed returns the part of text between prefix, which must end in ( or [, and the matching
// ) or ]. isEnclosed is false unless text starts with prefix and ends with that match.
func CutEnclosed(text, prefix string) (inner string, isEnclosed bool) {
	rest, hasPrefix := strings.CutPrefix(text, prefix)
	if index, _ := indexTopLevel(rest, ")", "]"); !hasPrefix || index < 0 || index != len(rest)-1 {
		return "", false
	}
	return rest[:len(rest)-1], true
}
