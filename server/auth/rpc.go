package auth

import (
	"context"
	"strings"

	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/workflow/access"
)

// AuthorizeRPC returns the caller of method, which has the form /package.Service/Method, and
// an error if the call is not authorized. The caller is nil if authentication fails, or if
// method is a health check, which requires no token.
func (a *Authenticator) AuthorizeRPC(ctx context.Context, method string) (*access.Caller, error) {
	if strings.HasPrefix(method, "/grpc.health.") {
		return nil, nil
	}
	var header string
	if values := metadata.ValueFromIncomingContext(ctx, "authorization"); len(values) > 0 {
		header = values[0]
	}
	c, err := a.authenticateHeader(ctx, header)
	if err == nil && c.ReadOnly && !isReadOnlyMethod(method) {
		err = errcode.Denied.Errorf("token %q is read-only", c.Name)
	}
	return c, err
}

// isReadOnlyMethod reports whether method belongs to the gRPC reflection service, or has the
// idempotency level NO_SIDE_EFFECTS in its .proto file.
func isReadOnlyMethod(method string) bool {
	if strings.HasPrefix(method, "/grpc.reflection.") {
		return true
	}
	found, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.Replace(method[1:], "/", ".", 1)))
	rpc, ok := found.(protoreflect.MethodDescriptor)
	return ok && rpc.Options().(*descriptorpb.MethodOptions).GetIdempotencyLevel() == descriptorpb.MethodOptions_NO_SIDE_EFFECTS
}
