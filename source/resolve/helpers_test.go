package resolve_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/unskew/unskew/internal/duckdb"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
	"github.com/unskew/unskew/stats"
)

// keyCounts maps a key, formatted as countKeys does, to its row count.
type keyCounts = map[string]int64

func getPublicDataPath(t *testing.T, path string) string {
	directory := os.Getenv("UNSKEW_TESTDATA")
	if directory == "" {
		t.Skip("UNSKEW_TESTDATA is not set, so the public tables are not checked")
	}
	return filepath.Join(directory, path)
}

// writeFiles creates files in a new temporary directory, and returns the directory's path.
// namesAndContents alternates relative file paths and file contents.
func writeFiles(t testing.TB, namesAndContents ...string) string {
	directory := t.TempDir()
	for i := 0; i < len(namesAndContents); i += 2 {
		path := filepath.Join(directory, namesAndContents[i])
		testutil.RequireNoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		testutil.RequireNoError(t, os.WriteFile(path, []byte(namesAndContents[i+1]), 0o600))
	}
	return directory
}

// runSQL runs statements on DuckDB, with each $ replaced by a new temporary directory,
// and returns the directory.
func runSQL(t *testing.T, statements string) string {
	directory := t.TempDir()
	db, err := duckdb.Open(t.Context(), duckdb.Config{AllowedDirectories: []string{directory}})
	testutil.RequireNoError(t, err)
	defer db.Close()
	_, err = db.Exec(strings.ReplaceAll(statements, "$", directory))
	testutil.RequireNoError(t, err)
	return directory
}

func profileLocation(t testing.TB, location, key string, options source.Options) (*stats.Profile, []string, error) {
	options.RequiredColumns = strings.Split(key, ",")
	table, err := resolve.Open(t.Context(), location, options)
	if err != nil {
		return nil, nil, err
	}
	defer table.Close()
	return profileTable(t, table, key)
}

func profileTable(t testing.TB, table source.Table, key string) (*stats.Profile, []string, error) {
	result, err := profiler.ProfileTable(t.Context(), table, profiler.Request{Keys: []profiler.Key{{Columns: strings.Split(key, ",")}}, Workers: 3})
	if err != nil {
		return nil, nil, err
	}
	return result.Profiles[0], result.Notes, nil
}

// countKeys returns the row count of each key in p, which must be small enough to count
// exactly. A composite key is formatted as a|b, and a null value as NULL.
func countKeys(p *stats.Profile) map[string]int64 {
	all := map[string]int64{}
	for _, e := range append(p.Summary.NonNullKeys().ListHeavyHitters(0), p.Summary.NullKeys().ListHeavyHitters(0)...) {
		texts := make([]string, len(e.Key))
		for i, v := range e.Key {
			texts[i] = v.Text
			if v.Null {
				texts[i] = "NULL"
			}
		}
		all[strings.Join(texts, "|")] += e.Min
	}
	return all
}

// assertKeyCounts fails the test unless the keys and row counts in p equal expected. label
// prefixes the failure message.
func assertKeyCounts(t *testing.T, label string, expected keyCounts, p *stats.Profile) {
	t.Helper()
	if diff := cmp.Diff(expected, countKeys(p)); diff != "" {
		t.Errorf("%s (-expected +actual): %.1000s", label, diff)
	}
}

// queryKeyCounts runs query with args on db, and returns the result as keyCounts. Each
// result row must contain a formatted key and its row count.
func queryKeyCounts(t *testing.T, db querier, query string, args ...any) keyCounts {
	t.Helper()
	rows, err := db.Query(query, args...)
	testutil.RequireNoError(t, err)
	defer rows.Close()
	result := keyCounts{}
	for rows.Next() {
		var key string
		var rowCount int64
		testutil.RequireNoError(t, rows.Scan(&key, &rowCount))
		result[key] = rowCount
	}
	testutil.RequireNoError(t, rows.Err())
	return result
}

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

func assertErrorContains(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("the error is %v, expected one that contains %q", err, expected)
	}
}
