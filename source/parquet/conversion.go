package parquet

import (
	"bytes"
	"math"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/schema"
)

// conversion converts values from the type of the file field stored to the type of the table
// field table. The zero value is the identity conversion.
type conversion struct {
	table, stored *schema.Field
}

func (c conversion) isConversionRequired() bool {
	if c.table == nil {
		return false
	}
	from, to := c.stored.Type, c.table.Type
	// A number's bit width does not affect its key hash, so a difference only in Bits does not
	// require a conversion.
	return c.stored.Storage.Julian || from.Kind != to.Kind || from.Scale != to.Scale || c.stored.Nanos && !c.table.Nanos
}

// convertValues converts values, which must contain no NULLs, to the type of c.table. On
// return, values may alias buffer.
func (c conversion) convertValues(values, buffer *schema.Vector) error {
	if !c.isConversionRequired() {
		return nil
	}
	from, to := c.stored.Type, c.table.Type
	buffer.Type = to
	buffer.Reset()
	switch to.Kind {
	case schema.Text, schema.Binary:
		values.Type = to
		return nil
	case schema.Decimal:
		rescaleDecimals(buffer, values, to.Scale-from.Scale)
	case schema.Float:
		for _, integer := range values.Int64s {
			buffer.Int64s = append(buffer.Int64s, int64(math.Float64bits(float64(integer))))
		}
	default:
		schema.SetInts(buffer, values.Int64s)
		if err := c.convertTimes(buffer.Int64s); err != nil {
			return err
		}
	}
	*values = *buffer
	return nil
}

// convertTimes converts times, in days or microseconds since 1970, in place. It rebases
// Julian values, and converts dates to microseconds if c.table is a timestamp.
func (c conversion) convertTimes(times []int64) error {
	storage := c.stored.Storage
	isDate := c.stored.Type.Kind == schema.Date
	for i, value := range times {
		switch {
		case !storage.Julian:
		case isDate:
			value = schema.RebaseDay(value)
		case storage.JulianZone != "" && value < schema.StandardTimeStartMicros:
			return errcode.Invalid.Errorf("%s", schema.FormatJulianZoneError(c.table.Name, storage.JulianZone))
		default:
			value = schema.RebaseMicros(value)
		}
		if isDate && c.table.Type.Kind == schema.Timestamp {
			value *= schema.MicrosPerDay
		}
		times[i] = value
	}
	return nil
}

// rescaleDecimals fills dst with values, which are integers or decimals, with their scale
// increased by extraDigits.
func rescaleDecimals(dst, values *schema.Vector, extraDigits int) {
	const maxWordDigits = 18 // every integer of at most 18 decimal digits fits in an int64
	if len(values.Int64s) > 0 && dst.Type.Precision <= maxWordDigits {
		factor := int64(math.Pow10(extraDigits))
		for _, unscaled := range values.Int64s {
			dst.Int64s = append(dst.Int64s, unscaled*factor)
		}
		return
	}
	suffix := bytes.Repeat([]byte("0"), extraDigits)
	if values.Type.Scale == 0 && extraDigits > 0 {
		suffix = append([]byte("."), suffix...)
	}
	for row := range max(len(values.Int64s), len(values.Spans)) {
		start := len(dst.Bytes)
		dst.Bytes = append(values.AppendText(dst.Bytes, row), suffix...)
		dst.Spans = append(dst.Spans, schema.Span{Start: uint32(start), End: uint32(len(dst.Bytes))})
	}
}
