package eval

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/schema"
)

var (
	textType   = schema.Type{Kind: schema.Text}
	boolType   = schema.Type{Kind: schema.Bool}
	dateType   = schema.Type{Kind: schema.Date}
	intType    = schema.Type{Kind: schema.Int, Bits: 32}
	bigintType = schema.Type{Kind: schema.Int, Bits: 64}
	doubleType = schema.Type{Kind: schema.Float, Bits: 64}
	nullType   = schema.Type{}
	null       = value{isNull: true}
)

const secondsPerDay = 24 * 60 * 60

// value is one value of an expression. Text, binary and decimal values are in text, as canonical
// text. Any other value is in number, as in schema.Vector.Int64s. Both are zero for NULL.
type value struct {
	text   []byte
	number int64
	isNull bool
}

func isStoredAsText(kind schema.Kind) bool {
	return kind == schema.Text || kind == schema.Binary || kind == schema.Decimal
}

func newBool(isTrue bool) value {
	if isTrue {
		return value{number: 1}
	}
	return value{}
}

func newFloat(number float64) value { return value{number: int64(math.Float64bits(number))} }

func (v value) getFloat() float64 { return math.Float64frombits(uint64(v.number)) }

// readValue returns the value of vector at row.
func readValue(vector *schema.Vector, row int) value {
	switch kind := vector.Type.Kind; {
	case vector.IsNull(row):
		return null
	case len(vector.Int64s) > 0 && kind == schema.Decimal:
		return value{text: vector.AppendText(nil, row)}
	case len(vector.Int64s) > 0:
		return value{number: vector.Int64s[row]}
	case isStoredAsText(kind):
		return value{text: vector.Bytes[vector.Spans[row].Start:vector.Spans[row].End]}
	}
	return parseCanonicalText(vector.Type.Kind, string(vector.AppendText(nil, row)))
}

// parseCanonicalText returns the value of text, the canonical text of a kind that is stored as a
// number. Canonical text is always valid, so parse errors are ignored.
func parseCanonicalText(kind schema.Kind, text string) value {
	switch kind {
	case schema.Bool:
		return newBool(text == "true")
	case schema.Float:
		number, _ := strconv.ParseFloat(text, 64)
		return newFloat(number)
	case schema.Date:
		day, _ := schema.ParseTime(text)
		return value{number: day.Unix() / secondsPerDay}
	case schema.Timestamp:
		instant, _ := schema.ParseTime(text)
		return value{number: instant.UnixMicro()}
	}
	number, _ := strconv.ParseInt(text, 10, 64)
	return value{number: number}
}

func appendValue(vector *schema.Vector, v value) {
	vector.Null = append(vector.Null, v.isNull)
	if !isStoredAsText(vector.Type.Kind) {
		vector.Int64s = append(vector.Int64s, v.number)
		return
	}
	start := len(vector.Bytes)
	vector.Bytes = append(vector.Bytes, v.text...)
	vector.Spans = append(vector.Spans, schema.Span{Start: uint32(start), End: uint32(len(vector.Bytes))})
}

func newConstant(t schema.Type, v value) operand {
	return operand{Type: t, isConstant: true, evaluate: func() value { return v }}
}

// compileLiteral returns the constant of node. As in Spark, a number is a double if it has an
// exponent, and otherwise the first of int, bigint and decimal that can represent it.
func compileLiteral(node *expr.Node) (operand, error) {
	switch node.Kind {
	case expr.Null:
		return newConstant(nullType, null), nil
	case expr.String:
		return newConstant(textType, value{text: []byte(node.Text)}), nil
	case expr.Boolean:
		return newConstant(boolType, newBool(node.Text == "true")), nil
	}
	if strings.Contains(node.Text, "E") {
		return newConstant(doubleType, parseCanonicalText(schema.Float, node.Text)), nil
	}
	for _, t := range []schema.Type{intType, bigintType} {
		if number, err := strconv.ParseInt(node.Text, 10, t.Bits); err == nil {
			return newConstant(t, value{number: number}), nil
		}
	}
	integer, fraction, _ := strings.Cut(node.Text, ".")
	t := schema.Type{Kind: schema.Decimal, Precision: max(len(strings.TrimLeft(integer, "-0"))+len(fraction), 1), Scale: len(fraction)}
	if t.Precision > maxDecimalPrecision {
		return operand{}, fmt.Errorf("the number %.50s has more than %d digits", node.Text, maxDecimalPrecision)
	}
	text, err := schema.CanonicalizeText(t, node.Text)
	return newConstant(t, value{text: []byte(text)}), err
}

// selectComparator returns the ordering of two non-NULL values of kind.
func selectComparator(kind schema.Kind) func(a, b value) int {
	switch kind {
	case schema.Text, schema.Binary:
		return func(a, b value) int { return bytes.Compare(a.text, b.text) }
	case schema.Decimal:
		return compareDecimals
	case schema.Float:
		// Spark orders NaN after every number, and cmp.Compare before. Negation reverses that.
		return func(a, b value) int { return cmp.Compare(-b.getFloat(), -a.getFloat()) }
	}
	return func(a, b value) int { return cmp.Compare(a.number, b.number) }
}

// compareDecimals orders two decimals of the same scale by their canonical text.
func compareDecimals(a, b value) int {
	isNegative := a.text[0] == '-'
	if isNegative != (b.text[0] == '-') {
		return bytes.Compare(a.text, b.text) // the minus sign sorts before every digit
	}
	order := cmp.Or(cmp.Compare(len(a.text), len(b.text)), bytes.Compare(a.text, b.text))
	if isNegative {
		return -order
	}
	return order
}

// maxDecimalPrecision is the precision of Spark's widest decimal.
const maxDecimalPrecision = 38

// roundDecimal returns number as a decimal of type t, rounded half away from zero. isValid is
// false if the result has too many digits.
func roundDecimal(number *big.Rat, t schema.Type) (result value, isValid bool) {
	text, err := schema.CanonicalizeText(t, number.FloatString(t.Scale))
	return value{text: []byte(text)}, err == nil
}
