package main

import (
	"os"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
)

func TestIncrementalDetectsSizeChangeWithSameModificationTime(t *testing.T) {
	s := newSession(t)
	s.writeFile("sales/a.csv", "k\na\na\n")
	modified := testutil.Must(os.Stat("sales/a.csv")).ModTime().Add(-1e12)
	testutil.Must(0, os.Chtimes("sales/a.csv", modified, modified))
	const arguments = "sales --name t --key k --incremental"
	s.assertProfile(arguments, "2 rows: a=2")

	s.writeFile("sales/a.csv", "k\nc\nc\nc\n")
	testutil.Must(0, os.Chtimes("sales/a.csv", modified, modified))
	s.writeFile("sales/b.csv", "k\nb\nb\n")
	s.assertProfile(arguments, "5 rows: c=3 b=2")
}

func TestRejectsOverlappingParts(t *testing.T) {
	s := newSession(t)
	s.writeFile("sales/day=1/a.csv", "k\na\na\n")
	s.writeFile("sales/day=2/a.csv", "k\nb\nb\nb\n")
	s.writeFile("later.csv", "k\na\na\n")
	testutil.Must(0, os.Symlink("sales", "link"))
	s.assertProfile("sales --name t --key k", "5 rows: b=3 a=2")
	for _, location := range splitArgs("sales sales/day=1 sales/day=1/a.csv sales/*/a.csv link/day=2") {
		s.assertCommandFails(4, "count twice", "profile", location, "--name", "t", "--key", "k", "--part", "again")
	}
	s.assertProfile("later.csv --name t --key k --part later", "7 rows: a=4 b=3")
	s.assertProfile("later.csv --name t --key k --part later", "7 rows: a=4 b=3")

	s.assertProfile("sales --name daily --key k --where day=1 --part 1", "2 rows: a=2")
	s.assertProfile("sales --name daily --key k --where day=2 --part 2", "5 rows: b=3 a=2")
	s.assertCommandFails(4, "count twice", splitArgs("profile sales --name daily --key k --where day>=2 --part 3")...)
}

func TestPartitionRefreshAfterMoveKeepsOtherParts(t *testing.T) {
	s := newSession(t)
	s.writeFile("before/day=11/a.csv", "k\na\na\n")
	s.writeFile("before/day=12/a.csv", "k\nb\nb\nb\n")
	s.assertProfile("before --name t --key k --part-by day", "5 rows: b=3 a=2")
	testutil.Must(0, os.Rename("before", "after"))
	s.assertProfile("after --name t --key k --part-by day --where day=12", "5 rows: b=3 a=2")
	s.assertProfile("after --name t --key k --part-by day", "5 rows: b=3 a=2")
}
