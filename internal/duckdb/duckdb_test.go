package duckdb_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/unskew/unskew/internal/duckdb"
	"github.com/unskew/unskew/internal/errcode"
)

func TestOpenRestrictsFileAccess(t *testing.T) {
	dir := t.TempDir()
	allowed, other := filepath.Join(dir, "it's.csv"), filepath.Join(dir, "other.csv")
	for _, path := range []string{allowed, other} {
		if err := os.WriteFile(path, []byte("k\n1\n2\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	db, err := duckdb.Open(t.Context(), duckdb.Config{AllowedPaths: []string{allowed}, MemoryLimit: 256 << 20, Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()

	var rows int
	if err := db.QueryRow("SELECT count(*) FROM read_csv(?)", allowed).Scan(&rows); err != nil || rows != 2 {
		t.Errorf("allowed file: %d rows and error %v, expected 2 rows", rows, err)
	}
	err = db.QueryRow("SELECT count(*) FROM read_csv(?)", other).Scan(&rows)
	if errcode.ClassifyError(duckdb.TranslateError(err)) != errcode.Denied {
		t.Errorf("other file: error = %v, expected Denied", err)
	}
	if _, err := db.Exec("SET memory_limit = '1GB'"); err == nil {
		t.Error("the configuration is not locked")
	}
}
