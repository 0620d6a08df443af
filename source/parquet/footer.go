package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/objstore"
)

// Magic is the magic number at the start and the end of a Parquet file.
const Magic = "PAR1"

const (
	trailerBytes   = 8 // the 4-byte footer length, followed by Magic
	maxFooterBytes = 256 << 20
)

// footer is the subset of a Parquet file's metadata that Scan and Materialize use.
type footer struct {
	*fileSchema
	rowGroups []rowGroup
	// hasByteStreamSplit is true if a FIXED_LEN_BYTE_ARRAY column uses the BYTE_STREAM_SPLIT
	// encoding. DuckDB cannot read such a column, so Materialize re-encodes the file.
	hasByteStreamSplit bool
}

type rowGroup struct {
	firstRow, rowCount int64
	chunks             []chunk // chunks contains one column chunk per leaf, in leaf index order
}

// chunk is the metadata of a column chunk: the pages of one leaf in one row group.
type chunk struct {
	offset, size int64
	valueCount   int64
	// plainBytes is the unencoded size of the chunk's values in bytes, estimated from the
	// footer's statistics.
	plainBytes int64
	codec      format.CompressionCodec
	isConstant bool // isConstant is true if the chunk's MinValue and MaxValue statistics are non-empty and equal
}

// footerReader decodes Parquet footers. It reuses its buffers across files, and caches the
// schema of the previous file.
type footerReader struct {
	decoder format.FooterDecoder
	buffer  []byte
	// defaultZone is the time zone for files that record none, from source.Options.TimeZone.
	defaultZone string

	// lastPlain is the previous file's Parquet schema, and last is that schema annotated with
	// lastMetadata.
	last, lastPlain *fileSchema
	lastMetadata    sparkMetadata
}

func (r *footerReader) readFooter(file io.ReaderAt, size int64) (*footer, error) {
	if size == 0 {
		return nil, errors.New("the file is empty")
	}
	errNotParquet := errors.New("the file does not end with the Parquet magic number: it is truncated, or in another format")
	if size < int64(len(Magic)+trailerBytes) {
		return nil, errNotParquet
	}
	trailer := make([]byte, trailerBytes)
	if err := objstore.ReadFull(file, trailer, size-trailerBytes); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	dataEnd := size - trailerBytes - length
	switch magic := string(trailer[4:]); {
	case magic == "PARE":
		return nil, errors.New("the file is encrypted, which is not supported")
	case magic != Magic:
		return nil, errNotParquet
	case length > maxFooterBytes || dataEnd < int64(len(Magic)):
		return nil, fmt.Errorf("the file is corrupt: it declares a footer of %d bytes, and its size is %d", length, size)
	}
	r.buffer = schema.ResizeSlice(r.buffer, int(length))
	if err := objstore.ReadFull(file, r.buffer, dataEnd); err != nil {
		return nil, err
	}
	meta, err := r.decodeMetadata()
	if err != nil {
		return nil, err
	}
	if err := r.updateSchema(meta); err != nil {
		return nil, err
	}
	return summarizeFooter(meta, r.last, dataEnd)
}

func (r *footerReader) decodeMetadata() (meta *format.FileMetaData, err error) {
	defer source.RecoverDecoderPanic(&err)
	if err := checkThriftDepth(r.buffer); err != nil {
		return nil, err
	}
	meta, _, err = r.decoder.Decode(r.buffer)
	if err != nil {
		return nil, fmt.Errorf("the footer is corrupt: %w", err)
	}
	return meta, nil
}

// updateSchema sets r.last to the schema in meta. It parses Spark's JSON schema only if the
// Spark metadata or the Parquet schema differs from that of the previous file.
func (r *footerReader) updateSchema(meta *format.FileMetaData) error {
	plain, err := parseSchema(meta.Schema)
	if err != nil {
		return err
	}
	metadata := readSparkMetadata(meta.KeyValueMetadata)
	if metadata == r.lastMetadata && reflect.DeepEqual(plain, r.lastPlain) {
		return nil
	}
	r.lastPlain = plain
	r.lastMetadata = metadata
	r.last, err = parseSchema(meta.Schema) // parse a second copy, because annotateSchema modifies it
	metadata.annotateSchema(r.last, r.defaultZone)
	return err
}

func summarizeFooter(meta *format.FileMetaData, s *fileSchema, dataEnd int64) (*footer, error) {
	f := &footer{fileSchema: s}
	var rows int64
	for i, group := range meta.RowGroups {
		if group.NumRows == 0 {
			continue
		}
		if group.NumRows < 0 || group.NumRows > 1<<40 || len(group.Columns) != len(s.leaves) {
			return nil, fmt.Errorf("the footer is corrupt: row group %d has %d rows and %d columns, expected at most 2^40 rows and %d columns",
				i, group.NumRows, len(group.Columns), len(s.leaves))
		}
		chunks := make([]chunk, len(s.leaves))
		for j := range chunks {
			if group.Columns[j].FilePath != "" {
				return nil, errors.New("the file is a metadata summary of other files, and has no rows")
			}
			column := &group.Columns[j].MetaData
			chunks[j] = summarizeChunk(column, dataEnd)
			f.hasByteStreamSplit = f.hasByteStreamSplit || column.Type == format.FixedLenByteArray && slices.Contains(column.Encoding, format.ByteStreamSplit)
		}
		f.rowGroups = append(f.rowGroups, rowGroup{firstRow: rows, rowCount: group.NumRows, chunks: chunks})
		rows += group.NumRows
	}
	// Accept a NumRows of 0, because an early Rust Parquet writer did not set the field.
	if meta.NumRows != rows && meta.NumRows != 0 {
		return nil, fmt.Errorf("the footer is corrupt: it declares %d rows, but its row groups have %d", meta.NumRows, rows)
	}
	return f, nil
}

func summarizeChunk(meta *format.ColumnMetaData, dataEnd int64) chunk {
	c := chunk{offset: meta.DataPageOffset, valueCount: meta.NumValues, codec: meta.Codec}
	if dictionaryOffset := meta.DictionaryPageOffset; dictionaryOffset > 0 && (dictionaryOffset < c.offset || c.offset == 0) {
		c.offset = dictionaryOffset
	}
	if c.offset > 0 && c.offset < dataEnd {
		c.size = max(min(meta.TotalCompressedSize, dataEnd-c.offset), 0)
	}
	minValue, maxValue := meta.Statistics.MinValue, meta.Statistics.MaxValue
	c.isConstant = len(minValue) > 0 && bytes.Equal(minValue, maxValue)
	c.plainBytes = meta.SizeStatistics.UnencodedByteArrayDataBytes
	if c.plainBytes <= 0 {
		// TotalUncompressedSize underestimates the value sizes of a dictionary-encoded chunk, so
		// also estimate them from the mean length of minValue and maxValue.
		nonNullCount := c.valueCount - meta.Statistics.NullCount
		c.plainBytes = max(meta.TotalUncompressedSize, nonNullCount*int64(len(minValue)+len(maxValue))/2, 0)
	}
	return c
}
