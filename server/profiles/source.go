package profiles

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/server/jobs"
	"github.com/unskew/unskew/workflow"
)

// ProfileSource handles the ProfileService.ProfileSource RPC. It submits a job that profiles
// req.Source, and returns the job's initial state.
func (s *Service) ProfileSource(ctx context.Context, req *pb.ProfileSourceRequest) (*pb.Job, error) {
	return s.SubmitProfile(ctx, req, ScheduledRun{})
}

// ScheduledRun contains the name and export path of the schedule that submits a profile job.
// It is the zero value for an unscheduled job.
type ScheduledRun struct {
	ScheduleName string
	// ExportPath, if set, is the CSV file to which the job writes the hot keys after it
	// publishes the revision. A write error fails the job.
	ExportPath string
}

// SubmitProfile validates req, submits a job that profiles req.Source, and returns the job's
// initial state. run identifies the submitting schedule, if any.
func (s *Service) SubmitProfile(ctx context.Context, req *pb.ProfileSourceRequest, run ScheduledRun) (*pb.Job, error) {
	caller, request := auth.GetCaller(ctx), convertSourceRequest(req)
	table, err := s.workflow.ValidateProfileRequest(caller, request)
	if err != nil {
		return nil, err
	}
	input := workflow.JobInput{Table: table}
	if req.DryRun {
		input = workflow.NewLocationInput(caller, request.Location)
	}
	return s.jobs.Submit(ctx, jobs.Spec{
		Kind: "profile", Title: "profile " + table, Tables: []string{table}, Inputs: []workflow.JobInput{input}, Schedule: run.ScheduleName,
		Run: func(ctx context.Context, job *jobs.Job) (proto.Message, error) {
			result, err := s.workflow.ProfileSource(ctx, caller, request, job)
			if err != nil {
				return nil, err
			}
			if run.ExportPath != "" {
				if err := s.writeExportFile(caller, request, result.Revisions[0], run.ExportPath); err != nil {
					return nil, fmt.Errorf("the profile is stored, but its export to %s failed: %w", run.ExportPath, err)
				}
			}
			return NewProfileResponse(result), nil
		},
	})
}

// CheckDestination calls Workflow.CheckProfileDestination with req and the caller in ctx,
// and returns the destination table name.
func (s *Service) CheckDestination(ctx context.Context, req *pb.ProfileSourceRequest) (table string, err error) {
	return s.workflow.CheckProfileDestination(auth.GetCaller(ctx), convertSourceRequest(req))
}

func convertSourceRequest(req *pb.ProfileSourceRequest) workflow.ProfileRequest {
	return workflow.ProfileRequest{
		Location:    req.GetSource().GetLocation(),
		Options:     api.ConvertReadOptions(req.GetSource().GetOptions()),
		Keys:        convertKeys(req.Keys, req.KeyType),
		Destination: ConvertDestination(req),
		PartBy:      req.PartBy,
		Incremental: req.Incremental,
		OnSpark:     req.Engine == pb.Engine_ENGINE_SPARK,
	}
}

func convertKeys(keys []*pb.Key, keyType pb.KeyType) workflow.KeySet {
	return workflow.KeySet{Keys: api.ConvertSlice(keys, (*pb.Key).GetColumns), ReadAs: api.ConvertKeyType(keyType)}
}

// DestinationMessage is a request message that has the fields of a workflow.Destination:
// pb.ProfileSourceRequest, pb.StreamHeader or pb.ProfileFrameRequest.
type DestinationMessage interface {
	GetTable() string
	GetPart() string
	GetRequestId() string
	GetMinShare() float64
	GetDryRun() bool
}

// ConvertDestination returns the workflow.Destination that message specifies.
func ConvertDestination(message DestinationMessage) workflow.Destination {
	return workflow.Destination{
		Table:     message.GetTable(),
		Part:      message.GetPart(),
		RequestID: message.GetRequestId(),
		MinShare:  message.GetMinShare(),
		DryRun:    message.GetDryRun(),
	}
}
