package resolve_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/unskew/unskew/internal/duckdb"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
)

func compressGzip(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func compressZstd(text string) string {
	w, _ := zstd.NewWriter(nil)
	return string(w.EncodeAll([]byte(text), nil))
}

func TestScanParsesCSVAndJSONLines(t *testing.T) {
	manyRows := strings.Repeat("1,a\n", 100_000)
	for name, c := range map[string]struct {
		text     string
		options  source.Options
		key      string
		expected keyCounts
		note     string
		err      string
	}{
		"leading zeros":            {text: "k\n01001\n\"01001\"\n1001\n", expected: keyCounts{"01001": 2, "1001": 1}},
		"NULL and empty":           {text: "n,k\n1,NA\n2,\"\"\n3,\n", expected: keyCounts{"NA": 1, "": 1, "NULL": 1}},
		"null text":                {text: "n,k\n1,NA\n2,\"NA\"\nNA,NA\n", options: source.Options{Null: []string{"NA"}}, expected: keyCounts{"NA": 1, "NULL": 2}},
		"quoted null text":         {text: "n,k\n1,\"\"\n2,NA\n3,\"NA\"\n", options: source.Options{Null: []string{`""`, `"NA"`}}, expected: keyCounts{"NA": 1, "NULL": 2}},
		"normalized null text":     {text: "n,k\n\n1,\"\"\n2,NA\n3,\"NA\"\n", options: source.Options{Null: []string{`""`, `"NA"`}}, expected: keyCounts{"NA": 1, "NULL": 2}, note: "1 blank line"},
		"one column":               {text: "k\na\n\n \na\n\n", expected: keyCounts{"a": 2, " ": 1, "NULL": 2}},
		"one column, CRLF":         {text: "k\r\na\r\n\r\na", expected: keyCounts{"a": 2, "NULL": 1}},
		"no comments":              {text: "k,n\n#1,1\n'a,2\nb',3\n", expected: keyCounts{"#1": 1, "'a": 1, "b'": 1}},
		"stray quote":              {text: "k,n\n5\" disk,1\n7\",2\n", expected: keyCounts{`5" disk`: 1, `7"`: 1}},
		"late quote":               {text: "n,k\n" + manyRows + "2,\"b,\n\"\"c\"\n", expected: keyCounts{"a": 100_000, "b,\n\"c": 1}},
		"padding is kept":          {text: "n,k\n1, a\n2,a \n", expected: keyCounts{" a": 1, "a ": 1}},
		"padded throughout":        {text: "n, k\n1, a\n2, \"b, c\"\n3, \n", expected: keyCounts{"a": 1, "b, c": 1, "NULL": 1}, note: "space after each separator"},
		"delimiter-only rows":      {text: "n,k\n,\n1,a\n,\n\n,\n", expected: keyCounts{"a": 1, "NULL": 1}, note: "2 rows of only delimiters"},
		"empty rows across blocks": {text: "n,k\n" + strings.Repeat(",\n", 200_000) + manyRows + strings.Repeat(",\n", 200_000), expected: keyCounts{"a": 100_000, "NULL": 200_000}, note: "200000 rows"},
		"spreadsheet title":        {text: "Orders;;\n;;\nn;k;v\n1;a;2,5\n", expected: keyCounts{"a": 1}, note: "2 lines above the header"},
		"title with a comma":       {text: "Orders, March\nn\tk\tv\n1\ta\tx\n2\ta\ty\n", expected: keyCounts{"a": 2}, note: "1 line above"},
		"no header":                {text: "1;a\n2;a\n", options: source.Options{NoHeader: true}, key: "c2", expected: keyCounts{"a": 2}},
		"header only":              {text: "n,k\n", expected: keyCounts{}},
		"multibyte delimiter":      {text: "n§k\n1§a,b\n", options: source.Options{Delimiter: "§"}, expected: keyCounts{"a,b": 1}},
		"explicit encoding":        {text: "n,k\n1,K\xf6ln\n", options: source.Options{Encoding: "latin1"}, expected: keyCounts{"Köln": 1}},
		"not UTF-8":                {text: "n,k\n1,K\xf6ln\n", expected: keyCounts{"K\xf6ln": 1}},
		"composite":                {text: "a,b\nx,\nx,y\n", key: "b,a", expected: keyCounts{"NULL|x": 1, "y|x": 1}},
		"gzip":                     {text: compressGzip("n,k\n" + manyRows), expected: keyCounts{"a": 100_000}},
		"zstd":                     {text: compressZstd("n,k\n" + manyRows), expected: keyCounts{"a": 100_000}},
		"ragged at the start":      {text: "n,k\n1\n2,a,b\n3,c\n4,d\n", err: "line 2: the row has 1 field, but the table has 2 columns"},
		"offsetting ragged rows":   {text: "n,k\n" + manyRows + "1,a,b\n2\n" + manyRows, err: "line 100002: the row has 3 fields"},
		"unclosed quote":           {text: "n,k\n" + manyRows + "1,\"a\n" + manyRows, err: "line 100002: a quote is never closed"},
		"quote closed too late":    {text: "n,k\n1,\"a\n2,\"b\"\n", err: "line 2: a quoted field is not closed"},
		"key name in a data row":   {text: "n,v\n1,k\n2,b\n", err: `no column "k"; the columns are n, v`},
		"duplicate column name":    {text: "k,K\n1,2\n", err: "two columns are called"},
		"empty":                    {text: "", err: "the file is empty"},
		"truncated gzip":           {text: compressGzip("n,k\n" + manyRows)[:300], err: "truncated"},
		"long key":                 {text: "k\n" + strings.Repeat("x", 70_000), err: "key length limit"},

		"JSON digits": {text: `{"k":9007199254740992}` + "\n" + strings.Repeat(`{"k":9007199254740993}`+"\n", 3) + `{"k":12345678901234567890123456789012}`,
			expected: keyCounts{"9007199254740992": 1, "9007199254740993": 3, "12345678901234567890123456789012": 1}},
		"JSON forms": {text: "{\"k\":\"7\"}\r\n\n{\"x\":{\"k\":1},\"k\":7}\n{\"k\":null}\n{}\n{\"k\":\"\\u00e9\\n\"}\n{\"k\":1.50}\n{\"k\":true}",
			expected: keyCounts{"7": 2, "NULL": 2, "é\n": 1, "1.50": 1, "true": 1}},
		"JSON field":     {text: `{"u":{"id":1}}` + "\n" + `{"u":null}`, key: "u.id", expected: keyCounts{"1": 1, "NULL": 1}},
		"JSON dot":       {text: `{"u.*":1,"u":{"a":2}}`, key: "u.*", expected: keyCounts{"1": 1}},
		"JSON late key":  {text: strings.Repeat(`{"n":1}`+"\n", 50_000) + `{"k":1}`, expected: keyCounts{"1": 1, "NULL": 50_000}},
		"JSON no key":    {text: `{"n":1}`, err: `no column "k"; the columns are n`},
		"JSON truncated": {text: `{"k":1}` + "\n" + `{"k":2,"n":"a`, err: "line 2: not a complete JSON object"},
		"JSON late list": {text: `{"k":1}` + "\n" + `{"k":[2]}`, err: "contains an object or a list"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.key == "" {
				c.key = "k"
			}
			fromFile, notes, fileErr := profileLocation(t, filepath.Join(writeFiles(t, "table", c.text), "table"), c.key, c.options)
			c.options.RequiredColumns = strings.Split(c.key, ",")
			fromStream := fromFile
			stream, streamErr := resolve.OpenStream(t.Context(), iotest.HalfReader(strings.NewReader(c.text)), c.options)
			if streamErr == nil {
				fromStream, _, streamErr = profileTable(t, stream, c.key)
			}
			if c.err != "" {
				assertErrorContains(t, fileErr, c.err)
				assertErrorContains(t, streamErr, c.err)
				return
			}
			testutil.RequireNoError(t, fileErr)
			testutil.RequireNoError(t, streamErr)
			if diff := cmp.Diff(c.expected, countKeys(fromFile)) + cmp.Diff(c.expected, countKeys(fromStream)); diff != "" {
				t.Error(diff)
			}
			if all := strings.Join(notes, " "); !strings.Contains(all, c.note) || c.note == "" && all != "" {
				t.Errorf("the notes are %q, expected %q", all, c.note)
			}
		})
	}
}

// Each file in testdata/csv-forms encodes the same table in a different CSV dialect, so all
// files must produce the same key counts.
func TestCSVDialectsProduceEqualKeys(t *testing.T) {
	paths, err := filepath.Glob("testdata/csv-forms/*")
	if err != nil || len(paths) < 20 {
		t.Fatalf("found %d forms: %v", len(paths), err)
	}
	for _, path := range paths {
		p, _, err := profileLocation(t, path, "customer_id", source.Options{})
		testutil.RequireNoError(t, err)
		assertKeyCounts(t, path, keyCounts{"C001": 3, "C002": 1, "C003": 1, "NULL": 1}, p)
	}
}

func TestScanRejectsTruncatedStream(t *testing.T) {
	truncated := io.MultiReader(strings.NewReader("k\n"+strings.Repeat("a\n", 100_000)), iotest.ErrReader(io.ErrUnexpectedEOF))
	table, err := resolve.OpenStream(t.Context(), truncated, source.Options{RequiredColumns: []string{"k"}})
	testutil.RequireNoError(t, err)
	_, _, err = profileTable(t, table, "k")
	assertErrorContains(t, err, "truncated")
}

// generateCSV returns about 1 MiB of random CSV from r, and the expected key counts of its
// column k. Long quoted fields make many scan blocks start inside a quoted field.
func generateCSV(r *rand.Rand) (text string, expected keyCounts) {
	delimiter := []string{",", ";", "\t"}[r.IntN(3)]
	lineEnd := []string{"\n", "\r\n"}[r.IntN(2)]
	fragments := []string{"a", "b", "é", " ", delimiter, `"`, "\n", "\r\n", "x" + delimiter + "y\n"}[:4+r.IntN(6)]
	maxNoteRepeats := []int{1, 50, 20_000}[r.IntN(3)]
	generateField := func(maxRepeats int) (raw, value string) {
		for range r.IntN(3) {
			value += strings.Repeat(fragments[r.IntN(len(fragments))], 1+r.IntN(maxRepeats))
		}
		switch {
		case strings.ContainsAny(value, delimiter+"\"\n") || r.IntN(4) == 0:
			return `"` + strings.ReplaceAll(value, `"`, `""`) + `"`, value
		case value == "":
			return "", "NULL"
		}
		return value, value
	}
	var out strings.Builder
	out.WriteString("id" + delimiter + "note" + delimiter + "k" + lineEnd)
	expected = keyCounts{}
	for out.Len() < 1<<20 {
		note, _ := generateField(maxNoteRepeats)
		key, value := generateField(2)
		expected[value]++
		out.WriteString(fmt.Sprint(r.IntN(10)) + delimiter + note + delimiter + key + lineEnd)
	}
	return out.String(), expected
}

// The key counts from generateCSV must equal the counts from Table.Scan, from DuckDB on the
// original file, and from DuckDB on the materialized copy.
func TestCSVScannerMatchesJoinEngine(t *testing.T) {
	for seed := range uint64(24) {
		text, expected := generateCSV(rand.New(rand.NewPCG(seed, 6)))
		directory := writeFiles(t, "t.csv", text)
		path := filepath.Join(directory, "t.csv")
		delimiter := text[2:3]
		table, err := resolve.Open(t.Context(), path, source.Options{RequiredColumns: []string{"k"}, Delimiter: delimiter, Quote: `"`})
		testutil.RequireNoError(t, err)
		p, _, err := profileTable(t, table, "k")
		testutil.RequireNoError(t, err)
		materialized, err := table.Materialize(t.Context(), directory)
		testutil.RequireNoError(t, err)

		db, err := duckdb.Open(t.Context(), duckdb.Config{AllowedDirectories: []string{directory}})
		testutil.RequireNoError(t, err)
		countWithDuckDB := func(path, delimiter, lineEnd string, header bool) keyCounts {
			return queryKeyCounts(t, db, `SELECT coalesce(k, 'NULL'), count(*) FROM read_csv(?, delim = ?, header = ?, auto_detect = false, quote = '"',
				escape = '"', allow_quoted_nulls = false, parallel = false, new_line = ?, columns = {id: VARCHAR, note: VARCHAR, k: VARCHAR}) GROUP BY k`, path, delimiter, header, lineEnd)
		}
		for readerName, actual := range map[string]keyCounts{"scanner": countKeys(p), "DuckDB": countWithDuckDB(path, delimiter, map[byte]string{'\r': `\r\n`, '\n': `\n`}[text[9]], true), "spool": countWithDuckDB(materialized.Files[0].Path, ",", `\n`, false)} {
			if diff := cmp.Diff(expected, actual); diff != "" {
				t.Errorf("seed %d, %s: %.1000s", seed, readerName, diff)
			}
		}
		testutil.RequireNoError(t, db.Close())
	}
}

// FuzzCSV compares the scanned key counts with those from encoding/csv, for each input that
// encoding/csv accepts. If bytesBeforeBoundary is not 0, a padding row makes rows start that
// many bytes before a block boundary.
func FuzzCSV(f *testing.F) {
	f.Add("1,a\n2,\"b\"\"\n,\"\n", uint8(0))
	f.Add("\"\",\"\n\n\"\n\n3,c", uint8(3))
	f.Add("1,\"a\"b\r\n,\r", uint8(200))
	f.Fuzz(func(t *testing.T, rows string, bytesBeforeBoundary uint8) {
		padding := ""
		if bytesBeforeBoundary > 0 {
			padding = strings.Repeat("x", 128<<10-int(bytesBeforeBoundary)-3) + ",z\n"
		}
		text := "n,k\n" + padding + rows + "\n0,end\n"
		if bytesBeforeBoundary%2 == 1 {
			text += strings.Repeat("y", 128<<10) + ",z\n"
		}
		table, err := resolve.OpenStream(t.Context(), strings.NewReader(text), source.Options{RequiredColumns: []string{"k"}, Delimiter: ",", Quote: `"`})
		if err != nil {
			return // OpenStream can reject the input, for example as binary if it contains a NUL byte
		}
		p, _, err := profileTable(t, table, "k")
		records, libraryErr := csv.NewReader(strings.NewReader(text)).ReadAll()
		if libraryErr != nil || strings.Contains(rows, "\r") || strings.Contains(rows, "NULL") || len(rows) > 10_000 {
			return // encoding/csv handles carriage returns differently
		}
		testutil.RequireNoError(t, err)
		expected := keyCounts{}
		actual := countKeys(p)
		for _, record := range records[1:] {
			expected[record[1]]++
		}
		if actual["NULL"] > 0 { // encoding/csv does not distinguish NULL from ""
			actual[""] += actual["NULL"]
			delete(actual, "NULL")
		}
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Fatal(diff)
		}
	})
}
