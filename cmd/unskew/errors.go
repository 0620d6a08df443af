package main

import (
	"errors"
	"fmt"

	"google.golang.org/grpc/status"

	unskew "github.com/unskew/unskew/clients/go"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/api"
)

// localError is an error that originates in the CLI instead of the server. reason determines
// the exit code.
type localError struct {
	error
	reason pb.ErrorReason
}

// newUsageError returns a localError with ERROR_REASON_INVALID (exit code 2), for an invalid
// command line. format and args are passed to fmt.Errorf.
func newUsageError(format string, args ...any) error {
	return localError{error: fmt.Errorf(format, args...), reason: pb.ErrorReason_ERROR_REASON_INVALID}
}

func classifyError(err error) pb.ErrorReason {
	if local, ok := errors.AsType[localError](err); ok {
		return local.reason
	}
	if reason := unskew.Reason(err); reason != pb.ErrorReason_ERROR_REASON_UNSPECIFIED {
		return reason
	}
	return api.NewError(err).Reason
}

// getExitCode maps the ErrorReason of err to the process exit code that docs/cli.md
// documents. It returns 1 for a reason that has no dedicated code.
func getExitCode(err error) int {
	if errors.Is(err, errFindings) {
		return 9
	}
	switch classifyError(err) {
	case pb.ErrorReason_ERROR_REASON_INVALID:
		return 2
	case pb.ErrorReason_ERROR_REASON_NOT_FOUND:
		return 3
	case pb.ErrorReason_ERROR_REASON_REFUSED, pb.ErrorReason_ERROR_REASON_EXISTS:
		return 4
	case pb.ErrorReason_ERROR_REASON_DENIED, pb.ErrorReason_ERROR_REASON_UNAUTHENTICATED:
		return 5
	case pb.ErrorReason_ERROR_REASON_LIMIT:
		return 6
	case pb.ErrorReason_ERROR_REASON_UNAVAILABLE, pb.ErrorReason_ERROR_REASON_DEADLINE_EXCEEDED:
		return 7
	case pb.ErrorReason_ERROR_REASON_STALE:
		return 8
	case pb.ErrorReason_ERROR_REASON_CANCELLED:
		return 130
	}
	return 1
}

// formatError returns the message of err without the gRPC status prefix. If err is not a gRPC
// status, such as an error from server.Open, its option references are formatted as CLI flags.
func (a *app) formatError(err error) string {
	s, ok := err.(interface{ GRPCStatus() *status.Status })
	if !ok {
		return api.CommandLine.FormatMessage(err.Error())
	}
	if fromServer := len(s.GRPCStatus().Details()) > 0; !fromServer && classifyError(err) == pb.ErrorReason_ERROR_REASON_UNAVAILABLE {
		return fmt.Sprintf("cannot reach the server at %s (its gRPC port, with --tls if it has TLS): %s", a.serverAddress, s.GRPCStatus().Message())
	}
	return s.GRPCStatus().Message()
}
