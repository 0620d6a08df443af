package schedules

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/option"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/workflow/access"
)

// MaxSchedules is the maximum number of schedules on one server.
const MaxSchedules = 10000

func isScheduleVisible(ctx context.Context, schedule *pb.Schedule) bool {
	caller := auth.GetCaller(ctx)
	return caller.CanAccess(schedule.Name) && caller.CanAccess(schedule.Profile.GetTable())
}

func (s *Scheduler) findVisibleSchedule(ctx context.Context, name string) (*pb.Schedule, error) {
	if schedule := s.schedules[name]; schedule != nil && isScheduleVisible(ctx, schedule) {
		return schedule, nil
	}
	return nil, errcode.NotFound.Errorf("no schedule %.300q", name)
}

func (s *Scheduler) newScheduleMessage(schedule *pb.Schedule) *pb.Schedule {
	schedule = proto.CloneOf(schedule)
	schedule.Status.Running = s.runningJobIDs[schedule.Name] != ""
	if schedule.Paused {
		schedule.Status.NextRunTime = nil
	}
	return schedule
}

func newReadOnlyScheduleError(name string) error {
	return errcode.Refused.Errorf("schedule %q is declared in the server's config file; change it there", name)
}

// PutSchedule handles the ScheduleService.PutSchedule RPC. It creates or replaces
// req.Schedule, and returns the stored schedule with its Status.
func (s *Scheduler) PutSchedule(ctx context.Context, req *pb.PutScheduleRequest) (*pb.Schedule, error) {
	if err := s.lockAndLoadSchedules(); err != nil {
		return nil, err
	}
	defer s.mu.Unlock()
	defer s.wakeLoop()
	return s.putSchedule(ctx, req.Schedule, false)
}

func (s *Scheduler) putSchedule(ctx context.Context, requested *pb.Schedule, declared bool) (*pb.Schedule, error) {
	caller := auth.GetCaller(ctx)
	if err := cmp.Or(access.CheckName("schedule name", requested.GetName()), caller.CheckTable(requested.GetName())); err != nil {
		return nil, err
	}
	old := s.schedules[requested.Name]
	switch {
	case old != nil && !isScheduleVisible(ctx, old):
		return nil, errcode.Denied.Errorf("token %q may not replace schedule %q", caller.Name, requested.Name)
	case old != nil && old.Status.Declared && !declared:
		return nil, newReadOnlyScheduleError(requested.Name)
	case old == nil && len(s.schedules) >= MaxSchedules:
		return nil, errcode.Limit.Errorf("the limit of %d schedules has been reached", MaxSchedules)
	case requested.Profile == nil || requested.Profile.DryRun || requested.Profile.RequestId != "":
		return nil, errcode.Invalid.Errorf("a schedule requires a profile request, with no dry_run or request_id")
	}
	schedule := proto.CloneOf(requested)
	schedule.Profile.Incremental = true
	next, err := computeNextTime(schedule, time.Now())
	if err != nil {
		return nil, err
	}
	schedule.Profile.Table, err = s.Profiles.CheckDestination(ctx, schedule.Profile)
	// An unchanged schedule retains its destination table, even if another source has been
	// profiled into that table.
	hasSameProfile := old != nil && proto.Equal(old.Profile, schedule.Profile)
	if err != nil && (!hasSameProfile || errcode.ClassifyError(err) != errcode.Exists) {
		return nil, err
	}
	if err := resolveExportPath(ctx, old, schedule); err != nil {
		return nil, err
	}
	// ApplyDeclaredSchedules calls checkExportConflict after applying all schedules, so that an
	// ExportPath can move from one declared schedule to another.
	if !declared {
		if err := s.checkExportConflict(schedule); err != nil {
			return nil, err
		}
	}

	schedule.Status = &pb.ScheduleStatus{NextRunTime: timestamppb.Now()}
	if hasSameProfile {
		schedule.Status = proto.CloneOf(old.Status)
		if old.Cron != schedule.Cron || old.TimeZone != schedule.TimeZone {
			schedule.Status.NextRunTime = timestamppb.New(next)
		}
		if hasNewExportPath(old, schedule) {
			schedule.Status.NextRunTime = timestamppb.Now()
		}
	} else if requested.Profile.Table == "" {
		if err := s.checkTableConflict(schedule); err != nil {
			return nil, err
		}
	}
	schedule.Status.Declared = declared
	schedule.Status.Owner = caller.Name
	if !proto.Equal(old, schedule) {
		if err := s.saveSchedule(schedule); err != nil {
			return nil, err
		}
	}
	s.schedules[schedule.Name] = schedule
	return s.newScheduleMessage(schedule), nil
}

// checkTableConflict returns an Exists error if another schedule profiles a different source
// into schedule's derived table name. It detects the conflict before either schedule has
// run.
func (s *Scheduler) checkTableConflict(schedule *pb.Schedule) error {
	table, location := schedule.Profile.Table, schedule.Profile.Source.Location
	for _, other := range s.schedules {
		if other.Name != schedule.Name && other.Profile.Table == table && other.Profile.Source.Location != location {
			return errcode.Exists.Errorf("another schedule profiles table %q from another source; choose a name with %s", table, option.Table)
		}
	}
	return nil
}

// AddScheduleStates sets the Schedule field of each of profiles to the state of a schedule
// that refreshes it and that the caller in ctx can access. If several match, a schedule with
// a LastError takes precedence.
func (s *Scheduler) AddScheduleStates(ctx context.Context, profiles []*pb.Profile) error {
	list, err := s.ListSchedules(ctx, new(pb.ListSchedulesRequest))
	newID := func(table string, columns []string) [2]string {
		canonical := api.ConvertSlice(columns, func(name string) string {
			if node := expr.ParseKey(name); node != nil {
				return node.String()
			}
			return name
		})
		return [2]string{table, strings.ToLower(strings.Join(canonical, "\x00"))}
	}
	states := make(map[[2]string]*pb.ScheduleState)
	for _, schedule := range list.GetSchedules() {
		for _, key := range schedule.Profile.Keys {
			if id := newID(schedule.Profile.Table, key.Columns); states[id].GetLastError() == nil {
				states[id] = &pb.ScheduleState{
					Name: schedule.Name, Paused: schedule.Paused, Running: schedule.Status.Running,
					NextRunTime: schedule.Status.NextRunTime, LastError: schedule.Status.LastError,
				}
			}
		}
	}
	for _, p := range profiles {
		p.Schedule = states[newID(p.Table, p.KeyColumns)]
	}
	return err
}

// GetSchedule handles the ScheduleService.GetSchedule RPC. It returns the schedule req.Name,
// or a NotFound error if it is missing or not visible to the caller.
func (s *Scheduler) GetSchedule(ctx context.Context, req *pb.GetScheduleRequest) (*pb.Schedule, error) {
	if err := s.lockAndLoadSchedules(); err != nil {
		return nil, err
	}
	defer s.mu.Unlock()
	schedule, err := s.findVisibleSchedule(ctx, req.Name)
	if err != nil {
		return nil, err
	}
	return s.newScheduleMessage(schedule), nil
}

// ListSchedules handles the ScheduleService.ListSchedules RPC. It returns the schedules that
// are visible to the caller, sorted by name and filtered by req.Table if that is set.
func (s *Scheduler) ListSchedules(ctx context.Context, req *pb.ListSchedulesRequest) (*pb.ListSchedulesResponse, error) {
	if err := s.lockAndLoadSchedules(); err != nil {
		return nil, err
	}
	defer s.mu.Unlock()
	reply := new(pb.ListSchedulesResponse)
	for _, name := range slices.Sorted(maps.Keys(s.schedules)) {
		if schedule := s.schedules[name]; isScheduleVisible(ctx, schedule) && (req.Table == "" || schedule.Profile.Table == req.Table) {
			reply.Schedules = append(reply.Schedules, s.newScheduleMessage(schedule))
		}
	}
	return reply, nil
}

// DeleteSchedule handles the ScheduleService.DeleteSchedule RPC. It deletes the schedule
// req.Name, and cancels its unfinished job, if any.
func (s *Scheduler) DeleteSchedule(ctx context.Context, req *pb.DeleteScheduleRequest) (*pb.DeleteScheduleResponse, error) {
	job, err := s.deleteVisibleSchedule(ctx, req.Name)
	if err != nil {
		return nil, err
	}
	s.Jobs.CancelJobAndWait(job)
	return new(pb.DeleteScheduleResponse), nil
}

func (s *Scheduler) deleteVisibleSchedule(ctx context.Context, name string) (job string, err error) {
	if err := s.lockAndLoadSchedules(); err != nil {
		return "", err
	}
	defer s.mu.Unlock()
	schedule, err := s.findVisibleSchedule(ctx, name)
	if err != nil {
		return "", err
	}
	if schedule.Status.Declared {
		return "", newReadOnlyScheduleError(name)
	}
	return s.runningJobIDs[name], s.removeSchedule(name)
}

// RunSchedule handles the ScheduleService.RunSchedule RPC. It submits a job for the schedule
// req.Name, or returns the schedule's unfinished job if it has one.
func (s *Scheduler) RunSchedule(ctx context.Context, req *pb.RunScheduleRequest) (*pb.Job, error) {
	if err := s.lockAndLoadSchedules(); err != nil {
		return nil, err
	}
	defer s.mu.Unlock()
	schedule, err := s.findVisibleSchedule(ctx, req.Name)
	if err != nil {
		return nil, err
	}
	if id := s.runningJobIDs[req.Name]; id != "" {
		return s.Jobs.GetJob(ctx, &pb.GetJobRequest{Id: id})
	}
	return s.startRun(schedule)
}
