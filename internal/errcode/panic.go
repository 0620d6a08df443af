package errcode

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

const modulePath = "github.com/unskew/unskew/"

// PanicError is an error created from a recovered panic. ClassifyError returns Internal for
// it.
type PanicError struct {
	// Value is the argument of panic.
	Value any
	Stack string
	// Function is the qualified name of the innermost function on the panicking
	// stack that is not in the standard library.
	Function string
}

func (e *PanicError) Error() string {
	return "internal error: this request ran into a bug in unskew; the log has the stack"
}

// DescribeCause returns a description of e.Value that is safe to log: the message of a
// runtime.Error, and otherwise only the type, because the value could contain a key.
func (e *PanicError) DescribeCause() string {
	if runtimeError, ok := e.Value.(runtime.Error); ok {
		return runtimeError.Error()
	}
	return fmt.Sprintf("%T", e.Value)
}

// IsInLibrary reports whether e.Function, the function that panicked, is in a third-party
// module.
func (e *PanicError) IsInLibrary() bool {
	return e.Function != "" && !strings.HasPrefix(e.Function, modulePath)
}

// NewPanicError wraps value, the result of recover. The deferred function that
// recovered must call it, while the panicking frames are still on the stack.
func NewPanicError(value any) *PanicError {
	return &PanicError{Value: value, Stack: string(debug.Stack()), Function: findPanickingFunction()}
}

// RecoverPanic recovers a panic and stores it in *err as a *PanicError. It must be called
// directly by a defer statement.
func RecoverPanic(err *error) {
	if value := recover(); value != nil {
		*err = NewPanicError(value)
	}
}

func findPanickingFunction() string {
	counters := make([]uintptr, 64)
	frames := runtime.CallersFrames(counters[:runtime.Callers(0, counters)])
	belowPanic := false
	for {
		frame, more := frames.Next()
		// The first element of an import path contains a dot only if the package is outside the
		// standard library.
		host, _, hasSlash := strings.Cut(frame.Function, "/")
		if belowPanic && hasSlash && strings.Contains(host, ".") {
			return frame.Function
		}
		if frame.Function == "runtime.gopanic" {
			belowPanic = true
		}
		if !more {
			return ""
		}
	}
}
