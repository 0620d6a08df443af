package main

import (
	"compress/gzip"
	"flag"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

var releaseBinary = flag.String("release", "", "write testdata/release-1 with this build of the first release, if it is missing")

// partitionedArguments and appendedArguments are the profile arguments of two tables in
// testdata/release-1. A registry records absolute paths, so they use /proc/self/cwd, which
// resolves to each test's working directory.
const (
	partitionedArguments = "/proc/self/cwd/events --name daily --key k --null NA --part-by day --where day>=1 --incremental"
	appendedArguments    = "/proc/self/cwd/log --name appended --key k --incremental"
)

// writeFileWithFixedModTime writes content to path with a fixed modification time, so that the file's
// fingerprint is reproducible.
func (s *session) writeFileWithFixedModTime(path, content string) {
	s.writeFile(path, content)
	modified := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	testutil.Must(0, os.Chtimes(path, modified, modified))
}

// newReleaseSession returns a session with the registry and plan of testdata/release-1, and
// their source files. The fixtures must not be regenerated, because they test backward
// compatibility.
func newReleaseSession(t *testing.T) *session {
	s := newOrdersSession(t)
	fixtures := filepath.Join(testdata, "release-1")
	s.writeFileWithFixedModTime("events/day=1/a.csv", "k\na\na\nNA\n")
	s.writeFileWithFixedModTime("events/day=2/a.csv", "k\nb\nb\nb\n")
	s.writeFileWithFixedModTime("log/1.csv", "k\na\na\n")
	if _, err := os.Stat(fixtures + "/registry.db.gz"); err != nil && *releaseBinary != "" {
		for _, line := range []string{
			"profile " + partitionedArguments,
			"profile " + appendedArguments,
			"profile /proc/self/cwd/orders.csv --key customer --part monday",
			"schedule set nightly /proc/self/cwd/log --name appended --key k --every 24h",
			"advise orders.csv customers.csv --on customer --type left --strategy salt --conf spark.sql.shuffle.partitions=8 --save-plan " + fixtures + "/plan.json",
			"store compact",
		} {
			testutil.Must(exec.Command(*releaseBinary, splitArgs(line+" --db registry.db")...).Output())
		}
		testutil.Must(0, os.WriteFile(fixtures+"/registry.db.gz", testutil.Must(exec.Command("gzip", "-cn", "registry.db").Output()), 0o644))
	}
	compressed := testutil.Must(os.Open(fixtures + "/registry.db.gz"))
	defer compressed.Close()
	s.writeFile("registry.db", string(testutil.Must(io.ReadAll(testutil.Must(gzip.NewReader(compressed))))))
	s.writeFile("plan.json", string(testutil.Must(os.ReadFile(fixtures+"/plan.json"))))
	s.env["UNSKEW_DB"] = "registry.db"
	return s
}

func TestOpensRelease1Registry(t *testing.T) {
	s := newReleaseSession(t)
	assertContainsText(t, s.mustRunCommand("store", "check"), "3 keys and 3 revisions")
	assertContainsText(t, s.mustRunCommand("parts", "orders"), "monday")
	assertContainsText(t, s.mustRunCommand("hot", "orders"), "C1         600")
	assertContainsText(t, s.mustRunCommand(splitArgs("schedule run nightly")...), "revision 1")
	if tables := s.mustRunCommand("tables"); strings.Contains(tables, "obsolete") {
		t.Errorf("unexpected output: %s", tables)
	}
	s.writeFile("keys.csv", "k\na\nNA\n")
	s.assertJoin("daily keys.csv --on k", "a|1; a|1") // the stored --null NA excludes the key NA
}

func TestIncrementalRunReusesRelease1Parts(t *testing.T) {
	s := newReleaseSession(t)
	// The rewritten files keep their sizes and modification times, so the key x is counted only
	// if the incremental run rereads them.
	s.writeFileWithFixedModTime("events/day=1/a.csv", "k\nx\nx\nNA\n")
	s.writeFileWithFixedModTime("log/1.csv", "k\nx\nx\n")
	if revision := s.assertProfile(partitionedArguments, "6 rows: b=3 a=2").Profiles[0].Revision; revision != 1 {
		t.Errorf("an unchanged source has revision %d, expected 1", revision)
	}
	s.writeFile("events/day=2/a.csv", "k\nb\nb\nb\nb\nb\n")
	s.writeFile("events/day=3/a.csv", "k\na\na\n")
	s.writeFile("log/2.csv", "k\na\n")
	s.assertProfile(partitionedArguments, "10 rows: b=5 a=4")
	s.assertProfile(appendedArguments, "3 rows: a=3")
}

func TestRunsRelease1Plan(t *testing.T) {
	s := newReleaseSession(t)
	report := new(pb.JoinReport)
	s.mustRunJSONCommand(report, splitArgs("join orders.csv customers.csv --plan plan.json --out out.parquet")...)
	if len(report.Spread) != 1 || report.Spread[0].Key[0] != "C1" || report.Spread[0].SaltsUsed < 2 {
		t.Errorf("the plan's hot key did not spread: %v", report.Spread)
	}
	if actual := s.querySQL("SELECT count(*), count(name) FROM '$/out.parquet'"); actual != "1000|894" {
		t.Errorf("total and matched row counts are %s, expected 1000|894", actual)
	}
}
