package jobs

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/workflow"
)

func (r *Runner) saveQueuedJob(state *pb.Job) error {
	if r.options.Transient {
		return nil
	}
	value, err := proto.Marshal(state)
	if err != nil {
		return err
	}
	return r.registry.SaveRecords(registry.Record{Collection: registry.Jobs, ID: state.Id, Value: value})
}

// saveEndedJob stores state, with its result in a separate record so that listing jobs need not
// read it. It also deletes the oldest jobs beyond MaxHistory.
func (r *Runner) saveEndedJob(state *pb.Job) error {
	if r.options.Transient {
		return nil
	}
	withoutResult := proto.CloneOf(state)
	withoutResult.Result = nil
	value, err := proto.Marshal(withoutResult)
	result, resultErr := proto.Marshal(state.Result)
	stored, listErr := r.registry.ListRecords(registry.Jobs)
	if err := errors.Join(err, resultErr, listErr); err != nil {
		return err
	}
	var records []registry.Record
	for _, old := range stored[:max(len(stored)-r.options.MaxHistory, 0)] {
		if r.findLiveJob(old.ID) == nil {
			records = append(records, newDeletionRecords(old.ID)...)
		}
	}
	return r.registry.SaveRecords(append(records,
		registry.Record{Collection: registry.Jobs, ID: state.Id, Value: value},
		registry.Record{Collection: registry.Results, ID: state.Id, Value: result})...)
}

func newDeletionRecords(id string) []registry.Record {
	return []registry.Record{{Collection: registry.Jobs, ID: id}, {Collection: registry.Results, ID: id}}
}

func (r *Runner) findLiveJob(id string) *Job {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.live[id]
}

// decodeStoredJob decodes value, the record of a job that is not in Runner.live. A job with
// no EndTime is reported as JOB_STATE_INTERRUPTED.
func decodeStoredJob(value []byte) (*pb.Job, error) {
	state := new(pb.Job)
	err := proto.Unmarshal(value, state)
	if state.EndTime == nil {
		state.State = pb.JobState_JOB_STATE_INTERRUPTED
		state.Error = api.NewError(errShutdown)
	}
	return state, err
}

// loadJob returns the state of the job with id, including its Result, from r.live or the
// registry. It returns nil if no job has that ID.
func (r *Runner) loadJob(id string) (*pb.Job, error) {
	if job := r.findLiveJob(id); job != nil {
		return job.cloneState(), nil
	}
	value, err := r.registry.LoadRecord(registry.Jobs, id)
	if value == nil {
		return nil, err
	}
	state, err := decodeStoredJob(value)
	if err != nil || state.State != pb.JobState_JOB_STATE_SUCCEEDED {
		return state, err
	}
	state.Result = new(anypb.Any)
	value, err = r.registry.LoadRecord(registry.Results, id)
	return state, errors.Join(err, proto.Unmarshal(value, state.Result))
}

// ListAllJobs returns the state of every live or stored job, with Result set to nil, newest
// first.
func (r *Runner) ListAllJobs() ([]*pb.Job, error) {
	live := r.ListLiveJobs()
	stored, err := r.registry.ListRecords(registry.Jobs)
	if err != nil {
		return nil, err
	}
	jobs := make(map[string]*pb.Job, len(stored))
	for _, record := range stored {
		state, err := decodeStoredJob(record.Value)
		if err == nil && state.EndTime == nil { // the job is live, has just ended, or was interrupted
			state, err = r.loadJob(record.ID)
		}
		if err != nil {
			return nil, err
		}
		if state != nil {
			state.Result = nil
			jobs[state.Id] = state
		}
	}
	for _, state := range live {
		if jobs[state.Id] == nil {
			state.Result = nil
			jobs[state.Id] = state
		}
	}
	return slices.SortedFunc(maps.Values(jobs), func(a, b *pb.Job) int { return cmp.Compare(b.Id, a.Id) }), nil
}

// ListLiveJobs returns the state of each job in r.live: the queued and running jobs, and ended
// jobs whose final state is not stored.
func (r *Runner) ListLiveJobs() []*pb.Job {
	r.mu.Lock()
	defer r.mu.Unlock()
	var states []*pb.Job
	for _, job := range r.live {
		states = append(states, job.cloneState())
	}
	return states
}

// EraseJobs implements workflow.JobEraser. It cancels each job for which the predicate
// matches returns true, and deletes the job's state and result records.
func (r *Runner) EraseJobs(matches func(tables []string, inputs []workflow.JobInput) bool) (int, error) {
	jobs, err := r.ListAllJobs()
	jobs = slices.DeleteFunc(jobs, func(state *pb.Job) bool { return !matches(state.Tables, api.ConvertSlice(state.Inputs, convertInput)) })
	if err != nil || len(jobs) == 0 {
		return 0, err
	}
	var records []registry.Record
	for _, state := range jobs {
		r.CancelJobAndWait(state.Id)
		r.mu.Lock()
		delete(r.live, state.Id)
		r.mu.Unlock()
		records = append(records, newDeletionRecords(state.Id)...)
	}
	return len(jobs), r.registry.SaveRecords(records...)
}
