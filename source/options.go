package source

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
)

// NoQuote is the value of Options.Quote that disables CSV quoting, so that a double quote is
// parsed as a literal character.
const NoQuote = "none"

// Options specifies the file format, partition filters, CSV dialect and time zone with which
// a table is read. The zero value selects the defaults. The registry stores Options as JSON
// and compares the JSON text, so each new field must be omitted from the JSON when it has
// its zero value.
type Options struct {
	// Format is parquet, csv, jsonl or arrow. If it is empty, it is detected from the files.
	Format string `json:"format,omitempty"`
	// Where lists partition filters, each in the form COLUMN OP VALUE, where OP is one of = != <
	// <= > >=. Only partitions that satisfy every filter are read.
	Where []string `json:"where,omitempty"`
	// Filter is a Spark SQL condition in the subset of package expr. Only the rows that satisfy it
	// are profiled or joined.
	Filter string `json:"filter,omitempty"`
	// Weight is the name of an integer column of an Arrow table. Its value is the number of
	// table rows that each stored row represents.
	Weight string `json:"weight,omitempty"`

	// NoHeader treats the first line of a CSV file as data. The columns are then named c1, c2,
	// and so on.
	NoHeader bool `json:"noHeader,omitzero"`
	// Null lists the CSV field texts that are read as NULL, in addition to an unquoted empty
	// field. Each entry is compared with the raw field, including its quotes.
	Null      []string `json:"null,omitempty"`
	Delimiter string   `json:"delimiter,omitempty"`
	// Encoding is the character encoding of a text file, such as latin1. A byte order mark
	// overrides Encoding. The default is UTF-8.
	Encoding string `json:"encoding,omitempty"`
	// Quote is the CSV quote character: a double quote or NoQuote. If Quote is empty, the double
	// quote is used, and a multiline record that is also valid under NoQuote is an error.
	Quote string `json:"quote,omitempty"`

	// Recursive includes the files in subdirectories that are not partition directories.
	Recursive bool `json:"recursive,omitzero"`
	// TimeZone is the IANA time zone for timestamps whose table records no time zone, and
	// for expressions on timestamps. If TimeZone is empty, UTC is assumed and a note reports the assumption.
	TimeZone string `json:"timeZone,omitempty"`

	// RequiredColumns names the columns that the caller will use. Lines above a CSV header
	// are skipped only if that header contains them.
	RequiredColumns []string `json:"-"`
	// HasLenientCasts is the value of eval.Options.HasLenientCasts for Filter and expression keys.
	HasLenientCasts bool `json:"-"`
	// Roots restricts the locations that may be read. A nil Roots allows every location.
	Roots *Roots `json:"-"`
}

// formatOptions lists each format-specific option with the formats that support it.
var formatOptions = []struct {
	name    option.Name
	formats []string
	isSet   func(*Options) bool
	clear   func(*Options)
}{
	{option.Weight, []string{"arrow"}, func(o *Options) bool { return o.Weight != "" }, func(o *Options) { o.Weight = "" }},
	{option.NoHeader, []string{"csv"}, func(o *Options) bool { return o.NoHeader }, func(o *Options) { o.NoHeader = false }},
	{option.Null, []string{"csv"}, func(o *Options) bool { return len(o.Null) > 0 }, func(o *Options) { o.Null = nil }},
	{option.Delimiter, []string{"csv"}, func(o *Options) bool { return o.Delimiter != "" }, func(o *Options) { o.Delimiter = "" }},
	{option.Quote, []string{"csv"}, func(o *Options) bool { return o.Quote != "" }, func(o *Options) { o.Quote = "" }},
	{option.Encoding, []string{"csv", "jsonl"}, func(o *Options) bool { return o.Encoding != "" }, func(o *Options) { o.Encoding = "" }},
	{option.SourceTimeZone, []string{"parquet", "delta"}, func(o *Options) bool { return o.TimeZone != "" }, func(o *Options) { o.TimeZone = "" }},
}

// FilterByFormat returns a copy of o with the options that format does not support cleared.
func (o Options) FilterByFormat(format string) Options {
	for _, entry := range formatOptions {
		if !slices.Contains(entry.formats, format) {
			entry.clear(&o)
		}
	}
	if format == "delta" {
		o.Format = ""
	}
	return o
}

// CheckFormatSupport returns errcode.Invalid if o sets an option that format does not support. name
// identifies the table in the error message. An option that is also set in usedElsewhere is
// accepted, because a two-table request may apply an option to both tables when only one
// format supports it.
func (o Options) CheckFormatSupport(name, format string, usedElsewhere Options) error {
	if format == "delta" && o.Format != "" && o.Format != format && usedElsewhere.Format == "" {
		return errcode.Invalid.Errorf("%s is a Delta table, so it cannot be read with %s %.40s", name, option.Format, o.Format)
	}
	for _, entry := range formatOptions {
		if entry.isSet(&o) && !slices.Contains(entry.formats, format) && !entry.isSet(&usedElsewhere) {
			return errcode.Invalid.Errorf("%s applies only to %s, and the format of %s is %s",
				entry.name, strings.Join(entry.formats, " and "), name, format)
		}
	}
	return nil
}

// Override returns o with each field replaced by the non-zero field of other. The entries of
// other.Where and other.Null are appended without duplicates, and both filters apply.
// RequiredColumns, HasLenientCasts and Roots are always copied from other.
func (o Options) Override(other Options) Options {
	appendMissing := func(list, additions []string) []string {
		for _, item := range additions {
			if !slices.Contains(list, item) {
				list = append(slices.Clip(list), item)
			}
		}
		return list
	}
	return Options{
		Format:          cmp.Or(other.Format, o.Format),
		Where:           appendMissing(o.Where, other.Where),
		Filter:          combineFilters(o.Filter, other.Filter),
		HasLenientCasts: other.HasLenientCasts,
		Weight:          cmp.Or(other.Weight, o.Weight),
		NoHeader:        other.NoHeader || o.NoHeader,
		Null:            appendMissing(o.Null, other.Null),
		Delimiter:       cmp.Or(other.Delimiter, o.Delimiter),
		Encoding:        cmp.Or(other.Encoding, o.Encoding),
		Quote:           cmp.Or(other.Quote, o.Quote),
		Recursive:       other.Recursive || o.Recursive,
		TimeZone:        cmp.Or(other.TimeZone, o.TimeZone),
		RequiredColumns: other.RequiredColumns,
		Roots:           other.Roots,
	}
}

// LoadTimeZone returns the time.Location for the IANA name o.TimeZone, or UTC if o.TimeZone
// is empty. It returns errcode.Invalid for an unknown name and for "Local".
func (o Options) LoadTimeZone() (*time.Location, error) {
	zone, err := time.LoadLocation(o.TimeZone)
	if err != nil || zone == time.Local {
		return nil, errcode.Invalid.Errorf("%s %.80q is not a time zone; use a name such as Europe/Oslo", option.SourceTimeZone, o.TimeZone)
	}
	return zone, nil
}
