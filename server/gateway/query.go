package gateway

import (
	"fmt"
	"net/url"
	"strings"
	"sync"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// installStrictQueryParser installs strictQueryParser once. grpc-gateway stores the parser
// in a global variable, although it is set through a ServeMuxOption.
var installStrictQueryParser = sync.OnceFunc(func() { runtime.SetQueryParameterParser(new(strictQueryParser))(nil) })

// strictQueryParser returns an error for a URL query parameter that matches no request
// field, which runtime.DefaultQueryParser would ignore.
type strictQueryParser struct{ runtime.DefaultQueryParser }

func (q *strictQueryParser) Parse(message proto.Message, values url.Values, filter *utilities.DoubleArray) error {
	for parameter := range values {
		path, _, _ := strings.Cut(parameter, "[")
		if !hasField(message.ProtoReflect().Descriptor(), path) {
			return fmt.Errorf("unknown query parameter %.80q", parameter)
		}
	}
	return q.DefaultQueryParser.Parse(message, values, filter)
}

func hasField(message protoreflect.MessageDescriptor, path string) bool {
	name, rest, nested := strings.Cut(path, ".")
	field := message.Fields().ByJSONName(name)
	if field == nil {
		field = message.Fields().ByTextName(name)
	}
	return field != nil && (!nested || field.Message() != nil && hasField(field.Message(), rest))
}
