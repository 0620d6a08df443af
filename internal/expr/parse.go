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

// MaxTextBytes is the maximum length of the text of an expression.
const MaxTextBytes = 64 << 10

var errTooDeep = fmt.Errorf("the expression's nesting exceeds the depth limit of %d", maxDepth)

// Parse parses text as a Spark SQL expression. It returns an UnsupportedError for a function,
// operator or type that is outside the subset.
func Parse(text string) (*Node, error) {
	if len(text) > MaxTextBytes {
		return nil, fmt.Errorf("the expression has %d bytes, which exceeds the limit of %d", len(text), MaxTextBytes)
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("the expression is not valid UTF-8")
	}
	tokens, err := splitTokens(text)
	if err != nil {
		return nil, err
	}
	p := parser{tokens: tokens}
	node := p.parseOr()
	if p.tokens[0].kind != endToken {
		p.failAtToken("the end of the expression")
	}
	if p.err != nil {
		return nil, p.err
	}
	return node, node.CheckSupport()
}

// ParseKey returns the expression that name, one column of a key, denotes. It returns nil
// unless name contains a parenthesis, and is a supported expression other than a column.
func ParseKey(name string) *Node {
	if !strings.Contains(name, "(") {
		return nil
	}
	if node, err := Parse(name); err == nil && node.Kind != Column {
		return node
	}
	return nil
}

// parser is a recursive descent parser. After the first error, which is stored in err, it is
// at the endToken, so every loop ends.
type parser struct {
	tokens []token
	depth  int
	err    error
}

func (p *parser) setError(err error) {
	p.err = cmp.Or(p.err, err)
	p.tokens = p.tokens[len(p.tokens)-1:]
}

// failAtToken records an error for the next token. expected describes what is valid there.
func (p *parser) failAtToken(expected string) {
	switch next := p.tokens[0]; {
	case next.kind == endToken:
		p.setError(fmt.Errorf("the expression ends where %s is expected", expected))
	case next.kind == symbolToken && (slices.Contains(arithmeticOperators, next.text) || next.text == "::" || next.text == "["):
		p.setError(newUnsupportedError("the operator %s", next.text))
	case next.kind == wordToken && slices.Contains([]string{"like", "ilike", "rlike", "regexp", "case", "div"}, strings.ToLower(next.text)):
		p.setError(newUnsupportedError("%s", strings.ToUpper(next.text)))
	default:
		p.setError(fmt.Errorf("found %.40q where %s is expected", next.text, expected))
	}
}

func (p *parser) takeToken() token {
	next := p.tokens[0]
	if next.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return next
}

// acceptToken consumes the next token if it is the keyword or symbol text, and reports whether it was.
func (p *parser) acceptToken(text string) bool {
	next := p.tokens[0]
	isMatch := (next.kind == wordToken || next.kind == symbolToken) && strings.EqualFold(next.text, text)
	if isMatch {
		p.takeToken()
	}
	return isMatch
}

func (p *parser) requireToken(text string) {
	if !p.acceptToken(text) {
		p.failAtToken(text)
	}
}

func (p *parser) parseOr() *Node {
	return p.parseChain("or", func() *Node { return p.parseChain("and", p.parseNot) })
}

// parseChain parses one or more operands that are separated by the keyword operator.
func (p *parser) parseChain(operator string, parseOperand func() *Node) *Node {
	operands := []*Node{parseOperand()}
	for p.acceptToken(operator) {
		operands = append(operands, parseOperand())
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return NewCall(operator, operands...)
}

// parseNot parses a predicate with any leading NOT. Every recursion passes through it.
func (p *parser) parseNot() *Node {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxDepth {
		p.setError(errTooDeep)
		return &Node{Kind: Null}
	}
	if p.acceptToken("not") {
		return NewCall("not", p.parseNot())
	}
	return p.parsePredicate()
}

func (p *parser) parsePredicate() *Node {
	left := p.parsePrimary()
	for _, operator := range slices.Concat(comparisons, []string{"==", "<>"}) {
		if p.acceptToken(operator) {
			return NewCall(cmp.Or(map[string]string{"==": "=", "<>": "!="}[operator], operator), left, p.parsePrimary())
		}
	}
	if p.acceptToken("is") {
		name := "isnull"
		if p.acceptToken("not") {
			name = "isnotnull"
		}
		p.requireToken("NULL")
		return NewCall(name, left)
	}
	isNegated := p.acceptToken("not")
	switch {
	case p.acceptToken("in"):
		p.requireToken("(")
		left = NewCall("in", append([]*Node{left}, p.parseArguments()...)...)
	case p.acceptToken("between"):
		left = p.parseBetween(left)
	case isNegated:
		p.failAtToken("IN or BETWEEN")
	}
	if isNegated {
		return NewCall("not", left)
	}
	return left
}

// parseBetween parses the bounds of BETWEEN, and returns two comparisons with operand.
func (p *parser) parseBetween(operand *Node) *Node {
	for node := range operand.Walk() {
		if node.IsCall("and") { // operand occurs twice in the result, so nesting would grow the tree exponentially
			p.setError(newUnsupportedError("BETWEEN on a value that contains AND or BETWEEN"))
		}
	}
	lowerBound := p.parsePrimary()
	p.requireToken("AND")
	return NewCall("and", NewCall(">=", operand, lowerBound), NewCall("<=", operand, p.parsePrimary()))
}

// parseArguments parses a comma-separated list and its closing parenthesis.
func (p *parser) parseArguments() []*Node {
	if p.acceptToken(")") {
		return nil
	}
	args := []*Node{p.parseOr()}
	for p.acceptToken(",") {
		args = append(args, p.parseOr())
	}
	p.requireToken(")")
	return args
}

func (p *parser) parsePrimary() *Node {
	next := p.tokens[0]
	word := strings.ToLower(next.text)
	switch {
	case next.kind == stringToken:
		return &Node{Kind: String, Text: p.takeToken().text}
	case next.kind == numberToken:
		return p.parseNumber()
	case p.acceptToken("("):
		node := p.parseOr()
		p.requireToken(")")
		return node
	case p.acceptToken("null"):
		return &Node{Kind: Null}
	case p.acceptToken("true") || p.acceptToken("false"):
		return &Node{Kind: Boolean, Text: word}
	case next.kind == quotedNameToken:
		return p.parseColumn()
	case next.kind != wordToken || slices.Contains(keywords, word):
		p.failAtToken("a column, a literal or a function")
		return &Node{Kind: Null}
	case p.tokens[1].kind == stringToken && slices.Contains([]string{"date", "timestamp", "timestamp_ntz"}, word):
		p.takeToken()
		return NewCast(p.parsePrimary(), word)
	case p.tokens[1] == token{kind: symbolToken, text: "("}:
		p.tokens = p.tokens[2:]
		return p.parseCall(cmp.Or(functionAliases[word], word))
	}
	return p.parseColumn()
}

// parseCall parses the text after the opening parenthesis of a call of the function name.
func (p *parser) parseCall(name string) *Node {
	if name != "cast" && name != "try_cast" {
		if _, isSupported := functions[name]; !isSupported {
			p.setError(newUnsupportedError("the function %.40s", name))
		}
		return NewCall(name, p.parseArguments()...)
	}
	operand := p.parseOr()
	p.requireToken("AS")
	typeName := strings.ToLower(p.takeToken().text)
	if p.acceptToken("(") {
		parameters := append(p.parseArguments(), &Node{Text: "0"}, &Node{Text: "0"})
		typeName += "(" + parameters[0].Text + "," + parameters[1].Text + ")"
	}
	p.requireToken(")")
	node := NewCast(operand, cmp.Or(typeAliases[typeName], typeName))
	if name == "try_cast" {
		node.Kind = TryCast
	}
	return node
}

func (p *parser) parseColumn() *Node {
	column := NewColumn(p.takeToken().text)
	for p.acceptToken(".") {
		if kind := p.tokens[0].kind; kind != wordToken && kind != quotedNameToken {
			p.failAtToken("a field's name")
		}
		column.Path = append(column.Path, p.takeToken().text)
	}
	return column
}

var (
	numberPattern = regexp.MustCompile(`^(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)([A-Za-z]*)$`)
	// suffixTypes maps the suffix of a numeric literal to its type.
	suffixTypes = map[string]string{"L": "bigint", "S": "smallint", "Y": "tinyint", "D": "double", "F": "float"}
)

func (p *parser) parseNumber() *Node {
	text := p.takeToken().text
	match := numberPattern.FindStringSubmatch(strings.ToUpper(text))
	if match == nil || match[2] != "" && suffixTypes[match[2]] == "" {
		p.setError(fmt.Errorf("%.40q is not a number; enclose a column's name in backticks", text))
		return &Node{Kind: Null}
	}
	number := &Node{Kind: Number, Text: match[1]}
	if match[2] != "" {
		return NewCast(number, suffixTypes[match[2]])
	}
	return number
}
