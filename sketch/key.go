package sketch

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/unskew/unskew/schema"
)

// MaxValueBytes is the maximum length in bytes of one column value in a Key.
const MaxValueBytes = 64 << 10

// Key is a tuple of values, one for each key column.
type Key []schema.Value

// HasNull reports whether any value in k is NULL, in which case k matches no key under SQL's
// = operator.
func (k Key) HasNull() bool {
	return slices.ContainsFunc(k, func(v schema.Value) bool { return v.Null })
}

// Hash returns the hash that identifies k in a Summary. types[i] is the type of k[i].
func (k Key) Hash(types []schema.Type) uint64 {
	tupleHash := uint64(sparkSeed)
	for i, v := range k {
		h := uint64(NullHash)
		if !v.Null {
			h = hashCanonicalText(types[i].Kind, []byte(v.Text))
		}
		if len(k) == 1 {
			return h
		}
		tupleHash = hashWord(h, tupleHash)
	}
	return tupleHash
}

// Compare returns -1, 0 or +1 as k sorts before, equal to or after other. It compares the
// columns in order by their text, with NULL first.
func (k Key) Compare(other Key) int {
	return slices.CompareFunc(k, other, func(a, b schema.Value) int {
		return cmp.Or(cmp.Compare(boolToInt(b.Null), boolToInt(a.Null)), cmp.Compare(a.Text, b.Text))
	})
}

// packedKey is a Key encoded as one string. Each value is a varint followed by its text; the
// varint is 0 for NULL and otherwise the text length plus 1.
type packedKey string

func (k Key) packValues() packedKey {
	var packed []byte
	for _, value := range k {
		packed = appendPackedValue(packed, []byte(value.Text), value.Null)
	}
	return packedKey(packed)
}

func appendPackedValue(packed, text []byte, isNull bool) []byte {
	if isNull {
		return append(packed, 0)
	}
	return append(binary.AppendUvarint(packed, uint64(len(text))+1), text...)
}

// unpackValues returns the Key that p encodes, or nil if p is malformed.
func (p packedKey) unpackValues() Key {
	var key Key
	for len(p) > 0 {
		size, n := binary.Uvarint([]byte(p[:min(len(p), binary.MaxVarintLen64)]))
		if n <= 0 || size > uint64(len(p)-n)+1 {
			return nil
		}
		end := n + max(int(size)-1, 0)
		key = append(key, schema.Value{Text: string(p[n:end]), Null: size == 0})
		p = p[end:]
	}
	return key
}

// boolToInt returns 1 for true and 0 for false. It compiles without a branch.
func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}
