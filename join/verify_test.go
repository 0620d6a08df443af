package join_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/join"
	duckdbjoin "github.com/unskew/unskew/join/duckdb"
	"github.com/unskew/unskew/join/jointest"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/rewrite"
	"github.com/unskew/unskew/schema"
)

func newPlainPlan(name, keyType string) plan.Plan {
	key := schema.Column{Name: name, Type: jointest.MustParseType(keyType)}
	on := []plan.KeyPair{{Columns: [2]schema.Column{key, key}, As: key.Type}}
	return plan.Plan{Join: plan.Join{Type: plan.LeftOuter, On: on}, Strategy: plan.Plain}
}

// corruptingEngine is a join.Engine whose Write method writes the result of query instead of
// the join result. query can read the join result from the common table expression "good".
type corruptingEngine struct {
	join.Engine
	query string
}

func (e corruptingEngine) Write(ctx context.Context, sql string, columns []rewrite.OutputColumn) (join.StagedOutput, error) {
	return e.Engine.Write(ctx, "WITH good AS ("+sql+") "+e.query, columns)
}

func TestCorruptOutputIsNeverPublished(t *testing.T) {
	w := jointest.NewWriter(t)
	paths := [2]string{
		w.WriteParquet("SELECT range AS k, range AS a, NULL::BIGINT AS b, '' AS s, MAP {1: range} AS m, [range, NULL] AS l FROM range(5)"),
		w.WriteParquet("SELECT range AS k, range AS last FROM range(5)"),
	}
	for name, query := range map[string]string{
		"one row dropped and another doubled": "FROM good WHERE k <> 1 UNION ALL FROM good WHERE k = 2",
		"a value and a NULL swapped":          "SELECT * REPLACE (if(k = 1, b, a) AS a, if(k = 1, a, b) AS b) FROM good",
		"values swapped between two rows":     "SELECT * REPLACE (CASE k WHEN 1 THEN 2 WHEN 2 THEN 1 ELSE last END AS last) FROM good",
		"empty text made NULL":                "SELECT * REPLACE (if(k = 1, NULL, s) AS s) FROM good",
		"a map's value changed":               "SELECT * REPLACE (if(k = 1, MAP {1: 9}, m) AS m) FROM good",
		"a NULL moved in a list":              "SELECT * REPLACE (if(k = 1, list_reverse(l), l) AS l) FROM good",
		"a row added twice":                   "FROM good UNION ALL FROM good WHERE k = 1 UNION ALL FROM good WHERE k = 1",
		"nothing":                             "FROM good",
	} {
		for _, format := range []string{"out.parquet", "out.csv"} {
			dir := t.TempDir()
			engine := openEngine(t, paths, duckdbjoin.Config{Out: duckdbjoin.OutputFile{Path: filepath.Join(dir, format)}})
			_, err := join.RunPlan(t.Context(), corruptingEngine{engine, query}, newPlainPlan("k", "bigint"), func(string) {})
			engine.Close()
			remainingFiles, _ := os.ReadDir(dir)
			if isValid := name == "nothing"; isValid && (err != nil || len(remainingFiles) != 1) || !isValid && (!errors.Is(err, join.ErrMismatch) || len(remainingFiles) > 0) {
				t.Errorf("%s in %s: %v, leaving %v", name, format, err, remainingFiles)
			}
		}
	}
}

func TestPublishKeepsConcurrentlyCreatedFile(t *testing.T) {
	w := jointest.NewWriter(t)
	table := w.WriteParquet("SELECT 1::BIGINT AS k")
	out := filepath.Join(w.Dir, "out.csv")
	engine := openEngine(t, [2]string{table, table}, duckdbjoin.Config{Out: duckdbjoin.OutputFile{Path: out}})
	_, err := join.RunPlan(t.Context(), engine, newPlainPlan("k", "bigint"), func(string) { _ = os.WriteFile(out, []byte("mine"), 0o600) })
	if text, _ := os.ReadFile(out); errcode.ClassifyError(err) != errcode.Exists || string(text) != "mine" {
		t.Errorf("error = %v and content = %q, expected Exists and the original content", err, text)
	}
}

func TestCancelStopsQueryAndRemovesTemporaryFiles(t *testing.T) {
	w := jointest.NewWriter(t)
	table := w.WriteParquet("SELECT 1::BIGINT AS k, range FROM range(200000)") // the self-join of table has 40 billion rows
	var scratch []string
	config := newConfig(w, "out.parquet")
	config.RecordScratch = func(path string) error { scratch = append(scratch, path); return nil }
	engine := openEngine(t, [2]string{table, table}, config)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { // this goroutine cancels the context once the staged output is non-empty
		defer cancel()
		stagedPath := filepath.Join(scratch[2], "staged")
		for info, err := os.Stat(stagedPath); t.Context().Err() == nil && (err != nil || info.Size() == 0); {
			info, err = os.Stat(stagedPath)
		}
	}()
	if _, err := join.RunPlan(ctx, engine, newPlainPlan("k", "bigint"), func(string) {}); !errors.Is(err, context.Canceled) {
		t.Errorf("error = %v, expected context.Canceled", err)
	}
	engine.Close()
	for _, path := range append(scratch, config.Out.Path) {
		if _, err := os.Stat(path); err == nil {
			t.Errorf("%s still exists", path)
		}
	}
}

func TestJoinSpillsAboveMemoryLimit(t *testing.T) {
	w := jointest.NewWriter(t)
	table := w.WriteParquet("SELECT range AS k, repeat('x', 200) || range AS wide FROM range(1200000)")
	joinPlan := newPlainPlan("k", "bigint")
	for memoryLimit, expectSpill := range map[int64]bool{200 << 20: true, 4 << 30: false} {
		var scratchPaths []string
		config := newConfig(w, "out.csv")
		config.MemoryLimit = memoryLimit
		config.RecordScratch = func(path string) error { scratchPaths = append(scratchPaths, path); return nil }
		if report, err := join.RunPlan(t.Context(), openEngine(t, [2]string{table, table}, config), joinPlan, func(string) {}); err != nil || report.Rows != 1200000 {
			t.Fatal(report, err)
		}
		// DuckDB creates its spill directory on the first spill, and removes it only when the
		// database is closed.
		if _, err := os.Stat(filepath.Join(scratchPaths[0], "spill")); (err == nil) != expectSpill {
			t.Errorf("with a limit of %d bytes, expected a spill: %t; Stat of the spill directory: %v", memoryLimit, expectSpill, err)
		}
	}
}

func TestEngineReadsSameRowsAsSource(t *testing.T) {
	w := jointest.NewWriter(t)
	writeFile := func(name, text string) string {
		path := filepath.Join(w.Dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
		return path
	}
	writeParquet := func(query, name string) string {
		data, _ := os.ReadFile(w.WriteParquet(query))
		return writeFile(name, string(data))
	}
	writeParquet("SELECT 'a' AS k, 1::INT AS n, 'f' AS filename", "parts/day=1/x.parquet")
	writeParquet("SELECT 5000000000 AS n, 'b' AS k, true AS late", "parts/day=__HIVE_DEFAULT_PARTITION__/x.parquet")
	writeFile("texts/it's=a%2Fb/x.csv", "k\na\n")
	writeParquet("SELECT 'decoy' AS k", "a1.parquet")
	other := writeFile("other.csv", "k\nzz\n")

	for path, expected := range map[string]string{
		filepath.Join(w.Dir, "parts"):                                "k,n,filename,late,day|a,1,f,,1|b,5000000000,,true,",
		filepath.Join(w.Dir, "texts"):                                "k,it's|a,a/b",
		writeParquet("SELECT 'real' AS k", "a[1].parquet"):           "k|real",
		writeParquet("SELECT 'a' AS k, 1 AS n LIMIT 0", "0.parquet"): "k,n",
		writeFile("header.csv", "k,n\n"):                             "k,n",
		writeFile("one.csv", "k\n\"\"\n\n007\n"):                     `k||""|007`,
		writeFile("names.csv", "k,v,V,\n1,\"x\r\ny\",NA,#\n"):        "k,v,V_3,c4|1,\"x\r|y\",NA,\"#\"",
		writeFile("long.csv", "k\n"+strings.Repeat("x", 5e4)):        "k|" + strings.Repeat("x", 5e4),
	} {
		config := newConfig(w, "out[*].csv")
		if _, err := join.RunPlan(t.Context(), openEngine(t, [2]string{path, other}, config), newPlainPlan("k", "string"), func(string) {}); err != nil {
			t.Errorf("%s: %v", path, err)
			continue
		}
		text, _ := os.ReadFile(config.Out.Path)
		lines := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
		slices.Sort(lines[1:])
		if strings.Join(lines, "|") != expected {
			t.Errorf("%s: rows = %.200q, expected %.200q", filepath.Base(path), strings.Join(lines, "|"), expected)
		}
	}
}

func TestOutputColumnsGetUniqueNames(t *testing.T) {
	newTable := func(names ...string) (t rewrite.Table) {
		for _, name := range names {
			t.Columns = append(t.Columns, schema.Column{Name: name})
		}
		return t
	}
	var actual []string
	for _, column := range rewrite.ListOutputColumns(newPlainPlan("k", "int").Join, [2]rewrite.Table{newTable("a", "k", "b"), newTable("k", "A", "a_right", "c")}) {
		actual = append(actual, column.Name)
	}
	if expected := "[a k b A_right_right a_right c]"; fmt.Sprint(actual) != expected {
		t.Errorf("names = %v, expected %v", actual, expected)
	}
}
