package server_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
	"github.com/unskew/unskew/server/auth"
)

// newExportSchedule returns a PutScheduleRequest for a paused schedule named "s", which
// profiles location and exports to exportPath.
func newExportSchedule(location, exportPath string) *pb.PutScheduleRequest {
	return &pb.PutScheduleRequest{Schedule: &pb.Schedule{Name: "s", Cron: "@yearly", Paused: true, Profile: newSourceRequest(location), ExportPath: exportPath}}
}

// runSchedule runs the schedule named "s", waits until its Status.Running is false, and
// returns the job's error.
func (r *testServer) runSchedule() error {
	err := r.Wait(r.t.Context(), testutil.Must(r.RunSchedule(r.t.Context(), &pb.RunScheduleRequest{Name: "s"})), new(pb.ProfileResponse), nil)
	waitUntil(r.t, func() bool { return !r.getScheduleStatus().Running })
	return err
}

func (r *testServer) getScheduleStatus() *pb.ScheduleStatus {
	return testutil.Must(r.GetSchedule(r.t.Context(), &pb.GetScheduleRequest{Name: "s"})).Status
}

func assertFile(t *testing.T, path, expectedContent string, expectedMode fs.FileMode) fs.FileInfo {
	t.Helper()
	info := testutil.Must(os.Stat(path))
	if content := string(testutil.Must(os.ReadFile(path))); content != expectedContent || info.Mode() != expectedMode {
		t.Errorf("%s has mode %v and content %q, expected %v and %q", path, info.Mode(), content, expectedMode, expectedContent)
	}
	return info
}

func TestScheduleWritesExportFile(t *testing.T) {
	for _, partBy := range []string{"", "day"} {
		s := startServer(t, server.Config{})
		s.writeDataFile("orders/day=1/0.csv", buildCSV("=a", 3, "", 2))
		request := newExportSchedule("orders", "hot.csv")
		request.Schedule.Profile.PartBy = partBy
		path := testutil.Must(s.PutSchedule(t.Context(), request)).ExportPath
		testutil.RequireNoError(t, s.runSchedule())
		expected := `"k",` + countColumns + "\"=a\",3,3,3,0.6,1\n,2,2,2,0.4,1\n"
		first := assertFile(t, path, expected, 0o600)

		testutil.RequireNoError(t, s.runSchedule())
		if !os.SameFile(first, assertFile(t, path, expected, 0o600)) {
			t.Error("a file with equal content was replaced")
		}

		s = s.restartServer()
		testutil.RequireNoError(t, os.Remove(path))
		testutil.RequireNoError(t, s.runSchedule()) // the run must recreate path although the source is unchanged
		previous := assertFile(t, path, expected, 0o600)

		testutil.RequireNoError(t, os.Chmod(path, 0o644))
		s.writeDataFile("orders/day=2/0.csv", buildCSV("b", 5))
		testutil.RequireNoError(t, s.runSchedule())
		if os.SameFile(previous, assertFile(t, path, `"k",`+countColumns+"\"b\",5,5,5,0.5,2\n\"=a\",3,3,3,0.3,2\n,2,2,2,0.2,2\n", 0o644)) {
			t.Error("the file was overwritten, expected a rename")
		}
		if entries := testutil.Must(os.ReadDir(s.config.DataRoots[0])); len(entries) != 2 {
			t.Errorf("the data root contains %v, expected hot.csv and orders", entries)
		}
	}
}

func TestPutScheduleRejectsInvalidExportPath(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	s := startServer(t, server.Config{DataRoots: []string{root}, Protected: []string{filepath.Join(root, "secret.csv")}})
	s.writeDataFile("orders/1.csv", buildCSV("a", 2))
	s.writeDataFile("customers.csv", buildCSV("a", 2))
	s.writeDataFile("empty.csv", "")
	s.writeDataFile("no_key.csv", countColumns)
	s.writeDataFile("directory.csv/1.csv", "")
	earlier := s.writeDataFile("earlier.csv", "\"two\nlines\",\"j\","+countColumns)
	for link, target := range map[string]string{"outside": outside, "alias": filepath.Join(root, "orders"), "link.csv": earlier} {
		testutil.RequireNoError(t, os.Symlink(target, filepath.Join(root, link)))
	}
	for _, c := range []struct{ source, path, reason, text string }{
		{"orders", "hot.json", "INVALID", "must end in .csv"},
		{"orders", "s3://bucket/hot.csv", "INVALID", "local file"},
		{"orders", "orders/hot.csv", "INVALID", "outside the source"},
		{"orders", "alias/hot.csv", "INVALID", "outside the source"},
		{"*.csv", "hot.csv", "INVALID", "outside the source"},
		{"earlier.csv", "earlier.csv", "INVALID", "outside the source"},
		{"orders", filepath.Join(outside, "hot.csv"), "DENIED", "outside the server's"},
		{"orders", "outside/hot.csv", "DENIED", "outside the server's"},
		{"orders", "secret.csv", "DENIED", "cannot be read or replaced"},
		{"orders", "missing/hot.csv", "NOT_FOUND", "must exist"},
		{"orders", "customers.csv", "EXISTS", "not an export"},
		{"orders", "empty.csv", "EXISTS", "not an export"},
		{"orders", "no_key.csv", "EXISTS", "not an export"},
		{"orders", "directory.csv", "EXISTS", "not a regular file"},
		{"orders", "link.csv", "EXISTS", "not a regular file"},
	} {
		request := newExportSchedule(c.source, c.path)
		request.Schedule.Profile.Table = "t"
		assertError(t, dropValue(s.PutSchedule(t.Context(), request)), c.reason, c.text)
	}

	request := newExportSchedule("orders", "earlier.csv")
	testutil.Must(s.PutSchedule(t.Context(), request))
	request.Schedule.Name = "second"
	assertError(t, dropValue(s.PutSchedule(t.Context(), request)), "EXISTS", "another schedule exports")
	request.Schedule.Profile.Keys = []*pb.Key{{Columns: []string{"k"}}, {Columns: []string{"n"}}}
	assertError(t, dropValue(s.PutSchedule(t.Context(), request)), "INVALID", "exactly one")
}

func TestFailedExportFailsRun(t *testing.T) {
	s := startServer(t, server.Config{})
	s.writeDataFile("orders/1.csv", buildCSV("a", 2))
	request := newExportSchedule("orders", "hot.csv")
	testutil.Must(s.PutSchedule(t.Context(), request))
	path := s.writeDataFile("hot.csv", "id,name\n")
	assertError(t, s.runSchedule(), "EXISTS", "its export to "+path+" failed")
	assertFile(t, path, "id,name\n", 0o600)
	assertHotKeys(t, s.getHotKeys("orders"), "a:2")
	if status := s.getScheduleStatus(); status.Failures != 1 || !strings.Contains(status.LastError.GetMessage(), "not an export") {
		t.Errorf("the status is %v, expected one failure", status)
	}
	testutil.Must(s.PutSchedule(t.Context(), request)) // PutSchedule must accept an unchanged ExportPath, so that a failing schedule can be paused
}

func TestExportChecksOwnerRootsAtEachWrite(t *testing.T) {
	root := t.TempDir()
	sourceDirectory := filepath.Dir(writeFile(t, root, "orders/1.csv", buildCSV("a", 2)))
	exportDirectory := filepath.Join(root, "hot")
	testutil.RequireNoError(t, os.Mkdir(exportDirectory, 0o700))
	s := startServer(t, server.Config{
		DataRoots: []string{root},
		Tokens:    []auth.Token{{Name: "owner", Secret: "secret", DataRoots: []string{sourceDirectory, exportDirectory}}},
	})
	assertError(t, dropValue(s.PutSchedule(t.Context(), newExportSchedule(sourceDirectory, filepath.Join(root, "k.csv")))), "DENIED", "outside")
	testutil.Must(s.PutSchedule(t.Context(), newExportSchedule(sourceDirectory, filepath.Join(exportDirectory, "k.csv"))))

	s.config.Tokens[0].DataRoots = []string{sourceDirectory}
	s = s.restartServer()
	assertError(t, s.runSchedule(), "DENIED", "outside")
	if entries := testutil.Must(os.ReadDir(exportDirectory)); len(entries) > 0 {
		t.Errorf("the export directory contains %v, expected nothing", entries)
	}
}

func TestConfigFileDeclaresExportPath(t *testing.T) {
	root := t.TempDir()
	writeFile(t, root, "orders.csv", buildCSV("a", 2))
	loadConfig := func(scheduleNames ...string) server.Config {
		config := server.Config{DB: filepath.Join(root, "store.db"), DataRoots: []string{root}}
		text := "schedules:\n"
		for _, name := range scheduleNames {
			text += fmt.Sprintf("- {name: %s, cron: '@yearly', paused: true, exportPath: hot.csv, "+
				"profile: {source: {location: orders.csv}, keys: [{columns: [k]}]}}\n", name)
		}
		testutil.RequireNoError(t, config.Load(writeFile(t, root, "unskew.yaml", text)))
		return config
	}
	startServer(t, loadConfig("previous")).stop()
	s := startServer(t, loadConfig("s")) // schedule "s" reuses the exportPath of the removed schedule "previous"
	testutil.RequireNoError(t, s.runSchedule())
	assertFile(t, filepath.Join(root, "hot.csv"), `"k",`+countColumns+"\"a\",2,2,2,1,1\n", 0o600)
	s.stop()

	_, err := server.Open(loadConfig("s", "second"))
	if err == nil || !strings.Contains(err.Error(), "another schedule exports") {
		t.Errorf("two schedules with one path returned %v", err)
	}
}
