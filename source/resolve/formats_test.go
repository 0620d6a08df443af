package resolve_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/go-cmp/cmp"

	"github.com/unskew/unskew/internal/duckdb"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
)

// countKeysWithDuckDB is the test oracle. It returns DuckDB's row count for each value
// of key in the Parquet file at path.
func countKeysWithDuckDB(t *testing.T, path, key string) keyCounts {
	db, err := duckdb.Open(t.Context(), duckdb.Config{AllowedPaths: []string{path}})
	testutil.RequireNoError(t, err)
	defer db.Close()
	texts := strings.Split(key, ",")
	for i, column := range texts {
		texts[i] = fmt.Sprintf("coalesce(%s::VARCHAR, 'NULL')", column)
	}
	return queryKeyCounts(t, db, "SELECT concat_ws('|', "+strings.Join(texts, ", ")+"), count(*) FROM read_parquet(?) GROUP BY ALL", path)
}

const allTypesQuery = `SELECT
	CASE WHEN i % 7 > 0 THEN (hash(i) % 900)::INT - 400 END AS int,
	CASE WHEN i % 5000 > 2500 THEN 'k' || hash(i) % 50 END AS text,
	18446744073709551615::UBIGINT - (i % 3)::UBIGINT AS unsigned,
	((i % 40 - 20) / 4)::DECIMAL(9,2) AS small, ((i % 4) * -12345678901234567890.5)::DECIMAL(30,1) AS wide,
	DATE '1969-12-20' + (i % 30)::INT AS day, i % 3 = 0 AS flag, md5((i % 9)::VARCHAR)::UUID AS id,
	TIMESTAMP_NS '1969-12-31 23:59:59.999999999' AS nanos, NULL::INT AS nothing,
	CASE WHEN i % 4 > 0 THEN {'id': CASE WHEN i % 3 > 0 THEN i % 5 END, 'tags': [i]} END AS user
	FROM range(30000) t(i)`

func TestParquetCountsMatchDuckDB(t *testing.T) {
	writerOptions := []string{
		"ROW_GROUP_SIZE 4096", "COMPRESSION zstd, PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 1",
		"COMPRESSION uncompressed", "COMPRESSION gzip, DICTIONARY_SIZE_LIMIT 1", "COMPRESSION lz4", "COMPRESSION brotli",
	}
	statements := "CREATE TABLE t AS " + allTypesQuery
	for i, writerOption := range writerOptions {
		statements += fmt.Sprintf("; COPY t TO '$/%d.parquet' (%s)", i, writerOption)
	}
	directory := runSQL(t, statements)
	for _, key := range []string{"int", "text", "unsigned", "small", "wide", "day", "flag", "id", "nanos", "nothing", "user.id", "text,flag,user.id,nothing", "wide,small,day"} {
		expected := countKeysWithDuckDB(t, filepath.Join(directory, "0.parquet"), key)
		for i, writerOption := range writerOptions {
			p, _, err := profileLocation(t, filepath.Join(directory, fmt.Sprint(i, ".parquet")), key, source.Options{})
			testutil.RequireNoError(t, err)
			assertKeyCounts(t, key+" with "+writerOption, expected, p)
		}
	}
}

func TestScanSplitsLargeRowGroup(t *testing.T) {
	path := runSQL(t, `COPY (SELECT nullif(i % 11, 0) AS a, 'k' || i // 700000 AS b FROM range(2200000) t(i))
		TO '$/t.parquet' (ROW_GROUP_SIZE 3000000)`) + "/t.parquet"
	for _, key := range []string{"a", "a,b"} {
		p, _, err := profileLocation(t, path, key, source.Options{})
		testutil.RequireNoError(t, err)
		if diff := cmp.Diff(countKeysWithDuckDB(t, path, key), countKeys(p)); diff != "" || p.Layout.RowGroups.Count != 1 {
			t.Errorf("%s in %d row groups: %s", key, p.Layout.RowGroups.Count, diff)
		}
	}
}

func TestScanMergesDifferentlyOrderedDictionaries(t *testing.T) {
	directory := runSQL(t, `COPY (SELECT unnest(['a', 'a', 'a', 'b', 'b', 'a', 'a', 'a']) AS k FROM range(100)) TO '$/1.parquet';
		COPY (SELECT unnest(['b', 'b', 'b', 'a']) AS k FROM range(100)) TO '$/2.parquet'`)
	p, _, err := profileLocation(t, directory, "k", source.Options{})
	testutil.RequireNoError(t, err)
	assertKeyCounts(t, "k", keyCounts{"a": 700, "b": 500}, p)
}

// A corrupt byte must either cause errcode.Invalid or errcode.Limit, or leave the row count
// unchanged. Corruption that no checksum covers may change a value.
func TestCorruptParquetFailsOrPreservesRowCount(t *testing.T) {
	valid, err := os.ReadFile(runSQL(t, `COPY (SELECT nullif('k' || i % 5, 'k0') AS k, i AS n FROM range(300) t(i)) TO '$/t.parquet'`) + "/t.parquet")
	testutil.RequireNoError(t, err)
	countRows := func(data []byte, key string) (int64, error) {
		table, err := resolve.OpenStream(t.Context(), bytes.NewReader(data), source.Options{Format: "parquet"})
		if err != nil {
			return 0, err
		}
		defer table.Close()
		p, _, err := profileTable(t, table, key)
		if err != nil {
			return 0, err
		}
		return p.Summary.RowCount(), nil
	}
	_, err = countRows(nil, "k")
	assertErrorContains(t, err, "the input: the file is empty")
	_, err = countRows(valid[:len(valid)/2], "k")
	assertErrorContains(t, err, "truncated")

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	r := rand.New(rand.NewPCG(7, 7))
	for offset := range valid {
		corrupt := bytes.Clone(valid)
		corrupt[offset] ^= byte(1 + r.IntN(255))
		rows, err := countRows(corrupt, []string{"k", "n", "k,n"}[offset%3])
		if kind := errcode.ClassifyError(err); err == nil && rows != 300 || err != nil && kind != errcode.Invalid && kind != errcode.Limit {
			t.Errorf("corruption at byte %d: %d rows, %v", offset, rows, err)
		}
	}
	runtime.ReadMemStats(&after)
	if (after.TotalAlloc-before.TotalAlloc)/uint64(len(valid)) > 2<<20 {
		t.Errorf("%d corrupt files allocated %d MiB", len(valid), (after.TotalAlloc-before.TotalAlloc)>>20)
	}
}

func encodeArrowStream(t *testing.T, schema *arrow.Schema, batches ...string) []byte {
	var out bytes.Buffer
	w := ipc.NewWriter(&out, ipc.WithSchema(schema))
	for _, rows := range batches {
		batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
		testutil.RequireNoError(t, err)
		testutil.RequireNoError(t, w.Write(batch))
	}
	testutil.RequireNoError(t, w.Close())
	return out.Bytes()
}

func TestScanReadsWeightedArrowStream(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "dict", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}, Nullable: true},
		{Name: "view", Type: arrow.BinaryTypes.StringView, Nullable: true},
		{Name: "price", Type: &arrow.Decimal128Type{Precision: 25, Scale: 2}, Nullable: true},
		{Name: "user", Type: arrow.StructOf(arrow.Field{Name: "id", Type: arrow.PrimitiveTypes.Int16, Nullable: true}), Nullable: true},
		{Name: "n", Type: arrow.PrimitiveTypes.Int64},
	}, nil)
	data := encodeArrowStream(t, schema,
		`[{"dict": "a", "view": "longer than twelve", "price": "-1.5", "user": {"id": 1}, "n": 5000000000}, {"dict": "b", "n": 1}]`, `[]`,
		`[{"dict": "b", "view": "", "price": "-1.5", "user": {}, "n": 2}, {"dict": "unseen", "n": 0}, {"n": 4}]`)
	readKeyCounts := func(data []byte, key string) (keyCounts, error) {
		table, err := resolve.OpenStream(t.Context(), bytes.NewReader(data), source.Options{Weight: "n"})
		if err != nil {
			return nil, err
		}
		p, _, err := profileTable(t, table, key)
		if err != nil {
			return nil, err
		}
		return countKeys(p), nil
	}
	for key, expected := range map[string]keyCounts{
		"dict":       {"a": 5e9, "b": 3, "NULL": 4},
		"view,price": {"longer than twelve|-1.50": 5e9, "|-1.50": 2, "NULL|NULL": 5},
		"user.id":    {"1": 5e9, "NULL": 7},
	} {
		actual, err := readKeyCounts(data, key)
		testutil.RequireNoError(t, err)
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Errorf("%s: %s", key, diff)
		}
	}
	for size := len(data) - 1; size >= 8; size-- {
		_, err := readKeyCounts(data[:size], "dict")
		assertErrorContains(t, err, "truncated")
	}
}

func TestCancellationStopsScan(t *testing.T) {
	table, err := resolve.Open(t.Context(), writeFiles(t, "t.csv", "k\n"+strings.Repeat("a\n", 1_000_000)), source.Options{RequiredColumns: []string{"k"}})
	testutil.RequireNoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var scannedBytes int64
	_, err = table.Scan(ctx, source.Scan{Sinks: make([]source.Sink, 1), Progress: func(completed, _ int64) { scannedBytes += completed; cancel() }})
	assertErrorContains(t, err, "canceled")
	if scannedBytes > 1_000_000 {
		t.Errorf("%d bytes were read", scannedBytes)
	}
}
