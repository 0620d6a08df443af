package csv

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// structuralIndex locates the field boundaries of CSV data with simdjson's technique:
// bitmasks over 64-byte blocks, with almost no branches. The data must be regular, as
// defined by findFieldEnds and isRegular. Irregular data must first be rewritten by
// dialect.normalizeRecords.
type structuralIndex struct {
	data        []byte
	columnCount int
	rowCount    int
	// ends contains -1, followed by the offset of the delimiter or line feed after each field.
	ends []int32
	// hasQuotes is true if any field is quoted. hasEscapes is true if any field contains a
	// doubled quote.
	hasQuotes, hasEscapes bool
	hasCRLF               bool
	// hasMultilineField is true if any field contains a line feed. indexRows computes it only if
	// isStrict is false.
	hasMultilineField bool
}

const (
	lowBits      = 0x0101010101010101 // bit 0 of each byte
	lowSevenBits = 0x7f * lowBits     // bits 0 to 6 of each byte
)

// matchBytes returns a mask in which bit i is set if block[i] equals a or b, which must
// be ASCII. It uses SWAR: adding 0x7f to a 7-bit value sets bit 7 unless the value is 0.
// The multiplier, the sum of 1<<(7*k) for k in [0, 8), then moves bit 7 of each byte
// into the top byte.
func matchBytes(block *[64]byte, a, b byte) uint64 {
	as, bs := uint64(a)*lowBits, uint64(b)*lowBits
	matchWord := func(i int) uint64 {
		w := binary.LittleEndian.Uint64(block[8*i:])
		low := w & lowSevenBits
		equal := ^(((low^as)+lowSevenBits)&((low^bs)+lowSevenBits) | w | lowSevenBits)
		return equal * 0x0002040810204081 >> 56 << (8 * i)
	}
	return matchWord(0) | matchWord(1) | matchWord(2) | matchWord(3) | matchWord(4) | matchWord(5) | matchWord(6) | matchWord(7)
}

// indexRows indexes the complete rows of data, which must end with a line break, and reports
// whether data is regular CSV with columnCount fields per row, separated by delimiter. If
// isStrict is true, it skips the isRegular check. If hasQuotes is false, a quote is an
// ordinary character.
func (x *structuralIndex) indexRows(data []byte, delimiter byte, columnCount int, hasQuotes, isStrict bool) bool {
	x.data = data
	x.columnCount = columnCount
	x.hasEscapes = false
	x.hasQuotes = hasQuotes && bytes.IndexByte(data, '"') >= 0
	x.hasCRLF = !isStrict && bytes.IndexByte(data, '\r') >= 0
	if !x.findFieldEnds(delimiter) {
		return false
	}
	x.rowCount = (len(x.ends) - 1) / columnCount
	partialRowEnds := x.ends[1+x.rowCount*columnCount:]
	x.ends = x.ends[:1+x.rowCount*columnCount]
	x.data = data[:x.ends[len(x.ends)-1]+1]
	return isStrict || (x.hasQuotes || len(x.data) == len(data)) && countLineFeeds(data, partialRowEnds) == 0 && x.isRegular()
}

// findFieldEnds fills x.ends with the offsets of the unquoted delimiter and line feed bytes.
// It returns false if a quote neither starts nor ends a field and is not doubled.
func (x *structuralIndex) findFieldEnds(delimiter byte) bool {
	data := x.data
	ends := schema.ResizeSlice(x.ends, len(data)+1+8)
	count := 1
	ends[0] = -1
	quotes := quoteState{afterEnd: 1}
	var last [64]byte
	for offset := 0; offset < len(data); offset += 64 {
		block := &last
		if offset+64 <= len(data) {
			block = (*[64]byte)(data[offset:])
		} else {
			copy(last[:], data[offset:])
		}
		found := matchBytes(block, delimiter, '\n')
		if x.hasQuotes {
			found = quotes.maskQuotedBytes(block, found, x.hasCRLF)
		}
		// Writing eight offsets unconditionally avoids a mispredicted branch. The excess entries
		// are overwritten or truncated.
		base := int32(offset)
		nextCount := count + bits.OnesCount64(found)
		for ; count < nextCount; count += 8 {
			out := (*[8]int32)(ends[count:])
			out[0], found = base+int32(sketch.FindLowestBit(found)), found&(found-1)
			out[1], found = base+int32(sketch.FindLowestBit(found)), found&(found-1)
			out[2], found = base+int32(sketch.FindLowestBit(found)), found&(found-1)
			out[3], found = base+int32(sketch.FindLowestBit(found)), found&(found-1)
			out[4], found = base+int32(sketch.FindLowestBit(found)), found&(found-1)
			out[5], found = base+int32(sketch.FindLowestBit(found)), found&(found-1)
			out[6], found = base+int32(sketch.FindLowestBit(found)), found&(found-1)
			out[7], found = base+int32(sketch.FindLowestBit(found)), found&(found-1)
		}
		count = nextCount
	}
	x.ends = ends[:count]
	x.hasEscapes = quotes.doubledQuotes != 0
	return quotes.strayQuotes == 0
}

// quoteState is the quoting state that propagates from one 64-byte block to the next.
type quoteState struct {
	inside                     uint64 // inside is math.MaxUint64 if the previous block ended inside a quoted field, and otherwise 0
	afterEnd, afterClose       uint64 // 1 if the previous block's last byte was a field separator (afterEnd) or a closing quote (afterClose)
	strayQuotes, doubledQuotes uint64 // nonzero if any block had a quote in an invalid position (strayQuotes) or an escaped quote (doubledQuotes)
}

// maskQuotedBytes returns separators without the bits that are inside quotes. The quoted
// regions are the prefix XOR of the quote mask.
func (q *quoteState) maskQuotedBytes(block *[64]byte, separators uint64, hasCRLF bool) uint64 {
	quotes := matchBytes(block, '"', '"')
	inside := quotes
	inside ^= inside << 1
	inside ^= inside << 2
	inside ^= inside << 4
	inside ^= inside << 8
	inside ^= inside << 16
	inside ^= inside<<32 ^ q.inside
	separators &^= inside

	opens, closes := quotes&inside, quotes&^inside
	afterEnd, afterClose := separators<<1|q.afterEnd, closes<<1|q.afterClose
	mayFollowClose := separators | quotes
	if hasCRLF {
		mayFollowClose |= matchBytes(block, '\r', '\r')
	}
	q.strayQuotes |= opens&^(afterEnd|afterClose) | afterClose&^mayFollowClose
	q.doubledQuotes |= opens & afterClose
	q.inside = uint64(int64(inside) >> 63)
	q.afterEnd = separators >> 63
	q.afterClose = closes >> 63
	return separators
}

// isRegular reports whether every row has x.columnCount fields and the same line ending,
// and no row consists only of delimiters.
func (x *structuralIndex) isRegular() bool {
	emptyRowBytes := int32(x.columnCount) // emptyRowBytes is the length of a delimiter-only row, including its line ending
	if x.hasCRLF {
		emptyRowBytes++
	}
	for i, previousEnd := x.columnCount, int32(-1); i < len(x.ends); i += x.columnCount {
		end := x.ends[i]
		if x.data[end] != '\n' || end-previousEnd <= emptyRowBytes && x.columnCount > 1 || x.hasCRLF && (end == 0 || x.data[end-1] != '\r') {
			return false
		}
		previousEnd = end
	}
	if x.hasCRLF && bytes.Count(x.data, []byte("\r")) != x.rowCount {
		return false
	}
	x.hasMultilineField = bytes.Count(x.data, []byte("\n")) != x.rowCount
	return !x.hasMultilineField || x.hasQuotes && countLineFeeds(x.data, x.ends[1:]) == x.rowCount
}

func countLineFeeds(data []byte, ends []int32) (n int) {
	for _, end := range ends {
		if data[end] == '\n' {
			n++
		}
	}
	return n
}

// getRawField returns the bytes of the field at row and column, including any quotes.
func (x *structuralIndex) getRawField(row, column int) []byte {
	i := row*x.columnCount + column
	return x.data[x.ends[i]+1 : x.ends[i+1]]
}

// extractColumn sets vector to the values of the field at index column, which alias x.data.
// A field that is empty or listed in nullTexts is NULL. extractColumn unescapes quotes in
// place, so it may be called only once for each column.
func (x *structuralIndex) extractColumn(vector *schema.Vector, column int, nullTexts []string) {
	spans := schema.ResizeSlice(vector.Spans, x.rowCount)
	null := schema.ResizeSlice(vector.Null, x.rowCount)
	var cr int32
	if x.hasCRLF && column == x.columnCount-1 {
		cr = 1
	}
	ends := x.ends[min(column, len(x.ends)-1):]
	stride := x.columnCount
	for row := range spans {
		start, end := ends[row*stride]+1, ends[row*stride+1]-cr
		spans[row] = schema.Span{Start: uint32(start), End: uint32(end)}
		null[row] = start == end
	}
	for _, text := range nullTexts {
		for row, span := range spans {
			null[row] = null[row] || string(x.data[span.Start:span.End]) == text
		}
	}
	if x.hasQuotes {
		x.unquoteSpans(spans)
	}
	*vector = schema.Vector{Type: schema.Type{Kind: schema.Text}, Spans: spans, Bytes: x.data, Null: null}
}

func (x *structuralIndex) unquoteSpans(spans []schema.Span) {
	for row, span := range spans {
		if x.data[span.Start] != '"' {
			continue
		}
		span = schema.Span{Start: span.Start + 1, End: span.End - 1}
		if value := x.data[span.Start:span.End]; x.hasEscapes {
			span.End = span.Start + uint32(len(appendUnescapedField(value[:0], value)))
		}
		spans[row] = span
	}
}

// appendUnescapedField appends content to dst, replacing each pair of double quotes with a single
// double quote. dst may be content[:0].
func appendUnescapedField(dst, content []byte) []byte {
	for {
		i := bytes.IndexByte(content, '"')
		if i < 0 {
			return append(dst, content...)
		}
		dst = append(dst, content[:i+1]...)
		content = content[i+2:]
	}
}
