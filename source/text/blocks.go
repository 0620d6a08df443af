package text

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/objstore"
)

const (
	// blockBytes is the default size in bytes of a block. The value is empirical: it is large
	// enough to amortize the synchronization between blocks, and small enough for a block and the
	// sketches to fit in a core's private cache.
	blockBytes = 128 << 10
	// MaxRecordBytes is the maximum size in bytes of a record, including quoted line breaks.
	MaxRecordBytes = 16 << 20
)

// Parser parses records in two phases. Parse is speculative, because its input may start
// inside a record, so Parse must have no side effects outside the Parser until Commit is
// called.
type Parser interface {
	// Parse parses the complete records at the start of data, which ends with a line break.
	// It does not modify data. It reports invalid text as a *SyntaxError.
	Parse(data []byte) (ParseResult, error)
	// Commit emits the records from the last call to Parse. It may modify the data that was
	// passed to Parse.
	Commit() error
}

// ParseResult contains the number of bytes and the number of complete records that one Parse
// call consumed.
type ParseResult struct {
	Bytes   int
	Records int
	// TrailingEmptyRows is the number of empty rows after the last record. These rows are part
	// of the table only if a later block contains a record.
	TrailingEmptyRows int
}

// SyntaxError describes invalid text at a byte offset in the input of Parse.
type SyntaxError struct {
	Offset  int
	Message string
}

func (e *SyntaxError) Error() string { return e.Message }

// Worker contains the parsers and buffers of one Input.Scan goroutine.
type Worker struct {
	// Boundary parses the record that spans two blocks. Body parses the remaining records of a
	// block.
	Boundary, Body Parser

	blockBuffer, boundaryRecord []byte
}

// parserState contains the incomplete record, line number and trailing empty row count that
// the worker of one block sends to the worker of the next block.
type parserState struct {
	carry             []byte // the bytes of the incomplete record at the end of the previous block
	line              int64  // the line number at which carry starts
	trailingEmptyRows int64
}

// Scan parses the text in blocks, in parallel on workers, and returns the number of trailing
// empty rows. It calls reportProgress with the number of file bytes in each block.
//
// Parsing is speculative, because a block may start inside a quoted field. A worker assumes
// that the first line break in its block ends a record, and parses the text after that line
// break. It then receives the previous block's incomplete record, appends its block's first
// line, and checks that the result consists of complete records. If the check fails, the
// worker reparses the block. The result therefore equals that of a sequential parse.
func (in *Input) Scan(ctx context.Context, workers []*Worker, reportProgress func(bytes int64)) (trailingEmptyRows int64, err error) {
	queue := blockQueue{in: in, offset: int64(in.skippedBytes), nextState: make(chan parserState, 1)}
	queue.nextState <- parserState{line: 1 + countLines(in.head[:in.skippedBytes])}
	err = source.RunTasksInParallel(ctx, len(workers), len(workers), func(ctx context.Context, _, i int) error {
		w := workers[i]
		for {
			b, err := queue.readBlock(w)
			if b == nil || err != nil {
				return err
			}
			if err := w.parseBlock(ctx, b); err != nil {
				return err
			}
			reportProgress(b.fileBytes)
		}
	})
	if err != nil {
		return 0, err
	}
	return (<-queue.nextState).trailingEmptyRows, nil
}

type block struct {
	data               []byte
	fileBytes          int64 // the block's size in the file, before decompression and decoding
	isLast             bool
	incoming, outgoing chan parserState
}

// blockQueue splits the Input in into consecutive blocks, which concurrent workers dequeue
// in file order with readBlock.
type blockQueue struct {
	in        *Input
	mu        sync.Mutex
	offset    int64
	done      bool
	nextState chan parserState
}

// readBlock reads the next block of q.in into w.blockBuffer. It returns nil after the last
// block.
func (q *blockQueue) readBlock(w *Worker) (*block, error) {
	b, offset, err := q.claimBlock(w)
	if b != nil && q.in.file != nil {
		err = objstore.ReadFull(q.in.file, b.data, offset)
	}
	return b, err
}

// claimBlock reserves the next block for w, and returns the block and its offset. For a
// sequential input it also reads the block's data. For a random-access input, readBlock
// reads the data after q.mu is released.
func (q *blockQueue) claimBlock(w *Worker) (b *block, offset int64, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.done {
		return nil, 0, nil
	}
	in := q.in
	offset = q.offset
	w.blockBuffer = schema.ResizeSlice(w.blockBuffer, in.blockBytes)
	b = &block{data: w.blockBuffer, incoming: q.nextState, outgoing: make(chan parserState, 1)}
	if in.file != nil {
		b.fileBytes = min(in.file.Size()-offset, int64(in.blockBytes))
		b.data = b.data[:b.fileBytes]
		b.isLast = offset+b.fileBytes == in.file.Size()
	} else {
		n := copy(b.data, in.head[min(offset, int64(len(in.head))):])
		if n < len(b.data) && !in.isAtEOF {
			var readBytes int
			readBytes, err = in.fillBuffer(b.data[n:])
			n += readBytes
		}
		b.data = b.data[:n]
		b.fileBytes = in.unreportedBytes.Swap(0)
		b.isLast = n < in.blockBytes
	}
	q.offset = offset + int64(len(b.data))
	q.done = b.isLast || err != nil
	q.nextState = b.outgoing
	return b, offset, err
}

func (w *Worker) parseBlock(ctx context.Context, b *block) error {
	firstLineEnd, lastLineEnd := findFirstLineEnd(b.data), findLastLineEnd(b.data)
	canSpeculate := !b.isLast && 0 < firstLineEnd && firstLineEnd < lastLineEnd
	var body ParseResult
	var bodyErr error
	var bodyLines int64
	if canSpeculate {
		body, bodyErr = w.Body.Parse(b.data[firstLineEnd:lastLineEnd])
		bodyLines = countLines(b.data[firstLineEnd:][:body.Bytes])
	}

	var state parserState
	select {
	case state = <-b.incoming:
	case <-ctx.Done():
		return context.Cause(ctx)
	}

	if canSpeculate {
		w.boundaryRecord = append(append(w.boundaryRecord[:0], state.carry...), b.data[:firstLineEnd]...)
		boundary, err := w.Boundary.Parse(w.boundaryRecord)
		if err != nil {
			return state.addLineNumber(err, w.boundaryRecord)
		}
		if boundary.Bytes == len(w.boundaryRecord) {
			state.addResult(boundary, countLines(w.boundaryRecord))
			if bodyErr != nil {
				return state.addLineNumber(bodyErr, b.data[firstLineEnd:])
			}
			state.addResult(body, bodyLines)
			state.carry = append(state.carry[:0], b.data[firstLineEnd+body.Bytes:]...)
			b.outgoing <- state
			return errors.Join(w.Boundary.Commit(), w.Body.Commit())
		}
	}
	return w.parseBlockWithCarry(b, state)
}

// parseBlockWithCarry parses the concatenation of state.carry and b.data without speculation.
func (w *Worker) parseBlockWithCarry(b *block, state parserState) error {
	data := append(state.carry, b.data...)
	if b.isLast && len(data) > 0 && data[len(data)-1] != '\n' {
		data = append(data, '\n')
	}
	parsed, err := w.Body.Parse(data[:findLastLineEnd(data)])
	if err != nil {
		return state.addLineNumber(err, data)
	}
	state.addResult(parsed, countLines(data[:parsed.Bytes]))
	state.carry = data
	if parsed.Bytes > 0 {
		state.carry = slices.Clone(data[parsed.Bytes:])
	}
	switch {
	case b.isLast && len(state.carry) > 0:
		return fmt.Errorf("line %d: a quote is never closed; if the file does not quote fields, pass %s", state.line, option.Quote.With(source.NoQuote))
	case len(state.carry) > MaxRecordBytes:
		return errcode.Limit.Errorf("line %d: the row exceeds the limit of %d MiB, or a quote is never closed", state.line, MaxRecordBytes>>20)
	}
	b.outgoing <- state
	return w.Body.Commit()
}

func (state *parserState) addResult(parsed ParseResult, lineCount int64) {
	if parsed.Records > 0 {
		state.trailingEmptyRows = 0
	}
	state.trailingEmptyRows += int64(parsed.TrailingEmptyRows)
	state.line += lineCount
}

// addLineNumber prefixes err with its line number if err is a *SyntaxError. data is the
// parsed text, and must start on line state.line.
func (state *parserState) addLineNumber(err error, data []byte) error {
	if syntax, ok := errors.AsType[*SyntaxError](err); ok {
		return fmt.Errorf("line %d: %w", state.line+countLines(data[:syntax.Offset]), err)
	}
	return err
}

func countLines(data []byte) int64 {
	if n := bytes.Count(data, []byte("\n")); n > 0 {
		return int64(n)
	}
	return int64(bytes.Count(data, []byte("\r")))
}

// findFirstLineEnd returns the offset after the first line break in data, or 0.
func findFirstLineEnd(data []byte) int {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return i + 1
	}
	return bytes.IndexByte(data, '\r') + 1
}

// findLastLineEnd returns the offset after the last line break in data, or 0. It ignores a
// carriage return in the last byte, which may be the first byte of a CRLF.
func findLastLineEnd(data []byte) int {
	if len(data) == 0 || data[len(data)-1] == '\n' {
		return len(data)
	}
	return bytes.LastIndexAny(data[:len(data)-1], "\r\n") + 1
}
