package resolve_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
)

// maxFuzzRows is the row count above which a fuzz scan stops with errRowLimit. A small valid
// file can encode billions of rows.
const maxFuzzRows = 20_000

var errRowLimit = errcode.Limit.Errorf("the row limit is reached")

// assertNoInternalError fails t if err is an *errcode.PanicError or has the code
// errcode.Internal.
func assertNoInternalError(t *testing.T, err error) {
	t.Helper()
	if panicked, ok := errors.AsType[*errcode.PanicError](err); ok {
		t.Fatalf("panic: %v\n%s", panicked.Value, panicked.Stack)
	}
	if err != nil && errcode.ClassifyError(err) == errcode.Internal {
		t.Fatalf("internal error: %v", err)
	}
}

// scanAndMaterializeTable opens the table at location, relative to directory, in format. It scans
// each column that can be a key, and then materializes the table. It fails the test on an
// internal error. File access is restricted to directory.
func scanAndMaterializeTable(t *testing.T, directory, location, format string) {
	roots, err := source.NewRoots([]string{directory}, nil)
	testutil.RequireNoError(t, err)
	table, err := resolve.Open(t.Context(), filepath.Join(directory, location), source.Options{Format: format, Roots: roots})
	assertNoInternalError(t, err)
	if err != nil {
		return
	}
	defer table.Close()
	isComplete := true
	for _, column := range slices.Concat(table.Info().Columns, table.Info().Fields) {
		key, err := table.Info().FindKey([]string{column.Name})
		assertNoInternalError(t, err)
		if err != nil {
			continue
		}
		rowCount := 0
		var text []byte
		formatValues := func(_ int, batch *schema.Batch) error {
			for row := range batch.RowCount {
				if !batch.Columns[0].IsNull(row) {
					text = batch.Columns[0].AppendText(text[:0], row)
				}
			}
			rowCount += batch.RowCount
			if rowCount > maxFuzzRows {
				return errRowLimit
			}
			return nil
		}
		_, err = table.Scan(t.Context(), source.Scan{Keys: [][]schema.Column{key}, Sinks: []source.Sink{formatValues}})
		assertNoInternalError(t, err)
		isComplete = isComplete && !errors.Is(err, errRowLimit)
	}
	if isComplete {
		scratchDirectory := filepath.Join(directory, "_scratch")
		testutil.RequireNoError(t, os.Mkdir(scratchDirectory, 0o700))
		defer os.RemoveAll(scratchDirectory)
		_, err = table.Materialize(t.Context(), scratchDirectory)
		assertNoInternalError(t, err)
	}
}

// encodeParquet returns a Parquet file, written with properties, that has one nullable
// column with the given name and dataType. values is the column's content as a JSON array.
func encodeParquet(t testing.TB, name string, dataType arrow.DataType, values string, properties ...parquet.WriterProperty) []byte {
	column, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader(values))
	testutil.RequireNoError(t, err)
	schema := arrow.NewSchema([]arrow.Field{{Name: name, Type: dataType, Nullable: true}}, nil)
	var content bytes.Buffer
	writer, err := pqarrow.NewFileWriter(schema, &content, parquet.NewWriterProperties(append(properties, parquet.WithStats(false))...),
		pqarrow.NewArrowWriterProperties(pqarrow.WithDeprecatedInt96Timestamps(true)))
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, errors.Join(writer.Write(array.NewRecordBatch(schema, []arrow.Array{column}, int64(column.Len()))), writer.Close()))
	return content.Bytes()
}

// FuzzParquet mutates the page bytes and the footer bytes as separate inputs, so that most
// mutated files have a valid trailer and reach pageReader.
func FuzzParquet(f *testing.F) {
	const numbers, texts = "[1, 1, null, 7, -3, 1, 1, 1, 1, 1, 1, 1, 1, 1]", `["aa", "ab", null, "", "aa", "aa", "aa", "aa", "aa", "aa"]`
	e := parquet.Encodings
	for _, seed := range []struct {
		dataType  arrow.DataType
		values    string
		encodings []parquet.Encoding
	}{
		{arrow.PrimitiveTypes.Int32, numbers, []parquet.Encoding{e.RLEDict, e.Plain, e.DeltaBinaryPacked, e.ByteStreamSplit}},
		{arrow.PrimitiveTypes.Uint64, "[1, null, 1]", []parquet.Encoding{e.RLEDict, e.DeltaBinaryPacked}},
		{arrow.PrimitiveTypes.Float64, numbers, []parquet.Encoding{e.Plain, e.ByteStreamSplit}},
		{arrow.BinaryTypes.String, texts, []parquet.Encoding{e.RLEDict, e.Plain, e.DeltaLengthByteArray, e.DeltaByteArray}},
		{arrow.FixedWidthTypes.Boolean, "[true, null, false, true]", []parquet.Encoding{e.Plain, e.RLE}},
		{&arrow.Decimal128Type{Precision: 25, Scale: 2}, `["1.5", null, "-2"]`, []parquet.Encoding{e.RLEDict, e.Plain, e.ByteStreamSplit}},
		{arrow.FixedWidthTypes.Timestamp_ns, "[1, null, 1]", []parquet.Encoding{e.RLEDict, e.Plain}},
		{arrow.StructOf(arrow.Field{Name: "a", Type: arrow.BinaryTypes.String, Nullable: true}, arrow.Field{Name: "l", Type: arrow.ListOf(arrow.BinaryTypes.String)}),
			`[{"a": "x", "l": ["y"]}, null, {"l": []}]`, []parquet.Encoding{e.RLEDict}},
	} {
		for i, encoding := range seed.encodings {
			for _, version := range []parquet.DataPageVersion{parquet.DataPageV1, parquet.DataPageV2} {
				properties := []parquet.WriterProperty{parquet.WithDataPageVersion(version), parquet.WithDictionaryDefault(encoding == e.RLEDict)}
				values := seed.values
				if encoding == e.RLEDict { // repeat the values 10 times, because the writer omits a dictionary that does not reduce the page size
					rows := strings.Trim(values, "[]")
					values = "[" + strings.Repeat(rows+", ", 9) + rows + "]"
				} else {
					properties = append(properties, parquet.WithEncoding(encoding))
				}
				if encoding == e.Plain {
					codecs := []compress.Compression{compress.Codecs.Snappy, compress.Codecs.Zstd, compress.Codecs.Lz4Raw}
					properties = append(properties, parquet.WithCompression(codecs[i+int(version)]))
				}
				content := encodeParquet(f, "k", seed.dataType, values, properties...)
				footerEnd := len(content) - 8
				footerStart := footerEnd - int(binary.LittleEndian.Uint32(content[footerEnd:]))
				f.Add(content[4:footerStart], content[footerStart:footerEnd])
			}
		}
	}
	directory := f.TempDir()
	f.Fuzz(func(t *testing.T, pages, footer []byte) {
		magic := []byte("PAR1")
		length := binary.LittleEndian.AppendUint32(nil, uint32(len(footer)))
		testutil.RequireNoError(t, os.WriteFile(filepath.Join(directory, "t.parquet"), slices.Concat(magic, pages, footer, length, magic), 0o600))
		scanAndMaterializeTable(t, directory, "t.parquet", "parquet")
	})
}

// FuzzDeltaLog reads a Delta table whose log consists of checkpoint, if not empty, followed
// by commit. The placeholder SCHEMA in commit is replaced with schema.
func FuzzDeltaLog(f *testing.F) {
	data := encodeParquet(f, "k", arrow.PrimitiveTypes.Int32, "[1, 2, 2, null]")
	add := fmt.Sprintf(`{"add":{"path":"a.parquet","size":%d,"partitionValues":{"p":"2026-01-01 10:00:00"},"deletionVector":%%s}}`, len(data))
	const (
		protocol = `{"protocol":{"minReaderVersion":3,"readerFeatures":["deletionVectors","columnMapping","typeWidening"]}}` + "\n"
		metadata = `{"metaData":{"schemaString":SCHEMA,"partitionColumns":["p"],"configuration":{"delta.columnMapping.mode":"none"}}}` + "\n"
		schema   = `{"type":"struct","fields":[{"name":"k","type":"decimal(12,2)","metadata":{"delta.columnMapping.id":1,"delta.columnMapping.physicalName":"k"}},` +
			`{"name":"p","type":"timestamp"},{"name":"s","type":{"type":"struct","fields":[{"name":"t","type":"string","metadata":{"__COLLATIONS":{"t":"icu.de"}}},` +
			`{"name":"m","type":{"type":"map","keyType":"date","valueType":{"type":"array","elementType":"variant"}}}]}}]}`
	)
	fileType := arrow.StructOf(arrow.Field{Name: "path", Type: arrow.BinaryTypes.String}, arrow.Field{Name: "size", Type: arrow.PrimitiveTypes.Int64},
		arrow.Field{Name: "partitionValues", Type: arrow.MapOf(arrow.BinaryTypes.String, arrow.BinaryTypes.String)})
	checkpoint := encodeParquet(f, "add", fileType, fmt.Sprintf(`[{"path":"a.parquet","size":%d,"partitionValues":[{"key":"p","value":null}]}]`, len(data)))
	f.Add(protocol+metadata+fmt.Sprintf(add, "null"), schema, []byte{})
	f.Add(protocol+strings.Replace(metadata, "none", "name", 1)+fmt.Sprintf(add, encodeInlineVector(f, 1)), schema, []byte{})
	f.Add(protocol+strings.Replace(metadata, "none", "id", 1)+fmt.Sprintf(add, `{"storageType":"p","pathOrInlineDv":"a.parquet","offset":1,"sizeInBytes":9,"cardinality":1}`), schema, []byte{})
	f.Add(protocol+metadata+`{"remove":{"path":"file:///a%20b.parquet"}}`+"\n"+`{"sidecar":{"path":"a.parquet"}}`, schema, checkpoint)

	directory := writeFiles(f, "a.parquet", string(data))
	f.Fuzz(func(t *testing.T, commit, schema string, checkpoint []byte) {
		log := filepath.Join(directory, "_delta_log")
		testutil.RequireNoError(t, os.Mkdir(log, 0o700))
		defer os.RemoveAll(log)
		version := 0
		if len(checkpoint) > 0 {
			testutil.RequireNoError(t, os.WriteFile(filepath.Join(log, fmt.Sprintf("%020d.checkpoint.parquet", version)), checkpoint, 0o600))
			version++
		}
		commit = strings.Replace(commit, "SCHEMA", fmt.Sprintf("%q", schema), 1)
		testutil.RequireNoError(t, os.WriteFile(filepath.Join(log, fmt.Sprintf("%020d.json", version)), []byte(commit), 0o600))
		scanAndMaterializeTable(t, directory, ".", "")
	})
}

func FuzzJSONLines(f *testing.F) {
	f.Add(`{"k":1,"s":{"a":"x","A":[1,{"b":null}]}}` + "\n" + `{"k":1,"s":{"a":"y","A":[]}}` + "\r\n\n" + `{"k":"\u00e9\ud800","":true}`)
	f.Add("\xef\xbb\xbf" + `{"k":9007199254740993,"k":1.50e3,"a.b":{},"a":{"b":-0}}` + "\n" + `{"k":{"late":1}}`)
	f.Add(`{"k":` + strings.Repeat(`{"k":`, 20) + "1" + strings.Repeat("}", 21))
	directory := f.TempDir()
	f.Fuzz(func(t *testing.T, content string) {
		testutil.RequireNoError(t, os.WriteFile(filepath.Join(directory, "t.jsonl"), []byte(content), 0o600))
		scanAndMaterializeTable(t, directory, "t.jsonl", "jsonl")
	})
}
