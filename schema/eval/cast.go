package eval

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/schema"
)

// converter converts one non-NULL value. isValid is false if the target type cannot represent it.
type converter func(value) (result value, isValid bool)

// compileCast returns from converted to the type to. An invalid value is NULL if isLenient or
// c.HasLenientCasts is true, and otherwise an error.
func (c *Compiler) compileCast(from operand, to schema.Type, isLenient bool) (operand, error) {
	if from.Type == to || from.Type == nullType {
		from.Type = to
		return from, nil
	}
	convert := c.selectConverter(from.Type, to)
	if convert == nil {
		return operand{}, &expr.UnsupportedError{Construct: fmt.Sprintf("a cast from %s to %s", from.Type, to)}
	}
	cast := operand{Type: to, evaluate: func() value {
		v := from.evaluate()
		if v.isNull {
			return null
		}
		switch result, isValid := convert(v); {
		case isValid:
			return result
		case isLenient || c.HasLenientCasts:
			return null
		}
		return c.setErrorf("%.40q is not a valid %s; cast it to another type, or use try_cast to get NULL", appendText(nil, from.Type, v), to)
	}}
	if !from.isConstant {
		return cast, nil
	}
	c.err = nil
	constant := cast.evaluate()
	return newConstant(to, constant), c.err
}

// appendText appends the canonical text of v, a non-NULL value of type t, to dst.
func appendText(dst []byte, t schema.Type, v value) []byte {
	if isStoredAsText(t.Kind) {
		return append(dst, v.text...)
	}
	vector := schema.Vector{Type: t, Int64s: []int64{v.number}}
	return vector.AppendText(dst, 0)
}

func isNumeric(t schema.Type) bool {
	return t.Kind == schema.Int || t.Kind == schema.Decimal || t.Kind == schema.Float
}

func isTemporal(t schema.Type) bool { return t.Kind == schema.Date || t.Kind == schema.Timestamp }

// selectConverter returns the converter between two different types, or nil if the cast is not
// supported.
func (c *Compiler) selectConverter(from, to schema.Type) converter {
	var buffer []byte
	switch {
	case from.Kind == schema.Float && to.Kind == schema.Text:
		return nil // the digits that Spark prints depend on its Java version
	case to.Kind == schema.Text:
		toWallClock := c.selectTimeConverter(from, schema.Type{Kind: from.Kind, NoTimeZone: true})
		return func(v value) (value, bool) {
			if from.Kind == schema.Timestamp {
				v, _ = toWallClock(v)
			}
			buffer = appendText(buffer[:0], from, v)
			return value{text: buffer}, true
		}
	case from.Kind == schema.Text:
		return c.selectParser(to)
	case isTemporal(from) && isTemporal(to):
		return c.selectTimeConverter(from, to)
	case !isNumeric(from) || !isNumeric(to):
		return nil
	case to.Kind == schema.Int && from.Kind != schema.Decimal:
		return func(v value) (value, bool) {
			if from.Kind == schema.Int {
				return v, fitsInteger(v.number, to.Bits)
			}
			number := math.Trunc(v.getFloat())
			return value{number: int64(number)}, math.Abs(number) < 1<<63 && fitsInteger(int64(number), to.Bits)
		}
	case to.Kind == schema.Float && from.Kind == schema.Float:
		return func(v value) (value, bool) { return roundFloat(v.getFloat(), to.Bits), true }
	}
	// The remaining numeric casts parse the number's text.
	parse := c.selectParser(to)
	return func(v value) (value, bool) {
		buffer = appendText(buffer[:0], from, v)
		text := buffer
		if to.Kind == schema.Int {
			text, _, _ = bytes.Cut(text, []byte("."))
		}
		return parse(value{text: text})
	}
}

func fitsInteger(number int64, bits int) bool { return number<<(64-bits)>>(64-bits) == number }

func roundFloat(number float64, bits int) value {
	if bits == 32 {
		number = float64(float32(number))
	}
	return newFloat(number)
}

// getTimeZone returns the zone in which a value of type t is converted to a date and a time of day.
func (c *Compiler) getTimeZone(t schema.Type) *time.Location {
	if t.Kind != schema.Timestamp || t.NoTimeZone {
		return time.UTC
	}
	c.UsesTimeZone = true
	return cmp.Or(c.TimeZone, time.UTC)
}

// selectTimeConverter returns the converter between two date or timestamp types, which
// preserves the wall clock time.
func (c *Compiler) selectTimeConverter(from, to schema.Type) converter {
	fromZone, toZone := c.getTimeZone(from), c.getTimeZone(to)
	return func(v value) (value, bool) {
		instant := time.UnixMicro(v.number)
		if from.Kind == schema.Date {
			instant = time.Unix(v.number*secondsPerDay, 0)
		}
		return newTime(instant.In(fromZone), to.Kind, toZone), true
	}
}

// newTime returns the date or timestamp, as kind selects, that has the wall clock time of t in zone.
func newTime(t time.Time, kind schema.Kind, zone *time.Location) value {
	year, month, day := t.Date()
	if kind == schema.Date {
		return value{number: time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay}
	}
	hour, minute, second := t.Clock()
	wallClock := time.Date(year, month, day, hour, minute, second, t.Nanosecond(), time.UTC)
	// As in Java, a time that a transition skips or repeats has the offset from before the transition.
	_, offset := wallClock.Add(-24 * time.Hour).In(zone).Zone()
	_, nextOffset := wallClock.Add(-time.Duration(offset) * time.Second).In(zone).Zone()
	if _, actualOffset := wallClock.Add(-time.Duration(nextOffset) * time.Second).In(zone).Zone(); actualOffset == nextOffset {
		offset = nextOffset
	}
	return value{number: wallClock.UnixMicro() - int64(offset)*1e6}
}

var (
	decimalPattern = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?$`)
	floatPattern   = regexp.MustCompile(`^(?i:([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)[df]?|([-+]?inf(?:inity)?|nan))$`)
	booleanTexts   = map[string]bool{"t": true, "true": true, "y": true, "yes": true, "1": true, "f": false, "false": false, "n": false, "no": false, "0": false}
)

// selectParser returns the converter from text to the type to, or nil if there is none. It ignores
// leading and trailing spaces and control characters.
func (c *Compiler) selectParser(to schema.Type) converter {
	var parse func(text string) (value, bool)
	switch to.Kind {
	case schema.Int:
		parse = func(text string) (value, bool) {
			number, err := strconv.ParseInt(text, 10, to.Bits)
			return value{number: number}, err == nil
		}
	case schema.Bool:
		parse = func(text string) (value, bool) {
			isTrue, isValid := booleanTexts[strings.ToLower(text)]
			return newBool(isTrue), isValid
		}
	case schema.Float:
		parse = func(text string) (value, bool) {
			if text == "+NaN" || text == "-NaN" {
				text = "NaN"
			}
			match := floatPattern.FindStringSubmatch(text)
			if match == nil {
				return null, false
			}
			number, _ := strconv.ParseFloat(match[1]+match[2], to.Bits) // a number out of range is infinite, as in Java
			return newFloat(number), true
		}
	case schema.Decimal:
		parse = func(text string) (value, bool) {
			if !decimalPattern.MatchString(text) {
				return null, false
			}
			number, _ := new(big.Rat).SetString(text)
			return roundDecimal(number, to)
		}
	case schema.Date, schema.Timestamp:
		zone := c.getTimeZone(to)
		parse = func(text string) (value, bool) { return parseTime(text, to, zone) }
	default:
		return nil
	}
	return func(v value) (value, bool) {
		return parse(strings.TrimFunc(string(v.text), func(r rune) bool { return r <= ' ' }))
	}
}

var (
	datePattern  = regexp.MustCompile(`(?s)^([-+]?\d{4,6})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](.*))?)?)?$`)
	clockPattern = regexp.MustCompile(`^(\d\d?)(?::(\d\d?)(?::(\d\d?)(?:\.(\d*))? ?(Z|UTC|GMT|([-+])(\d\d?)(?::?(\d\d))?)?)?)?$`)
)

// parseTime parses text as a value of the date or timestamp type to. zone applies unless text has
// an offset. A date ignores any text after the day and a space or a T.
func parseTime(text string, to schema.Type, zone *time.Location) (result value, isValid bool) {
	date := datePattern.FindStringSubmatch(text)
	if date == nil {
		return null, false
	}
	clock := clockPattern.FindStringSubmatch("0")
	if to.Kind == schema.Timestamp && date[4] != "" {
		clock = clockPattern.FindStringSubmatch(date[4])
	}
	if clock == nil {
		return null, false
	}
	parseField := func(digits string) int {
		number, _ := strconv.Atoi(digits) // an absent field is 0
		return number
	}
	month, day := time.Month(parseField(cmp.Or(date[2], "1"))), parseField(cmp.Or(date[3], "1"))
	minute, second := parseField(clock[2]), parseField(clock[3])
	t := time.Date(parseField(date[1]), month, day, parseField(clock[1]), minute, second, 1000*parseField((clock[4] + "000000")[:6]), time.UTC)
	if clock[5] != "" && !to.NoTimeZone {
		zone = time.FixedZone("", parseField(clock[6]+"1")*60*(60*parseField(clock[7])+parseField(clock[8])))
	}
	// time.Date carries a field that is out of range into the next one.
	return newTime(t, to.Kind, zone), t.Month() == month && t.Day() == day && t.Minute() == minute && t.Second() == second
}
