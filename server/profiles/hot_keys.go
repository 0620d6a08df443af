package profiles

import (
	"context"

	"google.golang.org/grpc"

	"github.com/unskew/unskew/internal/errcode"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/workflow"
	"github.com/unskew/unskew/workflow/access"
)

// GetHotKeys handles the ProfileService.GetHotKeys RPC. It returns the profile of req.Key in
// req.Table, or a Stale error if its age exceeds a non-zero req.MaxAge.
func (s *Service) GetHotKeys(ctx context.Context, req *pb.GetHotKeysRequest) (*pb.Profile, error) {
	query := registry.Query{Table: req.Table, Key: req.Key, Revision: req.Revision, Last: int(req.Last), MinShare: req.MinShare}
	entry, err := s.loadHotKeys(auth.GetCaller(ctx), query)
	if err != nil {
		return nil, err
	}
	if err := workflow.CheckAge(entry.revision, req.MaxAge.AsDuration()); err != nil {
		return nil, err
	}
	return entry.newMessage(), nil
}

// WatchHotKeys handles the ProfileService.WatchHotKeys RPC. It reads each revision from the registry
// only when the client can receive it, so a slow client blocks no writer.
func (s *Service) WatchHotKeys(req *pb.WatchHotKeysRequest, stream grpc.ServerStreamingServer[pb.Profile]) error {
	ctx := stream.Context()
	watch := watchState{
		caller:     auth.GetCaller(ctx),
		query:      registry.Query{Table: req.Table, Key: req.Key, Last: int(req.Last), MinShare: req.MinShare},
		lastNumber: req.AfterRevision,
	}
	if err := workflow.ValidateQuery(watch.caller, watch.query); err != nil {
		return err
	}
	if !s.watchSemaphore.TryAcquire(1) {
		return api.NewLimitError(s.options.MaxWatches, "open watches")
	}
	defer s.watchSemaphore.Release(1)
	for {
		changed := s.workflow.WatchTable(req.Table)
		err := s.sendNewRevisions(&watch, stream.Send)
		isAwaitingFirst := watch.lastNumber == 0 && errcode.ClassifyError(err) == errcode.NotFound
		if err != nil && !isAwaitingFirst {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-s.options.Stopping:
			return api.ErrStopping
		}
	}
}

// watchState contains the caller, the query and the last revision number of one WatchHotKeys
// call.
type watchState struct {
	caller *access.Caller
	query  registry.Query
	// lastNumber is the number of the last revision that the client received, or 0 for none.
	lastNumber uint64
}

// sendNewRevisions calls send for each revision after watch.lastNumber, or only for the
// latest revision if watch.lastNumber is 0. It then updates watch.lastNumber.
func (s *Service) sendNewRevisions(watch *watchState, send func(*pb.Profile) error) error {
	latest, err := s.loadHotKeys(watch.caller, watch.query)
	if err != nil || latest.revision.Number == watch.lastNumber {
		return err
	}
	watch.query.Key = latest.revision.ListKeyColumns() // an empty Key would become ambiguous if the table gained a second key
	if watch.lastNumber > 0 {
		sendRevision := func(revision *registry.Revision) error { return send(NewProfileMessage(revision)) }
		if err := s.workflow.VisitRevisions(watch.caller, watch.query, watch.lastNumber, latest.revision.Number, sendRevision); err != nil {
			return err
		}
	}
	watch.lastNumber = latest.revision.Number
	return send(latest.newMessage())
}
