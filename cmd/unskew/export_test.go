package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
)

func TestExportPrintsNullKeyOnlyWithIncludeNulls(t *testing.T) {
	s := newSession(t)
	s.writeFile("t.csv", "k,n\n,1\n,2\n,3\na,4\n")
	s.mustRunCommand(splitArgs("profile t.csv --key k")...)
	header := s.mustRunCommand("export", "t")
	withNulls := s.mustRunCommand("export", "t", "--include-nulls")
	if strings.Count(header, "\n") != 1 || withNulls != header+",3,3,3,0.75,1\n" {
		t.Errorf("the exports are %q and %q, expected only the second to have a row", header, withNulls)
	}
}

func TestScheduleSetAcceptsExportFile(t *testing.T) {
	s := newSession(t)
	s.writeFile("t.csv", "k,n\n,1\n,2\n=a,3\n=a,4\n")
	s.assertCommandFails(2, "--export must end in .csv", splitArgs("schedule set s t.csv --key k --every 1h --export hot.txt")...)
	s.mustRunCommand(splitArgs("schedule set s t.csv --key k --every 1h --export hot.csv")...)
	s.mustRunCommand("schedule", "pause", "s")
	path := filepath.Join(s.directory, "hot.csv")
	assertContainsText(t, s.mustRunCommand("schedule", "list"), "Schedule s exports to "+path)

	s.mustRunCommand("schedule", "run", "s")
	expected := s.mustRunCommand(splitArgs("export t --as raw-csv --include-nulls")...)
	if actual := string(testutil.Must(os.ReadFile(path))); actual != expected {
		t.Errorf("the export file contains %q, expected %q", actual, expected)
	}
}
