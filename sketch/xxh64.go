package sketch

import (
	"encoding/binary"
	"math/bits"
)

// This file implements XXH64, because cespare/xxhash accepts a seed only in its streaming
// API, which is slow for short inputs such as key values.

// prime1 to prime5 and stripeBytes are defined by the XXH64 specification.
const (
	prime1 = 0x9E3779B185EBCA87
	prime2 = 0xC2B2AE3D27D4EB4F
	prime3 = 0x165667B19E3779F9
	prime4 = 0x85EBCA77C2B2AE63
	prime5 = 0x27D4EB2F165667C5

	stripeBytes = 32
)

// hashWord returns the XXH64, with seed, of the eight little-endian bytes of word. Unlike
// hashBytes, it is small enough to be inlined.
func hashWord(word, seed uint64) uint64 {
	return finalizeHash(bits.RotateLeft64((seed+prime5+8)^mixLane(0, word), 27)*prime1 + prime4)
}

// hashBytes returns the XXH64 of data with seed.
func hashBytes(data []byte, seed uint64) uint64 {
	h := seed + prime5
	size := uint64(len(data))
	if len(data) >= stripeBytes {
		a, b, c, d := seed+prime1+prime2, seed+prime2, seed, seed-prime1
		for ; len(data) >= stripeBytes; data = data[stripeBytes:] {
			a = mixLane(a, binary.LittleEndian.Uint64(data))
			b = mixLane(b, binary.LittleEndian.Uint64(data[8:]))
			c = mixLane(c, binary.LittleEndian.Uint64(data[16:]))
			d = mixLane(d, binary.LittleEndian.Uint64(data[24:]))
		}
		h = bits.RotateLeft64(a, 1) + bits.RotateLeft64(b, 7) + bits.RotateLeft64(c, 12) + bits.RotateLeft64(d, 18)
		h = mergeLane(mergeLane(mergeLane(mergeLane(h, a), b), c), d)
	}
	h += size
	for ; len(data) >= 8; data = data[8:] {
		h = bits.RotateLeft64(h^mixLane(0, binary.LittleEndian.Uint64(data)), 27)*prime1 + prime4
	}
	if len(data) >= 4 {
		h = bits.RotateLeft64(h^uint64(binary.LittleEndian.Uint32(data))*prime1, 23)*prime2 + prime3
		data = data[4:]
	}
	for _, b := range data {
		h = bits.RotateLeft64(h^uint64(b)*prime5, 11) * prime1
	}
	return finalizeHash(h)
}

// mixLane returns the accumulator lane after applying XXH64's round function to word.
func mixLane(lane, word uint64) uint64 { return bits.RotateLeft64(lane+word*prime2, 31) * prime1 }

func mergeLane(h, lane uint64) uint64 { return (h^mixLane(0, lane))*prime1 + prime4 }

// finalizeHash applies XXH64's avalanche step to the accumulator h.
func finalizeHash(h uint64) uint64 {
	h = (h ^ h>>33) * prime2
	h = (h ^ h>>29) * prime3
	return h ^ h>>32
}
