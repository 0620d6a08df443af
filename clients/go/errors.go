package unskew

import (
	"context"
	"errors"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// JobError is the error that Client.Wait returns if Job failed or was cancelled.
type JobError struct{ Job *pb.Job }

func (e *JobError) Error() string { return e.Job.GetError().GetMessage() }

// Reason returns the pb.ErrorReason of err, which may be a gRPC status error, a *JobError or a
// context error. It returns ERROR_REASON_UNSPECIFIED if err has no recognized reason.
func Reason(err error) pb.ErrorReason {
	if jobErr, ok := errors.AsType[*JobError](err); ok {
		return jobErr.Job.GetError().GetReason()
	}
	s, _ := status.FromError(err)
	for _, detail := range s.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok && info.Domain == "unskew" {
			return pb.ErrorReason(pb.ErrorReason_value[info.Reason])
		}
	}
	// A status without ErrorInfo was created by the gRPC library, not by the server.
	switch code := s.Code(); {
	case code == codes.Canceled, errors.Is(err, context.Canceled):
		return pb.ErrorReason_ERROR_REASON_CANCELLED
	case code == codes.DeadlineExceeded, errors.Is(err, context.DeadlineExceeded):
		return pb.ErrorReason_ERROR_REASON_DEADLINE_EXCEEDED
	case code == codes.Unavailable:
		return pb.ErrorReason_ERROR_REASON_UNAVAILABLE
	case code == codes.ResourceExhausted:
		return pb.ErrorReason_ERROR_REASON_LIMIT
	}
	return pb.ErrorReason_ERROR_REASON_UNSPECIFIED
}
