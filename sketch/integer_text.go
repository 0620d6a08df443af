package sketch

import (
	"encoding/binary"
	"math"

	"github.com/unskew/unskew/schema"
)

// The functions in this file parse decimal digits with SWAR (SIMD within a register): one
// uint64 contains eight ASCII characters, with the first character in its lowest byte.

const (
	lowBits  = 0x0101010101010101
	highBits = 0x80 * lowBits
	// XOR with asciiZeros converts each ASCII digit to its value.
	asciiZeros = '0' * lowBits
	// Adding nonDigitBias sets the high bit of each byte from 10 to 0x7f.
	nonDigitBias = (0x7f - 9) * lowBits

	maxInt64Digits = 19
)

// parseCanonicalInt parses text as a canonical integer, which is the exact decimal form of an int64, with no
// plus sign, leading zero or padding. It returns false if text has a different form. It may
// read beyond len(text), up to cap(text).
func parseCanonicalInt(text []byte) (int64, bool) {
	if len(text) == 0 {
		return 0, false
	}
	signLen := boolToInt(text[0] == '-')
	digits := text[signLen:]
	if len(digits) == 0 || len(digits) > maxInt64Digits {
		return 0, false
	}
	if digits[0] == '0' {
		return 0, len(text) == 1
	}
	if cap(digits) < 8 {
		digits = append(make([]byte, 0, 8), digits...)
	}
	// The first word contains 1 to 8 digits, so that each later word contains exactly 8. The
	// shift discards the bytes after the first offset digits, and inserts leading zeros.
	offset := (len(digits)-1)%8 + 1
	word := (binary.LittleEndian.Uint64(digits[:8]) ^ asciiZeros) << ((64 - 8*offset) & 63)
	magnitude := combineEightDigits(word)
	invalidBits := word | (word + nonDigitBias)
	for ; offset < len(digits); offset += 8 {
		word = binary.LittleEndian.Uint64(digits[offset:]) ^ asciiZeros
		magnitude = magnitude*1e8 + combineEightDigits(word)
		invalidBits |= word | (word + nonDigitBias)
	}
	return int64(magnitude) * int64(1-2*signLen), invalidBits&highBits == 0 && magnitude <= math.MaxInt64+uint64(signLen)
}

// hashShortInts is the fast path of hashSpans for positive canonical integers of at most 8
// digits. It hashes consecutive spans of data into dst, and returns the number hashed. It
// stops at the first span that is not such an integer or that starts in the last 7 bytes of
// data.
func hashShortInts(dst []uint64, spans []schema.Span, data []byte) int {
	dst = dst[:len(spans)]
	for i, span := range spans {
		start, size := int(span.Start), span.End-span.Start
		if size-1 >= 8 || start+8 > len(data) { // size is unsigned, so 0 wraps around
			return i
		}
		digits := binary.LittleEndian.Uint64(data[start:start+8]) ^ asciiZeros
		word := digits << ((64 - 8*size) & 63)
		if (word|(word+nonDigitBias))&highBits != 0 || uint8(digits) == 0 {
			return i
		}
		dst[i] = hashWord(combineEightDigits(word), intSeed)
	}
	return len(spans)
}

// combineEightDigits returns the number whose decimal digits are the bytes of word. Each
// step combines adjacent pairs, into numbers of 2, then 4, then 8 digits.
func combineEightDigits(word uint64) uint64 {
	word = word * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	word = word * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}
