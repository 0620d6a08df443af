package resolve_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
)

// writeTableInEachFormat writes a one-row table with the column k as CSV, JSON Lines and Parquet,
// and returns the three file paths.
func writeTableInEachFormat(t *testing.T) []string {
	directory := writeFiles(t, "t.csv", "k\naaaa\n", "t.jsonl", `{"k":"aaaa"}`+"\n")
	return []string{
		filepath.Join(directory, "t.csv"), filepath.Join(directory, "t.jsonl"),
		runSQL(t, "COPY (SELECT 'aaaa' AS k) TO '$/t.parquet' (COMPRESSION uncompressed)") + "/t.parquet",
	}
}

// scanWithCallback scans the column k of the table at path, and calls onBatch for each batch.
func scanWithCallback(t *testing.T, path string, onBatch func()) error {
	table, err := resolve.Open(t.Context(), path, source.Options{RequiredColumns: []string{"k"}})
	testutil.RequireNoError(t, err)
	defer table.Close()
	key, err := table.Info().FindKey([]string{"k"})
	testutil.RequireNoError(t, err)
	sink := func(int, *schema.Batch) error {
		onBatch()
		return nil
	}
	_, err = table.Scan(t.Context(), source.Scan{Keys: [][]schema.Column{key}, Sinks: []source.Sink{sink}})
	return err
}

func TestScanDetectsConcurrentRewrite(t *testing.T) {
	for _, path := range writeTableInEachFormat(t) {
		content, err := os.ReadFile(path)
		testutil.RequireNoError(t, err)
		info, err := os.Stat(path)
		testutil.RequireNoError(t, err)
		err = scanWithCallback(t, path, func() {
			testutil.RequireNoError(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(content), "aaaa", "bbbb")), 0o600))
			testutil.RequireNoError(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
		})
		assertErrorContains(t, err, "changed while")
	}
}

func TestScanReportsPanicAsInternalError(t *testing.T) {
	for _, path := range writeTableInEachFormat(t) {
		err := scanWithCallback(t, path, func() { panic("a bug") })
		if err == nil || errcode.ClassifyError(err) != errcode.Internal {
			t.Errorf("%s: the error is %v, expected an internal error", path, err)
		}
	}
}

func TestScanReportsIOErrorAsInternalError(t *testing.T) {
	for _, prefix := range []string{"k\n" + strings.Repeat("a\n", 200_000), strings.Repeat(`{"k":1}`+"\n", 100_000)} {
		failing := io.MultiReader(strings.NewReader(prefix), iotest.ErrReader(&os.PathError{Op: "read", Path: "t", Err: syscall.EIO}))
		table, err := resolve.OpenStream(t.Context(), failing, source.Options{RequiredColumns: []string{"k"}})
		testutil.RequireNoError(t, err)
		if _, _, err = profileTable(t, table, "k"); err == nil || errcode.ClassifyError(err) != errcode.Internal {
			t.Errorf("the error is %v, expected an internal error", err)
		}
	}
}
