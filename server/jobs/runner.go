// Package jobs runs long operations in a bounded queue, stores their history in the
// registry, and implements the JobService.
//
// A handler calls Runner.Submit with a Spec, whose Run function passes its Job to package
// workflow. All methods are safe for concurrent use.
package jobs

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"
	"uuid"

	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/utf8safe"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/workflow"
)

// Default values of Options.MaxRunning, Options.MaxQueued and Options.MaxHistory.
const (
	defaultMaxRunning = 2
	defaultMaxQueued  = 1000
	defaultMaxHistory = 1000
)

// Options contains a Runner's limits on running, queued and stored jobs, and its logger and
// callback. A limit of 0 selects the default.
type Options struct {
	MaxRunning, MaxQueued, MaxHistory int
	// Transient disables storing this runner's jobs in the registry. Stored jobs remain
	// readable.
	Transient bool
	Log       *slog.Logger
	// OnJobEnded, if set, is called with each job that reaches a terminal state.
	OnJobEnded func(*pb.Job)
}

// Spec contains the metadata and the Run function of a job for Runner.Submit.
type Spec struct {
	Kind, Title string
	// Tables lists each table or location that the job reads or writes, as named in the request.
	Tables []string
	// Inputs is the resolved form of Tables. isJobVisible uses it to authorize access to the job.
	Inputs   []workflow.JobInput
	Schedule string
	// Run executes the job and returns its result message. ctx contains the submitter's
	// access.Caller, and is done when the job is cancelled.
	Run func(ctx context.Context, job *Job) (proto.Message, error)
}

// Runner executes at most Options.MaxRunning jobs concurrently and queues the others. It
// implements pb.JobServiceServer.
type Runner struct {
	pb.UnimplementedJobServiceServer
	registry   *registry.Registry
	options    Options
	semaphore  *semaphore.Weighted
	unfinished sync.WaitGroup

	mu              sync.Mutex
	closed          bool
	unfinishedCount int
	// live maps job IDs to the jobs that have not ended or whose final state is not stored.
	live map[string]*Job
}

// Job contains the state, cancel function and scratch paths of one job submitted to this
// process's Runner. It implements workflow.Job.
type Job struct {
	runner *Runner
	cancel context.CancelCauseFunc
	ended  chan struct{}

	mu           sync.Mutex
	state        *pb.Job
	scratchPaths []string
}

var errShutdown = errcode.Unavailable.Errorf("the server stopped before the job ended")

// NewRunner returns a Runner that stores its job history in reg. Unless options.Transient is
// set, it first removes the scratch files of jobs that a crash interrupted.
func NewRunner(reg *registry.Registry, options Options) (*Runner, error) {
	options.MaxRunning = cmp.Or(options.MaxRunning, defaultMaxRunning)
	options.MaxQueued = cmp.Or(options.MaxQueued, defaultMaxQueued)
	options.MaxHistory = cmp.Or(options.MaxHistory, defaultMaxHistory)
	r := &Runner{registry: reg, options: options, semaphore: semaphore.NewWeighted(int64(options.MaxRunning)), live: make(map[string]*Job)}
	if options.Transient {
		return r, nil
	}
	return r, r.removeAbandonedScratch()
}

// Submit queues spec as a job for the caller in ctx, and returns its initial state.
// Cancelling ctx does not cancel the job.
func (r *Runner) Submit(ctx context.Context, spec Spec) (*pb.Job, error) {
	state := &pb.Job{
		Id: uuid.NewV7().String(), Kind: spec.Kind, Title: utf8safe.EscapeText(spec.Title), Tables: utf8safe.EscapeTexts(spec.Tables),
		State: pb.JobState_JOB_STATE_QUEUED, Progress: new(pb.Progress), CreateTime: timestamppb.Now(),
		Creator: auth.GetCaller(ctx).Name, Schedule: spec.Schedule, Inputs: api.ConvertSlice(spec.Inputs, newInputMessage),
	}
	ctx, cancel := context.WithCancelCause(auth.WithCaller(context.Background(), auth.GetCaller(ctx)))
	job := &Job{runner: r, cancel: cancel, ended: make(chan struct{}), state: proto.CloneOf(state)}
	if err := r.registerJob(job); err != nil {
		cancel(nil)
		return nil, err
	}
	if err := r.saveQueuedJob(state); err != nil {
		r.unregisterJob(job, true)
		return nil, err
	}
	go func() {
		result, err := job.executeSpec(ctx, spec)
		r.finishJob(job, result, err, context.Cause(ctx))
	}()
	return state, nil
}

func (r *Runner) registerJob(job *Job) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.closed:
		return api.ErrStopping
	case r.unfinishedCount >= r.options.MaxRunning+r.options.MaxQueued:
		return api.NewLimitError(r.options.MaxQueued, "queued jobs")
	}
	r.unfinishedCount++
	r.live[job.state.Id] = job
	r.unfinished.Add(1)
	return nil
}

func (r *Runner) unregisterJob(job *Job, dropFromLive bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unfinishedCount--
	if dropFromLive {
		delete(r.live, job.state.Id)
	}
	job.cancel(nil)
	close(job.ended)
	r.unfinished.Done()
}

func (j *Job) executeSpec(ctx context.Context, spec Spec) (result *anypb.Any, err error) {
	if err := j.runner.semaphore.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer j.runner.semaphore.Release(1)
	j.updateState(func(state *pb.Job) {
		state.State = pb.JobState_JOB_STATE_RUNNING
		state.StartTime = timestamppb.Now()
	})
	defer j.removeScratch()
	defer errcode.RecoverPanic(&err)
	message, err := spec.Run(ctx, j)
	if err != nil {
		return nil, err
	}
	return anypb.New(message)
}

// finishJob records the final state of job, with its result or err. A nil err means success
// even if cancelCause is set, because the cancellation arrived too late to stop the job.
func (r *Runner) finishJob(job *Job, result *anypb.Any, err, cancelCause error) {
	state := job.cloneState()
	state.EndTime = timestamppb.Now()
	state.Result = result
	switch {
	case err == nil:
		state.State = pb.JobState_JOB_STATE_SUCCEEDED
	case errors.Is(cancelCause, errShutdown):
		state.State = pb.JobState_JOB_STATE_INTERRUPTED
		err = errShutdown
	case cancelCause != nil:
		state.State = pb.JobState_JOB_STATE_CANCELLED
		err = cancelCause
	default:
		state.State = pb.JobState_JOB_STATE_FAILED
	}
	log := r.options.Log.With("job", state.Id, "kind", state.Kind, "token", state.Creator, "state", state.State.String())
	api.LogPanic(log, err)
	if err != nil {
		state.Error = api.NewError(err)
		log = log.With("cause", api.DescribeCause(err))
	}
	log.Info("job ended", "seconds", time.Since(state.CreateTime.AsTime()).Seconds())

	err = r.saveEndedJob(state)
	if err != nil {
		log.Error("the job's end could not be stored", "cause", api.DescribeCause(err))
	}
	if r.options.OnJobEnded != nil {
		r.options.OnJobEnded(state)
	}
	job.updateState(func(s *pb.Job) {
		s.State = state.State
		s.EndTime = state.EndTime
		s.Result = result
		s.Error = state.Error
	})
	r.unregisterJob(job, err == nil && !r.options.Transient)
}

// ReportProgress implements workflow.Job. It sets the job's Progress to stage, done and
// total.
func (j *Job) ReportProgress(stage string, done, total int64) {
	j.updateState(func(state *pb.Job) { state.Progress = &pb.Progress{Stage: stage, Done: done, Total: total} })
}

// RecordInputs implements workflow.Job. It replaces the job's Inputs, initially Spec.Inputs,
// with inputs.
func (j *Job) RecordInputs(inputs []workflow.JobInput) {
	j.updateState(func(state *pb.Job) { state.Inputs = api.ConvertSlice(inputs, newInputMessage) })
}

func newInputMessage(input workflow.JobInput) *pb.JobInput {
	return &pb.JobInput{Table: input.Table, Location: input.Location}
}

func convertInput(input *pb.JobInput) workflow.JobInput {
	return workflow.JobInput{Table: input.Table, Location: input.Location}
}

func (j *Job) updateState(edit func(*pb.Job)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	edit(j.state)
}

func (j *Job) cloneState() *pb.Job {
	j.mu.Lock()
	defer j.mu.Unlock()
	return proto.CloneOf(j.state)
}

// Close rejects new jobs and interrupts queued ones. Running jobs continue until ctx is
// done, and are then interrupted. It returns when all have ended.
func (r *Runner) Close(ctx context.Context) {
	interruptJobs := func(includeRunning bool) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.closed = true
		for _, job := range r.live {
			job.updateState(func(state *pb.Job) {
				if includeRunning || state.StartTime == nil {
					job.cancel(errShutdown)
				}
			})
		}
	}
	interruptJobs(false)
	defer context.AfterFunc(ctx, func() { interruptJobs(true) })()
	r.unfinished.Wait()
}
