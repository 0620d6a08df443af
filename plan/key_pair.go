package plan

import (
	"errors"
	"fmt"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/textfmt"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/stats"
)

var (
	bigintType = schema.Type{Kind: schema.Int, Bits: 64}
	textType   = schema.Type{Kind: schema.Text}
)

// maxDecimalPrecision is the precision of the widest decimal in Spark and DuckDB.
const maxDecimalPrecision = 38

// KeyPair is a left column and a right column that a join compares for equality.
type KeyPair struct {
	Columns [2]schema.Column
	// As is the common type in which the join compares both Columns.
	As schema.Type
}

// PairKeyColumns pairs the columns of keys by position, and decides the type that each
// pair is compared as. If a pair's types differ and comparing them as integers or as
// text would match different rows, keyType must be schema.Int or schema.Text.
//
// The error's code is Refused if only the values in summaries prevent the comparison,
// and Invalid if the types do.
func PairKeyColumns(keys [2][]schema.Column, summaries [2]*sketch.Summary, keyType schema.Kind) ([]KeyPair, error) {
	pairs := make([]KeyPair, len(keys[Left]))
	for i := range pairs {
		pairs[i].Columns = [2]schema.Column{keys[Left][i], keys[Right][i]}
	}
	isIntegerPair, err := selectIntegerPairs(pairs, keyType)
	if err != nil {
		return nil, err
	}
	for i, pair := range pairs {
		if isIntegerPair[i] {
			pairs[i].As = bigintType
			continue
		}
		var nonCanonical *string
		if side := pair.findSide(schema.Text); side >= 0 {
			if text, ok := findNonCanonicalText(summaries[side], i, pair.Columns[side.Other()].Type); ok {
				nonCanonical = &text
			}
		}
		pairs[i].As, err = pair.findCommonType(keyType, nonCanonical)
		if err != nil {
			code := errcode.Invalid
			if _, typeErr := pair.findCommonType(keyType, nil); typeErr == nil {
				code = errcode.Refused
			}
			left, right := pair.Columns[Left], pair.Columns[Right]
			return nil, code.Errorf("cannot compare %q (%s) with %q (%s): %w", left.Name, left.Type, right.Name, right.Type, err)
		}
	}
	return pairs, nil
}

// selectIntegerPairs reports, for each of pairs, whether its text values are compared as
// integers. That requires keyType to be schema.Int. It selects the pairs of a text column
// and an integer column or, if there is no such pair, the pairs of two text columns.
func selectIntegerPairs(pairs []KeyPair, keyType schema.Kind) ([]bool, error) {
	isMixed := make([]bool, len(pairs))
	if keyType != schema.Int {
		return isMixed, nil
	}
	isBothText := make([]bool, len(pairs))
	hasInteger := false
	for i, pair := range pairs {
		isIntegral := slices.ContainsFunc(pair.Columns[:], func(c schema.Column) bool {
			return c.Type.Kind == schema.Int || c.Type.Kind == schema.Decimal && c.Type.Scale == 0
		})
		hasInteger = hasInteger || isIntegral
		isMixed[i] = isIntegral && pair.hasKind(schema.Text)
		isBothText[i] = pair.Columns[Left].Type == textType && pair.Columns[Right].Type == textType
	}
	switch {
	case slices.Contains(isMixed, true):
		return isMixed, nil
	case slices.Contains(isBothText, true) || hasInteger:
		return isBothText, nil
	}
	column := pairs[0].Columns[Left]
	return nil, errcode.Invalid.Errorf("%s: column %q is %s, which cannot be read as an integer", option.KeyType, column.Name, column.Type)
}

// findNonCanonicalText returns a value of the text column at index column that is not the
// canonical form of an otherType value. For a date or a boolean, it checks only the heavy
// hitters of summary. For the remaining types it returns summary.FindNonIntegerValue, which
// covers all rows.
func findNonCanonicalText(summary *sketch.Summary, column int, otherType schema.Type) (text string, found bool) {
	if otherType.Kind != schema.Date && otherType.Kind != schema.Bool {
		return summary.FindNonIntegerValue(column)
	}
	for _, heavyHitter := range summary.NonNullKeys().ListHeavyHitters(1) {
		if text := heavyHitter.Key[column].Text; !IsValidLiteral(otherType, text) {
			return text, true
		}
	}
	return "", false
}

// MatchesSparkCoercion reports whether Spark's implicit coercion compares p.Columns as p.As,
// in which case generated code requires no cast.
func (p KeyPair) MatchesSparkCoercion() bool {
	if p.As.Kind == schema.Int {
		return p.hasKind(schema.Int)
	}
	return p.As.Kind != schema.Text || p.Columns[Left].Type.Kind == p.Columns[Right].Type.Kind
}

// findSide returns the first side whose column in p.Columns has the type kind, or -1 if
// neither does.
func (p KeyPair) findSide(kind schema.Kind) Side {
	return Side(slices.IndexFunc(p.Columns[:], func(c schema.Column) bool { return c.Type.Kind == kind }))
}

func (p KeyPair) hasKind(kind schema.Kind) bool { return p.findSide(kind) >= 0 }

// findCommonType returns the type that p.Columns are compared as. If their types have no
// common wider type, a keyType of schema.Text selects text. nonCanonical is the value that
// findNonCanonicalText found in the text column, or nil.
func (p KeyPair) findCommonType(keyType schema.Kind, nonCanonical *string) (schema.Type, error) {
	left, right := p.Columns[Left], p.Columns[Right]
	if left.CharLength != right.CharLength && left.CharLength > 0 && right.CharLength > 0 {
		return schema.Type{}, fmt.Errorf("to compare them Spark pads CHAR(%d) and CHAR(%d), so equal keys differ in their bytes; rtrim both first",
			left.CharLength, right.CharLength)
	}
	if widened, ok := schema.WidenTypes(left.Type, right.Type); ok {
		if widened.Precision > maxDecimalPrecision {
			return schema.Type{}, fmt.Errorf("no decimal of %d digits can represent both types", maxDecimalPrecision)
		}
		return widened, nil
	}
	asText := option.KeyType.With("string")
	switch {
	case p.hasKind(schema.Float) || p.hasKind(schema.Timestamp):
		return schema.Type{}, errors.New("a float or timestamp column can be joined only to the same type, so cast one side first")
	case keyType == schema.Text:
		return textType, nil
	case !p.hasKind(schema.Text):
		return schema.Type{}, fmt.Errorf("cast one side first, or compare them as text with %s", asText)
	case p.hasKind(schema.Binary):
		return schema.Type{Kind: schema.Binary}, nil
	case p.hasKind(schema.Int):
		if nonCanonical != nil {
			return schema.Type{}, fmt.Errorf("the text column contains %s, which is not a plain integer, so integer and text comparisons match different rows; "+
				"choose one with %s or %s", textfmt.QuoteValue(*nonCanonical), option.KeyType.With("int"), asText)
		}
		return bigintType, nil
	case p.hasKind(schema.Date) || p.hasKind(schema.Bool):
		otherType := p.Columns[p.findSide(schema.Text).Other()].Type
		if nonCanonical != nil {
			return schema.Type{}, fmt.Errorf("the text column contains %s, which is not a %s in canonical form; cast the text first, or compare them as text with %s",
				textfmt.QuoteValue(*nonCanonical), otherType, asText)
		}
		return otherType, nil
	case p.hasKind(schema.Decimal) && (nonCanonical != nil || left.Type.Scale+right.Type.Scale > 0):
		return schema.Type{}, fmt.Errorf("12.5 and 12.50 are equal as numbers but differ as text; cast the text to a decimal first, or compare them as text with %s", asText)
	}
	return textType, nil
}

// ListRequiredCasts returns the kind to cast each key column to when profiling a side
// again, so that the new profile distinguishes keys exactly as pairs does. schema.Other
// means no cast. The result is nil if profile requires no cast.
func ListRequiredCasts(pairs []KeyPair, profile *stats.Profile) []schema.Kind {
	kinds := make([]schema.Kind, len(pairs))
	isRequired := false
	for i, pair := range pairs {
		_, hasNonInteger := profile.Summary.FindNonIntegerValue(i)
		profiledType := profile.Key[i].Type
		if profiledType.Kind == schema.Text && pair.As.Kind == schema.Int && hasNonInteger || profiledType.Scale > 0 && pair.As.Kind == schema.Text {
			kinds[i] = pair.As.Kind
			isRequired = true
		}
	}
	if !isRequired {
		return nil
	}
	return kinds
}
