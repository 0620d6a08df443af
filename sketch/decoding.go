package sketch

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

// ErrCorrupt is wrapped by the error that UnmarshalBinary returns for data that is not a
// valid encoding.
var ErrCorrupt = errors.New("the sketch is corrupt")

// UnmarshalBinary implements encoding.BinaryUnmarshaler. It keeps no reference to data,
// and does not modify s if it returns an error.
func (s *Summary) UnmarshalBinary(data []byte) error {
	if len(data) == 0 {
		return fmt.Errorf("%w: it is empty", ErrCorrupt)
	}
	if data[0] != encodingVersion {
		return fmt.Errorf("the sketch has format %d, and this version of unskew reads only %d", data[0], encodingVersion)
	}
	var decoded Summary
	d := decoder{data: data[1:]}
	decoded.nonIntegerExamples = packedKey(d.readLengthPrefixedBytes("non-integer examples")).unpackValues()
	d.readFrequencySketch(&decoded.nonNullKeys, len(decoded.nonIntegerExamples))
	d.readFrequencySketch(&decoded.nullKeys, len(decoded.nonIntegerExamples))
	if len(d.data) > 0 {
		d.recordError("it has %d trailing bytes", len(d.data))
	}
	if decoded.RowCount() > MaxRows {
		d.recordError("total row count is %d, expected at most %d", decoded.RowCount(), MaxRows)
	}
	if d.err != nil {
		return d.err
	}
	*s = decoded
	return nil
}

// decoder reads an encoded Summary from data. Once err is set, every read returns a zero
// value. The field parameter of its methods names the decoded value in error messages.
type decoder struct {
	data []byte
	err  error
}

// recordError sets d.err to ErrCorrupt with the message from format and args, unless d.err
// is already set. It also discards the remaining d.data.
func (d *decoder) recordError(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("%w: %s", ErrCorrupt, fmt.Sprintf(format, args...))
	}
	d.data = nil
}

// readCount reads an unsigned varint. If the varint is invalid or exceeds limit, it records
// an error that names field, and returns 0.
func (d *decoder) readCount(field string, limit int64) int64 {
	count, size := binary.Uvarint(d.data)
	switch {
	case d.err != nil:
		return 0
	case size <= 0:
		d.recordError("%s: truncated or invalid varint", field)
		return 0
	case count > uint64(limit):
		d.recordError("%s is %d, expected at most %d", field, count, limit)
		return 0
	}
	d.data = d.data[size:]
	return int64(count)
}

func (d *decoder) readBytes(field string, size int64) []byte {
	if size > int64(len(d.data)) {
		d.recordError("%s: %d bytes remain, expected %d", field, len(d.data), size)
		return nil
	}
	value := d.data[:size]
	d.data = d.data[size:]
	return value
}

func (d *decoder) readLengthPrefixedBytes(field string) []byte {
	return d.readBytes(field, d.readCount(field, math.MaxInt64))
}

func (d *decoder) readHash(field string) uint64 {
	value := d.readBytes(field, 8)
	if d.err != nil {
		return 0
	}
	return binary.LittleEndian.Uint64(value)
}

// readFrequencySketch decodes a sketch into f, which must be empty. It records an error
// unless each tracked key has columnCount values.
func (d *decoder) readFrequencySketch(f *FrequencySketch, columnCount int) {
	f.rowCount = d.readCount("row count", MaxRows)
	f.threshold = d.readCount("threshold", f.rowCount/thresholdDivisor)
	remainingRows := f.rowCount
	for i := range d.readCount("tracked key count", f.rowCount) {
		hash := d.readHash("tracked key's hash")
		rows := d.readCount("tracked key's row count", remainingRows)
		maxError := d.readCount("tracked key's maximum error", f.threshold)
		key := packedKey(d.readLengthPrefixedBytes("tracked key's value"))
		switch valueCount := len(key.unpackValues()); {
		case rows == 0:
			d.recordError("tracked key %d has no rows", i)
		case valueCount == 0:
			d.recordError("tracked key %d is empty or malformed", i)
		case valueCount != columnCount:
			d.recordError("tracked key %d has %d columns, expected %d", i, valueCount, columnCount)
		case f.tracked.containsHash(hash):
			d.recordError("tracked key %d repeats an earlier hash", i)
		}
		if d.err != nil {
			return
		}
		f.admitKey(hash, rows, maxError, key)
		remainingRows -= rows
	}
	switch isApproximate := d.readCount("approximate flag", 1) == 1; {
	case isApproximate:
		d.readApproximateState(f)
	case remainingRows != 0:
		d.recordError("the keys of an exact table have %d rows, expected %d", f.rowCount-remainingRows, f.rowCount)
	case f.threshold != 0:
		d.recordError("the threshold of an exact table is %d, expected 0", f.threshold)
	case f.tracked.len > SampleSize:
		d.recordError("an exact table has %d keys, expected at most %d", f.tracked.len, SampleSize)
	}
}

// readApproximateState decodes f.approximate. It records an error if a tracked key's row
// count exceeds the upper bound from the decoded state.
func (d *decoder) readApproximateState(f *FrequencySketch) {
	state := newApproximateState()
	f.approximate = state
	for i := range state.countMin {
		for j := range &state.countMin[i] {
			state.countMin[i][j] = uint32(d.readCount("Count-Min counter", min(f.rowCount, saturatedCounter)))
		}
	}
	d.readSample(&state.sampler, f.rowCount)
	for slot := range f.tracked.iterateEntries() {
		if bound := f.GetCount(slot.Hash).Max; slot.Rows > bound {
			d.recordError("a tracked key has %d rows, above its upper bound of %d", slot.Rows, bound)
		}
	}
	d.readHyperLogLog(&state.distinct)
}

// readSample decodes a KMV sample into sampler. It records an error if the sampled keys'
// total row count exceeds rowCount.
func (d *decoder) readSample(sampler *kmvSampler, rowCount int64) {
	sampler.limit = d.readHash("sample limit")
	remainingRows := rowCount
	for i := range d.readCount("sampled key count", SampleSize) {
		hash := d.readHash("sampled key's hash")
		rows := d.readCount("sampled key's row count", remainingRows)
		switch {
		case rows == 0:
			d.recordError("sampled key %d has no rows", i)
		case hash > sampler.limit:
			d.recordError("the hash of sampled key %d is above the sample's limit", i)
		case sampler.containsHash(hash):
			d.recordError("sampled key %d repeats an earlier hash", i)
		}
		if d.err != nil {
			return
		}
		sampler.insertEntry(hash, rows, struct{}{})
		remainingRows -= rows
	}
}

// readHyperLogLog decodes a HyperLogLog into distinct. It accepts only the dense encoding of
// package hyperloglog, with precision hllPrecision.
func (d *decoder) readHyperLogLog(distinct *distinctCounter) {
	const (
		headerBytes    = 8
		precisionIndex = 1
		isSparseIndex  = 3
		expectedBytes  = headerBytes + 1<<hllPrecision
	)
	switch encoded := d.readLengthPrefixedBytes("HyperLogLog"); {
	case len(encoded) != expectedBytes:
		d.recordError("the HyperLogLog has %d bytes, expected %d", len(encoded), expectedBytes)
	case encoded[precisionIndex] != hllPrecision:
		d.recordError("the HyperLogLog has precision %d, expected %d", encoded[precisionIndex], hllPrecision)
	case encoded[isSparseIndex] != 0:
		d.recordError("the HyperLogLog is sparse, expected dense")
	default:
		if err := distinct.hll.UnmarshalBinary(encoded); err != nil {
			d.recordError("HyperLogLog: %v", err)
		}
	}
}
