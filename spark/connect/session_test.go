package connect

import (
	"bytes"
	"context"
	"errors"
	"net"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/spark/connect/connectpb"
)

type responseStream = grpc.ServerStreamingServer[connectpb.ExecutePlanResponse]

// fakeServer is a Spark Connect server that delegates ExecutePlan to execute. The tests in
// test/cluster check the protobuf field numbers against a running server.
type fakeServer struct {
	connectpb.UnimplementedSparkConnectServiceServer
	execute func(*connectpb.ExecutePlanRequest, responseStream) error
	// interrupted receives the operation ID of each Interrupt call.
	interrupted chan string
}

func (s *fakeServer) ExecutePlan(request *connectpb.ExecutePlanRequest, stream responseStream) error {
	return s.execute(request, stream)
}

func (s *fakeServer) Interrupt(_ context.Context, request *connectpb.InterruptRequest) (*connectpb.InterruptResponse, error) {
	s.interrupted <- request.GetOperationId()
	return new(connectpb.InterruptResponse), nil
}

func (*fakeServer) ReleaseSession(context.Context, *connectpb.ReleaseSessionRequest) (*connectpb.ReleaseSessionResponse, error) {
	return new(connectpb.ReleaseSessionResponse), nil
}

// openFakeSession starts a fakeServer on loopback that handles ExecutePlan with execute, and
// opens a Session to that server.
func openFakeSession(t *testing.T, execute func(*connectpb.ExecutePlanRequest, responseStream) error) (*Session, *fakeServer) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	fake := &fakeServer{execute: execute, interrupted: make(chan string, 1)}
	server := grpc.NewServer()
	connectpb.RegisterSparkConnectServiceServer(server, fake)
	served := make(chan error)
	go func() { served <- server.Serve(listener) }()
	t.Cleanup(func() {
		server.Stop()
		if err := <-served; err != nil && !errors.Is(err, grpc.ErrServerStopped) {
			t.Error(err)
		}
	})

	address, err := ParseAddress("sc://" + listener.Addr().String() + "/;token=secret;user_id=alice")
	if err != nil {
		t.Fatal(err)
	}
	session, err := address.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := session.Close(); err != nil {
			t.Error(err)
		}
	})
	return session, fake
}

// newBatchResponse returns a response whose Arrow batch contains the rows in rowsJSON. The
// schema has one string column, v.
func newBatchResponse(t *testing.T, rowsJSON string) *connectpb.ExecutePlanResponse {
	t.Helper()
	schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: arrow.BinaryTypes.String, Nullable: true}}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rowsJSON))
	if err != nil {
		t.Fatal(err)
	}
	defer batch.Release()
	var data bytes.Buffer
	writer := ipc.NewWriter(&data, ipc.WithSchema(schema))
	if err := errors.Join(writer.Write(batch), writer.Close()); err != nil {
		t.Fatal(err)
	}
	return &connectpb.ExecutePlanResponse{ResponseType: &connectpb.ExecutePlanResponse_ArrowBatch_{
		ArrowBatch: &connectpb.ExecutePlanResponse_ArrowBatch{Data: data.Bytes()},
	}}
}

func TestQueryReturnsRowsAndReportsProgress(t *testing.T) {
	stages := []*connectpb.ExecutePlanResponse_ExecutionProgress_StageInfo{{NumTasks: 4, NumCompletedTasks: 4}, {NumTasks: 6, NumCompletedTasks: 1}}
	progressResponse := &connectpb.ExecutePlanResponse{ResponseType: &connectpb.ExecutePlanResponse_ExecutionProgress_{
		ExecutionProgress: &connectpb.ExecutePlanResponse_ExecutionProgress{Stages: stages},
	}}
	firstBatch, secondBatch := newBatchResponse(t, `[{"v": "a"}, {"v": null}]`), newBatchResponse(t, `[{"v": "b"}]`)
	session, _ := openFakeSession(t, func(request *connectpb.ExecutePlanRequest, stream responseStream) error {
		actual := append(metadata.ValueFromIncomingContext(stream.Context(), "authorization"),
			request.GetUserContext().GetUserId(), request.GetPlan().GetRoot().GetSql().GetQuery())
		if expected := []string{"Bearer secret", "alice", "SELECT v"}; !reflect.DeepEqual(actual, expected) {
			t.Errorf("request has %q, expected %q", actual, expected)
		}
		return errors.Join(stream.Send(progressResponse), stream.Send(firstBatch), stream.Send(secondBatch))
	})
	var progress []int64
	session.Progress = func(done, total int64) { progress = append(progress, done, total) }

	rows, err := session.Query(t.Context(), "SELECT v")
	if expected := [][]string{{"a"}, {""}, {"b"}}; err != nil || !reflect.DeepEqual(rows, expected) {
		t.Errorf("Query = %q, %v, expected %q", rows, err, expected)
	}
	if expected := []int64{5, 10}; !reflect.DeepEqual(progress, expected) {
		t.Errorf("progress = %v, expected %v", progress, expected)
	}
}

func TestCancelledQueryInterruptsOperation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	started := make(chan string, 1)
	session, server := openFakeSession(t, func(request *connectpb.ExecutePlanRequest, stream responseStream) error {
		started <- request.GetOperationId()
		cancel()
		<-stream.Context().Done()
		return stream.Context().Err()
	})
	if _, err := session.Query(ctx, "SELECT 1"); !errors.Is(err, context.Canceled) {
		t.Fatalf("error = %v, expected %v", err, context.Canceled)
	}
	if actual, expected := <-server.interrupted, <-started; actual != expected {
		t.Errorf("interrupted operation %q, expected %q", actual, expected)
	}
}

func TestQueryTranslatesSparkErrors(t *testing.T) {
	for message, expected := range map[string]errcode.Code{
		"[TABLE_OR_VIEW_NOT_FOUND] no table":       errcode.NotFound,
		"[TABLE_OR_VIEW_ALREADY_EXISTS] duplicate": errcode.Exists,
		"[PARSE_SYNTAX_ERROR] syntax":              errcode.Invalid,
		"executor lost":                            errcode.Internal,
	} {
		session, _ := openFakeSession(t, func(*connectpb.ExecutePlanRequest, responseStream) error {
			return status.Error(codes.Internal, message+"\n+- Filter (k = 'hot key')")
		})
		_, err := session.Query(t.Context(), "SELECT 1")
		if err == nil || errcode.ClassifyError(err) != expected || err.Error() != "on Spark: "+message {
			t.Errorf("error = %v with code %d, expected %q with code %d", err, errcode.ClassifyError(err), message, expected)
		}
	}
}
