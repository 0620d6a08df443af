package jobs

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/workflow/access"
)

var unrestrictedContext = auth.WithCaller(context.Background(), new(access.Caller))

func newRunner(t *testing.T, reg *registry.Registry, options Options) *Runner {
	if reg == nil {
		reg = testutil.Must(registry.Open(filepath.Join(t.TempDir(), "store.db"), registry.Options{}))
		t.Cleanup(func() { reg.Close() })
	}
	options.Log = slog.New(slog.DiscardHandler)
	r := testutil.Must(NewRunner(reg, options))
	t.Cleanup(func() { r.Close(t.Context()) })
	return r
}

// newSleepingJob returns a Spec whose Run succeeds after duration, or returns an error if
// its context is cancelled first.
func newSleepingJob(duration time.Duration) Spec {
	return Spec{Run: func(ctx context.Context, job *Job) (proto.Message, error) {
		job.ReportProgress("waiting", 1, 2)
		select {
		case <-time.After(duration):
			return &pb.Progress{Stage: "the result"}, nil
		case <-ctx.Done():
			return nil, errors.New("a library's own cancellation error")
		}
	}}
}

func assertStates(t *testing.T, r *Runner, expected string) {
	t.Helper()
	synctest.Wait()
	var states []string
	for _, job := range testutil.Must(r.ListJobs(unrestrictedContext, new(pb.ListJobsRequest))).Jobs {
		states = append([]string{strings.TrimPrefix(job.State.String(), "JOB_STATE_")}, states...)
	}
	if actual := strings.Join(states, " "); actual != expected {
		t.Fatalf("the jobs are %s, expected %s", actual, expected)
	}
}

func TestQueueLimitsCancellationAndHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRunner(t, nil, Options{MaxRunning: 1, MaxQueued: 2, MaxHistory: 3})
		var ids []string
		for range 3 {
			ids = append(ids, testutil.Must(r.Submit(unrestrictedContext, newSleepingJob(time.Hour))).Id)
			synctest.Wait()
		}
		if _, err := r.Submit(unrestrictedContext, newSleepingJob(0)); errcode.ClassifyError(err) != errcode.Limit {
			t.Errorf("a full queue returned %v", err)
		}
		assertStates(t, r, "RUNNING QUEUED QUEUED")
		if job := testutil.Must(r.GetJob(unrestrictedContext, &pb.GetJobRequest{Id: ids[0]})); job.Progress.Done != 1 {
			t.Errorf("unexpected result: %v", job)
		}

		testutil.Must(r.CancelJob(unrestrictedContext, &pb.CancelJobRequest{Id: ids[1]}))
		if job := testutil.Must(r.CancelJob(unrestrictedContext, &pb.CancelJobRequest{Id: ids[0]})); job.Error.Reason != pb.ErrorReason_ERROR_REASON_CANCELLED {
			t.Errorf("unexpected result: %v", job)
		}
		assertStates(t, r, "CANCELLED CANCELLED RUNNING")
		testutil.Must(r.Wait(unrestrictedContext, ids[2]))
		testutil.Must(r.Submit(unrestrictedContext, Spec{Run: func(context.Context, *Job) (proto.Message, error) { panic("a bug") }}))
		assertStates(t, r, "CANCELLED SUCCEEDED FAILED")

		stored := testutil.Must(newRunner(t, r.registry, Options{}).GetJob(unrestrictedContext, &pb.GetJobRequest{Id: ids[2]}))
		if result := testutil.Must(stored.Result.UnmarshalNew()); result.(*pb.Progress).Stage != "the result" {
			t.Errorf("unexpected result: %v", stored)
		}
	})
}

func TestJobPanicIsLoggedWithStack(t *testing.T) {
	var log strings.Builder
	r := newRunner(t, nil, Options{})
	r.options.Log = slog.New(slog.NewTextHandler(&log, nil))
	job := testutil.Must(r.Submit(unrestrictedContext, Spec{Run: func(context.Context, *Job) (proto.Message, error) { panic("a customer's key") }}))
	_, _ = r.Wait(unrestrictedContext, job.Id)
	if reason := testutil.Must(r.GetJob(unrestrictedContext, &pb.GetJobRequest{Id: job.Id})).Error.Reason; reason != pb.ErrorReason_ERROR_REASON_INTERNAL {
		t.Errorf("the reason is %v", reason)
	}
	if !strings.Contains(log.String(), "runner_test.go") || strings.Contains(log.String(), "customer") {
		t.Errorf("expected the stack, and not the panic's value, in %s", log.String())
	}
}

func TestCloseWaitsForShortJobs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRunner(t, nil, Options{MaxRunning: 2})
		for _, duration := range []time.Duration{time.Second, time.Hour, time.Second} {
			testutil.Must(r.Submit(unrestrictedContext, newSleepingJob(duration)))
			synctest.Wait()
		}
		grace, cancel := context.WithTimeout(unrestrictedContext, time.Minute)
		defer cancel()
		r.Close(grace)
		assertStates(t, r, "SUCCEEDED INTERRUPTED INTERRUPTED")
	})
}

// A second runner on the same registry simulates a restart after a crash.
func TestNewRunnerRemovesScratchAfterCrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		crashed, partial := newRunner(t, nil, Options{}), filepath.Join(t.TempDir(), "partial")
		testutil.Must(crashed.Submit(unrestrictedContext, Spec{Run: func(ctx context.Context, job *Job) (proto.Message, error) {
			testutil.Must(0, errors.Join(job.RecordScratch(partial), os.WriteFile(partial, nil, 0o600)))
			return newSleepingJob(time.Hour).Run(ctx, job)
		}}))
		assertStates(t, crashed, "RUNNING")
		testutil.Must(os.Stat(partial))
		assertStates(t, newRunner(t, crashed.registry, Options{}), "INTERRUPTED")
		if _, err := os.Stat(partial); err == nil {
			t.Error("the partial output is still there")
		}
	})
}
