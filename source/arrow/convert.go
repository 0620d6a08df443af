package arrow

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
)

// converter converts an arrow.Array to a schema.Vector. The vector aliases the array's
// memory where possible, and is valid until the next conversion.
type converter struct {
	owned schema.Vector
	null  []bool

	// The following fields decode dictionary arrays. The values of dictionary are converted
	// once, and cached in converted for all batches that share it.
	values     *converter
	dictionary arrow.ArrayData
	converted  schema.Vector
	indices    []int32
}

func (c *converter) convertArray(a arrow.Array) (schema.Vector, error) {
	c.owned.Type = convertType(a.DataType())
	c.null = c.null[:0]
	c.markNulls(a)
	if dictionary, ok := a.(*array.Dictionary); ok {
		return c.decodeDictionary(dictionary)
	}
	c.owned.Reset()
	column, err := c.convertValues(a)
	column.Null = c.null
	return column, err
}

// markNulls sets c.null[row] for each NULL row of a. Entries that are already true remain
// true.
func (c *converter) markNulls(a arrow.Array) {
	if a.NullN() == 0 {
		return
	}
	if len(c.null) == 0 {
		c.null = schema.ResizeSlice(c.null, a.Len())
		clear(c.null)
	}
	valid := a.NullBitmapBytes()
	offset := a.Data().Offset()
	for row := 0; row < len(c.null); row++ {
		switch bit := offset + row; {
		case len(valid) == 0 || bitutil.BitIsNotSet(valid, bit):
			c.null[row] = true
		case valid[bit/8] == 0xff:
			row += 7 - bit%8
		}
	}
}

func (c *converter) convertValues(a arrow.Array) (schema.Vector, error) {
	out := &c.owned
	switch a := a.(type) {
	case *array.Int64:
		return schema.Vector{Type: out.Type, Int64s: a.Values()}, nil
	case *array.Float64:
		return schema.Vector{Type: out.Type, Int64s: unsafecast.Slice[int64](a.Values())}, nil
	case *array.String:
		return aliasByteValues(out, a)
	case *array.LargeString:
		return aliasByteValues(out, a)
	case *array.Binary:
		return aliasByteValues(out, a)
	case *array.LargeBinary:
		return aliasByteValues(out, a)
	case *array.Int8:
		schema.SetInts(out, a.Values())
	case *array.Int16:
		schema.SetInts(out, a.Values())
	case *array.Int32:
		schema.SetInts(out, a.Values())
	case *array.Uint8:
		schema.SetInts(out, a.Values())
	case *array.Uint16:
		schema.SetInts(out, a.Values())
	case *array.Uint32:
		schema.SetInts(out, a.Values())
	case *array.Uint64:
		schema.SetUint64s(out, a.Values())
	case *array.Date32:
		schema.SetInts(out, a.Values())
	case *array.Decimal32:
		schema.SetInts(out, a.Values())
	case *array.Decimal64:
		schema.SetInts(out, a.Values())
	case *array.Float32:
		schema.SetFloats(out, a.Values())
	case *array.Timestamp:
		schema.SetTimestamps(out, a.Values(), a.DataType().(*arrow.TimestampType).Unit.Multiplier())
	case array.ExtensionArray:
		ids, ok := a.Storage().(*array.FixedSizeBinary)
		if !ok || !isUUID(a.ExtensionType()) {
			return c.convertValues(a.Storage())
		}
		schema.SetUUIDs(out, ids.Data().Buffers()[1].Bytes()[16*ids.Data().Offset():][:16*ids.Len()])
	default:
		return *out, c.convertValuesByRow(a)
	}
	return *out, nil
}

// convertValuesByRow converts a into c.owned one row at a time. It handles the Arrow types that
// have no bulk conversion.
func (c *converter) convertValuesByRow(a arrow.Array) error {
	switch a.(type) {
	case *array.StringView, *array.BinaryView:
		if err := validateValues(a); err != nil {
			return err
		}
	}
	out := &c.owned
	var digits []byte
	for row := range a.Len() {
		switch a := a.(type) {
		case *array.StringView:
			if a.IsNull(row) {
				out.Append(schema.Value{})
			} else {
				out.Append(schema.Value{Text: a.Value(row)})
			}
		case interface{ Value(int) []byte }:
			if len(c.null) > 0 && c.null[row] {
				out.Append(schema.Value{})
			} else {
				out.Append(schema.Value{Text: unsafecast.String(a.Value(row))})
			}
		case *array.Null:
			out.Append(schema.Value{})
		case *array.Boolean:
			out.Int64s = append(out.Int64s, 0)
			if a.Value(row) {
				out.Int64s[row] = 1
			}
		case *array.Date64:
			out.Int64s = append(out.Int64s, int64(arrow.Date32FromTime(a.Value(row).ToTime())))
		case *array.Float16:
			out.Int64s = append(out.Int64s, int64(math.Float64bits(float64(a.Value(row).Float32()))))
		case *array.Decimal128:
			if out.Type.Precision <= 18 {
				out.Int64s = append(out.Int64s, int64(a.Value(row).LowBits()))
				continue
			}
			digits = a.Value(row).BigInt().Append(digits[:0], 10)
			out.AppendUnscaledDecimal(digits)
		case *array.Decimal256:
			digits = a.Value(row).BigInt().Append(digits[:0], 10)
			out.AppendUnscaledDecimal(digits)
		default:
			return errcode.Invalid.Errorf("the Arrow type %s cannot be a key", a.DataType())
		}
	}
	return nil
}

// validateValues returns an error if an offset, view or dictionary index in a is invalid.
func validateValues(a arrow.Array) (err error) {
	defer source.RecoverDecoderPanic(&err)
	if err := array.ValidateFull(a); err != nil {
		return fmt.Errorf("the data is not valid Arrow: %w", err)
	}
	return nil
}

// offsetArray is an Arrow string or binary array whose value offsets have type T.
type offsetArray[T int32 | int64] interface {
	arrow.Array
	ValueOffsets() []T
	ValueBytes() []byte
}

func aliasByteValues[T int32 | int64](out *schema.Vector, a offsetArray[T]) (schema.Vector, error) {
	if a.Len() == 0 {
		return *out, nil
	}
	offsets := a.ValueOffsets()
	bufferBytes := 0
	if buffer := a.Data().Buffers()[2]; buffer != nil {
		bufferBytes = buffer.Len()
	}
	if offsets[0] < 0 || !slices.IsSorted(offsets) || int64(offsets[a.Len()]) > int64(bufferBytes) {
		return schema.Vector{}, fmt.Errorf("the data is not valid Arrow: a column's offsets are not in order within its %d bytes", bufferBytes)
	}
	data := a.ValueBytes()
	if len(data) > math.MaxUint32 {
		return schema.Vector{}, errcode.Limit.Errorf("a batch's key data exceeds the limit of 4 GiB")
	}
	out.Spans = schema.MakeOffsetSpans(out.Spans, offsets)
	return schema.Vector{Type: out.Type, Spans: out.Spans, Bytes: data[:len(data):len(data)]}, nil
}

func (c *converter) decodeDictionary(a *array.Dictionary) (schema.Vector, error) {
	if data := a.Data().Dictionary(); data != c.dictionary {
		if c.values == nil {
			c.values = new(converter)
		} else {
			c.dictionary.Release()
		}
		data.Retain()
		c.dictionary = data
		var err error
		c.converted, err = c.values.convertArray(array.MakeFromData(data))
		if err != nil {
			return schema.Vector{}, err
		}
	}
	if len(c.converted.Null) > 0 && len(c.null) == 0 {
		c.null = append(c.null, make([]bool, a.Len())...)
	}
	c.indices = c.indices[:0]
	for row := range a.Len() {
		if len(c.null) > 0 && c.null[row] {
			continue
		}
		switch index := a.GetValueIndex(row); {
		case index < 0 || index >= c.dictionary.Len():
			return schema.Vector{}, newIndexError(index, c.dictionary.Len())
		case c.converted.IsNull(index):
			c.null[row] = true
		default:
			c.indices = append(c.indices, int32(index))
		}
	}
	schema.GatherRows(&c.owned, &c.converted, c.indices, c.null)
	return c.owned, nil
}

func newIndexError(index, dictionarySize int) error {
	return fmt.Errorf("index %d is out of range for a dictionary of %d values", index, dictionarySize)
}

// convertField converts the column or struct field at path in batch. A row is NULL if any
// enclosing struct is NULL. found is false if batch has no field at path.
func (c *converter) convertField(batch arrow.RecordBatch, path []string) (_ schema.Vector, found bool, err error) {
	if path == nil {
		return schema.Vector{}, false, nil
	}
	i := indexField(batch.Schema().Fields(), path[0])
	if i < 0 {
		return schema.Vector{}, false, nil
	}
	a := batch.Column(i)
	var parents []arrow.Array
	for _, name := range path[1:] {
		parent, ok := a.(*array.Struct)
		if !ok {
			return schema.Vector{}, false, nil
		}
		i = indexField(parent.DataType().(*arrow.StructType).Fields(), name)
		if i < 0 {
			return schema.Vector{}, false, nil
		}
		a = parent.Field(i)
		parents = append(parents, parent)
	}
	column, err := c.convertArray(a)
	for _, parent := range parents {
		c.markNulls(parent)
	}
	column.Null = c.null
	return column, true, err
}

func indexField(fields []arrow.Field, name string) int {
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	return schema.IndexName(names, name)
}
