package schema

import (
	"math"
	"slices"
	"strconv"
	"time"
)

// Batch stores RowCount rows in columnar form, with one Vector in Columns for each column.
type Batch struct {
	RowCount int
	Columns  []Vector
	// Weights[i] is the number of table rows that row i represents. If Weights is nil, each
	// weight is 1.
	Weights []int64
}

// Span is the half-open byte range of one value in Vector.Bytes.
type Span struct{ Start, End uint32 }

// Vector is one column of a Batch. It uses either the fixed-width form (Int64s) or the text
// form (Spans and Bytes), so that it can alias a reader's buffers. A NULL row also has an
// element, whose content is ignored.
type Vector struct {
	Type Type

	// Int64s contains one element per row in the fixed-width form: an integer, a decimal's
	// unscaled value, days or microseconds since the Unix epoch, 0 or 1 for a boolean, or the
	// IEEE 754 bits of a float64.
	Int64s []int64
	// Nanos contains the sub-microsecond part of each timestamp, from 0 to 999 nanoseconds. It
	// may be empty.
	Nanos []int16

	// Spans and Bytes are the text form, which is used if Int64s is empty. This form can
	// represent values of every Type, as canonical text.
	Spans []Span
	Bytes []byte

	// Null[i] is true if row i is NULL. Null may be empty if no row is NULL.
	Null []bool
}

// Reset removes all rows from v and retains its buffers for reuse. The buffers must not
// alias memory that v does not own.
func (v *Vector) Reset() {
	*v = Vector{Type: v.Type, Int64s: v.Int64s[:0], Nanos: v.Nanos[:0], Spans: v.Spans[:0], Bytes: v.Bytes[:0], Null: v.Null[:0]}
}

// Append adds value to v as a new row, in v.Spans and v.Bytes. value.Text must be in the
// format that CanonicalizeText returns.
func (v *Vector) Append(value Value) {
	start := len(v.Bytes)
	v.Bytes = append(v.Bytes, value.Text...)
	v.Spans = append(v.Spans, Span{Start: uint32(start), End: uint32(len(v.Bytes))})
	v.Null = append(v.Null, value.Null)
}

// AppendUnscaledDecimal appends a decimal row in the text form. digits is the unscaled value in
// base 10, and v.Type.Scale positions the decimal point.
func (v *Vector) AppendUnscaledDecimal(digits []byte) {
	start := len(v.Bytes)
	v.Bytes = AppendDecimal(v.Bytes, digits, v.Type.Scale)
	v.Spans = append(v.Spans, Span{Start: uint32(start), End: uint32(len(v.Bytes))})
}

// IsNull reports whether the value of v at index row is NULL.
func (v *Vector) IsNull(row int) bool { return len(v.Null) > 0 && v.Null[row] }

// AppendText appends the canonical text of the value at index row to dst. That value must
// not be NULL.
func (v *Vector) AppendText(dst []byte, row int) []byte {
	if len(v.Int64s) == 0 {
		return append(dst, v.Bytes[v.Spans[row].Start:v.Spans[row].End]...)
	}
	switch integer := v.Int64s[row]; v.Type.Kind {
	case Decimal:
		var digits [20]byte
		return AppendDecimal(dst, strconv.AppendInt(digits[:0], integer, 10), v.Type.Scale)
	case Date:
		return time.Unix(integer*secondsPerDay, 0).UTC().AppendFormat(dst, time.DateOnly)
	case Timestamp:
		return time.UnixMicro(integer).Add(time.Duration(v.GetNanos(row))).UTC().AppendFormat(dst, timestampLayout)
	case Bool:
		return strconv.AppendBool(dst, integer != 0)
	case Float:
		return appendFloat(dst, math.Float64frombits(uint64(integer)))
	default:
		return strconv.AppendInt(dst, integer, 10)
	}
}

// GetNanos returns the sub-microsecond part, from 0 to 999 nanoseconds, of the timestamp at
// index row.
func (v *Vector) GetNanos(row int) int16 {
	if len(v.Nanos) == 0 {
		return 0
	}
	return v.Nanos[row]
}

// FindNextNull returns the index of the first NULL row in [start, end), or end if there is
// none.
func (v *Vector) FindNextNull(start, end int) int {
	if len(v.Null) > 0 {
		if i := slices.Index(v.Null[start:end], true); i >= 0 {
			return start + i
		}
	}
	return end
}
