// Package text reads line-oriented files in parallel. It decompresses and decodes a
// file, splits it into blocks, and passes the blocks to the Parser that package csv or
// jsonl supplies.
//
//	in, err := text.NewInput(r, "latin1")
//	head, err := in.Peek(4096)
//	in.SkipBytes(headerBytes)
//	_, err = in.Scan(ctx, workers, reportProgress)
//
// An Input is not safe for concurrent use. Each Worker is used by one goroutine at a
// time.
package text

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"

	maxZstdWindow = 128 << 20
)

// Input is one file or stream, decompressed and decoded to UTF-8.
type Input struct {
	// Compressed is true if the input is compressed with gzip or zstd.
	Compressed bool

	head    []byte // the bytes that Peek has read from rest
	rest    io.Reader
	isAtEOF bool

	// file is set if the text requires no decompression or decoding and supports random access.
	// Workers then read their blocks from file concurrently.
	file       *io.SectionReader
	blockBytes int

	skippedBytes    int          // the length of the prefix of head that Scan omits
	unreportedBytes atomic.Int64 // the number of file bytes read since claimBlock last reset this counter
	close           func()
}

// NewInput returns an Input that decompresses r and decodes it to UTF-8. The source encoding
// is, in order of precedence, that of the byte order mark, the encoding argument, or UTF-8.
func NewInput(r io.Reader, encoding string) (*Input, error) { return newInput(r, encoding, 0) }

// newInput implements NewInput. requestBytes is the minimum size of the read buffer for r,
// and of a block.
func newInput(r io.Reader, encoding string, requestBytes int) (*Input, error) {
	in := &Input{blockBytes: max(blockBytes, requestBytes), close: func() {}}
	raw := bufio.NewReaderSize(countingReader{Reader: r, bytes: &in.unreportedBytes}, max(requestBytes, 4<<10))
	magic, err := raw.Peek(len(zstdMagic))
	if err != nil && err != io.EOF {
		return nil, err
	}
	magic = slices.Clone(magic)
	in.rest = raw
	switch {
	case bytes.HasPrefix(magic, []byte(gzipMagic)):
		in.rest, err = gzip.NewReader(bufio.NewReaderSize(raw, blockBytes))
		if err != nil {
			return nil, in.translateError(err)
		}
		in.Compressed = true
	case bytes.HasPrefix(magic, []byte(zstdMagic)):
		decoder, err := zstd.NewReader(raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, err
		}
		in.rest = decoder
		in.close = decoder.Close
		in.Compressed = true
	}

	var decoder transform.Transformer = transform.Nop
	if encoding != "" {
		named, err := htmlindex.Get(encoding)
		if err != nil {
			return nil, errcode.Invalid.Errorf("%s %q is not known; try utf-8, utf-16le, latin1, windows-1252 or shift_jis", option.Encoding, encoding)
		}
		decoder = named.NewDecoder()
	}
	// Bypass the decoder if no encoding is specified and there is no byte order mark.
	start, err := in.Peek(len(magic))
	if err != nil {
		return nil, err
	}
	decoder = unicode.BOMOverride(decoder)
	if decoded, _, _ := transform.Bytes(decoder, start); encoding != "" || !bytes.Equal(decoded, start) {
		in.rest = transform.NewReader(io.MultiReader(bytes.NewReader(start), in.rest), decoder)
		in.head = nil
		in.isAtEOF = false
	} else if file, ok := r.(*io.SectionReader); ok && !in.Compressed {
		in.file = file
	}
	return in, nil
}

// Peek returns the first size bytes of the text without consuming them. It returns fewer
// bytes if the text is shorter than size.
func (in *Input) Peek(size int) ([]byte, error) {
	if bufferedBytes := len(in.head); bufferedBytes < size && !in.isAtEOF {
		in.head = slices.Grow(in.head, size-bufferedBytes)[:size]
		readBytes, err := in.fillBuffer(in.head[bufferedBytes:])
		in.head = in.head[:bufferedBytes+readBytes]
		if err != nil {
			return nil, err
		}
	}
	return in.head[:min(size, len(in.head))], nil
}

// SkipBytes makes Scan omit the first size bytes of the text. Peek must already have read at
// least size bytes.
func (in *Input) SkipBytes(size int) { in.skippedBytes = min(size, len(in.head)) }

// fillBuffer reads from in.rest until p is full or the text ends. The end of the text is not
// an error. Unlike io.ReadFull, fillBuffer distinguishes the end of the text from an
// io.ErrUnexpectedEOF of the underlying stream.
func (in *Input) fillBuffer(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var readBytes int
		readBytes, err = in.rest.Read(p[n:])
		n += readBytes
	}
	in.isAtEOF = err == io.EOF
	if in.isAtEOF {
		return n, nil
	}
	return n, in.translateError(err)
}

func (in *Input) translateError(err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("the data is truncated: %w", err)
	case err != nil && in.Compressed && !errcode.IsClassified(err):
		return fmt.Errorf("the data cannot be decompressed: %w", err)
	}
	return err
}

type countingReader struct {
	io.Reader
	bytes *atomic.Int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes.Add(int64(n))
	return n, err
}
