package csv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/text"
)

const (
	headBytes = 16 << 10
	// maxTitleLines is the maximum number of non-blank lines above a header.
	maxTitleLines = 20
)

var errEmpty = errors.New("the file is empty")

// header contains the dialect, the column names and the data offset of one CSV file.
type header struct {
	dialect
	names      []string
	dataOffset int // the byte offset of the first data row
	titleLines int // the number of non-blank lines above the header
}

// readHeader parses the header of in. The delimiter is, in order of precedence, the
// delimiter argument, the value of a sep= line, or a comma. DuckDB's sniffer has a high
// startup latency, so it runs only if parsing with a comma finds no header that contains
// options.RequiredColumns.
func readHeader(ctx context.Context, in *text.Input, delimiter string, options source.Options) (*header, error) {
	for size := headBytes; ; size *= 32 {
		head, err := in.Peek(size)
		if err != nil {
			return nil, err
		}
		isEntireFile := len(head) < size
		if isEntireFile {
			head = append(slices.Clip(head), '\n')
		} else {
			head = head[:bytes.LastIndexAny(head[:len(head)-1], "\r\n")+1]
		}
		h, err := findHeader(ctx, head, delimiter, options)
		switch {
		case err != nil:
			return nil, err
		case h != nil && (isEntireFile || h.dataOffset < len(head)):
			return h, h.assignUniqueNames(options)
		case isEntireFile && len(bytes.TrimSpace(head)) == 0:
			return nil, errEmpty
		case isEntireFile:
			return nil, errors.New("the header has a quote that is never closed")
		case size >= text.MaxRecordBytes:
			return nil, errcode.Limit.Errorf("the first line exceeds the limit of %d MiB", text.MaxRecordBytes>>20)
		}
	}
}

// findHeader parses the header in head, a prefix of the file. It detects the delimiter if
// the delimiter argument is empty. It returns nil if the header is truncated in head.
func findHeader(ctx context.Context, head []byte, delimiter string, options source.Options) (*header, error) {
	if bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.IndexByte(head[:min(len(head), 8)], 0) >= 0 {
		return nil, fmt.Errorf("the file is not text; save a spreadsheet as CSV, or specify the encoding, as in %s", option.Encoding.With("utf-16le"))
	}
	start := 0
	line, _, _ := bytes.Cut(head, []byte("\n"))
	if declared, ok := strings.CutPrefix(strings.TrimSuffix(string(line), "\r"), "sep="); ok && checkDelimiter(declared) == nil {
		start = len(line) + 1
		if options.Delimiter == "" {
			delimiter = declared
		}
	}
	if delimiter != "" {
		return selectHeader(delimiter, head, start, options)
	}
	if i := bytes.IndexAny(line, "\x01\x1f"); i >= 0 { // 0x01 is Hive's default delimiter, and 0x1f is the ASCII unit separator
		escaped := fmt.Sprintf(`\%03o`, line[i])
		return nil, fmt.Errorf("the first line contains the control character %s; if that separates the fields, pass %s, "+
			"and otherwise specify the delimiter with %s", escaped, option.Delimiter.With(escaped), option.Delimiter)
	}
	h, err := selectHeader(",", head, start, options)
	if h == nil && err == nil || h != nil && len(options.RequiredColumns) > 0 && !options.NoHeader && h.containsColumns(options.RequiredColumns) {
		return h, nil
	}
	delimiter, err = sniffDelimiter(ctx, head[start:], options.Quote != source.NoQuote)
	if err != nil {
		return nil, err
	}
	return selectHeader(delimiter, head, start, options)
}

// selectHeader splits the lines of head[offset:] by delimiter, and returns the first line
// that contains options.RequiredColumns and has more column names than every preceding line.
// If no line qualifies, it returns the first non-blank line.
func selectHeader(delimiter string, head []byte, offset int, options source.Options) (*header, error) {
	d := dialect{delimiter: []byte(delimiter), nullTexts: options.Null, quote: options.Quote}
	var first *header
	for titleLines, maxNameCount := 0, 0; offset < len(head) && titleLines <= maxTitleLines; {
		h, nextOffset, err := d.parseHeaderLine(head, offset)
		switch {
		case nextOffset == 0 && first == nil && err != nil:
			return nil, fmt.Errorf("the header cannot be read: %w", err)
		case nextOffset == 0:
			return first, nil
		case options.NoHeader && h != nil:
			if len(h.names) > 1 {
				h.dataOffset = offset
			} else { // in a one-column file, leading blank lines are NULL rows
				h.dataOffset = 0
			}
			h.isPadded = false
			return h, nil
		}
		offset = nextOffset
		if h == nil {
			continue
		}
		nameCount := h.countNames()
		h.titleLines = titleLines
		isCandidate := nameCount > maxNameCount && h.containsColumns(options.RequiredColumns)
		if isCandidate && len(options.RequiredColumns) == 0 {
			isTitle, err := d.isPaddedTitle(h, head, offset)
			if err != nil {
				return nil, err
			}
			isCandidate = !isTitle
		}
		if isCandidate {
			return h, nil
		}
		if first == nil {
			first = h
		}
		titleLines++
		maxNameCount = max(maxNameCount, nameCount)
	}
	return first, nil
}

func (h *header) countNames() (count int) {
	for _, name := range h.names {
		if name != "" {
			count++
		}
	}
	return count
}

// isPaddedTitle reports whether the line h, which ends at head[offset], is a title that a
// spreadsheet padded with delimiters. In such a line the second half of the fields is empty,
// and a later line has at least as many non-empty fields as h has fields. A header with
// unnamed columns has the same form, so isPaddedTitle returns an error for such a line
// unless it has at least 3 fields and exactly 1 is non-empty.
func (d dialect) isPaddedTitle(h *header, head []byte, offset int) (bool, error) {
	width := len(h.names)
	if width < 2 || slices.ContainsFunc(h.names[width/2:], func(name string) bool { return name != "" }) {
		return false, nil
	}
	for range maxTitleLines {
		if offset == 0 || offset == len(head) {
			break
		}
		var below *header
		below, offset, _ = d.parseHeaderLine(head, offset) // Scan reports syntax errors in data rows
		if below == nil || below.countNames() < width {
			continue
		}
		if h.countNames() == 1 && width >= 3 {
			return true, nil
		}
		return false, fmt.Errorf("the line %.60q could be a title or the header; name a column of the header with %s",
			strings.Join(h.names, string(d.delimiter)), option.Key)
	}
	return false, nil
}

// parseHeaderLine parses the line at head[offset:] as a header. h is nil for a blank line.
// nextOffset is the offset after the line, or 0 if the line is invalid or incomplete.
func (d dialect) parseHeaderLine(head []byte, offset int) (h *header, nextOffset int, err error) {
	fields, nextOffset, err := d.parseRecord(nil, head, offset)
	if nextOffset == 0 || isBlank(fields) {
		return nil, nextOffset, err
	}
	isUnpadded := func(f field) bool { return f.isQuoted || !bytes.HasPrefix(f.text, []byte(" ")) }
	d.isPadded = len(fields) > 1 && !slices.ContainsFunc(fields[1:], isUnpadded)
	if d.isPadded {
		fields, nextOffset, err = d.parseRecord(nil, head, offset)
		if nextOffset == 0 {
			return nil, 0, err
		}
	}
	h = &header{dialect: d, dataOffset: nextOffset}
	for _, f := range fields {
		h.names = append(h.names, strings.ToValidUTF8(strings.TrimSpace(f.unescapeValue()), "\uFFFD"))
	}
	return h, nextOffset, nil
}

func (h *header) containsColumns(required []string) bool {
	return !slices.ContainsFunc(required, func(name string) bool { return schema.IndexName(h.names, name) < 0 })
}

// assignUniqueNames names each unnamed column c1, c2, and so on by its position, and appends
// the position to each duplicate name. It returns an error if a duplicate name is in
// options.RequiredColumns.
func (h *header) assignUniqueNames(options source.Options) error {
	isUsed := map[string]bool{}
	for i, name := range h.names {
		if name == "" || options.NoHeader {
			name = "c" + strconv.Itoa(i+1)
		}
		if isUsed[strings.ToLower(name)] && schema.IndexName(options.RequiredColumns, name) >= 0 {
			return fmt.Errorf("two columns are called %q; rename one", name)
		}
		for isUsed[strings.ToLower(name)] {
			name += "_" + strconv.Itoa(i+1)
		}
		h.names[i] = name
		isUsed[strings.ToLower(name)] = true
	}
	return nil
}

// ParseDelimiter returns the delimiter that text specifies: a literal character, an escape
// sequence such as \t or \001, or the word "tab". It returns an empty string if text is
// empty.
func ParseDelimiter(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if text == "tab" {
		return "\t", nil
	}
	if unescaped, err := strconv.Unquote(`"` + text + `"`); err == nil {
		text = unescaped
	}
	return text, checkDelimiter(text)
}

func checkDelimiter(delimiter string) error {
	if utf8.RuneCountInString(delimiter) != 1 || strings.ContainsAny(delimiter, "\"\r\n\x00") {
		return errcode.Invalid.Errorf(`%s %q: expected one character other than a quote or a line break; a tab is \t`, option.Delimiter, delimiter)
	}
	return nil
}
