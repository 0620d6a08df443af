package profiles

import (
	"cmp"
	"context"

	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/server/auth"
)

// Default values of ListRevisionsRequest.Limit and ListRevisionsRequest.Top.
const (
	defaultMaxRevisions = 100
	defaultMaxHotKeys   = 10
)

// ListProfiles handles the ProfileService.ListProfiles RPC. It returns the latest revision
// of each key that the caller can access, filtered by req.Table if that is set.
func (s *Service) ListProfiles(ctx context.Context, req *pb.ListProfilesRequest) (*pb.ListProfilesResponse, error) {
	revisions, err := s.workflow.ListLatestRevisions(auth.GetCaller(ctx), req.Table)
	reply := &pb.ListProfilesResponse{Profiles: api.ConvertSlice(revisions, NewProfileMessage)}
	if err == nil && s.AddScheduleStates != nil {
		err = s.AddScheduleStates(ctx, reply.Profiles)
	}
	return reply, err
}

// GetProfile handles the ProfileService.GetProfile RPC. It returns one revision of req.Key,
// with the table's columns, file layout and parts.
func (s *Service) GetProfile(ctx context.Context, req *pb.GetProfileRequest) (*pb.GetProfileResponse, error) {
	query := registry.Query{Table: req.Table, Key: req.Key, Revision: req.Revision, Last: int(req.Last), MinShare: req.MinShare}
	snapshot, err := s.workflow.ReadSnapshot(auth.GetCaller(ctx), query)
	if err != nil {
		return nil, err
	}
	profile := snapshot.Profile
	return &pb.GetProfileResponse{
		Profile:      NewProfileMessage(snapshot.Revision),
		Columns:      api.ConvertSlice(profile.Columns, newColumnMessage),
		Layout:       newLayoutMessage(profile.Layout),
		BytesPerRow:  profile.RowSize.Memory,
		Format:       profile.Origin.Format,
		DeltaVersion: profile.Origin.Version,
		Parts:        api.ConvertSlice(snapshot.PartList, newPartMessage),
	}, nil
}

// ListRevisions handles the ProfileService.ListRevisions RPC. It returns at most req.Limit
// revisions of req.Key, each with at most req.Top hot keys.
func (s *Service) ListRevisions(ctx context.Context, req *pb.ListRevisionsRequest) (*pb.ListRevisionsResponse, error) {
	maxRevisions := cmp.Or(int(req.Limit), defaultMaxRevisions)
	maxHotKeys := cmp.Or(int(req.Top), defaultMaxHotKeys)
	revisions, err := s.workflow.ListRevisions(auth.GetCaller(ctx), req.Table, req.Key, maxRevisions, maxHotKeys)
	return &pb.ListRevisionsResponse{Revisions: api.ConvertSlice(revisions, NewProfileMessage)}, err
}

// DiffRevisions handles the ProfileService.DiffRevisions RPC. It returns the hot keys that
// changed between the revisions req.From and req.To.
func (s *Service) DiffRevisions(ctx context.Context, req *pb.DiffRevisionsRequest) (*pb.DiffRevisionsResponse, error) {
	from, to, err := s.workflow.GetRevisionPair(auth.GetCaller(ctx), req.Table, req.Key, req.From, req.To)
	if err != nil {
		return nil, err
	}
	changes, minShare := registry.DiffRevisions(from, to)
	reply := &pb.DiffRevisionsResponse{From: newProfileWithHotKeys(from, nil), To: newProfileWithHotKeys(to, nil), MinShare: minShare}
	reply.NullFractionChange = reply.To.NullFraction - reply.From.NullFraction
	for _, change := range changes {
		reply.Changes = append(reply.Changes, newChangeMessage(newHotKeyMessage(from, change.From), newHotKeyMessage(to, change.To)))
	}
	return reply, nil
}

// newChangeMessage returns the pb.KeyChange of a key whose counts are from in the earlier
// revision and to in the later one. from or to is nil if the key is not hot in that
// revision.
func newChangeMessage(from, to *pb.HotKey) *pb.KeyChange {
	kind := pb.ChangeKind_CHANGE_KIND_MOVED
	if from == nil {
		kind = pb.ChangeKind_CHANGE_KIND_BECAME_HOT
	} else if to == nil {
		kind = pb.ChangeKind_CHANGE_KIND_COOLED
	}
	hotKey := cmp.Or(to, from)
	return &pb.KeyChange{Key: hotKey.Key, RawKey: hotKey.RawKey, Kind: kind, From: from, To: to}
}
