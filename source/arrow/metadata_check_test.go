package arrow_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
)

// encodeStreamAndFile returns one 2-row record batch encoded twice: in the Arrow IPC stream
// format, and in the IPC file format.
func encodeStreamAndFile(t *testing.T) [][]byte {
	pairs := arrow.NewMetadata([]string{"made by"}, []string{"a test"})
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "k", Type: arrow.BinaryTypes.StringView, Nullable: true, Metadata: pairs},
		{Name: "s", Type: arrow.StructOf(arrow.Field{Name: "n", Type: arrow.PrimitiveTypes.Int16})},
		{Name: "d", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}},
		{Name: "nothing", Type: arrow.Null, Nullable: true},
	}, &pairs)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema,
		strings.NewReader(`[{"k": "longer than twelve", "s": {"n": 1}, "d": "a"}, {"s": {"n": 2}, "d": "a"}]`))
	if err != nil {
		t.Fatal(err)
	}
	var stream, file bytes.Buffer
	streamWriter := ipc.NewWriter(&stream, ipc.WithSchema(schema))
	fileWriter, err := ipc.NewFileWriter(&file, ipc.WithSchema(schema))
	if err := errors.Join(err, streamWriter.Write(batch), streamWriter.Close(), fileWriter.Write(batch), fileWriter.Close()); err != nil {
		t.Fatal(err)
	}
	return [][]byte{stream.Bytes(), file.Bytes()}
}

// Each 32-bit word of a valid input is replaced in turn with an invalid size, which must not
// cause errcode.Internal. Without metadata validation, some of these sizes would exhaust
// memory and terminate the process.
func TestCorruptSizesCauseNoInternalError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "t.arrow")
	profileBytes := func(data []byte) error {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		table, err := resolve.Open(t.Context(), path, source.Options{})
		if err == nil {
			_, err = profiler.ProfileTable(t.Context(), table, profiler.Request{})
		}
		return err
	}
	for _, valid := range encodeStreamAndFile(t) {
		if err := profileBytes(valid); err != nil {
			t.Fatal(err)
		}
		for offset := 0; offset+4 <= len(valid); offset += 4 {
			for _, word := range []string{"\xf0\xff\xff\x7f", "\xfc\xff\xff\xff", "\x10\x00\x00\x00"} {
				corrupt := bytes.Clone(valid)
				copy(corrupt[offset:], word)
				if err := profileBytes(corrupt); err != nil && errcode.ClassifyError(err) == errcode.Internal {
					t.Errorf("with %x at %d: %v", word, offset, err)
				}
			}
		}
	}
}
