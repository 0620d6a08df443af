package csv

import (
	"bytes"
	"fmt"

	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/text"
)

// dialect is the CSV syntax of one file. The quote character is always the double quote, and
// a field is quoted only if it is the field's first byte. A line ends with LF, CRLF or CR.
type dialect struct {
	delimiter []byte
	nullTexts []string
	// isPadded is true if parseRecord must skip the spaces that follow each delimiter.
	isPadded bool
	// quote is the value of source.Options.Quote: a double quote, source.NoQuote or empty.
	quote string
}

func (d *dialect) hasQuotes() bool { return d.quote != source.NoQuote }

// field is one field of a CSV record. If isQuoted is true, text excludes the enclosing
// double quotes.
type field struct {
	text     []byte // text is the field's content; doubled quotes are still escaped
	isQuoted bool
}

func (f field) unescapeValue() string {
	if f.isQuoted {
		return string(appendUnescapedField(nil, f.text))
	}
	return string(f.text)
}

// equalsRawField reports whether f.text, enclosed in double quotes if f.isQuoted is true,
// equals raw.
func (f field) equalsRawField(raw string) bool {
	if !f.isQuoted {
		return string(f.text) == raw
	}
	return len(raw) >= 2 && raw[0] == '"' && raw[len(raw)-1] == '"' && string(f.text) == raw[1:len(raw)-1]
}

// parseRecord splits the record at data[offset:] into fields, reusing the memory of the
// fields argument. data must end with a line break. nextOffset is the offset after the
// record, or 0 on an error or if data ends inside a quoted field.
func (d *dialect) parseRecord(fields []field, data []byte, offset int) (_ []field, nextOffset int, err error) {
	for fields = fields[:0]; ; offset += len(d.delimiter) {
		for d.isPadded && len(fields) > 0 && data[offset] == ' ' {
			offset++
		}
		start := offset
		if data[offset] == '"' && d.hasQuotes() {
			offset = findClosingQuote(data, offset+1)
			if offset < 0 {
				return fields, 0, nil
			}
			fields = append(fields, field{text: data[start+1 : offset], isQuoted: true})
			offset++
			if !d.isFieldEnd(data, offset) {
				return fields, 0, &text.SyntaxError{Offset: start, Message: "a quoted field is not closed, or has text " +
					`after its closing quote; inside quotes, a quote must be written "". If the file does not quote fields, pass ` + option.Quote.With(source.NoQuote)}
			}
		} else {
			for !d.isFieldEnd(data, offset) {
				offset++
			}
			fields = append(fields, field{text: data[start:offset]})
		}
		switch {
		case bytes.HasPrefix(data[offset:], []byte("\r\n")):
			return fields, offset + 2, nil
		case data[offset] == '\n' || data[offset] == '\r':
			return fields, offset + 1, nil
		}
	}
}

func (d *dialect) isFieldEnd(data []byte, offset int) bool {
	c := data[offset]
	return c == '\n' || c == '\r' || c == d.delimiter[0] && bytes.HasPrefix(data[offset:], d.delimiter)
}

func findClosingQuote(data []byte, offset int) int {
	for {
		i := bytes.IndexByte(data[offset:], '"')
		if i < 0 {
			return -1
		}
		offset += i
		if data[offset+1] != '"' {
			return offset
		}
		offset += 2
	}
}

func isBlank(fields []field) bool {
	return len(fields) == 1 && !fields[0].isQuoted && len(bytes.Trim(fields[0].text, " \t")) == 0
}

func formatCount(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// isAmbiguous reports whether record spans multiple lines that would each have columnCount
// fields if quoting were disabled, as in Hive text files and most TSV files. In such a file,
// two literal quotes in different rows would merge those rows, and all rows between them,
// into one record. It returns false if d.quote is set.
func (d *dialect) isAmbiguous(record []byte, columnCount int) bool {
	// Commas and semicolons are common in text values, such as a two-line address, so these
	// delimiters require more lines and columns to avoid false positives.
	minLines, minColumns := 2, 2
	if d.delimiter[0] == ',' || d.delimiter[0] == ';' {
		minLines, minColumns = 3, 3
	}
	if d.quote != "" || columnCount < minColumns || bytes.Count(record, []byte("\n")) < minLines {
		return false
	}
	for line := range bytes.Lines(record) {
		if bytes.Count(line, d.delimiter) != columnCount-1 {
			return false
		}
	}
	return true
}

func newAmbiguousQuoteError(offset int) error {
	return &text.SyntaxError{Offset: offset, Message: "a quoted field starts here and spans lines that each look like a complete row; " +
		"pass " + option.Quote.With(source.NoQuote) + " if the file does not quote fields, or " + option.Quote.With(`"`) + " if it does"}
}
