//go:build integration

package cluster_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/test/command"
)

func (f joinFixture) writeFile(name, content string) {
	testutil.Must(0, os.MkdirAll(filepath.Dir(f.getPath(name)), 0o700))
	testutil.Must(0, os.WriteFile(f.getPath(name), []byte(content), 0o600))
}

// assertCommandFails runs the command line args with the Spark engine, and checks that it
// returns an error that contains expected.
func (f joinFixture) assertCommandFails(expected string, args ...string) {
	f.t.Helper()
	if err := f.runCommand(new(any), args...); err == nil || !strings.Contains(err.Error(), expected) {
		f.t.Errorf("%q: error = %v, expected an error with %q", args, err, expected)
	}
}

// Spark pads CHAR keys to a common length before comparing them, but a plan's hot key lookup
// does not, so a plan for keys of different lengths could drop matching rows.
func TestJoinRejectsCharKeysOfDifferentLengths(t *testing.T) {
	f := newJoinFixture(t, 100)
	for name, width := range map[string]int{"orders": 5, "customers": 9} {
		f.runSQL("CREATE TABLE default.padded_%s (k CHAR(%d), n BIGINT) USING parquet LOCATION '%s'", name, width, t.TempDir())
		defer f.runSQL("DROP TABLE default.padded_%s", name)
		f.runSQL("INSERT INTO default.padded_%s SELECT string(k), monotonically_increasing_id() FROM parquet.`%s`", name, f.getPath(name))
	}
	f.assertCommandFails("CHAR(5)", "advise", "table:default.padded_orders", "table:default.padded_customers", "--on", "k", "--strategy", "salt")

	var report struct{ Rows string }
	err := f.runCommand(&report, "join", "table:default.padded_customers", "table:default.padded_customers", "--on", "k", "--strategy", "salt", "--out", f.getPath("joined"))
	if err != nil || report.Rows != "5000" {
		t.Errorf("keys of one width: %+v, %v", report, err)
	}
}

func TestJoinRejectsOutputThatOverlapsInput(t *testing.T) {
	f := newJoinFixture(t, 100)
	f.writeParquet(f.getPath("orders_2026"), "SELECT 1L AS k")
	testutil.Must(0, os.Symlink(f.getPath("orders"), f.getPath("link")))
	f.runSQL("CREATE TABLE default.sales USING parquet LOCATION '%s'", f.getPath("orders"))
	defer f.runSQL("DROP TABLE IF EXISTS default.sales")
	f.runSQL("CREATE VIEW default.sales_view AS SELECT * FROM default.sales")
	defer f.runSQL("DROP VIEW default.sales_view")
	before := f.listEntries()

	// These commands use no remote server, so no allowlist rejects a table name before the check
	// for overlap between input and output.
	for _, c := range []struct{ input, output string }{
		{f.getPath("orders_*"), f.getPath("orders_2026")},
		{f.getPath("link"), f.getPath("orders")},
		{f.getPath("orders"), f.getPath("link")},
		{"table:sales", "table:default.sales"},
		{"table:spark_catalog.DEFAULT.sales", "table:sales"},
		{"table:sales", f.getPath("orders")},
		{"table:sales_view", "table:sales"},
		{"table:sales_view", f.getPath("orders")},
	} {
		err := command.TryCommand(t, new(any), "join", c.input, f.getPath("customers"), "--on", "k", "--out", c.output, "--overwrite", "--engine", "spark", "--spark", connectAddress)
		if err == nil || !strings.Contains(err.Error(), "input") {
			t.Errorf("%s into %s: error = %v, expected an overlap error", c.input, c.output, err)
		}
	}
	if columns := f.runSQL("DESCRIBE default.sales"); !slices.Equal(f.listEntries(), before) || len(columns) != 5 {
		t.Errorf("the directory contains %v, and the table has the columns %v", f.listEntries(), columns)
	}
}

func TestJSONNumberKeysKeepPrecision(t *testing.T) {
	f := newJoinFixture(t, 1)
	f.writeFile("ids.jsonl", strings.Repeat(`{"k":9007199254740992}`+"\n", 4)+strings.Repeat(`{"k":9007199254740993}`+"\n", 3)+strings.Repeat(`{"k":1.50}`+"\n", 2))
	var local, remote struct {
		Profiles []struct {
			HotKeys []struct {
				Key  []string
				Rows string
			}
		}
	}
	command.RunCommand(t, &local, "profile", f.getPath("ids.jsonl"), "--key", "k")
	testutil.Must(0, f.runCommand(&remote, "profile", f.getPath("ids.jsonl"), "--key", "k"))
	if fmt.Sprint(local) != fmt.Sprint(remote) || len(remote.Profiles[0].HotKeys) != 3 {
		t.Errorf("Spark returned %v, expected the local result %v with 3 hot keys", remote, local)
	}
}

func TestRequestReadOptionsMergeWithStored(t *testing.T) {
	f := newJoinFixture(t, 1)
	f.writeFile("sales/day=1/a.csv", "k;n\na;1\nNA;2\n")
	f.writeFile("sales/day=2/a.csv", "k;n\na;3\n")
	f.writeFile("keys.csv", "k\na\nNA\n")
	testutil.Must(0, f.runCommand(new(any), "profile", f.getPath("sales"), "--name", "stored", "--key", "k", "--delimiter", ";", "--null", "NA"))
	for flags, expected := range map[string]string{"": "2", "--left-where day=1": "1"} {
		var report struct{ Rows string }
		join := []string{"join", "stored", f.getPath("keys.csv"), "--on", "k", "--out", f.getPath("joined"), "--overwrite"}
		if err := f.runCommand(&report, append(join, strings.Fields(flags)...)...); err != nil || report.Rows != expected {
			t.Errorf("with %q: %s rows, %v; expected %s", flags, report.Rows, err, expected)
		}
	}
}
