package sketch

import (
	"iter"
	"math/bits"
	"math/rand/v2"
)

// table maps a hash to a positive row count and a value of type T. It uses linear probing,
// with a load factor of at most 1/2. The zero value is empty.
type table[T any] struct {
	// slots has a power-of-two length. A slot is empty if its Rows is 0.
	slots []HashCount
	// values is parallel to slots. It is a separate array so that a probe reads fewer cache lines.
	values []T
	len    int
	// multiplier and shift define a multiply-shift hash function. multiplier is random, so
	// that an adversary cannot choose keys that collide.
	multiplier uint64
	shift      uint8
}

// minSlotCount is a table's initial slot count. The count grows by a factor of 4 up to
// largeSlotCount (512 KiB of slots), and then by a factor of 2. Both constants are
// empirical: faster growth rehashes less often, but uses more CPU cache.
const minSlotCount, largeSlotCount = 64, 1 << 15

// findSlot returns the index of the slot that contains hash, or of the empty slot where hash
// would be inserted. len(t.slots) must be positive.
func (t *table[T]) findSlot(hash uint64) int {
	i := int(hash * t.multiplier >> (t.shift & 63))
	for t.slots[i].Hash != hash && t.slots[i].Rows != 0 {
		i = (i + 1) & (len(t.slots) - 1)
	}
	return i
}

// findEntry returns the row count and the value stored for hash, or zero values if hash is
// absent.
func (t *table[T]) findEntry(hash uint64) (rows int64, value T) {
	if t.len == 0 {
		return 0, value
	}
	i := t.findSlot(hash)
	return t.slots[i].Rows, t.values[i]
}

func (t *table[T]) containsHash(hash uint64) bool {
	rows, _ := t.findEntry(hash)
	return rows > 0
}

// incrementExistingEntry adds rows to the count of hash, and reports whether hash was present.
func (t *table[T]) incrementExistingEntry(hash uint64, rows int64) bool {
	if t.len == 0 {
		return false
	}
	slot := &t.slots[t.findSlot(hash)]
	if slot.Rows == 0 {
		return false
	}
	slot.Rows += rows
	return true
}

// insertEntry stores rows and value for hash. hash must be absent, and rows must be
// positive.
func (t *table[T]) insertEntry(hash uint64, rows int64, value T) {
	if 2*t.len >= len(t.slots) {
		t.rehashEntries(max(minSlotCount, min(4*len(t.slots), max(2*len(t.slots), largeSlotCount))))
	}
	i := t.findSlot(hash)
	t.slots[i] = HashCount{hash, rows}
	t.values[i] = value
	t.len++
}

// iterateEntries yields each entry's HashCount and a pointer to its value, in unspecified
// order. The caller may modify the value.
func (t *table[T]) iterateEntries() iter.Seq2[HashCount, *T] {
	return func(yield func(HashCount, *T) bool) {
		for i, slot := range t.slots {
			if slot.Rows != 0 && !yield(slot, &t.values[i]) {
				return
			}
		}
	}
}

// removeEntries deletes the entries for which shouldRemove is true. If the load factor is
// then under 1/32, it shrinks the table to a load factor between 1/16 and 1/8.
func (t *table[T]) removeEntries(shouldRemove func(HashCount, *T) bool) {
	if t.len == 0 {
		return
	}
	// Every retained entry is reinserted, which avoids tombstones. The scan starts at an empty
	// slot, so each reinsertion probes only slots that have already been processed.
	start := 0
	for t.slots[start].Rows != 0 {
		start++
	}
	mask := len(t.slots) - 1
	for offset := range t.slots {
		i := (start + offset) & mask
		slot, value := t.slots[i], t.values[i]
		if slot.Rows == 0 {
			continue
		}
		isRemoved := shouldRemove(slot, &t.values[i])
		var zero T
		t.slots[i] = HashCount{}
		t.values[i] = zero
		if isRemoved {
			t.len--
			continue
		}
		i = t.findSlot(slot.Hash)
		t.slots[i] = slot
		t.values[i] = value
	}
	if len(t.slots) > max(minSlotCount, 32*t.len) {
		t.rehashEntries(max(minSlotCount, 8<<bits.Len(uint(t.len))))
	}
}

// rehashEntries moves the entries to slotCount new slots, and generates a new t.multiplier.
// slotCount must be a power of two.
func (t *table[T]) rehashEntries(slotCount int) {
	old := *t
	t.slots = make([]HashCount, slotCount)
	t.values = make([]T, slotCount)
	prefaultMemory(t.slots)
	t.multiplier = rand.Uint64() | 1
	t.shift = uint8(64 - bits.TrailingZeros(uint(slotCount)))
	for slot, value := range old.iterateEntries() {
		i := t.findSlot(slot.Hash)
		t.slots[i] = slot
		t.values[i] = *value
	}
}

// prefaultMemory writes to memory, a newly allocated slice, before its first read. A read
// would map the kernel's shared zero page, and the first write would then cause a TLB
// shootdown on every core.
func prefaultMemory[T any](memory []T) { clear(memory) }
