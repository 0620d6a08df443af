package schema

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	secondsPerDay   = 24 * 60 * 60
	timestampLayout = "2006-01-02 15:04:05.999999999"
)

// CanonicalizeText parses text as a value of type t, and returns the value's canonical
// text, which is the one format that keys are compared and printed in:
//
//	integer    -7
//	decimal    12.50, with the type's scale
//	date       2024-02-29
//	timestamp  2024-02-29 13:05:00.25, in UTC unless the type has no zone
//	boolean    true, false
//	float      the shortest text of its 64-bit value, NaN, Infinity, -Infinity
func CanonicalizeText(t Type, text string) (string, error) {
	var out []byte
	var err error
	switch t.Kind {
	case Text, Binary, Other:
		return text, nil
	case Int:
		var n int64
		n, err = strconv.ParseInt(text, 10, t.Bits)
		out = strconv.AppendInt(nil, n, 10)
	case Bool:
		var b bool
		b, err = strconv.ParseBool(text)
		out = strconv.AppendBool(nil, b)
	case Float:
		var f float64
		f, err = strconv.ParseFloat(text, t.Bits)
		out = appendFloat(nil, f)
	case Date:
		var day time.Time
		day, err = time.Parse(time.DateOnly, text)
		out = day.AppendFormat(nil, time.DateOnly)
	case Timestamp:
		var timestamp time.Time
		timestamp, err = ParseTime(text)
		out = timestamp.AppendFormat(nil, timestampLayout)
	case Decimal:
		out, err = canonicalizeDecimal(t, text)
	}
	if err != nil {
		return "", fmt.Errorf("%.40q is not a valid %s", text, t)
	}
	return string(out), nil
}

// decimalSyntax matches the decimal literals that canonicalizeDecimal accepts. It limits the
// exponent to two digits, because the memory use of big.Rat grows with the exponent.
var decimalSyntax = regexp.MustCompile(`^[-+]?[0-9.]+([eE][-+]?[0-9][0-9]?)?$`)

func canonicalizeDecimal(t Type, text string) ([]byte, error) {
	if !decimalSyntax.MatchString(text) {
		return nil, strconv.ErrSyntax
	}
	n, ok := new(big.Rat).SetString(text)
	if !ok {
		return nil, strconv.ErrSyntax
	}
	shift := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil)
	unscaled := n.Mul(n, new(big.Rat).SetInt(shift)).Num().Append(nil, 10)
	if !n.IsInt() || len(bytes.TrimPrefix(unscaled, []byte("-"))) > t.Precision {
		return nil, strconv.ErrRange
	}
	return AppendDecimal(nil, unscaled, t.Scale), nil
}

// AppendDecimal appends to dst the decimal whose unscaled value is the base-10 text
// unscaled, with scale digits after the decimal point.
func AppendDecimal(dst, unscaled []byte, scale int) []byte {
	if scale == 0 {
		return append(dst, unscaled...)
	}
	if unscaled[0] == '-' {
		dst = append(dst, '-')
		unscaled = unscaled[1:]
	}
	integerDigits := len(unscaled) - scale
	if integerDigits > 0 {
		return append(append(append(dst, unscaled[:integerDigits]...), '.'), unscaled[integerDigits:]...)
	}
	dst = append(dst, "0."...)
	for range -integerDigits {
		dst = append(dst, '0')
	}
	return append(dst, unscaled...)
}

func appendFloat(dst []byte, f float64) []byte {
	switch magnitude := math.Abs(f); {
	case f == 0:
		return append(dst, '0')
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case magnitude < 1e-6 || magnitude >= 1e21:
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

// ParseTime parses text as a date or timestamp whose year has 4 to 8 characters, and returns
// the result in UTC.
func ParseTime(text string) (time.Time, error) {
	// time.Parse accepts only four-digit years. The Gregorian calendar repeats every 400
	// years, so substituteYear is a leap year if and only if year is.
	dash := strings.IndexByte(text[min(1, len(text)):], '-') + 1
	year, err := strconv.Atoi(text[:dash])
	if err != nil || dash < 4 || dash > 8 {
		return time.Time{}, fmt.Errorf("%.40q does not start with a year of 4 to 8 characters", text)
	}
	substituteYear := 2000 + year%400
	rest := strconv.Itoa(substituteYear) + strings.Replace(text[dash:], "T", " ", 1)
	for _, layout := range []string{time.DateTime, time.DateTime + "Z07:00", time.DateTime + "Z07", time.DateOnly} {
		var parsed time.Time
		parsed, err = time.Parse(layout, rest)
		if err == nil {
			return parsed.UTC().AddDate(year-substituteYear, 0, 0), nil
		}
	}
	return time.Time{}, err
}
