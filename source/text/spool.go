package text

import (
	"bytes"
	"errors"
	"os"
	"sync"
	"unicode/utf8"

	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
)

// Spool writes strict CSV for the join engine, with one output file for each input file.
// It is safe for concurrent use.
type Spool struct {
	Info             *source.Info
	ScratchDirectory string

	mu    sync.Mutex
	files []source.MaterializedFile
}

// SpoolWriter writes the rows of one input file to one temporary strict CSV file. Write is
// safe for concurrent use.
type SpoolWriter struct {
	spool *Spool
	input source.File
	mu    sync.Mutex
	out   *os.File // out is nil until the first row is written
}

// NewWriter returns a SpoolWriter for the rows of the file input. The caller must call
// SpoolWriter.Close.
func (s *Spool) NewWriter(input source.File) *SpoolWriter {
	return &SpoolWriter{spool: s, input: input}
}

// Materialize returns a source.MaterializedTable that lists the files that s has written. Every
// SpoolWriter must be closed first.
func (s *Spool) Materialize() *source.MaterializedTable {
	result := s.Info.NewMaterializedTable(schema.Field{})
	result.IsCSV = true
	result.Files = s.files
	return result
}

// Write appends rows, which must be complete strict CSV records, to the output file.
func (w *SpoolWriter) Write(rows []byte) (err error) {
	if len(rows) == 0 {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.out == nil {
		w.out, err = os.CreateTemp(w.spool.ScratchDirectory, "unskew-*.csv")
		if err != nil {
			return source.WrapScratchError(err)
		}
		w.spool.mu.Lock()
		defer w.spool.mu.Unlock()
		w.spool.files = append(w.spool.files, source.MaterializedFile{Path: w.out.Name(), Partition: w.spool.Info.MapPartitionValues(w.input)})
	}
	_, err = w.out.Write(rows)
	return source.WrapScratchError(err)
}

// Close releases the output file's descriptor, and joins any resulting error to *err.
func (w *SpoolWriter) Close(err *error) {
	if w.out != nil {
		*err = errors.Join(*err, source.WrapScratchError(w.out.Close()))
	}
}

// AppendField appends value to dst as a non-NULL strict CSV field. It quotes value if it is
// empty or contains a comma, a quote or a line break.
func AppendField(dst, value []byte) []byte {
	if len(value) > 0 && !bytes.ContainsAny(value, ",\"\r\n") {
		return append(dst, value...)
	}
	dst = append(dst, '"')
	for part := range bytes.SplitAfterSeq(value, []byte(`"`)) {
		dst = append(dst, part...)
		if bytes.HasSuffix(part, []byte(`"`)) {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}

// CheckUTF8 returns a *SyntaxError at the first invalid UTF-8 sequence in data. The join
// engine accepts only valid UTF-8.
func CheckUTF8(data []byte) error {
	if utf8.Valid(data) {
		return nil
	}
	offset := 0
	for r, n := utf8.DecodeRune(data); r != utf8.RuneError || n > 1; r, n = utf8.DecodeRune(data[offset:]) {
		offset += n
	}
	return &SyntaxError{Offset: offset, Message: "the text is not UTF-8; specify its encoding, as in " + option.Encoding.With("windows-1252")}
}
