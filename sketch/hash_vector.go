package sketch

import (
	"fmt"
	"math"
	"slices"

	"github.com/unskew/unskew/schema"
)

// ErrTooLong is wrapped by the error for a value of more than MaxValueBytes.
var ErrTooLong = fmt.Errorf("over the key length limit of %d bytes", MaxValueBytes)

// hashVector fills dst with the hashes of the rows [start, start+len(dst)) of column; cache
// is passed to hashValuesAsText. The hash of a NULL row is unspecified. hasNonInteger is true if
// any text value is not a canonical integer.
func hashVector(column *schema.Vector, dst []uint64, start int, cache *hashCache) (hasNonInteger bool, err error) {
	if len(column.Int64s) == 0 {
		return hashSpans(column, dst, start)
	}
	words := column.Int64s[start:][:len(dst)]
	switch column.Type.Kind {
	case schema.Int:
		for i, word := range words {
			dst[i] = hashWord(uint64(word), intSeed)
		}
	case schema.Float:
		for i, word := range words {
			dst[i] = hashFloat(math.Float64frombits(uint64(word)))
		}
	case schema.Timestamp:
		for i, word := range words {
			dst[i] = hashTimestamp(word, column.GetNanos(start+i))
		}
	default:
		hashValuesAsText(column, dst, start, cache)
	}
	return false, nil
}

// hashValuesAsText implements hashVector for dates, decimals and booleans, which are hashed by
// their canonical text. It memoizes the hashes in cache, because formatting is much slower
// than hashing and values often repeat.
func hashValuesAsText(column *schema.Vector, dst []uint64, start int, cache *hashCache) {
	if cache.slots == nil || cache.columnType != column.Type {
		*cache = hashCache{columnType: column.Type, slots: new([hashCacheSlotCount]cachedHash)}
		for i := range cache.slots {
			cache.slots[i].word = ^int64(i) // this word maps to a different slot, so no lookup matches it
		}
	}
	buffer := make([]byte, 0, 48) // 48 bytes fit a 38-digit decimal with its sign and decimal point
	for i, word := range column.Int64s[start:][:len(dst)] {
		slot := &cache.slots[uint64(word)%hashCacheSlotCount]
		if slot.word != word {
			slot.word = word
			if column.Type.Kind == schema.Decimal {
				slot.hash = hashDecimal(buffer, word, column.Type.Scale)
			} else {
				slot.hash = hashBytes(column.AppendText(buffer, start+i), textSeed)
			}
		}
		dst[i] = slot.hash
	}
}

// hashCacheSlotCount is the number of slots in a hashCache. The dates of 44 consecutive
// years map to distinct slots.
const hashCacheSlotCount = 1 << 14

// hashCache is a direct-mapped cache from a Vector.Int64s value of type columnType to its
// key hash.
type hashCache struct {
	columnType schema.Type
	slots      *[hashCacheSlotCount]cachedHash
}

type cachedHash struct {
	word int64
	hash uint64
}

// hashSpans implements hashVector for a column that stores its values as text in
// column.Spans.
func hashSpans(column *schema.Vector, dst []uint64, start int) (hasNonInteger bool, err error) {
	spans := column.Spans[start:][:len(dst)]
	data := slices.Clip(column.Bytes) // parseCanonicalInt may read up to a slice's capacity
	if kind := column.Type.Kind; kind == schema.Float || kind == schema.Timestamp || kind == schema.Decimal {
		for i, span := range spans {
			dst[i] = hashCanonicalText(kind, data[span.Start:span.End])
		}
		return false, nil
	}
	for i := 0; i < len(spans); i++ {
		text := data[spans[i].Start:spans[i].End]
		if len(text) > 0 && len(text) <= len("-9223372036854775808") && text[0] <= '9' {
			if n, ok := parseCanonicalInt(text); ok {
				dst[i] = hashWord(uint64(n), intSeed)
				if len(text) <= 8 {
					i += hashShortInts(dst[i+1:], spans[i+1:], data)
				}
				continue
			}
		}
		if column.IsNull(start + i) {
			continue
		}
		if len(text) > MaxValueBytes {
			return false, fmt.Errorf("a value of %d bytes is %w", len(text), ErrTooLong)
		}
		dst[i] = hashBytes(text, textSeed)
		hasNonInteger = true
	}
	return hasNonInteger, nil
}
