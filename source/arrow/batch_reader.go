package arrow

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	_ "github.com/apache/arrow-go/v18/arrow/extensions" // registers the arrow.uuid extension type
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/source"
)

// FileMagic is the magic number at the start of an Arrow IPC file. The stream format has no
// magic number.
const FileMagic = "ARROW1"

// StreamMarker is the 4-byte continuation marker that precedes each message of an Arrow IPC
// stream.
const StreamMarker = "\xff\xff\xff\xff"

// MaxBatchBytes is the maximum size in bytes of a record batch.
const MaxBatchBytes = 1 << 30

// batchReader reads and validates the record batches of one Arrow IPC stream or file.
type batchReader struct {
	schema *arrow.Schema
	// decode returns the next batch with unvalidated buffers, or nil at the end of the input.
	decode func() (arrow.RecordBatch, error)
}

// readBatch returns the next batch, which the caller must release, or nil at the end of the
// input. It validates the buffer lengths against the row count, but does not validate the
// offsets stored in the buffers.
func (r *batchReader) readBatch() (batch arrow.RecordBatch, err error) {
	defer source.RecoverDecoderPanic(&err)
	batch, err = r.decode()
	if batch == nil || err != nil {
		return nil, err
	}
	for _, column := range batch.Columns() {
		addNullBuffers(column.Data().(*array.Data))
	}
	if err := array.ValidateRecord(batch); err != nil {
		return nil, fmt.Errorf("the data is not valid Arrow: %w", err)
	}
	return batch, nil
}

// addNullBuffers adds, to each array of the null type in data, the empty buffer that
// array.Validate requires and that the library's IPC reader omits.
func addNullBuffers(data *array.Data) {
	switch data.DataType().ID() {
	case arrow.NULL:
		if len(data.Buffers()) == 0 {
			data.Reset(arrow.Null, data.Len(), []*memory.Buffer{nil}, nil, data.NullN(), data.Offset())
		}
	case arrow.DICTIONARY:
		addNullBuffers(data.Dictionary().(*array.Data))
	default:
		for _, child := range data.Children() {
			addNullBuffers(child.(*array.Data))
		}
	}
}

var ipcOptions = []ipc.Option{ipc.WithBodySizeLimit(MaxBatchBytes), ipc.WithMetadataSizeLimit(maxMetadataBytes), ipc.WithAllocator(new(allocator))}

// newStreamReader returns a batchReader for the IPC stream r. A missing end-of-stream marker
// is an error, because ipc.Reader accepts a stream that is truncated between two messages.
func newStreamReader(r io.Reader) (_ *batchReader, err error) {
	defer source.RecoverDecoderPanic(&err)
	in := &trackingReader{Reader: bufio.NewReader(r)}
	if magic, _ := in.Peek(len(FileMagic)); string(magic) == FileMagic {
		_, _ = in.Discard(8) // an IPC file contains a stream after FileMagic, padded to 8 bytes
	}
	stream, err := ipc.NewReader(&checkedStream{body: io.LimitedReader{R: in}}, ipcOptions...)
	if err != nil {
		return nil, in.translateError(err)
	}
	return &batchReader{schema: stream.Schema(), decode: func() (arrow.RecordBatch, error) {
		if stream.Next() {
			batch := stream.RecordBatch()
			batch.Retain()
			return batch, nil
		}
		if in.err != nil || stream.Err() != nil {
			return nil, in.translateError(stream.Err())
		}
		return nil, nil
	}}, nil
}

// trackingReader is a bufio.Reader that counts the bytes read in byteCount, and stores the
// error of a short read in err.
type trackingReader struct {
	*bufio.Reader
	byteCount int
	err       error
}

func (w *trackingReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.byteCount += n
	if n < len(p) && err != nil {
		w.err = err
	}
	return n, err
}

func (w *trackingReader) translateError(err error) error {
	switch {
	case w.err == io.EOF && w.byteCount == 0:
		return errors.New("the input is empty")
	case w.err == io.EOF:
		return errors.New("the data is truncated, or is not Arrow: it has no end-of-stream marker")
	case w.err != nil:
		return w.err
	case errcode.ClassifyError(err) == errcode.Limit:
		return err
	}
	return fmt.Errorf("the data is not valid Arrow: %w", err)
}

func newFileReader(file *io.SectionReader, requestBytes int) (_ *batchReader, err error) {
	defer source.RecoverDecoderPanic(&err)
	magic := make([]byte, len(FileMagic))
	if n, _ := file.ReadAt(magic, 0); !bytes.Equal(magic[:n], []byte(FileMagic)) {
		return newStreamReader(bufio.NewReaderSize(file, requestBytes))
	}
	var indexed *ipc.FileReader
	err = checkFile(file)
	if err == nil {
		indexed, err = ipc.NewFileReader(file, ipcOptions...)
	}
	if errcode.IsClassified(err) {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("the file is truncated or corrupt: %w", err)
	}
	batchCount := 0
	return &batchReader{schema: indexed.Schema(), decode: func() (arrow.RecordBatch, error) {
		batchCount++
		if batchCount > indexed.NumRecords() {
			return nil, nil
		}
		return indexed.RecordBatchAt(batchCount - 1)
	}}, nil
}
