// Package connect runs SQL statements on a Spark Connect server, and returns their rows as
// text.
//
//	address, err := connect.ParseAddress("sc://localhost:15002")
//	...
//	session, err := address.Open()
//	...
//	defer session.Close()
//	rows, err := session.Query(ctx, "SELECT count(*) FROM orders")
//
// A Session runs one statement at a time. Open a Session for each goroutine.
package connect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
	"uuid"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/spark/connect/connectpb"
)

const (
	// maxResultBytes is the maximum size of one statement's Arrow result, and of one gRPC
	// response. The results that unskew requests are much smaller.
	maxResultBytes = 64 << 20
	// releaseTimeout is the timeout of the Interrupt and ReleaseSession RPCs.
	releaseTimeout = 10 * time.Second
)

// Session is one Spark session, with its own settings and temporary views. It
// runs one statement at a time.
type Session struct {
	// Progress, if set, is called with the completed and total task counts of the stages
	// that have started.
	Progress func(done, total int64)

	address Address
	conn    *grpc.ClientConn
	client  connectpb.SparkConnectServiceClient
	id      string
}

// Open returns a new Session for a. The connection is established by the first RPC.
func (a Address) Open() (*Session, error) {
	conn, err := grpc.NewClient(a.host, grpc.WithTransportCredentials(a.newCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxResultBytes)))
	if err != nil {
		return nil, err
	}
	return &Session{address: a, conn: conn, client: connectpb.NewSparkConnectServiceClient(conn), id: uuid.New().String()}, nil
}

// Close calls the ReleaseSession RPC, which discards the session's settings and temporary
// views, and closes the gRPC connection.
func (s *Session) Close() error {
	ctx, cancel := s.newCleanupContext(context.Background())
	defer cancel()
	_, err := s.client.ReleaseSession(ctx, &connectpb.ReleaseSessionRequest{SessionId: s.id, UserContext: s.newUserContext()})
	return errors.Join(err, s.conn.Close())
}

// Query runs sql and returns its rows, with NULL as an empty string. If ctx is canceled or
// expires, Query interrupts the statement on the cluster before it returns.
func (s *Session) Query(ctx context.Context, sql string) ([][]string, error) {
	operationID := uuid.New().String()
	rows, err := s.executeSQL(ctx, operationID, sql)
	if err == nil {
		return rows, nil
	}
	s.interruptOperation(ctx, operationID) // closing the stream does not stop the statement
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, s.translateError(err)
}

func (s *Session) newUserContext() *connectpb.UserContext {
	return &connectpb.UserContext{UserId: s.address.user}
}

// newCleanupContext returns a context with the address's headers that ignores the
// cancellation of ctx and expires after releaseTimeout.
func (s *Session) newCleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(metadata.NewOutgoingContext(context.WithoutCancel(ctx), s.address.headers), releaseTimeout)
}

// interruptOperation cancels the statement with operationID, even if ctx is canceled. It
// ignores errors, because the caller returns the statement's error.
func (s *Session) interruptOperation(ctx context.Context, operationID string) {
	ctx, cancel := s.newCleanupContext(ctx)
	defer cancel()
	_, _ = s.client.Interrupt(ctx, &connectpb.InterruptRequest{
		SessionId:     s.id,
		UserContext:   s.newUserContext(),
		InterruptType: connectpb.InterruptRequest_INTERRUPT_TYPE_OPERATION_ID,
		OperationId:   operationID,
	})
}

func (s *Session) executeSQL(ctx context.Context, operationID, sql string) ([][]string, error) {
	ctx, cancel := context.WithCancel(metadata.NewOutgoingContext(ctx, s.address.headers))
	defer cancel()
	stream, err := s.client.ExecutePlan(ctx, &connectpb.ExecutePlanRequest{
		SessionId:   s.id,
		UserContext: s.newUserContext(),
		Plan:        &connectpb.Plan{Root: &connectpb.Relation{Sql: &connectpb.SQL{Query: sql}}},
		ClientType:  "unskew",
		OperationId: operationID,
	})
	if err != nil {
		return nil, err
	}
	var rows [][]string
	resultBytes := 0
	for {
		response, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		s.reportProgress(response.GetExecutionProgress())
		data := response.GetArrowBatch().GetData()
		if len(data) == 0 {
			continue
		}
		resultBytes += len(data)
		if resultBytes > maxResultBytes {
			return nil, errcode.Limit.Errorf("the result exceeds the limit of %d MiB", maxResultBytes>>20)
		}
		rows, err = appendRows(rows, data)
		if err != nil {
			return nil, err
		}
	}
}

// reportProgress calls s.Progress with the completed and total task counts, summed over the
// stages in progress. progress may be nil.
func (s *Session) reportProgress(progress *connectpb.ExecutePlanResponse_ExecutionProgress) {
	var done, total int64
	for _, stage := range progress.GetStages() {
		done += stage.GetNumCompletedTasks()
		total += stage.GetNumTasks()
	}
	if total > 0 && s.Progress != nil {
		s.Progress(done, total)
	}
}

// appendRows decodes the Arrow IPC stream in data, and appends its rows as text.
func appendRows(rows [][]string, data []byte) ([][]string, error) {
	reader, err := ipc.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	for reader.Next() {
		batch := reader.RecordBatch()
		for i := range int(batch.NumRows()) {
			row := make([]string, batch.NumCols())
			for j, column := range batch.Columns() {
				if column.IsValid(i) {
					row[j] = strings.Clone(column.ValueStr(i))
				}
			}
			rows = append(rows, row)
		}
	}
	return rows, reader.Err()
}

// translateError maps err to an errcode.Code by the error condition in Spark's message, such
// as [TABLE_OR_VIEW_NOT_FOUND]. It keeps only the message's first line, because later lines
// contain a stack trace or a query plan, which can include hot key values.
func (s *Session) translateError(err error) error {
	rpcStatus, ok := status.FromError(err)
	if !ok {
		return fmt.Errorf("on Spark: %w", err)
	}
	text, _, _ := strings.Cut(strings.TrimSpace(rpcStatus.Message()), "\n")
	condition, _, _ := strings.Cut(text, "]")
	code := errcode.Internal
	switch {
	case rpcStatus.Code() == codes.Unavailable:
		return errcode.Unavailable.Errorf("cannot reach Spark at %s: %s", s.address, text)
	case strings.HasSuffix(condition, "_NOT_FOUND"):
		code = errcode.NotFound
	case strings.HasSuffix(condition, "_ALREADY_EXISTS"):
		code = errcode.Exists
	case strings.HasPrefix(condition, "["):
		code = errcode.Invalid
	}
	return code.Errorf("on Spark: %.1000s", text)
}
