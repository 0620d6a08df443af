// Package api contains the code that the gRPC services share: message conversion, error
// conversion, and the formatting of option names for each type of client.
//
// A handler returns plain errors from package errcode. The server's interceptor then calls:
//
//	api.GetInterface(ctx).FormatReply(reply)
//	status := api.GetInterface(ctx).NewStatus(err)
package api

import (
	"context"
	"errors"
	"strings"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/utf8safe"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// maxMessageBytes is the length above which NewError truncates a message, so that a status
// fits in the 8 KiB of metadata that gRPC clients accept.
const maxMessageBytes = 2500

// errorClass is the gRPC code and ErrorReason with which the API reports an error.
type errorClass struct {
	code   codes.Code
	reason pb.ErrorReason
}

var errorClasses = map[errcode.Code]errorClass{
	errcode.Internal:        {codes.Internal, pb.ErrorReason_ERROR_REASON_INTERNAL},
	errcode.Invalid:         {codes.InvalidArgument, pb.ErrorReason_ERROR_REASON_INVALID},
	errcode.NotFound:        {codes.NotFound, pb.ErrorReason_ERROR_REASON_NOT_FOUND},
	errcode.Exists:          {codes.AlreadyExists, pb.ErrorReason_ERROR_REASON_EXISTS},
	errcode.Denied:          {codes.PermissionDenied, pb.ErrorReason_ERROR_REASON_DENIED},
	errcode.Limit:           {codes.ResourceExhausted, pb.ErrorReason_ERROR_REASON_LIMIT},
	errcode.Refused:         {codes.FailedPrecondition, pb.ErrorReason_ERROR_REASON_REFUSED},
	errcode.Unavailable:     {codes.Unavailable, pb.ErrorReason_ERROR_REASON_UNAVAILABLE},
	errcode.Unauthenticated: {codes.Unauthenticated, pb.ErrorReason_ERROR_REASON_UNAUTHENTICATED},
	errcode.Stale:           {codes.FailedPrecondition, pb.ErrorReason_ERROR_REASON_STALE},
}

func classifyError(err error) errorClass {
	switch {
	case errors.Is(err, context.Canceled):
		return errorClass{codes.Canceled, pb.ErrorReason_ERROR_REASON_CANCELLED}
	case errors.Is(err, context.DeadlineExceeded):
		return errorClass{codes.DeadlineExceeded, pb.ErrorReason_ERROR_REASON_DEADLINE_EXCEEDED}
	}
	return errorClasses[errcode.ClassifyError(err)]
}

// NewError converts err to the pb.Error that a job or a schedule stores. The message retains
// its option references, which Interface.FormatReply expands.
func NewError(err error) *pb.Error {
	// Truncation preserves the message's suffix, which contains the suggested fix.
	message := utf8safe.EscapeText(option.TruncateMiddle(utf8safe.EscapeText(err.Error()), maxMessageBytes))
	converted := &pb.Error{Reason: classifyError(err).reason, Message: message}
	for _, name := range option.ListNames(message) {
		converted.Options = append(converted.Options, string(name))
	}
	return converted
}

// NewStatus converts err to a gRPC status error with its message formatted for i. It returns
// err unchanged if err is nil or already a status.
func (i Interface) NewStatus(err error) error {
	if _, isStatus := err.(interface{ GRPCStatus() *status.Status }); isStatus || err == nil {
		return err
	}
	converted := NewError(err)
	info := &errdetails.ErrorInfo{Domain: "unskew", Reason: converted.Reason.String()}
	if len(converted.Options) > 0 {
		info.Metadata = map[string]string{"options": strings.Join(converted.Options, ",")}
	}
	detailed, _ := status.New(classifyError(err).code, i.FormatMessage(converted.Message)).WithDetails(info) // WithDetails fails only for codes.OK
	return detailed.Err()
}

// ErrStopping is the Unavailable error for an RPC that the server rejects or terminates
// during shutdown.
var ErrStopping = errcode.Unavailable.Errorf("the server is stopping")

// NewLimitError returns a Limit error for a call that would exceed limit. noun names the
// limited resource, such as "queued jobs".
func NewLimitError(limit int, noun string) error {
	return errcode.Limit.Errorf("the limit of %d %s has been reached; try again when some have ended", limit, noun)
}
