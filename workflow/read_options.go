package workflow

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"slices"

	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/workflow/access"
)

// storedOptions contains the read options of a source. The registry stores it as JSON with
// each part.
type storedOptions struct {
	source.Options
	// KeyType is stored as a number: 1 for schema.Int and 2 for schema.Text.
	KeyType schema.Kind `json:"keyType,omitzero"`
}

// encodeJSON returns o as JSON. Stored options are compared as text, so the escaping of
// characters such as > is part of the registry format.
func (o storedOptions) encodeJSON() string {
	text, _ := json.Marshal(o, jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true), jsontext.AllowInvalidUTF8(true)) // encoding cannot fail for the field types of storedOptions
	return string(text)
}

// parseStoredOptions is the inverse of encodeJSON. For empty text it returns the defaults.
func parseStoredOptions(text string) (storedOptions, error) {
	var options storedOptions
	if text == "" {
		return options, nil
	}
	if err := json.Unmarshal([]byte(text), &options); err != nil {
		return options, fmt.Errorf("the stored read options: %w", err)
	}
	return options, nil
}

// completeReadOptions returns options with Roots set to caller.Roots and RequiredColumns set to the
// columns that keys and options.Filter read.
func completeReadOptions(options source.Options, caller *access.Caller, keys ...[]string) source.Options {
	options.Roots = caller.Roots
	options.RequiredColumns = nil
	for _, name := range slices.Concat(keys...) {
		options.RequiredColumns = append(options.RequiredColumns, listInputColumns(name)...)
	}
	if filter, err := expr.Parse(options.Filter); err == nil { // opening the source reports an invalid filter
		options.RequiredColumns = append(options.RequiredColumns, filter.ListColumns()...)
	}
	return options
}

// listInputColumns returns the columns that name, one column or expression of a key, reads.
func listInputColumns(name string) []string {
	if node := expr.ParseKey(name); node != nil {
		return node.ListColumns()
	}
	return []string{name}
}

// checkOptionsMatchFormat returns an error if options sets a read option that does not apply
// to the format of table.
func checkOptionsMatchFormat(options source.Options, table source.Table) error {
	return options.CheckFormatSupport(table.Info().GetDisplayName(), table.Info().Origin.Format, source.Options{})
}
