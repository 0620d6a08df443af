package sparksql

import (
	"encoding/base64"
	"fmt"
	"strconv"

	"github.com/unskew/unskew/internal/errcode"
)

// newMalformedError returns an errcode.Invalid error for a query result that does not have the
// expected format. format and args describe the mismatch.
func newMalformedError(format string, args ...any) error {
	return errcode.Invalid.Errorf("malformed query result from Spark: %s", fmt.Sprintf(format, args...))
}

// resultParser parses the fields of a query result. It records the first error in err, so
// a caller can parse several fields and check once.
type resultParser struct{ err error }

// setError records err unless an earlier error is recorded.
func (p *resultParser) setError(err error) {
	if p.err == nil {
		p.err = err
	}
}

// parseCount parses text as a non-negative decimal integer, and records an error in p.err if
// it is invalid.
func (p *resultParser) parseCount(text string) int64 {
	count, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		p.setError(newMalformedError("%.24q is not a count", text))
	}
	return int64(count)
}

func (p *resultParser) parseHex(text string) uint64 {
	number, err := strconv.ParseUint(text, 16, 64)
	if err != nil {
		p.setError(newMalformedError("%.24q is not a hexadecimal number", text))
	}
	return number
}

func (p *resultParser) parseBase64(text string) string {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		p.setError(newMalformedError("key value: %v", err))
	}
	return string(data)
}
