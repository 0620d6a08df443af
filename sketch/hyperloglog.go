package sketch

import (
	"math/bits"

	"github.com/axiomhq/hyperloglog"
)

// hllPrecision is the number of top hash bits that select a HyperLogLog register. The
// standard error is 1.04/sqrt(2^16), or 0.4%.
const hllPrecision = 16

// distinctCounter is a HyperLogLog with a prefilter, mayRaiseRegister, which avoids the
// InsertHash call for nearly every hash that would not change a register.
type distinctCounter struct {
	hll *hyperloglog.Sketch
	// masks[r] applies to the byte that follows the register index in a hash: the hash can raise
	// register r only if the masked bits are all zero. A zero mask accepts every hash, so masks
	// does not have to be merged or encoded.
	masks [1 << hllPrecision]uint8
}

const (
	registerShift = 64 - hllPrecision
	rankByteShift = registerShift - 8
)

func (d *distinctCounter) mayRaiseRegister(hash uint64) bool {
	return uint8(hash>>rankByteShift)&d.masks[hash>>registerShift] == 0
}

func (d *distinctCounter) addHash(hash uint64) {
	d.hll.InsertHash(hash)
	// A later hash can raise this register only if its bits after the register index have more
	// leading zeros than those of hash.
	d.masks[hash>>registerShift] |= ^uint8(0x7f >> bits.LeadingZeros8(uint8(hash>>rankByteShift)))
}
