package parquet

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/objstore"
)

const (
	maxPageBytes   = 1 << 30
	maxHeaderBytes = 16 << 20
	// typicalHeaderBytes is the number of bytes that fillWindow reads beyond a page, so that the
	// same read usually includes the next page header.
	typicalHeaderBytes = 1 << 10
	// paddingBytes is the extra capacity at the end of a buffer. Package bitpack reads a
	// complete group of up to 32 bytes, plus the padding that it requires, past the end of the
	// data.
	paddingBytes = 32 + bitpack.PaddingInt32
)

// pageReader reads the pages of a column chunk, and reuses its buffers across chunks. It
// validates each size that the file declares before allocating or reading that many bytes.
type pageReader struct {
	file      io.ReaderAt
	codec     format.CompressionCodec
	next, end int64  // [next, end) is the byte range of the chunk in file that has not been read into window
	readAhead int    // the minimum size in bytes of a read from file
	window    []byte // the part of buffer that has been read but not consumed
	buffer    []byte

	header  format.PageHeader
	thrift  thrift.BytesReader
	decoder *thrift.Decoder
	zstd    *zstd.Decoder
}

func (r *pageReader) resetToChunk(file io.ReaderAt, c chunk, readAhead int) {
	r.file = file
	r.codec = c.codec
	r.next = c.offset
	r.end = c.offset + c.size
	r.readAhead = readAhead
	r.window = nil
	if r.decoder == nil {
		r.thrift = new(thrift.CompactProtocol).NewReaderFromBytes(nil)
		r.decoder = thrift.NewDecoder(r.thrift)
	}
}

// countRemainingBytes returns the number of unconsumed bytes in the column chunk: those in
// r.window plus those not yet read from r.file.
func (r *pageReader) countRemainingBytes() int64 { return r.end - r.next + int64(len(r.window)) }

// fillWindow reads from r.file until r.window contains at least size bytes, or all remaining
// bytes of the chunk.
func (r *pageReader) fillWindow(size int) error {
	bufferedBytes := len(r.window)
	if bufferedBytes >= size || r.next == r.end {
		return nil
	}
	size = int(min(int64(max(size+typicalHeaderBytes, r.readAhead)), r.countRemainingBytes()))
	r.buffer = schema.ResizeSlice(r.buffer, size+paddingBytes)
	copy(r.buffer, r.window)
	r.window = r.buffer[:size]
	err := objstore.ReadFull(r.file, r.window[bufferedBytes:], r.next)
	r.next += int64(size - bufferedBytes)
	return err
}

// readHeader decodes the next page header into r.header. The caller must then call either
// readBody or skipBody.
func (r *pageReader) readHeader() error {
	if r.countRemainingBytes() == 0 {
		return errors.New("the chunk has fewer values than the footer declares")
	}
	for size := typicalHeaderBytes / 4; ; size *= 16 {
		if err := r.fillWindow(size); err != nil {
			return err
		}
		err := r.decodeHeader(r.window[:min(max(size, shallowThriftBytes), len(r.window))])
		if err == nil {
			break
		}
		if errcode.IsClassified(err) {
			return err
		}
		if int64(size) >= r.countRemainingBytes() || size >= maxHeaderBytes {
			return fmt.Errorf("a page header cannot be read: %s", err.Error())
		}
	}
	r.window = r.window[r.thrift.BytesRead():]
	if stored := int64(r.header.CompressedPageSize); stored < 0 || stored > r.countRemainingBytes() || r.header.UncompressedPageSize < 0 {
		return fmt.Errorf("a page declares %d bytes, but %d remain in the chunk", stored, r.countRemainingBytes())
	}
	return nil
}

func (r *pageReader) decodeHeader(data []byte) (err error) {
	defer source.RecoverDecoderPanic(&err)
	if err := checkThriftDepth(data); err != nil {
		return err
	}
	r.header = format.PageHeader{}
	r.thrift.ResetBytes(data)
	return r.decoder.Decode(&r.header)
}

func (r *pageReader) skipBody() {
	n := min(int(r.header.CompressedPageSize), len(r.window))
	r.window = r.window[n:]
	r.next += int64(int(r.header.CompressedPageSize) - n)
}

// readBody returns the r.header.CompressedPageSize bytes of the current page, after
// verifying their CRC-32 if the header has one. The result is valid until the next
// readHeader call.
func (r *pageReader) readBody() ([]byte, error) {
	size := int(r.header.CompressedPageSize)
	if err := r.fillWindow(size); err != nil {
		return nil, err
	}
	body := r.window[:size]
	r.window = r.window[size:]
	if r.header.CRC != 0 && uint32(r.header.CRC) != crc32.ChecksumIEEE(body) {
		return nil, errors.New("a page does not match its checksum")
	}
	return body, nil
}

// maxCompressionRatio maps each codec to an upper bound on its ratio of decompressed size to
// stored size. decompressPage uses the bound to reject a corrupt size before allocating the
// buffer.
var maxCompressionRatio = map[format.CompressionCodec]int{
	format.Snappy: 32, format.Lz4: 256, format.Lz4Raw: 256, format.Gzip: 1100, format.Zstd: 1 << 16, format.Brotli: 1 << 20,
}

// decompressPage decompresses stored, whose decompressed length must equal size. The result
// aliases *buffer, or stored if the chunk is uncompressed.
func (r *pageReader) decompressPage(buffer *[]byte, stored []byte, size int) (decompressed []byte, err error) {
	ratio, known := maxCompressionRatio[r.codec]
	switch {
	case r.codec == format.Uncompressed:
		return stored, nil
	case size == 0:
		return nil, nil
	case !known:
		return nil, errcode.Invalid.Errorf("the compression codec %s is not supported", r.codec)
	case size < 0 || size > ratio*len(stored):
		return nil, fmt.Errorf("a page of %d bytes declares an uncompressed size of %d", len(stored), size)
	case size > maxPageBytes:
		return nil, errcode.Limit.Errorf("a page of %d bytes exceeds the limit of %d", size, maxPageBytes)
	}
	*buffer = schema.ResizeSlice(*buffer, size+paddingBytes)
	switch r.codec {
	case format.Snappy:
		if n, _ := s2.DecodedLen(stored); n == size {
			decompressed, err = s2.Decode(*buffer, stored)
		}
	case format.Zstd:
		if r.zstd == nil {
			r.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true))
			if err != nil {
				return nil, err
			}
		}
		decompressed, err = r.zstd.DecodeAll(stored, (*buffer)[:0])
	default:
		decompressed, err = parquet.LookupCompressionCodec(r.codec).Decode((*buffer)[:0], stored)
	}
	if err != nil || len(decompressed) != size {
		return nil, fmt.Errorf("a page is not valid %s", r.codec)
	}
	return decompressed, nil
}
