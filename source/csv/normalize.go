package csv

import (
	"fmt"
	"slices"

	"github.com/unskew/unskew/source/text"
)

// normalizedBlock is the output of normalizeRecords: data contains the records as strict
// CSV, and ParseResult contains the input byte and record counts.
type normalizedBlock struct {
	text.ParseResult
	data []byte
	// delimiterOnlyRows and blankLines count the lines that are omitted from data. A
	// delimiter-only row is read as a row of NULLs, except at the end of a file.
	delimiterOnlyRows, blankLines int
	fields                        []field
}

// normalizeRecords rewrites the complete records of data into block as strict CSV, which
// source.MaterializedTable defines. Each record must have columnCount fields.
func (d *dialect) normalizeRecords(block *normalizedBlock, data []byte, columnCount int) error {
	*block = normalizedBlock{data: block.data[:0], fields: block.fields}
	for block.Bytes < len(data) {
		fields, nextOffset, err := d.parseRecord(block.fields, data, block.Bytes)
		block.fields = fields
		if nextOffset == 0 {
			return err
		}
		switch hasValue := slices.ContainsFunc(fields, func(f field) bool { return f.isQuoted || len(f.text) > 0 }); {
		case columnCount > 1 && isBlank(fields):
			block.blankLines++
		case len(fields) != columnCount:
			return &text.SyntaxError{Offset: block.Bytes, Message: fmt.Sprintf("the row has %s, but the table has %s",
				formatCount(len(fields), "field"), formatCount(columnCount, "column"))}
		case columnCount > 1 && !hasValue:
			block.delimiterOnlyRows++
			block.TrailingEmptyRows++
		case d.isAmbiguous(data[block.Bytes:nextOffset], columnCount):
			return newAmbiguousQuoteError(block.Bytes)
		default:
			block.data = d.appendStrictRecord(block.data, fields)
			block.Records++
			block.TrailingEmptyRows = 0
		}
		block.Bytes = nextOffset
	}
	return nil
}

func (d *dialect) appendStrictRecord(dst []byte, fields []field) []byte {
	for _, f := range fields {
		switch {
		case slices.ContainsFunc(d.nullTexts, f.equalsRawField):
		case f.isQuoted:
			dst = append(append(append(dst, '"'), f.text...), '"')
		case len(f.text) > 0:
			dst = text.AppendField(dst, f.text)
		}
		dst = append(dst, ',')
	}
	dst[len(dst)-1] = '\n'
	return dst
}
