package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/float16"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
)

func newShortPageError(size, valueCount int) error {
	return fmt.Errorf("a page's %d bytes do not contain the %d values that its header declares", size, valueCount)
}

// valueDecoder decodes a page's non-NULL values into its Vector, which aliases the page
// where no conversion is required.
type valueDecoder struct {
	schema.Vector
	decoded []byte // the page's values, converted to PLAIN from a different encoding
	offsets []uint32
	spans   []schema.Span
	owned   schema.Vector // the buffer for values that cannot alias the page
	widened schema.Vector // the buffer for values converted to the table's column type
}

// decodeValues decodes valueCount values of the leaf l from data, which uses encoding, into
// v.Vector. It then applies toTable to the values.
func (v *valueDecoder) decodeValues(l *leaf, toTable conversion, encoding format.Encoding, data []byte, valueCount int) error {
	if err := v.decodeStoredValues(l, encoding, data, valueCount); err != nil {
		return err
	}
	return toTable.convertValues(&v.Vector, &v.widened)
}

func (v *valueDecoder) decodeStoredValues(l *leaf, encoding format.Encoding, data []byte, valueCount int) (err error) {
	v.owned.Type = l.keyType
	v.owned.Reset()
	v.Vector = schema.Vector{Type: l.keyType}
	switch {
	case valueCount == 0:
		return nil
	case valueCount > maxPageBytes/8: // an RLE run of a few bytes can declare a valueCount whose int64 values exceed maxPageBytes
		return errcode.Limit.Errorf("a page of %d values exceeds the limit of %d bytes", valueCount, maxPageBytes)
	case l.physicalType == format.Boolean:
		return v.decodeBooleans(encoding, data, valueCount)
	case l.physicalType == format.ByteArray:
		return v.decodeByteArrays(encoding, data, valueCount)
	case encoding != format.Plain:
		data, err = v.decodeToPlainEncoding(l, encoding, data)
		if err != nil {
			return err
		}
	}
	size := l.fixedLength
	if l.physicalType != format.FixedLenByteArray {
		size = []int{format.Int32: 4, format.Int64: 8, format.Int96: 12, format.Float: 4, format.Double: 8}[l.physicalType]
	}
	if size <= 0 || len(data)/size < valueCount {
		return newShortPageError(len(data), valueCount)
	}
	v.convertFixedWidthValues(l, data[:valueCount*size], valueCount)
	return nil
}

func (v *valueDecoder) decodeToPlainEncoding(l *leaf, encoding format.Encoding, data []byte) (plain []byte, err error) {
	defer source.RecoverDecoderPanic(&err)
	switch decoder := parquet.LookupEncoding(encoding); l.physicalType {
	case format.Int32:
		plain, err = decodeTypedValues(decoder.DecodeInt32, v.decoded, data)
	case format.Int64:
		plain, err = decodeTypedValues(decoder.DecodeInt64, v.decoded, data)
	case format.Float:
		plain, err = decodeTypedValues(decoder.DecodeFloat, v.decoded, data)
	case format.Double:
		plain, err = decodeTypedValues(decoder.DecodeDouble, v.decoded, data)
	case format.FixedLenByteArray:
		plain, err = decoder.DecodeFixedLenByteArray(v.decoded[:0], data, l.fixedLength)
	default:
		err = fmt.Errorf("%s cannot be encoded as %s", l.physicalType, encoding)
	}
	v.decoded = plain
	return plain, err
}

func decodeTypedValues[T any](decode func([]T, []byte) ([]T, error), buffer, data []byte) ([]byte, error) {
	out, err := decode(unsafecast.Slice[T](buffer[:0]), data)
	return unsafecast.Slice[byte](out), err
}

// convertFixedWidthValues sets v.Vector to the valueCount PLAIN-encoded values in data.
func (v *valueDecoder) convertFixedWidthValues(l *leaf, data []byte, valueCount int) {
	switch {
	case l.physicalType == format.Int64 && l.isUnsigned:
		schema.SetUint64s(&v.owned, unsafecast.Slice[uint64](data))
	case l.physicalType == format.Int64 && l.keyType.Kind == schema.Timestamp:
		schema.SetTimestamps(&v.owned, unsafecast.Slice[int64](data), l.unit)
	case l.physicalType == format.Int64, l.physicalType == format.Double:
		v.Int64s = unsafecast.Slice[int64](data)
		return
	case l.physicalType == format.Int32 && l.isUnsigned:
		schema.SetInts(&v.owned, unsafecast.Slice[uint32](data))
	case l.physicalType == format.Int32:
		schema.SetInts(&v.owned, unsafecast.Slice[int32](data))
	case l.physicalType == format.Float:
		schema.SetFloats(&v.owned, unsafecast.Slice[float32](data))
	case l.physicalType == format.Int96:
		const unixEpoch = 2440588 // the Julian day number of 1970-01-01
		for value := range slices.Chunk(data, 12) {
			nanos, day := int64(binary.LittleEndian.Uint64(value)), int64(int32(binary.LittleEndian.Uint32(value[8:])))
			v.owned.Int64s = append(v.owned.Int64s, (day-unixEpoch)*schema.MicrosPerDay+nanos/1000)
		}
	case l.keyType.Kind == schema.Float:
		for _, half := range unsafecast.Slice[uint16](data) {
			v.owned.Int64s = append(v.owned.Int64s, int64(math.Float64bits(float64(float16.FromBits(half).Float32()))))
		}
	case l.isUUID:
		schema.SetUUIDs(&v.owned, data)
	default:
		v.spans = schema.MakeFixedWidthSpans(v.spans, valueCount, l.fixedLength)
		v.setBytes(data)
		return
	}
	v.Vector = v.owned
}

func (v *valueDecoder) decodeBooleans(encoding format.Encoding, data []byte, valueCount int) error {
	if encoding == format.RLE && len(data) >= 4 {
		var bits rleDecoder
		if err := bits.resetInput(data[4:], 1); err != nil {
			return err
		}
		for batch := make([]int32, batchRows); len(v.owned.Int64s) < valueCount; {
			batch = batch[:min(len(batch), valueCount-len(v.owned.Int64s))]
			if err := bits.readValues(batch); err != nil {
				return err
			}
			for _, bit := range batch {
				v.owned.Int64s = append(v.owned.Int64s, int64(bit))
			}
		}
	} else if encoding == format.Plain && 8*len(data) >= valueCount {
		for i := range valueCount {
			v.owned.Int64s = append(v.owned.Int64s, int64(data[i/8]>>(i%8)&1))
		}
	} else {
		return fmt.Errorf("a page of %d bytes in %s does not contain %d booleans", len(data), encoding, valueCount)
	}
	v.Vector = v.owned
	return nil
}

func (v *valueDecoder) decodeByteArrays(encoding format.Encoding, data []byte, valueCount int) (err error) {
	if encoding != format.Plain {
		if err := v.decodeByteArrayOffsets(encoding, data); err != nil {
			return err
		}
		if len(v.offsets) != valueCount+1 {
			return fmt.Errorf("a page has %d values, but its header declares %d", len(v.offsets)-1, valueCount)
		}
		v.spans = schema.MakeOffsetSpans(v.spans, v.offsets)
		v.setBytes(v.decoded)
		return nil
	}
	if len(data)/4 < valueCount {
		return newShortPageError(len(data), valueCount)
	}
	v.spans = schema.ResizeSlice(v.spans, valueCount)
	if !findLengthPrefixedSpans(v.spans, data) {
		return newShortPageError(len(data), valueCount)
	}
	v.setBytes(data)
	return nil
}

func (v *valueDecoder) decodeByteArrayOffsets(encoding format.Encoding, data []byte) (err error) {
	defer source.RecoverDecoderPanic(&err)
	v.decoded, v.offsets, err = parquet.LookupEncoding(encoding).DecodeByteArray(v.decoded[:0], data, v.offsets[:0])
	return err
}

// findLengthPrefixedSpans fills spans from data, in which each value follows its 4-byte
// length. It reports whether data contains all len(spans) values.
func findLengthPrefixedSpans(spans []schema.Span, data []byte) bool {
	end := 0
	for i := 0; i < len(spans); {
		if end+4 > len(data) {
			return false
		}
		// The inner loop handles a run of values of equal size. Within a run, the next offset does
		// not depend on a memory load, which shortens the dependency chain.
		size := binary.LittleEndian.Uint32(data[end:])
		for same := true; same; same = i < len(spans) && end+4 <= len(data) && binary.LittleEndian.Uint32(data[end:]) == size {
			spans[i] = schema.Span{Start: uint32(end + 4), End: uint32(end+4) + size}
			i++
			end += 4 + int(size)
		}
	}
	return end <= len(data)
}

// setBytes sets v.Vector to the values at v.spans in data. If v.Type is a decimal, it
// decodes each value as a big-endian two's complement integer.
func (v *valueDecoder) setBytes(data []byte) {
	if v.Type.Kind != schema.Decimal {
		v.Spans, v.Bytes = v.spans, data
		return
	}
	defer func() { v.Vector = v.owned }()
	for _, span := range v.spans {
		word, fits := decodeInt64Decimal(data[span.Start:span.End])
		if !fits {
			break
		}
		v.owned.Int64s = append(v.owned.Int64s, word)
	}
	if len(v.owned.Int64s) == len(v.spans) {
		return
	}
	v.owned.Reset()
	var n, modulus big.Int
	var digits []byte
	for _, span := range v.spans {
		value := data[span.Start:span.End]
		n.SetBytes(value)
		if len(value) > 0 && value[0] >= 0x80 {
			n.Sub(&n, modulus.Lsh(big.NewInt(1), uint(8*len(value))))
		}
		digits = n.Append(digits[:0], 10)
		v.owned.AppendUnscaledDecimal(digits)
	}
}

func decodeInt64Decimal(value []byte) (word int64, fits bool) {
	if len(value) > 0 {
		word = int64(int8(value[0])) >> 8
	}
	for _, b := range value {
		if word<<8>>8 != word {
			return 0, false
		}
		word = word<<8 | int64(b)
	}
	return word, true
}
