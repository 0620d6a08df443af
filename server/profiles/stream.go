package profiles

import (
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"

	"github.com/unskew/unskew/internal/errcode"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/workflow"
)

// maxParallelStreams is the maximum number of open streams that scan with multiple
// goroutines. Each additional stream uses one goroutine, because every goroutine allocates
// separate sketches and the CPU cores are already saturated.
const maxParallelStreams = 8

// StreamRows handles the ProfileService.StreamRows RPC. It profiles the rows or file bytes
// in stream, or returns a Limit error if Options.MaxStreams streams are already open.
func (s *Service) StreamRows(stream grpc.ClientStreamingServer[pb.StreamRowsRequest, pb.ProfileResponse]) error {
	if !s.streamSemaphore.TryAcquire(1) {
		return api.NewLimitError(s.options.MaxStreams, "open row streams")
	}
	defer s.streamSemaphore.Release(1)
	workerCount := 1
	if s.parallelStreamSemaphore.TryAcquire(1) {
		defer s.parallelStreamSemaphore.Release(1)
		workerCount = s.options.StreamWorkers
	}
	rows, err := openRowStream(stream)
	if err != nil {
		return err
	}
	reply, err := s.profileRows(stream.Context(), rows, workerCount)
	if err != nil {
		return err
	}
	return stream.SendAndClose(reply)
}

func (s *Service) profileRows(ctx context.Context, rows *rowStream, workerCount int) (*pb.ProfileResponse, error) {
	header := rows.header
	request := workflow.StreamRequest{
		Keys:        convertKeys(header.Keys, header.KeyType),
		Destination: ConvertDestination(header),
		Columns:     rows.columns,
		Options:     api.ConvertReadOptions(header.Options),
		Keep:        header.Keep,
		Sample:      header.Sample,
		WorkerCount: workerCount,
	}
	if header.Encode {
		encoded, err := s.workflow.EncodeStream(ctx, auth.GetCaller(ctx), request, rows)
		return &pb.ProfileResponse{Encoded: encoded}, err
	}
	result, err := s.workflow.ProfileStream(ctx, auth.GetCaller(ctx), request, rows)
	if err != nil {
		return nil, err
	}
	return NewProfileResponse(result), nil
}

// rowStream adapts the request messages of one StreamRows call to workflow.Stream.
type rowStream struct {
	api.StreamReader
	stream grpc.ServerStream
	header *pb.StreamHeader
	// columns is the parsed header.Columns. It is empty if the messages contain raw file bytes
	// instead of rows.
	columns []schema.Column
	// first is the message that contained the header. receiveMessage returns it and sets first
	// to nil.
	first    *api.RowMessage
	rowCount int
}

// openRowStream receives the first message of stream, and validates its header's columns.
func openRowStream(stream grpc.ServerStream) (*rowStream, error) {
	first := new(api.RowMessage)
	if err := stream.RecvMsg(first); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if first.Header == nil {
		return nil, errcode.Invalid.Errorf("the first message of a row stream must have a header")
	}
	columns, err := convertColumns(first.Header.Columns)
	if err != nil {
		return nil, err
	}
	rows := &rowStream{stream: stream, header: first.Header, columns: columns, first: first}
	rows.Next = rows.receiveData
	return rows, nil
}

// receiveMessage returns the next request message, or io.EOF if the client has half-closed
// the stream.
func (s *rowStream) receiveMessage() (*api.RowMessage, error) {
	message := s.first
	s.first = nil
	if message == nil {
		message = new(api.RowMessage)
		if err := s.stream.RecvMsg(message); err != nil {
			return nil, err
		}
		if message.Header != nil {
			return nil, errcode.Invalid.Errorf("only the first message of a row stream may have a header")
		}
	}
	_, byteCount := message.OpenData()
	switch hasColumns := len(s.columns) > 0; {
	case hasColumns && byteCount > 0:
		return nil, errcode.Invalid.Errorf("a stream whose header has columns must contain rows, not data")
	case !hasColumns && len(message.Rows) > 0:
		return nil, errcode.Invalid.Errorf("a stream of rows must name their columns in its header")
	}
	return message, nil
}

func (s *rowStream) receiveData() (io.Reader, error) {
	message, err := s.receiveMessage()
	if err != nil {
		return nil, err
	}
	data, _ := message.OpenData()
	return data, nil
}

// NextBatch implements workflow.Stream. It converts the Rows of the next non-empty message
// to a schema.Batch, or returns io.EOF at the end of the stream.
func (s *rowStream) NextBatch() (*schema.Batch, error) {
	for {
		message, err := s.receiveMessage()
		if err != nil {
			return nil, err
		}
		if len(message.Rows) > 0 {
			firstRowNumber := s.rowCount + 1
			s.rowCount += len(message.Rows)
			return convertRows(s.columns, message.Rows, firstRowNumber)
		}
	}
}
