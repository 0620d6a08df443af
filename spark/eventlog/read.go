package eventlog

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"path"
	"sync"

	"github.com/unskew/unskew/internal/errcode"
)

const (
	// chunkBytes is the size of the buffers that the decompressing goroutine passes to the parser.
	// It is empirical: a chunk stays in the CPU's cache.
	chunkBytes = 256 << 10
	chunkCount = 4
	// MaxLineBytes is the size of the largest event that is read. A plan's event rarely exceeds 1 MB.
	MaxLineBytes = 64 << 20
)

// ErrNotEventLog is wrapped by the error for a file that does not start with an event.
var ErrNotEventLog = errors.New("not a Spark event log")

// Read reads l, and calls onStage once for each stage attempt. The Stage is valid only during
// that call. A log that is truncated, corrupt or still being written is read as far as it is valid.
func (l Log) Read(ctx context.Context, onStage func(*Stage)) (*Application, error) {
	p := newParser(onStage)
	return p.readLog(ctx, l)
}

// ReadHeader is like Read, but stops at the event that has the application's ID, Name and Start.
func (l Log) ReadHeader(ctx context.Context) (*Application, error) {
	p := newParser(func(*Stage) {})
	p.readsHeaderOnly = true
	return p.readLog(ctx, l)
}

func (p *parser) readLog(ctx context.Context, log Log) (*Application, error) {
	p.application.Notes = log.listMissingFiles()
	for _, file := range log.Files {
		if err := p.readFile(ctx, file); err != nil {
			return nil, err
		}
		if p.eventCount == 0 {
			return nil, errcode.Invalid.Errorf("%s: %w: it does not start with a line of JSON that has an Event field", file.Path, ErrNotEventLog)
		}
		if p.isDone() {
			break
		}
	}
	return p.finishApplication(), nil
}

// readFile parses the events of file. It returns an error only if file cannot be read, and adds a
// note if its content is truncated or corrupt.
func (p *parser) readFile(ctx context.Context, file File) error {
	opened, err := file.Open()
	if err != nil {
		return err
	}
	defer opened.Close()
	source := &monitoredReader{reader: opened}
	content, err := newDecompressor(source)
	if err == nil {
		defer content.Close()
		err = p.parseContent(ctx, content)
	}
	name := path.Base(file.Path)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case source.err != nil:
		return source.err
	case errors.Is(err, io.ErrUnexpectedEOF):
		p.application.Notes = append(p.application.Notes, fmt.Sprintf("%s ends in the middle of an event, so it is truncated or still being written.", name))
	case err != nil:
		p.application.Notes = append(p.application.Notes, fmt.Sprintf("The rest of %s cannot be decompressed: %v.", name, err))
	}
	return nil
}

// monitoredReader records the error of reader, so that it is not mistaken for corrupt content.
type monitoredReader struct {
	reader io.Reader
	err    error
}

func (m *monitoredReader) Read(buffer []byte) (int, error) {
	n, err := m.reader.Read(buffer)
	if err != nil && err != io.EOF {
		m.err = err
	}
	return n, err
}

// parseContent parses each line of content, while a second goroutine reads ahead. It returns
// io.ErrUnexpectedEOF if the last line is incomplete.
func (p *parser) parseContent(ctx context.Context, content io.Reader) error {
	filled, empty := make(chan []byte, chunkCount), make(chan []byte, chunkCount)
	var readErr error
	var reader sync.WaitGroup
	reader.Go(func() {
		defer close(filled)
		for chunk := range empty {
			size := 0
			for size < len(chunk) && readErr == nil {
				var n int
				n, readErr = content.Read(chunk[size:])
				size += n
			}
			filled <- chunk[:size]
			if readErr != nil {
				return
			}
		}
	})
	for range chunkCount {
		empty <- make([]byte, chunkBytes)
	}
	var lines lineSplitter
	isStopped := false
	for chunk := range filled {
		lines.splitChunk(chunk, p.parseLine)
		isStopped = ctx.Err() != nil || p.isDone() || p.eventCount == 0 && (p.skippedLineCount > 0 || lines.isTooLong)
		if isStopped {
			break
		}
		empty <- chunk[:chunkBytes]
	}
	close(empty)
	reader.Wait()
	switch last := bytes.TrimSpace(lines.partial); {
	case isStopped:
	case readErr != io.EOF:
		return readErr
	case jsontext.Value(last).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)):
		p.parseLine(last)
	case len(last) > 0:
		return io.ErrUnexpectedEOF
	}
	return nil
}

// lineSplitter splits a sequence of chunks into lines. It truncates a line to about MaxLineBytes,
// so that the parser skips it.
type lineSplitter struct {
	// partial is the start of a line that continues in the next chunk.
	partial   []byte
	isTooLong bool
}

func (s *lineSplitter) splitChunk(chunk []byte, visit func(line []byte)) {
	for {
		line, rest, isTerminated := bytes.Cut(chunk, []byte("\n"))
		if len(s.partial) > 0 || !isTerminated {
			s.isTooLong = s.isTooLong || len(s.partial)+len(line) > MaxLineBytes
			if !s.isTooLong {
				s.partial = append(s.partial, line...)
			}
			line = s.partial
		}
		if !isTerminated {
			return
		}
		if s.isTooLong {
			line = line[:1]
		}
		visit(line)
		s.partial = s.partial[:0]
		s.isTooLong = false
		chunk = rest
	}
}
