package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func TestDemoRunsAllStepsAndRemovesFiles(t *testing.T) {
	s := newSession(t)
	t.Setenv("TMPDIR", s.directory)
	s.env["UNSKEW_SERVER"] = "not an address"
	s.env["UNSKEW_TOKEN"] = "unused"
	var replies map[string]json.RawMessage
	testutil.Must(0, json.Unmarshal([]byte(s.mustRunCommand("demo", "--rows", "20000", "--json")), &replies))
	profile, advice, report := new(pb.ProfileResponse), new(pb.Advice), new(pb.JoinReport)
	testutil.Must(0, protojson.Unmarshal(replies["profile"], profile))
	testutil.Must(0, protojson.Unmarshal(replies["advice"], advice))
	testutil.Must(0, protojson.Unmarshal(replies["join"], report))
	if p := profile.Profiles[0]; p.Rows != 20000 || p.NullRows != 400 || len(p.HotKeys) != 1 || p.HotKeys[0].Rows != 18000 {
		t.Errorf("the profile is %v", p)
	}
	diagnosis := new(pb.Diagnosis)
	testutil.Must(0, protojson.Unmarshal(replies["diagnosis"], diagnosis))
	if f := diagnosis.Findings; len(f) != 1 || f[0].Cause != pb.Cause_CAUSE_KEY_SKEW || f[0].HotKeys[0].Key[0] != "CUST000001" || f[0].Advice == nil {
		t.Errorf("the diagnosis is %.2000v", diagnosis)
	}
	if advice.Verdict != pb.Verdict_VERDICT_BROADCAST || report.Rows != 20000 || report.Spread[0].SaltsUsed < 2 {
		t.Errorf("the verdict is %v, and the report %.500v", advice.Verdict, report)
	}
	if out := s.mustRunCommand("demo", "--rows", "1000"); !strings.Contains(out, "90.0%") || !strings.Contains(out, "Verified") {
		t.Errorf("unexpected output: %s", out)
	}
	if remaining := testutil.Must(os.ReadDir(s.directory)); len(remaining) > 0 {
		t.Errorf("the demo left %v", remaining)
	}
}

func TestDemoServesHistory(t *testing.T) {
	s := newSession(t)
	c := startServingCommand(t, "demo", "--serve", "--rows", "10000")
	s.env["UNSKEW_SERVER"] = c.addresses.GRPC
	if out := s.mustRunCommand("diff", "orders", "--from", "1"); !strings.Contains(out, "CUST000001   became hot") || !strings.Contains(out, "CUST000002   cooled") {
		t.Errorf("unexpected output: %s", out)
	}
	s.mustRunCommand("join", "orders", "customers", "--on", demoKey, "--out", "joined.csv")
	testutil.Must(0, c.cmd.Process.Signal(os.Interrupt))
	if err := c.cmd.Wait(); err != nil || len(testutil.Must(os.ReadDir(s.directory))) > 0 {
		t.Errorf("it ended with %v, and left %v", err, testutil.Must(os.ReadDir(s.directory)))
	}
}
