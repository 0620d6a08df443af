// Package joins implements the JoinService. Its handlers convert a request, call package
// workflow, and convert the result. RunJoin performs these steps in an asynchronous job.
package joins

import (
	"context"
	"fmt"
	"path"

	"google.golang.org/protobuf/proto"

	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/server/jobs"
	"github.com/unskew/unskew/workflow"
)

// Service implements the gRPC server interface pb.JoinServiceServer.
type Service struct {
	pb.UnimplementedJoinServiceServer
	Workflow *workflow.Workflow
	Jobs     *jobs.Runner
}

// AdviseJoin handles the JoinService.AdviseJoin RPC. It returns the verdict, plan and
// generated code for the join of req.Left and req.Right.
func (s *Service) AdviseJoin(ctx context.Context, req *pb.AdviseJoinRequest) (*pb.Advice, error) {
	request, err := ConvertJoinRequest(req)
	if err != nil {
		return nil, err
	}
	advice, err := s.Workflow.AdviseJoin(ctx, auth.GetCaller(ctx), request)
	if err != nil {
		return nil, err
	}
	return NewJoinReply(advice, req), nil
}

// AdviseGrouping handles the JoinService.AdviseGrouping RPC. It returns the verdict and
// generated code for req.GroupBy, req.Window or req.WriteBy on req.Input.
func (s *Service) AdviseGrouping(ctx context.Context, req *pb.AdviseGroupingRequest) (*pb.Advice, error) {
	advice, err := s.Workflow.AdviseGrouping(ctx, auth.GetCaller(ctx), ConvertGroupingRequest(req))
	if err != nil {
		return nil, err
	}
	return NewAdviceReply(advice), nil
}

// RunJoin handles the JoinService.RunJoin RPC. It validates req, and submits a job that
// writes the join to req.Out and returns a pb.JoinReport.
func (s *Service) RunJoin(ctx context.Context, req *pb.RunJoinRequest) (*pb.Job, error) {
	request, err := convertRunRequest(req)
	if err != nil {
		return nil, err
	}
	caller := auth.GetCaller(ctx)
	inputs, err := s.Workflow.ValidateRunRequest(caller, request)
	if err != nil {
		return nil, err
	}
	left, right := req.Join.Left.Table, req.Join.Right.Table
	return s.Jobs.Submit(ctx, jobs.Spec{
		Kind: "join", Title: fmt.Sprintf("join %s with %s", path.Base(left), path.Base(right)), Tables: []string{left, right}, Inputs: inputs,
		Run: func(ctx context.Context, job *jobs.Job) (proto.Message, error) {
			result, err := s.Workflow.RunJoin(ctx, caller, request, job)
			if err != nil {
				return nil, err
			}
			return newJoinReport(result, req.Join), nil
		},
	})
}
