package main

import (
	"archive/zip"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/spark/eventlog/logtest"
)

// newSkewedJobSession returns a session with the tables of logtest.JoinPlan in the directory tables, and
// the log job.log of a skewed join that read them from hdfs://prod/lake.
func newSkewedJobSession(t *testing.T) *session {
	s := newSession(t)
	s.writeFile("tables/orders.csv", "k\n"+strings.Repeat("hot\n", 9000)+strings.Repeat("cold\n", 100))
	s.writeFile("tables/customers.csv", "k\nhot\ncold\n")
	s.writeFile("job.log", logtest.New().StartQuery(logtest.JoinPlan("hdfs://prod/lake")).RunStage(14, logtest.NewSkewedTasks(8)...).End().String())
	return s
}

func (s *session) runDiagnose(args ...string) *pb.Diagnosis {
	s.t.Helper()
	diagnosis := new(pb.Diagnosis)
	s.mustRunJSONCommand(diagnosis, append([]string{"diagnose"}, args...)...)
	return diagnosis
}

func TestDiagnosePrintsHotKeyAndFix(t *testing.T) {
	s := newSkewedJobSession(t)
	assertMatchesGoldenFile(t, "diagnose_mapped.txt", s.mustRunCommand("diagnose", "job.log", "--map-path", "hdfs://prod/lake=tables", "--map-path", "hdfs://prod=/other"))
	assertMatchesGoldenFile(t, "diagnose_unreachable.txt", s.mustRunCommand("diagnose", "job.log", "--map-path", "hdfs://prod/la=tables"))
	assertContainsText(t, s.mustRunCommand("diagnose", "job.log", "--map-path", "hdfs://prod/lake/=tables/", "--code", "sql"), "SELECT /*+ BROADCAST(r) */")
	if _, err := os.Stat(".local"); err == nil {
		t.Error("diagnose created a registry")
	}
}

func TestDiagnoseUsesRegistryForUnreachableSource(t *testing.T) {
	s := newSkewedJobSession(t)
	s.mustRunCommand("profile", "tables/orders.csv", "--key", "k")
	finding := s.runDiagnose("job.log").Findings[0]
	if finding.HotKeys[0].Rows != 9000 || finding.Advice != nil || finding.NextPython == "" {
		t.Errorf("with one profile, the finding is %v", finding)
	}
	s.mustRunCommand("profile", "tables/customers.csv", "--key", "k")
	if finding := s.runDiagnose("job.log", "--no-profile").Findings[0]; finding.Advice.GetVerdict() != pb.Verdict_VERDICT_BROADCAST || finding.NextPython != "" {
		t.Errorf("with both profiles, the finding is %v", finding)
	}
}

func TestDiagnoseChecksKeysOfPlanWithoutTasks(t *testing.T) {
	s := newSkewedJobSession(t)
	s.writeFile("hung.log", logtest.New().StartQuery(logtest.JoinPlan("file:"+s.directory+"/tables")).String())
	if d := s.runDiagnose("hung.log"); d.Complete || len(d.Findings) != 1 || d.Findings[0].Cause != pb.Cause_CAUSE_KEY_SKEW || d.Findings[0].HotKeys[0].Key[0] != "hot" {
		t.Errorf("the diagnosis is %v", d)
	}
	if d := s.runDiagnose("hung.log", "--no-profile"); len(d.Findings) != 0 || len(d.Unchecked) != 1 || strings.Contains(d.Summary, "nothing to fix") {
		t.Errorf("without a profile, the diagnosis is %v", d)
	}
	s.writeFile("tables/orders.csv", "k\na\nb\n")
	if d := s.runDiagnose("hung.log"); len(d.Findings)+len(d.Unchecked) != 0 || !strings.Contains(d.Summary, "nothing to fix") {
		t.Errorf("with even keys, the diagnosis is %v", d)
	}
}

func TestDiagnoseExitCodes(t *testing.T) {
	s := newSkewedJobSession(t)
	if stdout, _, code := s.runCommand("diagnose", "job.log", "--fail-on-findings"); code != 9 || !strings.Contains(stdout, "Stage 14") {
		t.Errorf("the exit code is %d, after %q", code, stdout)
	}
	assertContainsText(t, s.mustRunCommand("diagnose", "job.log", "--fail-on-findings", "--min-duration", "2m"), "nothing to fix")
	s.assertCommandFails(2, "not a Spark event log", "diagnose", "tables/orders.csv")
	s.assertCommandFails(2, "--map-path accepts FROM=TO", "diagnose", "job.log", "--map-path", "tables")
	s.assertCommandFails(3, "contains no event log", "diagnose", "tables")
	s.assertCommandFails(3, "no such file", "diagnose", "missing")
}

func TestDiagnoseReadsStreamsArchivesAndDirectories(t *testing.T) {
	s := newSkewedJobSession(t)
	content := string(testutil.Must(os.ReadFile("job.log")))
	middle := strings.Index(content, `{"Event":"SparkListenerTaskEnd"`)
	s.writeFile("logs/eventlog_v2_app-1/events_9_app-1", content[:middle])
	s.writeFile("logs/eventlog_v2_app-1/events_10_app-1", content[middle:])
	var archive strings.Builder
	writer := zip.NewWriter(&archive)
	testutil.RequireNoError(t, writer.AddFS(os.DirFS("logs")))
	testutil.RequireNoError(t, writer.Close())
	s.writeFile("logs.zip", archive.String())
	for _, test := range [][2]string{{"logs"}, {"logs --upload"}, {"logs.zip"}, {"file://" + s.directory + "/job.log"}, {"-", content}, {"-", archive.String()}} {
		s.stdin = test[1]
		if d := s.runDiagnose(splitArgs(test[0])...); !d.Complete || d.TaskCount != 8 || len(d.Findings) != 1 {
			t.Errorf("%s: the diagnosis is %v", test[0], d)
		}
	}
	s.writeFile("logs/app-2.inprogress", logtest.New().String())
	assertContainsText(t, s.mustRunCommand("diagnose", "logs"), "has 2 applications")
	s.writeFile("logs.zip", archive.String()[:100])
	s.assertCommandFails(2, "zip archive is truncated", "diagnose", "logs.zip")
}

func TestPublicEventLogsHaveKnownCountsAndNoFindings(t *testing.T) {
	directory := getPublicDataPath(t, "event-logs")
	s := newSession(t)
	for name, expected := range map[string]string{
		"nds_q72_dataproc_2_2.zstd":       "3.5.3 13504 49 25 true",
		"nds_q88_photon_db_13_3.zstd":     "3.4.1 4896 57 27 false",
		"local-1776286786993.zstd":        "4.1.0 52 23 10 true",
		"aqeshuffle_eventlog.zstd":        "3.2.1 26 4 1 true",
		"eventlog_v2_local-1623876083964": "3.1.1 2801 4 1 true",
		"db_sim_eventlog":                 "3.1.1 2801 4 1 true",
		"truncated_eventlog":              "3.1.1 21 3 2 false",
	} {
		d := s.runDiagnose(directory+"/"+name, "--no-profile")
		if actual := fmt.Sprint(d.SparkVersion, " ", d.TaskCount, d.StageCount, d.ExecutionCount, d.Complete); actual != expected || len(d.Findings) > 0 {
			t.Errorf("%s has %s, expected %s; the findings are %v", name, actual, expected, d.Findings)
		}
	}
}
