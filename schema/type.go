package schema

import (
	"fmt"
	"strings"
)

// Kind is the category of a Type, such as Int, Text or Decimal. It determines how values are
// compared and hashed.
type Kind uint8

// These constants are the values of Kind. Other is the kind of every type that cannot be a
// key column, such as an array, a map or a struct.
const (
	Other Kind = iota
	Int
	Text
	Binary
	Decimal
	Date
	Timestamp
	Bool
	Float
)

// Type is a column's Spark SQL type. Bits does not affect a key's hash in a sketch, but does
// affect the shuffle partition that Spark assigns the key to.
type Type struct {
	Kind       Kind
	Bits       int  // the width in bits of an Int (8, 16, 32, 64) or a Float (32, 64)
	Precision  int  // the total number of digits of a Decimal
	Scale      int  // the number of fractional digits of a Decimal
	NoTimeZone bool // true for a Timestamp without a time zone (timestamp_ntz)
}

// maxPrecision is the maximum number of digits of a decimal type. It equals the maximum
// precision of Arrow's Decimal256.
const maxPrecision = 76

var typeNames = []struct {
	name string
	Type
}{
	{"string", Type{Kind: Text}},
	{"bigint", Type{Kind: Int, Bits: 64}},
	{"int", Type{Kind: Int, Bits: 32}},
	{"smallint", Type{Kind: Int, Bits: 16}},
	{"tinyint", Type{Kind: Int, Bits: 8}},
	{"binary", Type{Kind: Binary}},
	{"date", Type{Kind: Date}},
	{"timestamp", Type{Kind: Timestamp}},
	{"timestamp_ntz", Type{Kind: Timestamp, NoTimeZone: true}},
	{"boolean", Type{Kind: Bool}},
	{"double", Type{Kind: Float, Bits: 64}},
	{"float", Type{Kind: Float, Bits: 32}},
	{"other", Type{}},
	// Spark's JSON schemas use the following names for the integer types.
	{"long", Type{Kind: Int, Bits: 64}},
	{"integer", Type{Kind: Int, Bits: 32}},
	{"short", Type{Kind: Int, Bits: 16}},
	{"byte", Type{Kind: Int, Bits: 8}},
}

// String returns the type's name in Spark SQL, such as bigint or decimal(10,2).
func (t Type) String() string {
	if t.Kind == Decimal {
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	}
	for _, known := range typeNames {
		if known.Type == t {
			return known.name
		}
	}
	return "other"
}

// ParseType returns the Type for name, a Spark SQL type name such as bigint or
// decimal(10,2). It ignores case and spaces.
func ParseType(name string) (Type, error) {
	normalized := strings.ToLower(strings.ReplaceAll(name, " ", ""))
	for _, known := range typeNames {
		if known.name == normalized {
			return known.Type, nil
		}
	}
	t := Type{Kind: Decimal}
	_, err := fmt.Sscanf(normalized, "decimal(%d,%d)", &t.Precision, &t.Scale)
	if err != nil || t.String() != normalized || t.Scale < 0 || t.Precision < max(t.Scale, 1) || t.Precision > maxPrecision {
		return Type{}, fmt.Errorf("unknown type %q; the key types are string, bigint, int, smallint, tinyint, "+
			"decimal(P,S), date, timestamp, timestamp_ntz, boolean, double, float and binary", name)
	}
	return t, nil
}

// MarshalText implements encoding.TextMarshaler.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}

// WidenTypes returns the narrowest type that can represent all values of a and b. It returns
// false unless a and b have the same Kind and NoTimeZone, or are both integers or decimals
// whose common precision is at most maxPrecision.
func WidenTypes(a, b Type) (Type, bool) {
	if a.Kind == b.Kind && a.Kind != Decimal {
		a.Bits = max(a.Bits, b.Bits)
		return a, a.NoTimeZone == b.NoTimeZone
	}
	a, b = a.convertToDecimal(), b.convertToDecimal()
	if a.Kind != Decimal || b.Kind != Decimal {
		return Type{}, false
	}
	scale := max(a.Scale, b.Scale)
	precision := max(a.Precision-a.Scale, b.Precision-b.Scale) + scale
	return Type{Kind: Decimal, Precision: precision, Scale: scale}, precision <= maxPrecision
}

// convertToDecimal returns the decimal type that Spark casts the integer type t to. If t.Kind is
// not Int, it returns t.
func (t Type) convertToDecimal() Type {
	if t.Kind != Int {
		return t
	}
	return Type{Kind: Decimal, Precision: map[int]int{8: 3, 16: 5, 32: 10, 64: 20}[t.Bits]}
}

// NewIntType returns the Spark type for an integer of width bits. If signed is false, the
// result is the next wider integer type, or decimal(20,0) if bits is 64.
func NewIntType(bits int, signed bool) Type {
	switch {
	case signed:
		return Type{Kind: Int, Bits: bits}
	case bits < 64:
		return Type{Kind: Int, Bits: 2 * bits}
	}
	return Type{Kind: Decimal, Precision: 20}
}
