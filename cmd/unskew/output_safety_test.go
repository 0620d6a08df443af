package main

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
)

func assertMode(t *testing.T, path string, expected fs.FileMode) {
	t.Helper()
	if actual := testutil.Must(os.Stat(path)).Mode().Perm(); actual != expected {
		t.Errorf("%s has mode %o, expected %o", path, actual, expected)
	}
}

func TestOutputFilesKeepRestrictivePermissions(t *testing.T) {
	s := newOrdersSession(t)
	s.mustRunCommand(splitArgs("advise orders.csv customers.csv --on customer --save-plan plan.json")...)
	assertMode(t, "plan.json", 0o600)
	for _, mode := range []fs.FileMode{0o600, 0o660} {
		s.writeFile("out.csv", "old")
		testutil.Must(0, os.Chmod("out.csv", mode))
		s.mustRunCommand(splitArgs("join orders.csv customers.csv --on customer --out out.csv --overwrite")...)
		assertMode(t, "out.csv", mode)
	}
}

func TestGeneratedSQLEscapesJinjaDelimiters(t *testing.T) {
	s := newSession(t)
	s.writeFile("t.csv", "{{ k }},{% x %},{# y #}\n"+strings.Repeat("{{ hot }},1,2\n", 100))
	s.writeFile("keys.csv", "id\n{{ hot }}\n")
	for _, strategy := range splitArgs("plain salt split-hot-keys") {
		sql := s.mustRunCommand("advise", "t.csv", "keys.csv", "--on", "{{ k }}=id", "--strategy", strategy, "--code", "sql")
		if strings.Contains(sql, "{{") || strings.Contains(sql, "{%") || strings.Contains(sql, "{#") {
			t.Errorf("dbt would render part of the %s plan:\n%s", strategy, sql)
		}
	}
}
