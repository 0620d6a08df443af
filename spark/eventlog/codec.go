package eventlog

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxBlockBytes is the largest block or window that is decompressed. It is four times the largest
// block of lz4-java, and Spark's default is 32 KiB.
const maxBlockBytes = 128 << 20

const (
	lz4Magic    = "LZ4Block"
	snappyMagic = "\x82SNAPPY\x00"
)

// newDecompressor returns the content of file. It detects the codec from the first bytes, because
// a stream has no name.
func newDecompressor(file io.Reader) (io.ReadCloser, error) {
	in := bufio.NewReaderSize(file, 64<<10)
	head, _ := in.Peek(len(lz4Magic)) // the next read returns any error again
	hasMagic := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	switch {
	case hasMagic("\x28\xb5\x2f\xfd"):
		decoder, err := zstd.NewReader(in, zstd.WithDecoderMaxWindow(maxBlockBytes))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	case hasMagic("\x1f\x8b"):
		return gzip.NewReader(in)
	case hasMagic(lz4Magic):
		return &blockReader{in: in, readBlock: (*blockReader).readLZ4Block}, nil
	case hasMagic(snappyMagic):
		return &blockReader{in: in, readBlock: (*blockReader).readSnappyBlock}, nil
	case hasMagic("ZV"):
		return &blockReader{in: in, readBlock: (*blockReader).readLZFBlock}, nil
	case hasMagic("\xef\xbb\xbf"), hasMagic("\xff\xfe"), hasMagic("\xfe\xff"):
		return io.NopCloser(transform.NewReader(in, unicode.BOMOverride(transform.Nop))), nil
	}
	return io.NopCloser(in), nil
}

// blockReader decodes the block framing of one of the Java libraries that Spark compresses with.
type blockReader struct {
	in *bufio.Reader
	// readBlock returns the content of the next block, which is valid until the next call.
	readBlock           func(*blockReader) ([]byte, error)
	input, output, rest []byte
}

var errCorruptBlock = errors.New("a compressed block is corrupt")

func (r *blockReader) Read(p []byte) (n int, err error) {
	for len(r.rest) == 0 {
		if _, err := r.in.Peek(1); err != nil {
			return 0, err
		}
		r.rest, err = r.readBlock(r)
		if err != nil {
			r.rest = nil
			return 0, err
		}
	}
	n = copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

func (*blockReader) Close() error { return nil }

// readBytes returns the next size bytes, which are valid until the next call.
func (r *blockReader) readBytes(size int) ([]byte, error) {
	if size > maxBlockBytes {
		return nil, fmt.Errorf("a compressed block of %d bytes exceeds the limit of %d", size, maxBlockBytes)
	}
	r.input = slices.Grow(r.input[:0], size)[:size]
	if _, err := io.ReadFull(r.in, r.input); err == io.EOF {
		return nil, io.ErrUnexpectedEOF
	} else if err != nil {
		return nil, err
	}
	return r.input, nil
}

// readLZ4Block reads one block of lz4-java: the magic, a method byte, and the little-endian
// compressed size, content size and checksum.
func (r *blockReader) readLZ4Block() ([]byte, error) {
	const storedMethod = 0x10
	header, err := r.readBytes(len(lz4Magic) + 13)
	if err != nil {
		return nil, err
	}
	fields, hasMagic := bytes.CutPrefix(header, []byte(lz4Magic))
	isStored, contentSize := fields[0]&0xf0 == storedMethod, int(binary.LittleEndian.Uint32(fields[5:]))
	if !hasMagic || contentSize > maxBlockBytes {
		return nil, errCorruptBlock
	}
	block, err := r.readBytes(int(binary.LittleEndian.Uint32(fields[1:])))
	if err != nil || isStored {
		return block, err
	}
	r.output = slices.Grow(r.output[:0], contentSize)[:contentSize]
	if n, err := lz4.UncompressBlock(block, r.output); err != nil || n != contentSize {
		return nil, errCorruptBlock
	}
	return r.output, nil
}

// readSnappyBlock reads one block of snappy-java, which has a big-endian size. It returns no
// content for the stream's header: the magic and two version numbers.
func (r *blockReader) readSnappyBlock() ([]byte, error) {
	size, err := r.readBytes(4)
	if err != nil {
		return nil, err
	}
	if string(size) == snappyMagic[:4] {
		_, err := r.readBytes(12)
		return nil, err
	}
	block, err := r.readBytes(int(binary.BigEndian.Uint32(size)))
	if err != nil {
		return nil, err
	}
	if contentSize, err := snappy.DecodedLen(block); err != nil || contentSize > maxBlockBytes {
		return nil, errCorruptBlock
	}
	r.output, err = snappy.Decode(r.output[:cap(r.output)], block)
	return r.output, err
}

// readLZFBlock reads one chunk of compress-lzf: "ZV", a byte that is 1 if the chunk is compressed,
// its big-endian 16-bit size and, if it is compressed, that of its content.
func (r *blockReader) readLZFBlock() ([]byte, error) {
	header, err := r.readBytes(5)
	if err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint16(header[3:]))
	switch string(header[:3]) {
	case "ZV\x00":
		return r.readBytes(size)
	case "ZV\x01":
		block, err := r.readBytes(2 + size)
		if err != nil {
			return nil, err
		}
		r.output = decompressLZF(r.output[:0], block[2:])
		if len(r.output) == int(binary.BigEndian.Uint16(block)) {
			return r.output, nil
		}
	}
	return nil, errCorruptBlock
}

// decompressLZF appends the content of block to output. It stops at the first invalid instruction.
// The top 3 bits of an instruction are 0 for a literal run, and otherwise a match's length.
func decompressLZF(output, block []byte) []byte {
	const longMatch = 7
	for len(block) > 1 {
		length, low := int(block[0]>>5), int(block[0]&0x1f)
		block = block[1:]
		if length == 0 {
			count := min(low+1, len(block))
			output = append(output, block[:count]...)
			block = block[count:]
			continue
		}
		if length == longMatch && len(block) > 1 {
			length += int(block[0])
			block = block[1:]
		}
		start := len(output) - (low<<8 | int(block[0])) - 1
		block = block[1:]
		if start < 0 {
			break
		}
		for i := range length + 2 { // the match may overlap the bytes that it appends
			output = append(output, output[start+i])
		}
	}
	return output
}
