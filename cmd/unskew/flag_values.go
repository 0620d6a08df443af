package main

import (
	"encoding/csv"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/unskew/unskew/internal/expr"
)

// funcValue is a pflag.Value that calls set for each occurrence of the flag.
type funcValue struct {
	typeName string // the value's placeholder in the help text, such as DURATION
	set      func(string) error
}

func (f funcValue) Set(text string) error { return f.set(text) }
func (f funcValue) Type() string          { return f.typeName }
func (funcValue) String() string          { return "" }

// repeatableValue wraps the pflag.Value of a flag that may occur several times, so that
// rejectRepeatedFlags skips it.
type repeatableValue struct{ pflag.Value }

// singleValue wraps a pflag.Value, and returns an error from Set if the flag's text differs
// from previous, the text of its earlier occurrence.
type singleValue struct {
	pflag.Value
	previous *string
}

func (v *singleValue) Set(text string) error {
	if v.previous != nil && *v.previous != text {
		return fmt.Errorf("the flag accepts one value, and is already set to %q", *v.previous)
	}
	v.previous = &text
	return v.Value.Set(text)
}

// rejectRepeatedFlags wraps each non-repeatable flag of cmd and its subcommands in a
// singleValue, because pflag would otherwise silently discard all but the last value.
func rejectRepeatedFlags(cmd *cobra.Command) {
	wrapFlagValue := func(flag *pflag.Flag) {
		switch flag.Value.(type) {
		case repeatableValue, pflag.SliceValue, *singleValue:
		default:
			flag.Value = &singleValue{Value: flag.Value}
		}
	}
	cmd.PersistentFlags().VisitAll(wrapFlagValue)
	cmd.Flags().VisitAll(wrapFlagValue)
	for _, subcommand := range cmd.Commands() {
		rejectRepeatedFlags(subcommand)
	}
}

// newChoiceValue returns a flag value that accepts a key of choices, ignoring case, and stores
// the corresponding value in target.
func newChoiceValue[T any](target *T, choices map[string]T) pflag.Value {
	names := slices.Sorted(maps.Keys(choices))
	return funcValue{typeName: strings.Join(names, "|"), set: func(text string) error {
		value, ok := choices[strings.ToLower(text)]
		if !ok {
			return fmt.Errorf("the choices are %s", strings.Join(names, ", "))
		}
		*target = value
		return nil
	}}
}

// splitColumns parses text, of the form COL[,COL], as one CSV record. A comma inside parentheses is
// part of an expression. A column name that contains any other comma must be double-quoted.
func splitColumns(text string) ([]string, error) {
	const maskedComma = "\x00" // a command-line argument cannot contain this byte
	var record string
	for index := expr.IndexOutsideParentheses(text, ','); index >= 0; index = expr.IndexOutsideParentheses(text, ',') {
		record += strings.ReplaceAll(text[:index], ",", maskedComma) + ","
		text = text[index+1:]
	}
	reader := csv.NewReader(strings.NewReader(record + strings.ReplaceAll(text, ",", maskedComma)))
	reader.TrimLeadingSpace = true
	reader.LazyQuotes = true
	columns, err := reader.Read()
	if err != nil || slices.Contains(columns, "") {
		return nil, fmt.Errorf("expected comma-separated column names")
	}
	for i, column := range columns {
		columns[i] = strings.ReplaceAll(column, maskedComma, ",")
	}
	return columns, nil
}

// newColumnListValue returns a repeatable flag value that appends column names to list.
func newColumnListValue(typeName string, list *[]string) pflag.Value {
	return repeatableValue{funcValue{typeName: typeName, set: func(text string) error {
		columns, err := splitColumns(text)
		*list = append(*list, columns...)
		return err
	}}}
}
