package api

import (
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
)

// ConvertReadOptions converts message to source.Options. A nil message produces the zero
// value.
func ConvertReadOptions(message *pb.ReadOptions) source.Options {
	return source.Options{
		Format:    message.GetFormat(),
		Where:     message.GetWhere(),
		Filter:    message.GetFilter(),
		Weight:    message.GetWeight(),
		NoHeader:  message.GetNoHeader(),
		Null:      message.GetNull(),
		Delimiter: message.GetDelimiter(),
		Encoding:  message.GetEncoding(),
		Quote:     message.GetQuote(),
		Recursive: message.GetRecursive(),
		TimeZone:  message.GetTimeZone(),
	}
}

// ConvertKeyType maps KEY_TYPE_INT to schema.Int and KEY_TYPE_STRING to schema.Text. It
// returns schema.Other for any other keyType.
func ConvertKeyType(keyType pb.KeyType) schema.Kind {
	switch keyType {
	case pb.KeyType_KEY_TYPE_INT:
		return schema.Int
	case pb.KeyType_KEY_TYPE_STRING:
		return schema.Text
	}
	return schema.Other
}

// ConvertSlice applies convert to each element of items, and returns the results in order.
func ConvertSlice[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
