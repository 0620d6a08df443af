package schema

import (
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"time"
)

// The Set functions below convert the value representations that are common to Parquet and
// Arrow. The vector argument must be empty and must own its buffers.

// SetInts sets vector.Int64s to values, which are integers, dates in days since the Unix
// epoch, or unscaled decimals.
func SetInts[T ~int8 | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint16 | ~uint32 | ~uint64](vector *Vector, values []T) {
	integers := ResizeSlice(vector.Int64s, len(values))
	for i, v := range values {
		integers[i] = int64(v)
	}
	vector.Int64s = integers
}

// SetUint64s fills vector with values, in the text form if any exceeds math.MaxInt64.
func SetUint64s(vector *Vector, values []uint64) {
	if !slices.ContainsFunc(values, func(v uint64) bool { return v > math.MaxInt64 }) {
		SetInts(vector, values)
		return
	}
	var digits [20]byte
	for _, v := range values {
		vector.AppendUnscaledDecimal(strconv.AppendUint(digits[:0], v, 10))
	}
}

// SetFloats fills vector with values widened to float64, as Spark does to compare a
// float with a double.
func SetFloats(vector *Vector, values []float32) {
	vector.Int64s = ResizeSlice(vector.Int64s, len(values))
	for i, v := range values {
		vector.Int64s[i] = int64(math.Float64bits(float64(v)))
	}
}

// SetTimestamps converts values, which are timestamps in multiples of unit since the Unix
// epoch, to microseconds in vector.Int64s. If unit is a nanosecond, it stores the remainders
// in vector.Nanos.
func SetTimestamps[T ~int64](vector *Vector, values []T, unit time.Duration) {
	vector.Int64s = ResizeSlice(vector.Int64s, len(values))
	if unit >= time.Microsecond {
		for i, v := range values {
			vector.Int64s[i] = int64(v) * unit.Microseconds()
		}
		return
	}
	vector.Nanos = ResizeSlice(vector.Nanos, len(values))
	for i, v := range values {
		micros, nanos := v/1000, v%1000
		if nanos < 0 {
			micros--
			nanos += 1000
		}
		vector.Int64s[i], vector.Nanos[i] = int64(micros), int16(nanos)
	}
}

// SetUUIDs fills vector with the 16-byte values in data, in the 8-4-4-4-12 hexadecimal
// format.
func SetUUIDs(vector *Vector, data []byte) {
	const uuidBytes, textBytes = 16, 36
	for id := range slices.Chunk(data, uuidBytes) {
		for _, group := range [][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
			vector.Bytes = append(hex.AppendEncode(vector.Bytes, group), '-')
		}
		vector.Bytes = hex.AppendEncode(vector.Bytes, id[10:])
	}
	vector.Spans = MakeFixedWidthSpans(vector.Spans, len(data)/uuidBytes, textBytes)
}

// MakeFixedWidthSpans returns the spans of count consecutive values of size bytes each.
// It reuses dst's memory.
func MakeFixedWidthSpans(dst []Span, count, size int) []Span {
	dst = ResizeSlice(dst, count)
	for i := range dst {
		dst[i] = Span{Start: uint32(i * size), End: uint32((i + 1) * size)}
	}
	return dst
}

// MakeOffsetSpans returns the spans between consecutive offsets, relative to offsets[0].
// It reuses dst's memory.
func MakeOffsetSpans[T int32 | uint32 | int64](dst []Span, offsets []T) []Span {
	dst = ResizeSlice(dst, len(offsets)-1)
	for i := range dst {
		dst[i] = Span{Start: uint32(offsets[i] - offsets[0]), End: uint32(offsets[i+1] - offsets[0])}
	}
	return dst
}
