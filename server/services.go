package server

import (
	"context"
	"runtime"

	"google.golang.org/grpc"

	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/diagnoses"
	"github.com/unskew/unskew/server/frames"
	"github.com/unskew/unskew/server/gateway"
	"github.com/unskew/unskew/server/joins"
	"github.com/unskew/unskew/server/profiles"
	"github.com/unskew/unskew/server/schedules"
	"github.com/unskew/unskew/server/store"
)

// maxStreamWorkers is the maximum number of scan goroutines per row stream, so that a
// stream's memory limit is independent of the core count. One connection cannot saturate
// more workers.
const maxStreamWorkers = 4

// service contains one gRPC service's descriptor, implementation and HTTP routes. Read-only
// tokens may call only the RPCs marked NO_SIDE_EFFECTS. Handlers obtain the caller from
// auth.GetCaller, and return errors from package errcode.
type service struct {
	desc           *grpc.ServiceDesc
	implementation any
	registerRoutes gateway.RegisterRoutes
}

// createServices sets s.services. If isEmbedded is set, the hot key cache is disabled. It
// runs on every CLI invocation, so it must be fast.
func (s *Server) createServices(isEmbedded bool) {
	stopping, stopWatches := context.WithCancel(context.Background())
	s.stopWatches = stopWatches
	profileOptions := profiles.Options{MaxStreams: int(s.config.Limits.Streams), MaxWatches: int(s.config.Limits.Watches), Stopping: stopping.Done()}
	storeService := &store.Service{Registry: s.registry, OnRestored: func() error { return nil }}
	if !isEmbedded {
		profileOptions.CacheHotKeys = true
		profileOptions.StreamWorkers = min(runtime.GOMAXPROCS(0), maxStreamWorkers)
		storeService.OnRestored = func() error { return s.scheduler.ApplyDeclaredSchedules(s.config.Schedules) }
	}
	s.profiles = profiles.NewService(s.workflow, s.jobs, profileOptions)
	s.scheduler = &schedules.Scheduler{Registry: s.registry, Profiles: s.profiles, Jobs: s.jobs, Authenticator: s.authenticator, Log: s.log}
	s.profiles.AddScheduleStates = s.scheduler.AddScheduleStates
	s.services = []service{
		{&pb.ProfileService_ServiceDesc, s.profiles, pb.RegisterProfileServiceHandler},
		{&pb.JoinService_ServiceDesc, &joins.Service{Workflow: s.workflow, Jobs: s.jobs}, pb.RegisterJoinServiceHandler},
		{&pb.DiagnosisService_ServiceDesc, diagnoses.NewService(s.workflow), pb.RegisterDiagnosisServiceHandler},
		{&pb.FrameService_ServiceDesc, &frames.Service{Workflow: s.workflow}, pb.RegisterFrameServiceHandler},
		{&pb.JobService_ServiceDesc, s.jobs, pb.RegisterJobServiceHandler},
		{&pb.ScheduleService_ServiceDesc, s.scheduler, pb.RegisterScheduleServiceHandler},
		{&pb.StoreService_ServiceDesc, storeService, pb.RegisterStoreServiceHandler},
	}
}
