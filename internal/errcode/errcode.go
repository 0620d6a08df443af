// Package errcode attaches a Code to an error, so that the server can choose a status
// and the command line an exit code without reading the message.
//
//	return errcode.NotFound.Errorf("no table %q", name)
//	...
//	if errcode.ClassifyError(err) == errcode.NotFound {
//
// A message that mentions one of the caller's options refers to it through package
// option, never by an interface-specific name.
package errcode

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"syscall"
)

// Code classifies an error. It determines the gRPC status code and the process exit code.
type Code int

// These constants are the values of Code. Internal is the default for an error that has no
// Code.
const (
	Internal        Code = iota
	Invalid              // the request or its data is invalid
	NotFound             // the file, table, key or revision does not exist
	Exists               // the request would overwrite an existing resource, and overwriting was not requested
	Denied               // the caller is not authorized
	Limit                // a documented limit is exceeded
	Refused              // the request is valid, but is unsafe unless the option named in the error message is set
	Unavailable          // the failure is transient, so a retry may succeed
	Unauthenticated      // the bearer token is missing or unknown
	Stale                // the profile's age exceeds the request's maximum age
)

type codedError struct {
	error
	code Code
}

func (e codedError) Unwrap() error { return e.error }

// Errorf formats an error with fmt.Errorf and attaches the code c to it.
func (c Code) Errorf(format string, args ...any) error {
	return codedError{error: fmt.Errorf(format, args...), code: c}
}

// IsClassified reports whether err has a Code, or comes from a panic, the operating system
// or a context. A format reader must not report such an error as corrupt data.
func IsClassified(err error) bool {
	_, hasCode := errors.AsType[codedError](err)
	_, isPanic := errors.AsType[*PanicError](err)
	_, isPathError := errors.AsType[*fs.PathError](err)
	_, isErrno := errors.AsType[syscall.Errno](err)
	return hasCode || isPanic || isPathError || isErrno || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)
}

// ClassifyError returns the outermost Code in err's chain. If there is none, it returns
// NotFound for fs.ErrNotExist, Denied for fs.ErrPermission, and otherwise Internal.
func ClassifyError(err error) Code {
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return NotFound
	case errors.Is(err, fs.ErrPermission):
		return Denied
	}
	return Internal
}

// CheckAllowedValue returns an Invalid error unless value is in allowed. The message describes
// value as noun, and lists the non-empty elements of allowed.
func CheckAllowedValue[T ~string](noun string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	var names []string
	for _, name := range allowed {
		if name != "" {
			names = append(names, string(name))
		}
	}
	return Invalid.Errorf("unknown %s %.40q; choose from %s", noun, value, strings.Join(names, ", "))
}
