package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"github.com/unskew/unskew/schema"
)

// batchRows is the maximum row count of a batch from readAlignedBatches.
const batchRows = 4096

// cursor decodes the column chunk of one leaf column in one row group, one page at a time.
type cursor struct {
	pages        pageReader
	leaf         *leaf
	toTable      conversion
	unreadValues int64 // the number of values in the chunk after the current page
	// headersOnly makes readDataHeader skip the dictionary page without decoding it.
	headersOnly bool

	dictionary     valueDecoder
	dictionaryData []byte
	dictionarySize int

	// The following fields are the decoding state of the current data page.
	unreadRows          int
	nullCount           int  // the number of NULLs in the entire page
	isDictionaryEncoded bool // true if the page's values are dictionary indices
	levels              rleDecoder
	indices             rleDecoder
	plain               valueDecoder
	nextPlainIndex      int // the index of the next value in plain
	data                []byte

	levelCounts []int64
	indexBuffer []int32
	null        []bool
	out         schema.Vector
}

func (c *cursor) resetToChunk(file io.ReaderAt, l *leaf, ch chunk, readAhead int) {
	c.pages.resetToChunk(file, ch, readAhead)
	c.leaf = l
	c.unreadValues = ch.valueCount
	c.unreadRows = 0
	c.dictionarySize = 0
	c.toTable = conversion{}
}

// readDataHeader reads the header of the next non-empty data page, and returns the page's
// value count. It first loads any preceding dictionary page, unless c.headersOnly is set.
func (c *cursor) readDataHeader() (int, error) {
	for {
		if err := c.pages.readHeader(); err != nil {
			return 0, err
		}
		var valueCount int32
		switch header := &c.pages.header; header.Type {
		case format.DictionaryPage:
			if c.headersOnly {
				break
			}
			if err := c.loadDictionary(int(header.DictionaryPageHeader.V.NumValues)); err != nil {
				return 0, err
			}
			continue
		case format.DataPage:
			valueCount = header.DataPageHeader.V.NumValues
		case format.DataPageV2:
			valueCount = header.DataPageHeaderV2.V.NumValues
		}
		if valueCount < 0 || int64(valueCount) > c.unreadValues {
			return 0, fmt.Errorf("a page declares %d values, but only %d of the footer's count remain", valueCount, c.unreadValues)
		}
		if valueCount > 0 {
			c.unreadValues -= int64(valueCount)
			return int(valueCount), nil
		}
		c.pages.skipBody()
	}
}

// hasPageStart reports whether a page starts at a row in [startRow, endRow). c must be
// positioned at the start of its chunk, and hasPageStart restores that position.
func (c *cursor) hasPageStart(startRow, endRow int64) (_ bool, err error) {
	next, unread, readAhead := c.pages.next, c.unreadValues, c.pages.readAhead
	c.headersOnly = true
	c.pages.readAhead = 0
	var row int64
	for n := 0; row < startRow && err == nil; row += int64(n) {
		n, err = c.readDataHeader()
		if err == nil {
			c.pages.skipBody()
		}
	}
	c.headersOnly = false
	c.unreadValues = unread
	c.pages.next = next
	c.pages.readAhead = readAhead
	c.pages.window = nil
	return row < endRow, err
}

func (c *cursor) loadDictionary(valueCount int) error {
	if c.dictionarySize > 0 {
		return errors.New("the chunk has a second dictionary page")
	}
	if valueCount < 0 {
		return fmt.Errorf("the dictionary page declares %d values", valueCount)
	}
	data, err := c.pages.readBody()
	if err != nil {
		return err
	}
	if c.pages.codec == format.Uncompressed { // copy data, because later pages overwrite the read buffer
		c.dictionaryData = append(c.dictionaryData[:0], data...)
		data = c.dictionaryData
	}
	data, err = c.pages.decompressPage(&c.dictionaryData, data, int(c.pages.header.UncompressedPageSize))
	if err != nil {
		return err
	}
	c.dictionarySize = valueCount
	return c.dictionary.decodeValues(c.leaf, c.toTable, format.Plain, data, valueCount)
}

// loadPage decodes the data page whose header readDataHeader last read. valueCount is the
// page's value count, including NULLs.
func (c *cursor) loadPage(valueCount int) error {
	levels, data, encoding, err := c.splitPage()
	if err != nil {
		return err
	}
	c.unreadRows = valueCount
	c.nullCount = 0
	c.nextPlainIndex = 0
	if maxLevel := c.leaf.maxDefinitionLevel; maxLevel > 0 {
		width := bits.Len(uint(maxLevel))
		c.levelCounts = schema.ResizeSlice(c.levelCounts, maxLevel+1)
		clear(c.levelCounts)
		if c.levels.resetInput(levels, width) != nil || c.levels.countValues(c.levelCounts, valueCount) != nil || c.levels.resetInput(levels, width) != nil {
			return fmt.Errorf("a page does not have the %d valid definition levels that its header declares", valueCount)
		}
		c.nullCount = valueCount - int(c.levelCounts[maxLevel])
	}
	//nolint:staticcheck // PlainDictionary is deprecated for writers, but existing files use it
	c.isDictionaryEncoded = (encoding == format.RLEDictionary || encoding == format.PlainDictionary) && c.nullCount < valueCount
	switch {
	case !c.isDictionaryEncoded:
		return c.plain.decodeValues(c.leaf, c.toTable, encoding, data, valueCount-c.nullCount)
	case len(data) == 0:
		return errors.New("a dictionary-encoded page has no bit width")
	}
	return c.indices.resetInput(data[1:], int(data[0]))
}

// splitPage reads and decompresses the body of the current data page. It returns the encoded
// definition levels, the encoded values in data, and the encoding of data.
func (c *cursor) splitPage() (levels, data []byte, encoding format.Encoding, err error) {
	header := &c.pages.header
	data, err = c.pages.readBody()
	if err != nil {
		return nil, nil, 0, err
	}
	if v2, ok := header.DataPageHeaderV2.Get(); ok {
		start := int(v2.RepetitionLevelsByteLength)
		end := start + int(v2.DefinitionLevelsByteLength)
		if start < 0 || end < start || end > len(data) {
			return nil, nil, 0, fmt.Errorf("a page of %d bytes declares definition levels at bytes %d to %d", len(data), start, end)
		}
		levels, data = data[start:end], data[end:]
		if compressed, ok := v2.IsCompressed.Get(); compressed || !ok {
			data, err = c.pages.decompressPage(&c.data, data, int(header.UncompressedPageSize)-end)
		}
		return levels, data, v2.Encoding, err
	}

	v1 := &header.DataPageHeader.V
	data, err = c.pages.decompressPage(&c.data, data, int(header.UncompressedPageSize))
	if err != nil {
		return nil, nil, 0, err
	}
	if c.leaf.maxDefinitionLevel > 0 && v1.DefinitionLevelEncoding != format.RLE {
		return nil, nil, 0, fmt.Errorf("the definition levels use %s, which is not supported", v1.DefinitionLevelEncoding)
	}
	for _, hasLevels := range []bool{c.leaf.maxRepetitionLevel > 0, c.leaf.maxDefinitionLevel > 0} {
		if !hasLevels {
			continue
		}
		if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
			return nil, nil, 0, fmt.Errorf("a page's levels exceed its remaining %d bytes", len(data))
		}
		end := 4 + binary.LittleEndian.Uint32(data)
		levels, data = data[4:end], data[end:]
	}
	return levels, data, v1.Encoding, nil
}

// ensurePage reads and decodes the next data page if c.unreadRows is 0.
func (c *cursor) ensurePage() error {
	if c.unreadRows > 0 {
		return nil
	}
	n, err := c.readDataHeader()
	if err != nil {
		return err
	}
	return c.loadPage(n)
}

// skipRows skips the first rowCount rows of the chunk. It decodes a page only if the skipped
// range ends inside that page.
func (c *cursor) skipRows(rowCount int64) error {
	for rowCount > 0 {
		if c.unreadRows == 0 {
			n, err := c.readDataHeader()
			if err != nil {
				return err
			}
			if int64(n) <= rowCount {
				c.pages.skipBody()
				rowCount -= int64(n)
				continue
			}
			if err := c.loadPage(n); err != nil {
				return err
			}
		}
		n := int(min(rowCount, batchRows))
		if _, err := c.readRows(n); err != nil {
			return err
		}
		rowCount -= int64(n)
	}
	return nil
}

// readRows returns the current page's next rowCount rows. The result is valid until the
// next call.
func (c *cursor) readRows(rowCount int) (*schema.Vector, error) {
	c.unreadRows -= rowCount
	c.indexBuffer = schema.ResizeSlice(c.indexBuffer, rowCount)
	c.null = c.null[:0]
	nonNullCount := rowCount
	if c.nullCount > 0 {
		if err := c.levels.readValues(c.indexBuffer); err != nil {
			return nil, err
		}
		c.null = schema.ResizeSlice(c.null, rowCount)
		for i, level := range c.indexBuffer {
			c.null[i] = int(level) != c.leaf.maxDefinitionLevel
			if c.null[i] {
				nonNullCount--
			}
		}
	}
	indices := c.indexBuffer[:nonNullCount]
	decoded := &c.plain
	if c.isDictionaryEncoded {
		if err := c.indices.readValues(indices); err != nil {
			return nil, err
		}
		for _, index := range indices {
			if uint(index) >= uint(c.dictionarySize) {
				return nil, errDictionaryIndex
			}
		}
		decoded = &c.dictionary
	} else {
		for i := range indices {
			indices[i] = int32(c.nextPlainIndex + i)
		}
		c.nextPlainIndex += nonNullCount
	}
	schema.GatherRows(&c.out, &decoded.Vector, indices, c.null)
	return &c.out, nil
}
