package main

import (
	"fmt"
	"os"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
)

func TestSubdirectoriesRequireRecursiveFlag(t *testing.T) {
	s := newSession(t)
	for _, path := range splitArgs("t/a.parquet t/backup/a.parquet dated/2026/03/01/a.parquet") {
		s.writeParquet(path, "SELECT 7 AS k FROM range(2)")
	}
	assertContainsText(t, s.assertProfile("t --key k --name flat", "2 rows: 7=2").Notes, "--recursive")
	s.assertJoin("t t/a.parquet --on k --type semi", "7; 7")
	s.assertCommandFails(2, "--recursive", splitArgs("profile dated --key k")...)
	s.assertProfile("t --key k --name deep --recursive", "4 rows: 7=4")
	s.assertJoin("deep flat --on k --type semi", "7; 7; 7; 7")
	s.assertProfile("dated --key k --recursive", "2 rows: 7=2")
	s.assertProfile("dated/*/*/* --key k --name glob", "2 rows: 7=2")
}

func TestStreamingSinkReadsOnlyCommittedFiles(t *testing.T) {
	s := newSession(t)
	for _, name := range splitArgs("compacted committed orphan") {
		s.writeParquet("sink/"+name+".parquet", "SELECT '"+name+"' AS k FROM range(2)")
	}
	writeSinkLogEntry := func(batch, name string) {
		path := s.directory + "/sink/" + name + ".parquet"
		s.writeFile("sink/_spark_metadata/"+batch, fmt.Sprintf("v1\n"+`{"path":"file://%s","size":%d,"isDir":false,"action":"add"}`, path, testutil.Must(os.Stat(path)).Size()))
	}
	writeSinkLogEntry("9.compact", "compacted")
	writeSinkLogEntry("10", "committed")
	s.assertProfile("sink --key k --name t", "4 rows: committed=2 compacted=2")
	s.assertJoin("sink sink --on k --type semi", "committed; committed; compacted; compacted")

	writeSinkLogEntry("12", "orphan")
	s.assertCommandFails(2, "11", splitArgs("profile sink --key k")...)
}

func TestRejectsFilesInsideDeltaTable(t *testing.T) {
	s := newCaseSession(t, "delta")
	testutil.Must(0, os.Symlink("delta_widened/a.parquet", "link.parquet"))
	for _, location := range splitArgs("delta_widened/a.parquet delta_widened/*.parquet delta_wid*/a.parquet link.parquet") {
		s.assertCommandFails(2, "is a Delta table", "profile", location, "--key", "id")
	}
	s.assertCommandFails(2, "is a Delta table", splitArgs("profile . --name all --key id --recursive")...)
}
