package spark

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"
	"strconv"
	"strings"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// This file implements Spark's partition hash: 32-bit Murmur3, except that each of the last
// len%4 bytes of a string is mixed as a separate sign-extended word. Murmur3 libraries do
// not provide that variant.

// hashSeed is the seed of Spark's hash() function and of its HashPartitioning.
const hashSeed = 42

// HashKey returns the result of Spark's hash() for key, whose values must be canonical.
// types contains the type of each column.
func HashKey(key sketch.Key, types []schema.Type) int32 {
	return int32(HashJoinKey(key, types, false))
}

// HashJoinKey returns the partition hash of key, whose columns have the given types. If
// nullSafe is true, it hashes two values per column, as Spark does: the column's value, with
// NULL replaced by the type's zero value, and an is-NULL flag.
func HashJoinKey(key sketch.Key, types []schema.Type, nullSafe bool) uint32 {
	h := uint32(hashSeed)
	for i, v := range key {
		switch {
		case v.Null && nullSafe:
			h = HashInt(1, hashValue(types[i], "", h))
		case nullSafe:
			h = HashInt(0, hashValue(types[i], v.Text, h))
		case !v.Null:
			h = hashValue(types[i], v.Text, h)
		}
	}
	return h
}

// hashValue returns the hash, with seed, of the value of type t whose canonical form is
// text. An empty text represents the zero value of t.
func hashValue(t schema.Type, text string, seed uint32) uint32 {
	var word int64
	switch t.Kind {
	case schema.Int:
		word, _ = strconv.ParseInt(text, 10, 64)
	case schema.Bool:
		if text == "true" {
			word = 1
		}
	case schema.Date, schema.Timestamp:
		parsed, err := schema.ParseTime(text)
		switch {
		case err != nil:
		case t.Kind == schema.Date:
			word = parsed.Unix() / (24 * 60 * 60)
		default:
			word = parsed.UnixMicro()
		}
	case schema.Float:
		word = parseFloatBits(text, t.Bits)
	case schema.Decimal:
		unscaled, ok := new(big.Int).SetString(strings.Replace(text, ".", "", 1), 10)
		if !ok {
			unscaled = new(big.Int)
		}
		if t.Precision > maxInlinePrecision {
			return hashBytes(encodeTwosComplement(unscaled), seed)
		}
		word = unscaled.Int64()
	default:
		return hashBytes([]byte(text), seed)
	}
	if t.Bits == 64 || t.Kind == schema.Timestamp || t.Kind == schema.Decimal {
		return finalizeHash(mixWord(mixWord(seed, uint32(word)), uint32(word>>32)), 8)
	}
	return HashInt(int32(word), seed)
}

// parseFloatBits returns the IEEE 754 bits of text as a float of bitSize bits. Every NaN
// becomes Java's canonical NaN.
func parseFloatBits(text string, bitSize int) int64 {
	f, _ := strconv.ParseFloat(text, 64)
	switch {
	case bitSize == 32 && math.IsNaN(f):
		return 0x7fc << 20
	case bitSize == 32:
		return int64(math.Float32bits(float32(f)))
	case math.IsNaN(f):
		return 0x7ff8 << 48
	}
	return int64(math.Float64bits(f))
}

// encodeTwosComplement returns the shortest big-endian two's complement form of n, as
// Java's BigInteger.toByteArray does.
func encodeTwosComplement(n *big.Int) []byte {
	negative := n.Sign() < 0
	if negative {
		n = new(big.Int).Not(n)
	}
	data := n.FillBytes(make([]byte, n.BitLen()/8+1))
	if negative {
		for i := range data {
			data[i] = ^data[i]
		}
	}
	return data
}

// HashInt returns Spark's hash of the 32-bit integer n. seed is the hash of the preceding
// columns.
func HashInt(n int32, seed uint32) uint32 { return finalizeHash(mixWord(seed, uint32(n)), 4) }

func hashBytes(data []byte, h uint32) uint32 {
	size := len(data)
	for ; len(data) >= 4; data = data[4:] {
		h = mixWord(h, binary.LittleEndian.Uint32(data))
	}
	for _, b := range data {
		h = mixWord(h, uint32(int8(b)))
	}
	return finalizeHash(h, size)
}

// mixWord returns the hash state h after the Murmur3 round for word, a 4-byte block.
func mixWord(h, word uint32) uint32 {
	return bits.RotateLeft32(h^bits.RotateLeft32(word*0xcc9e2d51, 15)*0x1b873593, 13)*5 + 0xe6546b64
}

// finalizeHash applies Murmur3's fmix32 to the hash state h of an input of size bytes.
func finalizeHash(h uint32, size int) uint32 {
	h ^= uint32(size)
	h = (h ^ h>>16) * 0x85ebca6b
	h = (h ^ h>>13) * 0xc2b2ae35
	return h ^ h>>16
}

// ComputePartition returns the index of the shuffle partition for hash, which is Spark's
// pmod(hash, partitionCount).
func ComputePartition(hash uint32, partitionCount int) int {
	return (int(int32(hash))%partitionCount + partitionCount) % partitionCount
}
