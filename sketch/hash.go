package sketch

import (
	"bytes"
	"math"
	"strconv"

	"github.com/unskew/unskew/schema"
)

// A key's hash is an XXH64 that Spark can compute in plain SQL:
//
//	an integer, or its canonical text             xxhash64(IntTag, CAST(k AS BIGINT))
//	other text, binary, dates, booleans, decimals xxhash64(TextTag, canonical text)
//	a float                                       xxhash64(FloatTag, CAST(k AS DOUBLE))
//	a timestamp                                   xxhash64(TimestampTag, microseconds)
//	NULL                                          NullHash
//	a tuple                                       xxhash64(hash of column 1, hash of column 2, ...)
//
// A decimal is hashed without the trailing zeros of its fraction, so 7.00 equals 7.
// The tags are BIGINT literals. Every kind has one, because users sample rows by
// xxhash64(k), and the untagged hashes of such a sample would not be uniform. Changing
// this scheme invalidates stored sketches.
const (
	FloatTag     = 1
	TimestampTag = 2
	IntTag       = 3
	TextTag      = 4
	NullHash     = 0

	sparkSeed = 42                 // sparkSeed is the seed of Spark's xxhash64 function
	intSeed   = 0x2c40bd26ddcfe7cb // intSeed equals hashWord(IntTag, sparkSeed)
	textSeed  = 0x59c4a89fb2de7a3  // textSeed equals hashWord(TextTag, sparkSeed)
)

func hashText(text []byte) uint64 {
	if n, ok := parseCanonicalInt(text); ok {
		return hashWord(uint64(n), intSeed)
	}
	return hashBytes(text, textSeed)
}

// hashFloat returns the key hash of f. Like Spark, it normalizes -0 to 0 and every NaN to
// Java's canonical NaN.
func hashFloat(f float64) uint64 {
	word := math.Float64bits(f)
	switch {
	case f == 0:
		word = 0
	case math.IsNaN(f):
		word = 0x7ff8 << 48
	}
	return hashWord(word, hashWord(FloatTag, sparkSeed))
}

func hashTimestamp(micros int64, nanos int16) uint64 {
	h := hashWord(uint64(micros), hashWord(TimestampTag, sparkSeed))
	if nanos != 0 {
		h = hashWord(uint64(nanos), h)
	}
	return h
}

// hashDecimal returns the same hash as hashCanonicalText for the decimal unscaled * 10^-scale.
// It may use buffer as scratch space.
func hashDecimal(buffer []byte, unscaled int64, scale int) uint64 {
	for ; scale > 0 && unscaled%10 == 0; scale-- {
		unscaled /= 10
	}
	if scale == 0 {
		return hashWord(uint64(unscaled), intSeed)
	}
	var digits [20]byte
	return hashBytes(schema.AppendDecimal(buffer, strconv.AppendInt(digits[:0], unscaled, 10), scale), textSeed)
}

// hashCanonicalText returns the key hash of text, which is a value of the given kind in the form
// that schema.CanonicalizeText returns.
func hashCanonicalText(kind schema.Kind, text []byte) uint64 {
	switch kind {
	case schema.Float:
		if f, err := strconv.ParseFloat(string(text), 64); err == nil {
			return hashFloat(f)
		}
	case schema.Timestamp:
		if t, err := schema.ParseTime(string(text)); err == nil {
			return hashTimestamp(t.UnixMicro(), int16(t.Nanosecond()%1000))
		}
	case schema.Decimal:
		if bytes.IndexByte(text, '.') >= 0 {
			text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
		}
	}
	return hashText(text)
}
