package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/parquet-go/bitpack"

	"github.com/unskew/unskew/schema"
)

var (
	errTruncatedRuns   = errors.New("a page has fewer values than its header declares")
	errDictionaryIndex = errors.New("a dictionary index is out of range")
)

// rleDecoder decodes Parquet's RLE/bit-packing hybrid encoding, which stores levels and
// dictionary indices. parquet-go's decoder expands every run of a page, with no limit on the
// declared run lengths. rleDecoder counts an RLE run in constant time.
type rleDecoder struct {
	data  []byte // the encoded bytes after the current run
	width uint

	repeats          int // the number of remaining repetitions of value in an RLE run
	value            int32
	packed           []byte  // the remainder of a bit-packed run
	groups           int     // the number of 8-value groups in packed
	unpacked         []int32 // values decoded from packed and not yet consumed
	buffer, filtered [8 * bufferGroups]int32
	// filterCredit is the number of values that filterOutValue has removed minus the number that
	// it has retained, capped at maxFilterCredit. When filterCredit becomes negative, countBatchValues
	// stops filtering until the next page.
	filterCredit int
	padded       []byte
}

const (
	bufferGroups = 64
	// maxFilterCredit is the initial and maximum filterCredit, equal to the capacity of four
	// buffers. The value is empirical: a larger value tolerates more buffers without a hot key,
	// but spends more time filtering a uniformly distributed column.
	maxFilterCredit = 4 * 8 * bufferGroups
)

func (r *rleDecoder) resetInput(data []byte, width int) error {
	if width > 32 {
		return fmt.Errorf("a page's bit width is %d, expected at most 32", width)
	}
	if cap(data)-len(data) < paddingBytes {
		r.padded = schema.ResizeSlice(r.padded, len(data)+paddingBytes)
		data = r.padded[:copy(r.padded, data)]
	}
	r.data = data
	r.width = uint(width)
	r.repeats = 0
	r.groups = 0
	r.unpacked = nil
	r.filterCredit = maxFilterCredit
	return nil
}

// ensureRun reads run headers until the current run has at least one unread value.
func (r *rleDecoder) ensureRun() error {
	for r.groups == 0 && r.repeats == 0 && len(r.unpacked) == 0 {
		header, n := binary.Uvarint(r.data)
		if n <= 0 || header >= 1<<32 {
			return errTruncatedRuns
		}
		count := int(header >> 1)
		data := r.data[n:]
		if header&1 == 1 {
			// Some writers omit the unused trailing bytes of the last group, so limit size to len(data).
			size := min(count*int(r.width), len(data))
			r.packed, r.data = data[:size], data[size:]
			r.groups = count
			if r.width > 0 {
				r.groups = (size + int(r.width) - 1) / int(r.width)
			}
			continue
		}
		size := int(r.width+7) / 8
		if size > len(data) {
			return errTruncatedRuns
		}
		r.value = int32(binary.LittleEndian.Uint32(data[:4]) & (1<<(8*size) - 1))
		r.data = data[size:]
		r.repeats = count
	}
	return nil
}

// unpackValues consumes and returns at most maxCount values of the current bit-packed run.
func (r *rleDecoder) unpackValues(maxCount int) []int32 {
	if len(r.unpacked) == 0 {
		r.unpackGroups()
	}
	values := r.unpacked[:min(maxCount, len(r.unpacked))]
	r.unpacked = r.unpacked[len(values):]
	return values
}

func (r *rleDecoder) unpackGroups() {
	groups := min(r.groups, bufferGroups)
	r.unpacked = r.buffer[:8*groups]
	if r.width == 0 {
		clear(r.unpacked)
	} else {
		bitpack.Unpack(r.unpacked, r.packed, r.width)
	}
	r.packed = r.packed[min(groups*int(r.width), len(r.packed)):]
	r.groups -= groups
}

// readValues decodes the next len(dst) values into dst. It returns errTruncatedRuns if fewer
// values remain.
func (r *rleDecoder) readValues(dst []int32) error {
	for len(dst) > 0 {
		if err := r.ensureRun(); err != nil {
			return err
		}
		if r.repeats == 0 {
			dst = dst[copy(dst, r.unpackValues(len(dst))):]
			continue
		}
		n := min(r.repeats, len(dst))
		for i := range dst[:n] {
			dst[i] = r.value
		}
		dst = dst[n:]
		r.repeats -= n
	}
	return nil
}

// countValues increments counts[v] for each v of the next valueCount values.
func (r *rleDecoder) countValues(counts []int64, valueCount int) error {
	for valueCount > 0 {
		if err := r.ensureRun(); err != nil {
			return err
		}
		switch {
		case r.repeats > 0:
			if uint(r.value) >= uint(len(counts)) {
				return errDictionaryIndex
			}
			consumed := min(r.repeats, valueCount)
			counts[r.value] += int64(consumed)
			r.repeats -= consumed
			valueCount -= consumed
		case r.width == 1 && len(counts) >= 2 && len(r.unpacked) == 0 && valueCount >= 8: // fast path for 1-bit definition levels
			groups := min(r.groups, valueCount/8)
			ones := 0
			for _, group := range r.packed[:groups] {
				ones += bits.OnesCount8(group)
			}
			counts[0] += int64(8*groups - ones)
			counts[1] += int64(ones)
			r.packed = r.packed[groups:]
			r.groups -= groups
			valueCount -= 8 * groups
		default:
			values := r.unpackValues(valueCount)
			valueCount -= len(values)
			if !r.countBatchValues(counts, values) {
				return errDictionaryIndex
			}
		}
	}
	return nil
}

// countBatchValues increments counts[v] for each v in values, and returns false if a v is out of
// range. While r.filterCredit is non-negative, it first counts and removes a probable hot
// value, because consecutive increments of one counter form a store-to-load dependency
// chain.
func (r *rleDecoder) countBatchValues(counts []int64, values []int32) bool {
	// Use the middle value as the candidate. values[0] is unlikely to be the hot value, because
	// a bit-packed run starts where the hot value's RLE run ends.
	hotValue := values[len(values)/2]
	others := values
	if r.filterCredit >= 0 && uint(hotValue) < uint(len(counts)) {
		others = filterOutValue(&r.filtered, values, hotValue)
		counts[hotValue] += int64(len(values) - len(others))
		r.filterCredit = min(r.filterCredit+len(values)-2*len(others), maxFilterCredit)
	}
	for _, v := range others {
		if uint(v) >= uint(len(counts)) {
			return false
		}
		counts[v]++
	}
	return true
}

// filterOutValue copies the elements of values that differ from excluded into dst, and
// returns the filled prefix of dst. It has no data-dependent branches.
func filterOutValue(dst *[8 * bufferGroups]int32, values []int32, excluded int32) []int32 {
	var n uint64
	appendUnlessExcluded := func(v int32) {
		dst[n%uint64(len(dst))] = v
		n += -uint64(uint32(v^excluded)) >> 63 // adds 1 if v != excluded, and otherwise 0
	}
	for ; len(values) >= 4; values = values[4:] {
		appendUnlessExcluded(values[0])
		appendUnlessExcluded(values[1])
		appendUnlessExcluded(values[2])
		appendUnlessExcluded(values[3])
	}
	for _, v := range values {
		appendUnlessExcluded(v)
	}
	return dst[:n]
}
