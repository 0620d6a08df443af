// Package frames implements the FrameService, which profiles DataFrames in the client's
// Spark session. Each RPC re-executes a workflow on a workflow.ReplaySession, and returns
// either the result or the next query that the client must execute.
package frames

import (
	"context"

	"github.com/unskew/unskew/advisor/wording"
	"github.com/unskew/unskew/internal/utf8safe"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/profiler/sparksql"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/server/joins"
	"github.com/unskew/unskew/server/profiles"
	"github.com/unskew/unskew/workflow"
)

// Service implements the gRPC server interface pb.FrameServiceServer.
type Service struct {
	pb.UnimplementedFrameServiceServer
	Workflow *workflow.Workflow
}

// ProfileFrame handles the FrameService.ProfileFrame RPC. It replays req.Answers, and
// returns either the next Query to execute or the profile of req.View.
func (s *Service) ProfileFrame(ctx context.Context, req *pb.ProfileFrameRequest) (*pb.ProfileFrameResponse, error) {
	session := newReplaySession(req.Answers)
	result, err := s.Workflow.ProfileFrame(ctx, auth.GetCaller(ctx), workflow.FrameRequest{
		Frame:       workflow.Frame{View: req.View, Session: selectSession(session, req.CanCompress)},
		KeyColumns:  req.Key.GetColumns(),
		ReadAs:      api.ConvertKeyType(req.KeyType),
		Destination: profiles.ConvertDestination(req),
	})
	switch {
	case session.Pending != nil:
		return &pb.ProfileFrameResponse{Next: &pb.ProfileFrameResponse_Query{Query: newQueryMessage(session.Pending)}}, nil
	case err != nil:
		return nil, err
	}
	return &pb.ProfileFrameResponse{Next: &pb.ProfileFrameResponse_Result{Result: profiles.NewProfileResponse(result)}}, nil
}

// AdviseFrames handles the FrameService.AdviseFrames RPC. It replays req.Answers, and
// returns the next Query to execute, the advice for req.Join, or the reason to leave the
// join unchanged.
func (s *Service) AdviseFrames(ctx context.Context, req *pb.AdviseFramesRequest) (*pb.AdviseFramesResponse, error) {
	request, err := joins.ConvertJoinRequest(req.Join)
	if err != nil {
		return nil, err
	}
	session := newReplaySession(req.Answers)
	for side, view := range []string{req.LeftView, req.RightView} {
		if view != "" {
			request.Inputs[side].Frame = &workflow.Frame{
				View: view, Session: selectSession(session, req.CanCompress), IsApproximate: plan.Side(side) == plan.Left && req.LeftViewIsApproximate,
			}
		}
	}
	if views := req.PlanViews; views != nil {
		request.FramePlan = &workflow.FramePlan{JoinView: views.Join, InputViews: [2]string{views.Left, views.Right}, Session: session}
	}
	advice, err := s.Workflow.AdviseJoin(ctx, auth.GetCaller(ctx), request)
	switch {
	case session.Pending != nil:
		return &pb.AdviseFramesResponse{Next: &pb.AdviseFramesResponse_Query{Query: newQueryMessage(session.Pending)}}, nil
	case err != nil:
		return nil, err
	case advice.Unchanged != nil:
		reason := utf8safe.EscapeText(wording.FormatMessage(advice.Unchanged))
		return &pb.AdviseFramesResponse{Next: &pb.AdviseFramesResponse_Unchanged{Unchanged: reason}}, nil
	}
	return &pb.AdviseFramesResponse{Next: &pb.AdviseFramesResponse_Result{Result: joins.NewJoinReply(advice, req.Join)}}, nil
}

// AdviseFrameGrouping handles the FrameService.AdviseFrameGrouping RPC. It replays req.Answers, and
// returns either the next Query to execute or the advice for req.Grouping on req.View.
func (s *Service) AdviseFrameGrouping(ctx context.Context, req *pb.AdviseFrameGroupingRequest) (*pb.AdviseFramesResponse, error) {
	request := joins.ConvertGroupingRequest(req.Grouping)
	request.PlanSession = newReplaySession(req.Answers)
	request.Input.Frame = &workflow.Frame{View: req.View, Session: request.PlanSession}
	request.Input.PrefersStored = false
	advice, err := s.Workflow.AdviseGrouping(ctx, auth.GetCaller(ctx), request)
	switch pending := request.PlanSession.Pending; {
	case pending != nil:
		return &pb.AdviseFramesResponse{Next: &pb.AdviseFramesResponse_Query{Query: newQueryMessage(pending)}}, nil
	case err != nil:
		return nil, err
	}
	return &pb.AdviseFramesResponse{Next: &pb.AdviseFramesResponse_Result{Result: joins.NewAdviceReply(advice)}}, nil
}

func newReplaySession(answers []*pb.Answer) *workflow.ReplaySession {
	session := &workflow.ReplaySession{Results: make(map[string][][]string, len(answers))}
	for _, answer := range answers {
		session.Results[answer.Id] = api.ConvertSlice(answer.Rows, (*pb.TextRow).GetValues)
	}
	return session
}

// selectSession returns session wrapped in a workflow.CompressingSession if canCompress is
// true, and otherwise session itself.
func selectSession(session *workflow.ReplaySession, canCompress bool) sparksql.Session {
	if canCompress {
		return workflow.CompressingSession{ReplaySession: session}
	}
	return session
}

func newQueryMessage(query *workflow.Query) *pb.Query {
	return &pb.Query{Id: query.ID, Sql: query.SQL, Pattern: query.Pattern, Extract: query.Extract, Compress: query.Compress}
}
