package api

import (
	"errors"
	"log/slog"
	"syscall"

	"google.golang.org/grpc/status"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/registry"
)

// LogPanic writes the cause and stack trace of the errcode.PanicError in err's chain to log.
// It does nothing if the chain contains none.
func LogPanic(log *slog.Logger, err error) {
	if panicked, ok := errors.AsType[*errcode.PanicError](err); ok {
		log.Error("panic", "cause", panicked.DescribeCause(), "stack", panicked.Stack)
	}
}

// DescribeCause returns a description of err that is safe to log: an errno, the registry
// corruption message, a gRPC code or an ErrorReason. It omits the text of err.Error(), which
// can contain key values.
func DescribeCause(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if errors.Is(err, registry.ErrCorrupt) {
		return CommandLine.FormatMessage(registry.ErrCorrupt.Error())
	}
	if rpcStatus, ok := status.FromError(err); ok {
		return rpcStatus.Code().String()
	}
	return classifyError(err).reason.String()
}
