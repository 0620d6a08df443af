// Package access defines Caller, the identity of a request with the tables and files that
// it may access. Package server/auth creates a Caller from a token, and workflow methods
// receive it as a parameter.
//
//	if err := caller.CheckTable(name); err != nil {
//		return err
//	}
//	path, err := caller.Roots.Resolve(location)
package access

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/source"
)

// Caller is the identity authenticated by a token, or the user that runs the server if no
// tokens are configured. The zero value is unrestricted. A Caller must not be modified after
// first use.
type Caller struct {
	// Name is the token's name, or empty if there is no token.
	Name string
	// ReadOnly forbids the RPCs that have side effects. The server enforces it.
	ReadOnly bool
	// TablePrefix is the required prefix of every table name that the caller may access.
	TablePrefix string
	// Roots restricts the paths that may be read or written for the caller. Pass it to any
	// function that opens a path from a request or from a stored profile.
	Roots *source.Roots
	// LocalRoot is the first of Roots that is a directory, or empty if none is.
	LocalRoot string
}

// CanAccess reports whether table starts with c.TablePrefix. The existence of a table
// without that prefix must not be disclosed to the caller.
func (c *Caller) CanAccess(table string) bool { return strings.HasPrefix(table, c.TablePrefix) }

// CheckTable returns an error if table is a malformed name or does not start with
// c.TablePrefix. The result does not depend on whether the table exists.
func (c *Caller) CheckTable(table string) error {
	if err := CheckName("table name", table); err != nil {
		return err
	}
	if !c.CanAccess(table) {
		return errcode.Denied.Errorf("token %q is limited to names that start with %q", c.Name, c.TablePrefix)
	}
	return nil
}

// CheckAllTables returns a Denied error if c.TablePrefix is set. It guards an operation that
// affects all tables, and operation is its name in the error message.
func (c *Caller) CheckAllTables(operation string) error {
	if c.TablePrefix != "" {
		return errcode.Denied.Errorf("%s requires a token with no table prefix, and token %q has one", operation, c.Name)
	}
	return nil
}

// MaxNameBytes is the maximum length in bytes of the name of a table, part, schedule or
// request.
const MaxNameBytes = 255

// CheckName returns an error if name is empty, exceeds MaxNameBytes, or is unsafe to print
// or use in a URL. noun, such as "table name", describes name in the error message.
func CheckName(noun, name string) error {
	switch {
	case name == "":
		return errcode.Invalid.Errorf("the %s is missing", noun)
	case len(name) > MaxNameBytes:
		return errcode.Limit.Errorf("the %s has %d bytes, which exceeds the limit of %d bytes", noun, len(name), MaxNameBytes)
	case name == ".", name == "..", !utf8.ValidString(name), strings.ContainsFunc(name, unicode.IsControl):
		return errcode.Invalid.Errorf("%q cannot be a %s; it must be UTF-8 with no control characters, and not . or ..", name, noun)
	}
	return nil
}
