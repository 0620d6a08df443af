// Package schedules runs profile jobs periodically, and implements the ScheduleService. The
// server calls ApplyDeclaredSchedules, then Run, and on shutdown Wait.
package schedules

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/server/jobs"
	"github.com/unskew/unskew/server/profiles"
)

// Scheduler stores schedules in Registry and, while Run is active, submits a profile job for
// each at its NextRunTime. Set its exported fields before use.
type Scheduler struct {
	pb.UnimplementedScheduleServiceServer
	Registry      *registry.Registry
	Profiles      *profiles.Service
	Jobs          *jobs.Runner
	Authenticator *auth.Authenticator
	Log           *slog.Logger

	runs sync.WaitGroup

	mu sync.Mutex
	// schedules maps each name to its schedule, and is nil until first use. It takes precedence
	// over the registry, so that a failed registry write does not repeat a run.
	schedules     map[string]*pb.Schedule
	runningJobIDs map[string]string // maps a schedule name to the ID of its unfinished job
	wake          context.CancelFunc
}

// lockAndLoadSchedules locks s.mu, and loads s.schedules from the registry on first use.
// s.mu remains locked only if the returned error is nil.
func (s *Scheduler) lockAndLoadSchedules() error {
	s.mu.Lock()
	if s.schedules != nil {
		return nil
	}
	err := s.loadSchedules()
	if err != nil {
		s.mu.Unlock()
	}
	return err
}

func (s *Scheduler) loadSchedules() error {
	records, err := s.Registry.ListRecords(registry.Schedules)
	all := make(map[string]*pb.Schedule)
	for _, record := range records {
		all[record.ID] = &pb.Schedule{Status: new(pb.ScheduleStatus)}
		err = errors.Join(err, proto.UnmarshalOptions{Merge: true}.Unmarshal(record.Value, all[record.ID]))
	}
	if err == nil {
		s.schedules = all
	}
	if s.runningJobIDs == nil {
		s.runningJobIDs = make(map[string]string)
	}
	return err
}

func (s *Scheduler) saveSchedule(schedule *pb.Schedule) error {
	value, err := proto.Marshal(schedule)
	if err != nil {
		return err
	}
	return s.Registry.SaveRecords(registry.Record{Collection: registry.Schedules, ID: schedule.Name, Value: value})
}

// wakeLoop interrupts the sleep in Run, so that Run calls startDueSchedules again. The
// caller must hold s.mu.
func (s *Scheduler) wakeLoop() {
	if s.wake != nil {
		s.wake()
	}
}

// ApplyDeclaredSchedules reloads the schedules from the registry, and replaces the schedules
// defined in the config file with the schedules in declared. An unchanged schedule retains
// its status.
func (s *Scheduler) ApplyDeclaredSchedules(declared []*pb.Schedule) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.wakeLoop()
	if err := s.loadSchedules(); err != nil {
		return err
	}
	names := make(map[string]bool)
	for _, schedule := range declared {
		if names[schedule.Name] {
			return fmt.Errorf("schedule %q is declared twice", schedule.Name)
		}
		names[schedule.Name] = true
		if _, err := s.putSchedule(auth.WithCaller(context.Background(), s.Authenticator.GetServerCaller()), schedule, true); err != nil {
			return fmt.Errorf("schedule %q: %w", schedule.Name, err)
		}
	}
	for name, schedule := range s.schedules {
		if schedule.Status.Declared && !names[name] {
			if err := s.removeSchedule(name); err != nil {
				return err
			}
		}
	}
	for _, schedule := range declared {
		if err := s.checkExportConflict(s.schedules[schedule.Name]); err != nil {
			return fmt.Errorf("schedule %q: %w", schedule.Name, err)
		}
	}
	return nil
}

func (s *Scheduler) removeSchedule(name string) error {
	err := s.Registry.SaveRecords(registry.Record{Collection: registry.Schedules, ID: name})
	if err == nil {
		delete(s.schedules, name)
	}
	return err
}

// maxSleep is the maximum interval between checks for due schedules. It bounds the delay
// after a system clock change or a system suspend.
const maxSleep = time.Minute

// Run submits each schedule's job at its NextRunTime, until ctx is done. Call
// ApplyDeclaredSchedules first.
func (s *Scheduler) Run(ctx context.Context) {
	for ctx.Err() == nil {
		s.mu.Lock()
		sleep, wake := context.WithTimeout(ctx, s.startDueSchedules())
		s.wake = wake
		s.mu.Unlock()
		<-sleep.Done()
		wake()
	}
}

// startDueSchedules starts each due schedule that is not paused or running. It returns the
// time until the next schedule is due, at most maxSleep.
func (s *Scheduler) startDueSchedules() time.Duration {
	sleep := maxSleep
	for name, schedule := range s.schedules {
		if schedule.Paused || s.runningJobIDs[name] != "" {
			continue
		}
		if started := time.Now(); !schedule.Status.NextRunTime.AsTime().After(started) {
			_, err := s.startRun(schedule)
			if err == nil {
				continue
			}
			s.recordRun(schedule, started, pb.JobState_JOB_STATE_FAILED, api.NewError(err))
		}
		sleep = min(sleep, time.Until(schedule.Status.NextRunTime.AsTime()))
	}
	return sleep
}

func (s *Scheduler) startRun(schedule *pb.Schedule) (*pb.Job, error) {
	owner, err := s.Authenticator.FindCaller(schedule.Status.Owner)
	if err != nil {
		return nil, err
	}
	ctx := auth.WithCaller(context.Background(), owner)
	job, err := s.Profiles.SubmitProfile(ctx, schedule.Profile, profiles.ScheduledRun{ScheduleName: schedule.Name, ExportPath: schedule.ExportPath})
	if err != nil {
		return nil, err
	}
	s.runningJobIDs[schedule.Name] = job.Id
	schedule.Status.LastJobId = job.Id
	s.runs.Go(func() {
		ended, err := s.Jobs.Wait(ctx, job.Id)
		if err != nil {
			ended = &pb.Job{State: pb.JobState_JOB_STATE_FAILED, Error: api.NewError(err)}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		defer s.wakeLoop()
		delete(s.runningJobIDs, schedule.Name)
		// The run is not recorded if the schedule was deleted, or its Profile or export file
		// changed, during the run. A changed schedule is already due, and a deleted schedule must not
		// be stored again.
		current := s.schedules[schedule.Name]
		if current != nil && proto.Equal(current.Profile, schedule.Profile) && !hasNewExportPath(schedule, current) {
			s.recordRun(current, job.CreateTime.AsTime(), ended.State, ended.Error)
		}
	})
	return job, nil
}

// recordRun updates schedule.Status from a run's state and failure. The next run time is
// computed from started, so any times missed during the run cause exactly one more run.
func (s *Scheduler) recordRun(schedule *pb.Schedule, started time.Time, state pb.JobState, failure *pb.Error) {
	status := schedule.Status
	status.LastRunTime = timestamppb.New(started)
	status.LastError = failure
	next, err := computeNextTime(schedule, started)
	if err != nil { // for example, schedule.TimeZone is missing from this host's time zone database
		next = started.Add(maxBackoff)
		status.LastError = cmp.Or(failure, api.NewError(err))
	}
	switch state {
	case pb.JobState_JOB_STATE_SUCCEEDED:
		status.LastSuccessTime = timestamppb.Now()
		status.Failures = 0
	case pb.JobState_JOB_STATE_INTERRUPTED:
		next = started
	case pb.JobState_JOB_STATE_FAILED:
		status.Failures++
		if retry := time.Now().Add(computeBackoff(status.Failures)); retry.Before(next) {
			next = retry
		}
		s.Log.Warn("scheduled run failed", "schedule", schedule.Name, "reason", failure.Reason.String(), "failures", status.Failures)
	}
	status.NextRunTime = timestamppb.New(next)
	if err := s.saveSchedule(schedule); err != nil {
		s.Log.Error("a schedule's status could not be stored", "schedule", schedule.Name, "cause", api.DescribeCause(err))
	}
}

// Wait blocks until every job that startRun submitted has ended and its schedule's status is
// updated. Call s.Jobs.Close first.
func (s *Scheduler) Wait() { s.runs.Wait() }
