// Package diagnoses implements the DiagnosisService. Its handlers convert a request, call package
// workflow, and convert the result.
package diagnoses

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"

	"github.com/unskew/unskew/advisor/diagnosis"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/workflow"
)

// maxConcurrentCalls is the maximum number of logs that are read at once. It bounds the memory
// that their stages use.
const maxConcurrentCalls = 8

// Service implements the gRPC server interface pb.DiagnosisServiceServer.
type Service struct {
	pb.UnimplementedDiagnosisServiceServer
	workflow      *workflow.Workflow
	callSemaphore *semaphore.Weighted
}

// NewService returns a Service that calls w.
func NewService(w *workflow.Workflow) *Service {
	return &Service{workflow: w, callSemaphore: semaphore.NewWeighted(maxConcurrentCalls)}
}

// DiagnoseApplication handles the DiagnosisService.DiagnoseApplication RPC. It diagnoses the event
// log at req.Log.
func (s *Service) DiagnoseApplication(ctx context.Context, req *pb.DiagnoseApplicationRequest) (*pb.Diagnosis, error) {
	return s.diagnoseLog(ctx, req, nil)
}

// DiagnoseUpload handles the DiagnosisService.DiagnoseUpload RPC. It diagnoses the event log whose
// bytes stream contains.
func (s *Service) DiagnoseUpload(stream grpc.ClientStreamingServer[pb.DiagnoseUploadRequest, pb.Diagnosis]) error {
	first, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if first.GetOptions().GetLog() != "" {
		return errcode.Invalid.Errorf("an upload contains the log, so its options cannot name one")
	}
	rest := &api.StreamReader{Next: func() (io.Reader, error) {
		message, err := stream.Recv()
		return bytes.NewReader(message.GetData()), err
	}}
	options := cmp.Or(first.GetOptions(), new(pb.DiagnoseApplicationRequest))
	reply, err := s.diagnoseLog(stream.Context(), options, io.MultiReader(bytes.NewReader(first.GetData()), rest))
	if err != nil {
		return err
	}
	return stream.SendAndClose(reply)
}

// diagnoseLog diagnoses upload, or req.Log if upload is nil.
func (s *Service) diagnoseLog(ctx context.Context, req *pb.DiagnoseApplicationRequest, upload io.Reader) (*pb.Diagnosis, error) {
	request := workflow.DiagnoseRequest{
		Location: req.Log, Stream: upload, ApplicationID: req.ApplicationId, NoProfile: req.NoProfile,
		PathMappings: map[string]string{}, FindingLimit: int(min(req.Top, diagnosis.MaxFindings)),
	}
	if req.MinDuration != nil {
		request.MinDuration = new(req.MinDuration.AsDuration())
	}
	for _, mapping := range req.MapPath {
		from, to, _ := strings.Cut(mapping, "=")
		if from == "" || to == "" {
			return nil, errcode.Invalid.Errorf("%s accepts FROM=TO, such as hdfs://cluster/data=/mnt/data, not %.200q", option.MapPath, mapping)
		}
		request.PathMappings[from] = to
	}
	if !s.callSemaphore.TryAcquire(1) {
		return nil, api.NewLimitError(maxConcurrentCalls, "running diagnoses")
	}
	defer s.callSemaphore.Release(1)
	result, err := s.workflow.DiagnoseApplication(ctx, auth.GetCaller(ctx), request)
	if err != nil {
		return nil, err
	}
	return newDiagnosisMessage(result), nil
}
