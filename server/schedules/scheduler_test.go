package schedules

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/server/jobs"
	"github.com/unskew/unskew/server/profiles"
	"github.com/unskew/unskew/workflow"
)

// schedulerFixture is a running Scheduler on a temporary registry. Under synctest, its clock
// starts at 2000-01-01T00:00:00Z.

type schedulerFixture struct {
	*Scheduler
	t         *testing.T
	ctx       context.Context
	directory string
	stop      func()
}

func startScheduler(t *testing.T, directory string, tokens ...auth.Token) *schedulerFixture {
	log, authenticator := slog.New(slog.DiscardHandler), testutil.Must(auth.NewAuthenticator(tokens, []string{directory}, nil))
	store := testutil.Must(registry.Open(filepath.Join(directory, "store.db"), registry.Options{}))
	runner := testutil.Must(jobs.NewRunner(store, jobs.Options{MaxRunning: 1, Log: log}))
	s := &Scheduler{Registry: store, Profiles: profiles.NewService(workflow.New(workflow.Config{Registry: store}), runner, profiles.Options{}), Jobs: runner, Authenticator: authenticator, Log: log}
	testutil.Must(0, s.ApplyDeclaredSchedules(nil))
	ctx, cancel := context.WithCancel(auth.WithCaller(context.Background(), testutil.Must(authenticator.FindCaller(""))))
	var loop sync.WaitGroup
	loop.Go(func() { s.Run(ctx) })
	w := &schedulerFixture{s, t, ctx, directory, sync.OnceFunc(func() {
		cancel()
		loop.Wait()
		runner.Close(ctx)
		s.Wait()
		store.Close()
	})}
	t.Cleanup(w.stop)
	return w
}

func (w *schedulerFixture) writeSource(content string) {
	testutil.Must(0, os.WriteFile(filepath.Join(w.directory, "t.jsonl"), []byte(content), 0o600))
}

func (w *schedulerFixture) setSchedule(cron, zone string) error {
	_, err := w.PutSchedule(w.ctx, &pb.PutScheduleRequest{Schedule: &pb.Schedule{
		Name: "s", Cron: cron, TimeZone: zone,
		Profile: &pb.ProfileSourceRequest{Source: &pb.Source{Location: "t.jsonl"}, Keys: []*pb.Key{{Columns: []string{"k"}}}},
	}})
	return err
}

// assertRunTimes advances the clock by elapsed, and asserts that the start times of all runs
// equal expected.
func (w *schedulerFixture) assertRunTimes(elapsed time.Duration, expected string) *pb.ScheduleStatus {
	w.t.Helper()
	time.Sleep(elapsed)
	synctest.Wait()
	var startTimes []string
	for _, job := range testutil.Must(w.Jobs.ListAllJobs()) {
		if job.Schedule == "s" {
			startTimes = append(startTimes, job.CreateTime.AsTime().Format("2T15:04:05"))
		}
	}
	slices.Sort(startTimes)
	if strings.Join(startTimes, " ") != expected {
		w.t.Fatalf("runs started at %q, expected %q", startTimes, expected)
	}
	return testutil.Must(w.GetSchedule(w.ctx, &pb.GetScheduleRequest{Name: "s"})).Status
}

const twoRows = `{"k": "a"}` + "\n" + `{"k": "a"}` + "\n"

func TestScheduleRunsOnTimeAndOnceAfterDowntime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startScheduler(t, t.TempDir())
		w.writeSource(twoRows)
		testutil.Must(0, w.setSchedule("30 2 * * *", "Europe/Oslo"))
		w.assertRunTimes(26*time.Hour, "1T00:00:00 1T01:30:00 2T01:30:00")
		p := testutil.Must(w.Profiles.GetHotKeys(w.ctx, &pb.GetHotKeysRequest{Table: "t", MaxAge: durationpb.New(time.Hour)}))
		if p.Revision != 1 || p.Age.AsDuration() != 30*time.Minute {
			t.Errorf("an unchanged source returned %v", p)
		}

		w.stop()
		time.Sleep(4 * 24 * time.Hour)
		startScheduler(t, w.directory).assertRunTimes(24*time.Hour, "1T00:00:00 1T01:30:00 2T01:30:00 6T02:00:00 7T01:30:00")
	})
}

func TestFailedRunBacksOffAndKeepsLastRevision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startScheduler(t, t.TempDir())
		w.writeSource(twoRows)
		testutil.Must(0, w.setSchedule("@every 1h", ""))
		w.assertRunTimes(time.Minute, "1T00:00:00")

		w.writeSource(`{"other": 1}`)
		failed := "1T00:00:00 1T01:00:00 1T01:00:10 1T01:00:30 1T01:01:10"
		if status := w.assertRunTimes(61*time.Minute, failed); status.Failures != 4 || !strings.Contains(status.LastError.Message, `no column "k"`) {
			t.Errorf("the status is %v", status)
		}
		if p := testutil.Must(w.Profiles.GetHotKeys(w.ctx, &pb.GetHotKeysRequest{Table: "t"})); p.Revision != 1 || p.Rows != 2 {
			t.Errorf("unexpected result: %v", p)
		}

		w.writeSource(twoRows + twoRows)
		if status := w.assertRunTimes(30*time.Minute, failed+" 1T01:02:30"); status.Failures != 0 || status.LastError != nil {
			t.Errorf("the status is %v", status)
		}
	})
}

func TestScheduleRunsNeverOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startScheduler(t, t.TempDir())
		w.writeSource(twoRows)
		testutil.Must(w.Jobs.Submit(w.ctx, jobs.Spec{Run: func(context.Context, *jobs.Job) (proto.Message, error) {
			time.Sleep(5*time.Minute + 30*time.Second) // this job occupies the runner's only slot (MaxRunning is 1)
			return new(pb.Job), nil
		}}))
		synctest.Wait()
		testutil.Must(0, w.setSchedule("* * * * *", ""))
		status := w.assertRunTimes(5*time.Minute, "1T00:00:00")
		if job := testutil.Must(w.RunSchedule(w.ctx, &pb.RunScheduleRequest{Name: "s"})); !status.Running || job.Id != status.LastJobId {
			t.Errorf("the status is %v, and running it returned %v", status, job)
		}
		w.assertRunTimes(90*time.Second, "1T00:00:00 1T00:05:30 1T00:06:00")
	})
}

func TestNewExportPathMakesScheduleDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startScheduler(t, t.TempDir())
		w.writeSource(twoRows)
		setExportPath := func(path string) {
			schedule := testutil.Must(w.GetSchedule(w.ctx, &pb.GetScheduleRequest{Name: "s"}))
			schedule.ExportPath = path
			testutil.Must(w.PutSchedule(w.ctx, &pb.PutScheduleRequest{Schedule: schedule}))
		}
		testutil.Must(0, w.setSchedule("@daily", ""))
		w.assertRunTimes(time.Minute, "1T00:00:00")
		testutil.Must(w.Jobs.Submit(w.ctx, jobs.Spec{Run: func(context.Context, *jobs.Job) (proto.Message, error) {
			time.Sleep(2 * time.Minute) // this job occupies the runner's only slot (MaxRunning is 1)
			return new(pb.Job), nil
		}}))
		synctest.Wait()
		setExportPath("first.csv")
		w.assertRunTimes(time.Minute, "1T00:00:00 1T00:01:00")
		setExportPath("second.csv") // the run for first.csv is still queued
		w.assertRunTimes(time.Hour, "1T00:00:00 1T00:01:00 1T00:03:00")
		if content := string(testutil.Must(os.ReadFile(filepath.Join(w.directory, "second.csv")))); !strings.HasSuffix(content, `"a",2,2,2,1,1`+"\n") {
			t.Errorf("second.csv contains %q, expected a row for key a", content)
		}
	})
}

func TestScheduleFailsAfterTokenRemoval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := startScheduler(t, t.TempDir(), auth.Token{Name: "leaver", Secret: "x"})
		w.writeSource(twoRows)
		w.ctx = auth.WithCaller(w.ctx, testutil.Must(w.Authenticator.FindCaller("leaver")))
		testutil.Must(0, w.setSchedule("@hourly", ""))
		w.assertRunTimes(time.Minute, "1T00:00:00")
		w.stop()
		if status := startScheduler(t, w.directory).assertRunTimes(2*time.Hour, "1T00:00:00"); !strings.Contains(status.LastError.GetMessage(), "leaver") {
			t.Errorf("the status is %v", status)
		}
	})
}

func TestDaylightSavingSkipsNoRun(t *testing.T) {
	for _, zone := range []string{"Europe/Oslo", "America/New_York", "Australia/Sydney"} {
		at := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
		for range 400 {
			next := testutil.Must(computeNextTime(&pb.Schedule{Cron: "30 2 * * *", TimeZone: zone}, at))
			if gap := next.Sub(at); gap < time.Hour || gap > 25*time.Hour {
				t.Fatalf("%s: %v is followed by %v", zone, at, next)
			}
			at = next
		}
	}
}

func TestPutScheduleRejectsInvalidTimes(t *testing.T) {
	w := startScheduler(t, t.TempDir())
	for _, c := range [][3]string{
		{"", "", "cron"}, {"* * *", "", "5 fields"}, {"0 0 30 2 *", "", "no time"}, {"TZ=UTC", "", "timeZone"},
		{"@every -1h", "", "interval"}, {"@every 1d", "", "interval"}, {"@daily", "Mars/Olympus", "time zone"},
	} {
		if err := w.setSchedule(c[0], c[1]); err == nil || !strings.Contains(api.API.FormatMessage(err.Error()), c[2]) {
			t.Errorf("%q returned %v", c, err)
		}
	}
}
