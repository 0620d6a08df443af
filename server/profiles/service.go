// Package profiles implements the ProfileService. Its handlers convert a request, call
// package workflow, and convert the result. It also implements the transport-specific
// features: stream limits, the hot key cache and the export formats.
package profiles

import (
	"cmp"
	"context"

	"golang.org/x/sync/semaphore"

	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/server/jobs"
	"github.com/unskew/unskew/workflow"
)

// Default values of Options.MaxStreams and Options.MaxWatches.
const (
	defaultMaxStreams = 128
	defaultMaxWatches = 10000
)

// Options contains a Service's stream and watch limits, worker count, cache setting and
// shutdown channel.
type Options struct {
	// MaxStreams and MaxWatches are the maximum numbers of concurrent StreamRows and
	// WatchHotKeys calls. 0 selects the default.
	MaxStreams, MaxWatches int
	// StreamWorkers is the number of goroutines that scan one stream, or 0 for one per core.
	StreamWorkers int
	// CacheHotKeys enables the in-memory cache of hot key replies. It requires that no other
	// process writes to the registry.
	CacheHotKeys bool
	// Stopping is closed at shutdown, which ends every WatchHotKeys call with api.ErrStopping.
	Stopping <-chan struct{}
}

// Service implements the gRPC server interface pb.ProfileServiceServer.
type Service struct {
	pb.UnimplementedProfileServiceServer
	// AddScheduleStates, if set, fills in the Schedule field of each profile in a ListProfiles
	// reply. It must be set before serving.
	AddScheduleStates func(context.Context, []*pb.Profile) error

	workflow *workflow.Workflow
	jobs     *jobs.Runner
	options  Options
	cache    hotKeyCache

	streamSemaphore, parallelStreamSemaphore, watchSemaphore *semaphore.Weighted
}

// NewService returns a Service whose handlers call useCases and submit their profile jobs to
// runner.
func NewService(useCases *workflow.Workflow, runner *jobs.Runner, options Options) *Service {
	options.MaxStreams = cmp.Or(options.MaxStreams, defaultMaxStreams)
	options.MaxWatches = cmp.Or(options.MaxWatches, defaultMaxWatches)
	return &Service{
		workflow: useCases, jobs: runner, options: options,
		streamSemaphore:         semaphore.NewWeighted(int64(options.MaxStreams)),
		parallelStreamSemaphore: semaphore.NewWeighted(maxParallelStreams),
		watchSemaphore:          semaphore.NewWeighted(int64(options.MaxWatches)),
	}
}

// DropPart handles the ProfileService.DropPart RPC. It removes req.Part from the profiles of
// req.Table, and returns the new revisions.
func (s *Service) DropPart(ctx context.Context, req *pb.DropPartRequest) (*pb.ProfileResponse, error) {
	result, err := s.workflow.DropPart(auth.GetCaller(ctx), req.Table, req.Key, req.Part)
	if err != nil {
		return nil, err
	}
	return NewProfileResponse(result), nil
}

// DeleteTable handles the ProfileService.DeleteTable RPC. It deletes the profiles and job
// records of req.Table, and returns the number of deleted keys.
func (s *Service) DeleteTable(ctx context.Context, req *pb.DeleteTableRequest) (*pb.DeleteTableResponse, error) {
	result, err := s.workflow.DeleteTable(auth.GetCaller(ctx), req.Table, s.jobs.EraseJobs)
	if err != nil {
		return nil, err
	}
	return &pb.DeleteTableResponse{Keys: uint32(result.KeyCount), Notes: result.Notes}, nil
}
