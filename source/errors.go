package source

import (
	"strings"

	"github.com/unskew/unskew/internal/errcode"
)

// RecoverDecoderPanic converts a panic to an error in *err. It must be deferred by each function
// that passes file content to a third-party decoder, because some decoders panic on corrupt
// input. A panic inside the library becomes errcode.Invalid, and a panic in this module
// becomes a *errcode.PanicError.
func RecoverDecoderPanic(err *error) {
	value := recover()
	if value == nil {
		return
	}
	panicked := errcode.NewPanicError(value)
	if panicked.IsInLibrary() {
		*err = errcode.Invalid.Errorf("the data is corrupt, and cannot be decoded: %v", value)
	} else {
		*err = panicked
	}
}

// WrapErrorWithPath prefixes err with path, unless err already has that prefix. If
// errcode.IsClassified(err) is false, the error is attributed to the file's content and gets
// the code errcode.Invalid.
func WrapErrorWithPath(path string, err error) error {
	if err == nil {
		return nil
	}
	code := errcode.Invalid
	if errcode.IsClassified(err) {
		code = errcode.ClassifyError(err)
	}
	if strings.HasPrefix(err.Error(), path+": ") {
		return code.Errorf("%w", err)
	}
	return code.Errorf("%s: %w", path, err)
}

// WrapScratchError classifies err, a failure to write a temporary file, as
// errcode.Unavailable, so that WrapErrorWithPath does not classify it as errcode.Invalid.
func WrapScratchError(err error) error {
	if err == nil {
		return nil
	}
	return errcode.Unavailable.Errorf("writing a temporary copy: %w", err)
}
