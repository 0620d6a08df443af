package jobs

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/workflow/access"
)

const defaultListLength = 100

// isJobVisible reports whether caller may access job. A caller with a TablePrefix may access
// only the jobs that it created and the jobs whose inputs are all registry tables with that
// prefix.
func isJobVisible(caller *access.Caller, job *pb.Job) bool {
	isInputHidden := func(input *pb.JobInput) bool { return !caller.CanAccess(input.Table) }
	return caller.TablePrefix == "" || job.Creator == caller.Name || len(job.Inputs) > 0 && !slices.ContainsFunc(job.Inputs, isInputHidden)
}

func (r *Runner) getVisibleJob(ctx context.Context, id string) (*pb.Job, error) {
	state, err := r.loadJob(id)
	if err == nil && (state == nil || !isJobVisible(auth.GetCaller(ctx), state)) {
		return nil, errcode.NotFound.Errorf("no job %.80q", id)
	}
	return state, err
}

// Wait blocks until the job with id reaches a terminal state or ctx is done, and returns the
// job's current state.
func (r *Runner) Wait(ctx context.Context, id string) (*pb.Job, error) {
	job := r.findLiveJob(id)
	if job == nil || !isJobVisible(auth.GetCaller(ctx), job.cloneState()) {
		return r.getVisibleJob(ctx, id)
	}
	select {
	case <-job.ended:
	case <-ctx.Done():
	}
	return job.cloneState(), nil
}

// CancelJobAndWait cancels the job with id if it is live, and waits for it to end.
func (r *Runner) CancelJobAndWait(id string) {
	if job := r.findLiveJob(id); job != nil {
		job.cancel(fmt.Errorf("the job was stopped: %w", context.Canceled))
		<-job.ended
	}
}

// GetJob handles the JobService.GetJob RPC. It waits up to req.Wait for the job req.Id to
// end, and returns the job's state.
func (r *Runner) GetJob(ctx context.Context, req *pb.GetJobRequest) (*pb.Job, error) {
	ctx, cancel := context.WithTimeout(ctx, req.Wait.AsDuration())
	defer cancel()
	return r.Wait(ctx, req.Id)
}

// ListJobs handles the JobService.ListJobs RPC. It returns the newest req.Limit jobs that
// are visible to the caller, filtered by req.Table if that is set.
func (r *Runner) ListJobs(ctx context.Context, req *pb.ListJobsRequest) (*pb.ListJobsResponse, error) {
	jobs, err := r.ListAllJobs()
	jobs = slices.DeleteFunc(jobs, func(job *pb.Job) bool {
		return !isJobVisible(auth.GetCaller(ctx), job) || req.Table != "" && !slices.Contains(job.Tables, req.Table)
	})
	return &pb.ListJobsResponse{Jobs: jobs[:min(len(jobs), cmp.Or(int(req.Limit), defaultListLength))]}, err
}

// CancelJob handles the JobService.CancelJob RPC. It cancels the job req.Id, waits for it to
// end, and returns its final state.
func (r *Runner) CancelJob(ctx context.Context, req *pb.CancelJobRequest) (*pb.Job, error) {
	if _, err := r.getVisibleJob(ctx, req.Id); err != nil {
		return nil, err
	}
	r.CancelJobAndWait(req.Id)
	return r.getVisibleJob(ctx, req.Id)
}
