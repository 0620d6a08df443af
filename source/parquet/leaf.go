package parquet

import (
	"slices"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/unskew/unskew/schema"
)

// leaf describes a primitive Parquet column: its Spark type, physical type, and maximum
// definition and repetition levels.
type leaf struct {
	keyType      schema.Type // the Spark type; its Kind is Other if the leaf cannot be a key column
	physicalType format.Type
	fixedLength  int // the size in bytes of a FIXED_LEN_BYTE_ARRAY value
	// maxDefinitionLevel is the definition level of a value that is not NULL.
	maxDefinitionLevel, maxRepetitionLevel int
	isUnsigned, isUUID                     bool
	unit                                   time.Duration // the time unit of an INT64 timestamp
}

// convertToField returns the schema.Field for l. l.setType(element) must have been called first.
func (l *leaf) convertToField(element *format.SchemaElement) schema.Field {
	field := schema.Field{Shape: schema.Scalar, Type: l.keyType, Nanos: l.unit == time.Nanosecond}
	if l.keyType.Kind == schema.Other {
		return schema.Field{Shape: schema.Opaque}
	}
	switch getLogicalType(element).(type) {
	case *format.NullType:
		field.Shape = schema.Void
	case *format.JsonType, *format.EnumType, *format.Float16Type:
		field.Storage.Reinterpreted = true
	default:
		field.Storage.Reinterpreted = l.isUnsigned || l.isUUID
	}
	_, hasLogicalTimestamp := element.LogicalType.Value.(*format.TimestampType)
	field.Storage.Unzoned = l.keyType.Kind == schema.Timestamp && !hasLogicalTimestamp
	return field
}

// setType sets l.physicalType, and the corresponding Spark type l.keyType, from element.
func (l *leaf) setType(element *format.SchemaElement) {
	l.physicalType = element.Type.V
	l.fixedLength = int(element.TypeLength.V)
	isInteger := l.physicalType == format.Int32 || l.physicalType == format.Int64
	isBytes := l.physicalType == format.ByteArray || l.physicalType == format.FixedLenByteArray
	l.keyType = map[format.Type]schema.Type{
		format.Boolean:           {Kind: schema.Bool},
		format.Int32:             {Kind: schema.Int, Bits: 32},
		format.Int64:             {Kind: schema.Int, Bits: 64},
		format.Int96:             {Kind: schema.Timestamp},
		format.Float:             {Kind: schema.Float, Bits: 32},
		format.Double:            {Kind: schema.Float, Bits: 64},
		format.ByteArray:         {Kind: schema.Binary},
		format.FixedLenByteArray: {Kind: schema.Binary},
	}[l.physicalType]

	setKeyType := func(isValid bool, t schema.Type) {
		l.keyType = t
		if !isValid {
			l.keyType = schema.Type{}
		}
	}
	switch t := getLogicalType(element).(type) {
	case *format.StringType, *format.EnumType, *format.JsonType:
		setKeyType(isBytes, schema.Type{Kind: schema.Text})
	case *format.UUIDType:
		l.isUUID = true
		setKeyType(l.physicalType == format.FixedLenByteArray && l.fixedLength == 16, schema.Type{Kind: schema.Text})
	case *format.Float16Type:
		setKeyType(l.physicalType == format.FixedLenByteArray && l.fixedLength == 2, schema.Type{Kind: schema.Float, Bits: 32})
	case *format.DateType:
		setKeyType(l.physicalType == format.Int32, schema.Type{Kind: schema.Date})
	case *format.TimeType:
		l.keyType = schema.Type{}
	case *format.TimestampType:
		if t.Unit.Value != nil {
			l.unit = t.Unit.Value.Duration()
		}
		setKeyType(l.physicalType == format.Int64 && l.unit != 0, schema.Type{Kind: schema.Timestamp, NoTimeZone: !t.IsAdjustedToUTC})
	case *format.DecimalType:
		decimal := schema.Type{Kind: schema.Decimal, Precision: int(t.Precision), Scale: int(t.Scale)}
		_, err := schema.ParseType(decimal.String())
		setKeyType((isInteger || isBytes) && err == nil, decimal)
	case *format.IntType:
		l.isUnsigned = !t.IsSigned
		setKeyType(isInteger && slices.Contains([]int8{8, 16, 32, 64}, t.BitWidth), schema.NewIntType(int(t.BitWidth), t.IsSigned))
	}
}

// getLogicalType returns element's logical type. If element has only a deprecated converted
// type, it returns the equivalent logical type. Otherwise it returns nil.
func getLogicalType(element *format.SchemaElement) format.LogicalTypeValue {
	converted, ok := element.ConvertedType.Get()
	if element.LogicalType.Value != nil || !ok {
		return element.LogicalType.Value
	}
	switch converted {
	case deprecated.UTF8:
		return new(format.StringType)
	case deprecated.Enum:
		return new(format.EnumType)
	case deprecated.Json:
		return new(format.JsonType)
	case deprecated.List:
		return new(format.ListType)
	case deprecated.Map, deprecated.MapKeyValue:
		return new(format.MapType)
	case deprecated.Decimal:
		return &format.DecimalType{Scale: element.Scale.V, Precision: element.Precision.V}
	case deprecated.Date:
		return new(format.DateType)
	case deprecated.TimeMillis, deprecated.TimeMicros, deprecated.Interval:
		return new(format.TimeType)
	case deprecated.TimestampMillis:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: new(format.MilliSeconds)}}
	case deprecated.TimestampMicros:
		return &format.TimestampType{IsAdjustedToUTC: true, Unit: format.TimeUnit{Value: new(format.MicroSeconds)}}
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &format.IntType{BitWidth: 8 << (converted - deprecated.Uint8)}
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &format.IntType{BitWidth: 8 << (converted - deprecated.Int8), IsSigned: true}
	}
	return nil
}
