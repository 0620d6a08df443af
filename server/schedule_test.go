package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
	"github.com/unskew/unskew/server/api"
)

// putSchedule creates a schedule with name and the profile request req. The schedule is
// paused, so only RunSchedule starts it.
func (r *testServer) putSchedule(name string, req *pb.ProfileSourceRequest) {
	r.t.Helper()
	testutil.RequireNoError(r.t, dropValue(r.PutSchedule(r.t.Context(), &pb.PutScheduleRequest{Schedule: &pb.Schedule{Name: name, Cron: "@daily", Paused: true, Profile: req}})))
}

// assertScheduleRun runs the schedule called name, and asserts that its FilesRead equals
// files and its hot keys equal hot.
func (r *testServer) assertScheduleRun(name string, files int64, hot string) *pb.Profile {
	r.t.Helper()
	waitUntil(r.t, func() bool {
		return !testutil.Must(r.GetSchedule(r.t.Context(), &pb.GetScheduleRequest{Name: name})).Status.Running
	})
	reply := new(pb.ProfileResponse)
	testutil.RequireNoError(r.t, r.Wait(r.t.Context(), testutil.Must(r.RunSchedule(r.t.Context(), &pb.RunScheduleRequest{Name: name})), reply, nil))
	assertHotKeys(r.t, reply.Profiles[0], hot)
	if reply.FilesRead != files {
		r.t.Errorf("read %d files, expected %d", reply.FilesRead, files)
	}
	return reply.Profiles[0]
}

// rewriteFileKeepingMetadata changes the key in the file at path to X, and keeps its size and
// modification time.
func rewriteFileKeepingMetadata(t *testing.T, path string) {
	info := testutil.Must(os.Stat(path))
	testutil.RequireNoError(t, os.WriteFile(path, []byte(buildCSV("X", 2)), 0o600))
	testutil.RequireNoError(t, os.Chtimes(path, info.ModTime(), info.ModTime()))
}

func TestScheduleDetectsNewHotKey(t *testing.T) {
	s := startServer(t, server.Config{})
	file := s.writeDataFile("orders/1.csv", buildCSV("old", 90, "x", 1))
	watch := testutil.Must(s.WatchHotKeys(t.Context(), &pb.WatchHotKeysRequest{Table: "orders"}))
	testutil.Must(s.PutSchedule(t.Context(), &pb.PutScheduleRequest{Schedule: &pb.Schedule{Name: "s", Cron: "@every 1s", Profile: newSourceRequest("orders")}}))
	assertHotKeys(t, testutil.Must(watch.Recv()), "old:90")

	testutil.RequireNoError(t, os.Rename(s.writeDataFile("next.csv", buildCSV("new", 80, "old", 1)), file))
	assertHotKeys(t, testutil.Must(watch.Recv()), "new:80")
	var changes []string
	for _, c := range testutil.Must(s.DiffRevisions(t.Context(), &pb.DiffRevisionsRequest{Table: "orders"})).Changes {
		changes = append(changes, fmt.Sprint(c.Key, c.Kind))
	}
	if actual := strings.Join(changes, ", "); actual != "[old] CHANGE_KIND_COOLED, [new] CHANGE_KIND_BECAME_HOT" {
		t.Errorf("the diff is %s", actual)
	}
}

func TestScheduleReadsOnlyAddedFiles(t *testing.T) {
	s := startServer(t, server.Config{})
	var files []string
	for i := range 100 {
		files = append(files, s.writeDataFile(fmt.Sprintf("orders/%03d.csv", i), buildCSV("a", 2)))
	}
	s.putSchedule("s", newSourceRequest("orders"))
	s.assertScheduleRun("s", 100, "a:200")
	if p := s.assertScheduleRun("s", 0, "a:200"); p.Revision != 1 {
		t.Errorf("an unchanged source made revision %d", p.Revision)
	}

	s = s.restartServer()
	for _, file := range files {
		rewriteFileKeepingMetadata(t, file)
	}
	s.writeDataFile("orders/100.csv", buildCSV("b", 50))
	s.assertScheduleRun("s", 1, "a:200 b:50")
	if layout := testutil.Must(s.GetProfile(t.Context(), &pb.GetProfileRequest{Table: "orders"})).Layout; layout.Files.Count != 101 {
		t.Errorf("the layout is %v", layout)
	}

	testutil.RequireNoError(t, os.Remove(files[0]))
	s.assertScheduleRun("s", 100, "X:198 b:50")
}

func TestScheduleReadsOnlyChangedPartitions(t *testing.T) {
	s := startServer(t, server.Config{Retention: server.Retention{Parts: 36}})
	writeDayPartition := func(n int, rows string) string { return s.writeDataFile(fmt.Sprintf("events/day=%d/0.csv", n), rows) }
	for n := 1; n <= 35; n++ { // 35 partitions exceed maxUnstagedParts, so the parts are staged
		writeDayPartition(n, buildCSV("a", 2))
	}
	fullRequest := newSourceRequest("events")
	testutil.Must(s.Profile(t.Context(), fullRequest))
	byDay := newSourceRequest("events")
	byDay.PartBy = "day"
	s.putSchedule("s", byDay)
	s.assertScheduleRun("s", 35, "a:70")
	s.assertScheduleRun("s", 0, "a:70")

	writeDayPartition(35, buildCSV("bb", 3))
	s.assertScheduleRun("s", 1, "a:68 bb:3")
	assertHotKeys(t, testutil.Must(s.GetHotKeys(t.Context(), &pb.GetHotKeysRequest{Table: "events", Last: 2})), "bb:3 a:2")
	testutil.RequireNoError(t, os.RemoveAll(filepath.Dir(writeDayPartition(20, ""))))
	s.assertScheduleRun("s", 0, "a:66 bb:3")

	for n := 36; n <= 39; n++ {
		writeDayPartition(n, buildCSV("c", 1))
	}
	if p := s.assertScheduleRun("s", 4, "a:66 c:4 bb:3"); p.Parts != 36 {
		t.Errorf("%d parts", p.Parts)
	}
	writeDayPartition(40, buildCSV("c", 1))
	s.assertScheduleRun("s", 1, "a:66 c:5 bb:3")
	writeDayPartition(2, buildCSV("a", 12)) // overwrites one of the four partitions in the compacted part
	s.assertScheduleRun("s", 4, "a:76 c:5 bb:3")

	byDay.Source.Options = &pb.ReadOptions{Where: []string{"day>=40"}}
	writeDayPartition(40, buildCSV("c", 11))
	assertHotKeys(t, testutil.Must(s.Profile(t.Context(), byDay)).Profiles[0], "a:76 c:15 bb:3")
	assertHotKeys(t, testutil.Must(s.Profile(t.Context(), fullRequest)).Profiles[0], "a:76 c:15 bb:3")
	if report := testutil.Must(s.CheckStore(t.Context(), new(pb.CheckStoreRequest))); len(report.Problems) > 0 {
		t.Errorf("unexpected result: %v", report)
	}
}

func TestConfigFileDeclaresTokensAndSchedules(t *testing.T) {
	root := t.TempDir()
	writeFile(t, root, "orders.csv", buildCSV("a", 2))
	t.Setenv("OPS_SECRET", "from-env")
	loadConfig := func(text string) (config server.Config, err error) {
		return config, config.Load(writeFile(t, root, "unskew.yaml", text))
	}
	config := testutil.Must(loadConfig(fmt.Sprintf(`
dataRoots: [%q]
tokens:
  - {name: ops, secretEnv: OPS_SECRET, access: read-write}
  - {name: jobs, secretFile: %q, access: read-only, prefix: ord}
schedules:
  - name: nightly
    cron: 0 2 * * *
    timeZone: Europe/Oslo
    profile: {source: {location: orders.csv}, keys: [{columns: [k]}]}
`, root, writeFile(t, root, "secret", "from-file\n"))))
	s := startServer(t, config)
	assertHotKeys(t, testutil.Must(testutil.Must(s.dialWithToken("from-file").WatchHotKeys(t.Context(), &pb.WatchHotKeysRequest{Table: "orders"})).Recv()), "a:2")
	assertError(t, dropValue(s.DeleteSchedule(t.Context(), &pb.DeleteScheduleRequest{Name: "nightly"})), "REFUSED", "config file")
	s.uploadCSV("orders", buildCSV("b", 2)) // the upload replaces orders.csv as the table's source
	s = s.restartServer()
	if p := testutil.Must(s.ListProfiles(t.Context(), new(pb.ListProfilesRequest))).Profiles[0]; p.Schedule.GetName() != "nightly" {
		t.Errorf("unexpected result: %v", p)
	}
	s.config.Schedules = nil
	s = s.restartServer()
	assertError(t, dropValue(s.GetSchedule(t.Context(), &pb.GetScheduleRequest{Name: "nightly"})), "NOT_FOUND", "")

	for text, expected := range map[string]string{
		"tokns: []":                      "tokns",
		"tokens: [{name: a, secret: b}]": "access must be",
		"tokens: [{name: a, secret: b, access: read-only, prefx: c}]":       "prefx",
		"tokens: [{name: a, secret: b, secretEnv: C, access: read-only}]":   "only one of",
		"tokens: [{name: a, secretEnv: UNSET_NAME, access: read-only}]":     "not empty",
		"tokens: [{name: a, secret: b, access: read-only, dataRoots: [/]}]": "--data-root",
		"schedules: [{name: a, corn: b}]":                                   "corn",
	} {
		config, err := loadConfig(text)
		if err == nil {
			_, err = server.Open(addTempPaths(t, config))
		}
		if err == nil || !strings.Contains(api.CommandLine.FormatMessage(err.Error()), expected) {
			t.Errorf("%s returned %v", text, err)
		}
	}
}
