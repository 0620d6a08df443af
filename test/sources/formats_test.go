//go:build integration

// Package sources_test tests reading tables that pyarrow and delta-rs wrote, from local disk
// and from S3.
package sources_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
	"github.com/unskew/unskew/test/command"
)

const tableRows = 60_000

func TestMain(m *testing.M) { command.RunTests(m) }

func runPython(t *testing.T, response any, args ...string) {
	cmd := exec.CommandContext(t.Context(), "python", args...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	testutil.RequireNoError(t, err)
	testutil.RequireNoError(t, json.Unmarshal(out, response))
}

// countsByColumn maps a column name to the row count of each of its non-NULL values.
type countsByColumn map[string]map[string]int64

func writeTables(t *testing.T) (directory string, expected countsByColumn) {
	directory = t.TempDir()
	runPython(t, &expected, "write_tables.py", directory)
	return directory, expected
}

type profileResponse struct {
	Profiles []struct {
		Rows, NullRows, DistinctKeys json.Number
		HotKeys                      []struct {
			Key  []string
			Rows int64 `json:",string"`
		}
	}
}

func assertProfile(t *testing.T, location, key string, expected map[string]int64) {
	t.Helper()
	var response profileResponse
	command.RunCommand(t, &response, "profile", location, "--key", key)
	p := response.Profiles[0]
	actual := map[string]int64{}
	expectedHotKeys := map[string]int64{}
	nulls := int64(tableRows)
	for _, k := range p.HotKeys {
		actual[k.Key[0]] = k.Rows
	}
	for value, rows := range expected {
		nulls -= rows
		if rows >= tableRows/200 {
			expectedHotKeys[value] = rows
		}
	}
	counts, _ := json.Marshal([]json.Number{p.Rows, p.NullRows, p.DistinctKeys})
	expectedCounts, _ := json.Marshal([]int64{tableRows, nulls, int64(len(expected))})
	if diff := cmp.Diff(expectedHotKeys, actual) + cmp.Diff(string(expectedCounts), string(counts)); diff != "" {
		t.Errorf("%s, %s: %s", location, key, diff)
	}
}

// countJoinRows runs a salted join of type joinType between left and right on the column on,
// and returns the output row count.
func countJoinRows(t *testing.T, left, right, on, joinType string) int64 {
	t.Helper()
	var report struct {
		Rows int64 `json:",string"`
	}
	command.RunCommand(t, &report, "join", left, right, "--on", on, "--type", joinType, "--strategy", "salt", "--out", filepath.Join(t.TempDir(), "out.parquet"))
	return report.Rows
}

func sumCounts(counts map[string]int64) (rows int64) {
	for _, n := range counts {
		rows += n
	}
	return rows
}

func TestProfileAndJoinMatchAcrossFormats(t *testing.T) {
	directory, expected := writeTables(t)
	for _, name := range []string{"t.parquet", "partitioned", "t.csv", "t.jsonl", "t.arrow", "delta"} {
		table := filepath.Join(directory, name)
		for key, counts := range expected {
			assertProfile(t, table, key, counts)
		}
		for _, key := range []string{"integer", "text", "date"} {
			if rows := countJoinRows(t, table, filepath.Join(directory, "t.parquet"), key, "semi"); rows != sumCounts(expected[key]) {
				t.Errorf("%s joins %d rows on %s, expected %d", name, rows, key, sumCounts(expected[key]))
			}
		}
	}
}

func TestJoinPreservesTimestampInstants(t *testing.T) {
	var expected []string
	directory := t.TempDir()
	runPython(t, &expected, "write_timestamps.py", directory)
	for _, name := range []string{"int64.parquet", "int96.parquet", "delta"} {
		out := filepath.Join(t.TempDir(), "out.csv")
		command.RunCommand(t, new(any), "join", filepath.Join(directory, name), filepath.Join(directory, "int64.parquet"),
			"--on", "at", "--type", "semi", "--strategy", "salt", "--out", out)
		text, err := os.ReadFile(out)
		testutil.RequireNoError(t, err)
		rows := strings.Split(strings.TrimSpace(string(text)), "\n")[1:]
		slices.Sort(rows)
		if !slices.Equal(rows, expected) {
			t.Errorf("%s: actual %q, expected %q", name, rows, expected)
		}
	}
}

func globPublicData(t *testing.T, pattern string) []string {
	directory := os.Getenv("UNSKEW_TESTDATA")
	if directory == "" {
		t.Skip("UNSKEW_TESTDATA is not set, so the public tables are not checked")
	}
	paths, err := filepath.Glob(filepath.Join(directory, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("nothing matches %s: %v", pattern, err)
	}
	return paths
}

// This test also anti-joins each Parquet file to itself. The output row count must equal the
// key column's NULL count.
func TestParquetCountsMatchPyarrow(t *testing.T) {
	paths := slices.DeleteFunc(globPublicData(t, "parquet-testing/*.parquet"), func(p string) bool { return strings.Contains(p, "corrupt") })
	var expected map[string]map[string]struct {
		Nulls  int64
		Counts []int64
	}
	runPython(t, &expected, append([]string{"count_parquet.py"}, paths...)...)
	checked := 0
	for path, columns := range expected {
		t.Run(filepath.Base(path), func(t *testing.T) {
			table, err := resolve.Open(t.Context(), path, source.Options{})
			testutil.RequireNoError(t, err)
			for name, expectedColumn := range columns {
				result, err := profiler.ProfileTable(t.Context(), table, profiler.Request{Keys: []profiler.Key{{Columns: []string{name}}}})
				testutil.RequireNoError(t, err)
				s := result.Profiles[0].Summary
				var counts []int64
				for _, e := range s.NonNullKeys().ListHeavyHitters(0) {
					counts = append(counts, e.Max)
				}
				if diff := cmp.Diff(expectedColumn.Counts, counts, cmpopts.EquateEmpty()); diff != "" || s.NullKeys().RowCount() != expectedColumn.Nulls {
					t.Errorf("%s: %d NULLs, expected %d; %.300s", name, s.NullKeys().RowCount(), expectedColumn.Nulls, diff)
				}
				checked++
			}
			if filepath.Base(path) == "int96_from_spark.parquet" { // its year 290,000 timestamp overflowed when Spark wrote it
				err := command.TryCommand(t, nil, "join", path, path, "--on", "a", "--out", filepath.Join(t.TempDir(), "out.parquet"))
				if err == nil || !strings.Contains(err.Error(), "timestamp is out of range") {
					t.Errorf("the error is %v, expected an out-of-range timestamp", err)
				}
				return
			}
			for _, column := range table.Info().Columns {
				if expectedColumn, ok := columns[column.Name]; ok && !strings.ContainsAny(column.Name, "=,") {
					if rows := countJoinRows(t, path, path, column.Name, "anti"); rows != expectedColumn.Nulls {
						t.Errorf("%s: the anti join has %d rows, expected %d", column.Name, rows, expectedColumn.Nulls)
					}
					break
				}
			}
		})
	}
	t.Logf("%d columns of %d files", checked, len(expected))
}

func TestSelfJoinMatchesPublicTableCounts(t *testing.T) {
	type join struct {
		pattern, key string
		rows         int64 // the expected row count of a semi self-join on key
	}
	for _, j := range []join{
		{"csv-forms/*", "customer_id", 5},
		{"delta/simple_table", "id", 3},
		{"delta/simple_table_with_checkpoint", "version", 11},
		{"delta/checkpoint-v2-table", "name", 44},
		{"delta/delta-0.8-empty", "column", 0},
		{"delta/delta-0.8.0-partitioned", "month", 7},
		{"delta/delta-0.8.0-null-partition", "k", 1},
		{"delta/delta-0.8.0-special-partition", "x", 2},
		{"delta/table-with-dv-small", "value", 8},
		{"delta/table_with_column_mapping", "Company Very Short", 5},
		{"delta/table_with_liquid_clustering", "id", 10},
		{"csv-spectrum/csvs/*newlines*", "a", 3},
	} {
		for _, path := range globPublicData(t, j.pattern) {
			expected := j.rows
			if strings.Contains(path, "quotes_and") {
				expected = 2
			}
			if rows := countJoinRows(t, path, path, j.key, "semi"); rows != expected {
				t.Errorf("%s joins %d rows, expected %d", path, rows, expected)
			}
		}
	}
}
