package sketch

import (
	"cmp"
	"encoding/binary"
	"slices"
)

// encodingVersion is the format version, stored in the first byte of an encoded Summary.
// docs/formats.md specifies the format.
const encodingVersion = 2

// approximateBytesHint is the buffer capacity that appendBinary reserves for an
// approximateState. It covers 3-byte varints for the Count-Min counters (384 KiB), the KMV
// sample at 12 bytes per key (192 KiB), and the HyperLogLog (64 KiB).
const approximateBytesHint = 640 << 10

// MarshalBinary implements encoding.BinaryMarshaler.
func (s *Summary) MarshalBinary() ([]byte, error) {
	data := appendLengthPrefixedBytes([]byte{encodingVersion}, Key(s.nonIntegerExamples).packValues())
	data, err := s.nonNullKeys.appendBinary(data)
	if err != nil {
		return nil, err
	}
	return s.nullKeys.appendBinary(data)
}

func (f *FrequencySketch) appendBinary(data []byte) ([]byte, error) {
	type entry struct {
		HashCount
		*trackedKey
	}
	entries := make([]entry, 0, f.tracked.len)
	for slot, tracked := range f.tracked.iterateEntries() {
		entries = append(entries, entry{slot, tracked})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.Hash, b.Hash) })

	data = appendCounts(data, f.rowCount, f.threshold, int64(len(entries)))
	for _, e := range entries {
		data = binary.LittleEndian.AppendUint64(data, e.Hash)
		data = appendCounts(data, e.Rows, e.maxError)
		data = appendLengthPrefixedBytes(data, e.key)
	}
	if f.approximate == nil {
		return append(data, 0), nil
	}

	data = append(slices.Grow(data, approximateBytesHint), 1)
	for i := range f.approximate.countMin {
		for _, counter := range &f.approximate.countMin[i] {
			data = binary.AppendUvarint(data, uint64(counter))
		}
	}
	sample := f.BuildKMVSample()
	data = binary.LittleEndian.AppendUint64(data, sample.Limit)
	data = appendCounts(data, int64(len(sample.Keys)))
	for _, key := range sample.Keys {
		data = binary.LittleEndian.AppendUint64(data, key.Hash)
		data = appendCounts(data, key.Rows)
	}
	registers, err := f.approximate.distinct.hll.MarshalBinary()
	return appendLengthPrefixedBytes(data, registers), err
}

func appendCounts(data []byte, counts ...int64) []byte {
	for _, count := range counts {
		data = binary.AppendUvarint(data, uint64(count))
	}
	return data
}

func appendLengthPrefixedBytes[T ~string | ~[]byte](data []byte, value T) []byte {
	return append(binary.AppendUvarint(data, uint64(len(value))), value...)
}
