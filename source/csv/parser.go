package csv

import (
	"sync/atomic"
	"unicode/utf8"

	"github.com/unskew/unskew/source/text"
)

// parser implements text.Parser for CSV. It indexes regular CSV in place, and normalizes
// irregular CSV to strict CSV before indexing it.
type parser struct {
	*fileScan
	workerIndex int

	index        structuralIndex
	normalized   normalizedBlock
	isNormalized bool
	reordered    []byte
}

// fileScan contains the header, row callback and skipped-row counters that all parsers of
// one file share.
type fileScan struct {
	*header
	// isStrict requires the indexed data to be strict CSV and valid UTF-8.
	isStrict bool
	consume  func(p *parser) error

	delimiterOnlyRows, blankLines atomic.Int64 // the numbers of delimiter-only rows and blank lines that are not passed to consume
}

func (p *parser) Parse(data []byte) (text.ParseResult, error) {
	columnCount := len(p.names)
	if p.isStrict {
		if err := text.CheckUTF8(data); err != nil {
			return text.ParseResult{}, err
		}
	}
	isIndexable := len(p.delimiter) == 1 && p.delimiter[0] < utf8.RuneSelf && !p.isPadded &&
		(!p.isStrict || p.delimiter[0] == ',' && len(p.nullTexts) == 0 && p.hasQuotes())
	p.isNormalized = !isIndexable || !p.index.indexRows(data, p.delimiter[0], columnCount, p.hasQuotes(), false) || p.isStrict && p.index.hasCRLF
	if !p.isNormalized {
		return text.ParseResult{Bytes: len(p.index.data), Records: p.index.rowCount}, p.checkIndexedQuotes()
	}
	err := p.normalizeRecords(&p.normalized, data, columnCount)
	return p.normalized.ParseResult, err
}

// checkIndexedQuotes returns a text.SyntaxError for the first row of p.index for which
// isAmbiguous is true, or nil if there is none.
func (p *parser) checkIndexedQuotes() error {
	x := &p.index
	if !x.hasMultilineField {
		return nil
	}
	for row := range x.rowCount {
		start, end := x.ends[row*x.columnCount]+1, x.ends[(row+1)*x.columnCount]+1
		if p.isAmbiguous(x.data[start:end], x.columnCount) {
			return newAmbiguousQuoteError(int(start))
		}
	}
	return nil
}

func (p *parser) Commit() error {
	if p.isNormalized {
		p.delimiterOnlyRows.Add(int64(p.normalized.delimiterOnlyRows))
		p.blankLines.Add(int64(p.normalized.blankLines))
		p.index.indexRows(p.normalized.data, ',', len(p.names), true, true)
	}
	if p.index.rowCount == 0 {
		return nil
	}
	return p.consume(p)
}

// getNullTexts returns the field texts that represent NULL in the indexed data. It returns
// nil for normalized data, in which those fields are already empty.
func (p *parser) getNullTexts() []string {
	if p.isNormalized {
		return nil
	}
	return p.nullTexts
}
