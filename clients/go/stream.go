package unskew

import (
	"context"
	"errors"
	"io"
	"iter"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// chunkBytes is the maximum payload size of one stream message. The value is empirical: larger
// messages increase throughput, but use more memory on the client and the server.
const chunkBytes = 512 << 10

// chunkWriter is an io.Writer that sends its input in messages of at most chunkBytes.
type chunkWriter func([]byte) error

func (send chunkWriter) Write(p []byte) (int, error) {
	for chunk := range slices.Chunk(p, chunkBytes) {
		if err := send(chunk); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// callClientStream opens a client-streaming RPC with openStream, sends first, calls sendRest
// to send the remaining messages, and returns the reply. If sendRest fails, the RPC is
// cancelled, so that the server discards the received data.
func callClientStream[Req, Reply any](
	ctx context.Context,
	openStream func(context.Context, ...grpc.CallOption) (grpc.ClientStreamingClient[Req, Reply], error),
	first *Req, sendRest func(send func(*Req) error) error,
) (*Reply, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := openStream(ctx)
	if err != nil {
		return nil, err
	}
	closedByServer := false // if closedByServer is true, CloseAndRecv returns the server's error
	send := func(req *Req) error {
		err := stream.Send(req)
		closedByServer = closedByServer || errors.Is(err, io.EOF)
		return err
	}
	err = send(first)
	if err == nil {
		err = sendRest(send)
	}
	if err != nil && !closedByServer {
		return nil, err
	}
	return stream.CloseAndRecv()
}

// Stream profiles the bytes that write produces, which must be in header.Options.Format, such
// as an Arrow IPC stream. If write returns an error, no profile is stored. The io.Writer is
// unbuffered, so write should buffer small writes.
func (c *Client) Stream(ctx context.Context, header *pb.StreamHeader, write func(io.Writer) error) (*pb.ProfileResponse, error) {
	return callClientStream(ctx, c.StreamRows, &pb.StreamRowsRequest{Header: header}, func(send func(*pb.StreamRowsRequest) error) error {
		return write(chunkWriter(func(data []byte) error { return send(&pb.StreamRowsRequest{Data: data}) }))
	})
}

// Upload profiles the content of file, which must be in header.Options.Format. If reading file
// fails, no profile is stored.
func (c *Client) Upload(ctx context.Context, header *pb.StreamHeader, file io.Reader) (*pb.ProfileResponse, error) {
	return c.Stream(ctx, header, func(w io.Writer) error { return copyStreamData(w, file) })
}

func copyStreamData(w io.Writer, r io.Reader) error {
	// Hide r's WriteTo method, with which io.CopyBuffer would ignore the large buffer.
	_, err := io.CopyBuffer(w, struct{ io.Reader }{r}, make([]byte, chunkBytes))
	return err
}

// Rows profiles rows, whose values correspond to the columns of header. If rows yields an
// error, no profile is stored. Stream with the Arrow format has much higher throughput.
func (c *Client) Rows(ctx context.Context, header *pb.StreamHeader, rows iter.Seq2[*pb.Row, error]) (*pb.ProfileResponse, error) {
	return callClientStream(ctx, c.StreamRows, &pb.StreamRowsRequest{Header: header}, func(send func(*pb.StreamRowsRequest) error) error {
		batch := new(pb.StreamRowsRequest)
		size := 0
		for row, err := range rows {
			if err != nil {
				return err
			}
			batch.Rows = append(batch.Rows, proto.CloneOf(row)) // the iterator may reuse row
			size += proto.Size(row) + 2                         // 2 accounts for the protobuf field tag and a one-byte length prefix
			if size >= chunkBytes {
				if err := send(batch); err != nil {
					return err
				}
				batch = new(pb.StreamRowsRequest)
				size = 0
			}
		}
		return send(batch)
	})
}

// Backup writes a copy of the server's store to w. The copy is complete only if Backup returns
// nil.
func (c *Client) Backup(ctx context.Context, w io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.BackupStore(ctx, new(pb.BackupStoreRequest))
	if err != nil {
		return err
	}
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if _, err := w.Write(chunk.Data); err != nil {
			return err
		}
	}
}

// Restore replaces the server's store with backup. Unless replace is set, it returns an error
// if the store contains profiles or schedules.
func (c *Client) Restore(ctx context.Context, backup io.Reader, replace bool) (*pb.StoreReport, error) {
	return callClientStream(ctx, c.RestoreStore, &pb.RestoreStoreRequest{Replace: replace}, func(send func(*pb.RestoreStoreRequest) error) error {
		return copyStreamData(chunkWriter(func(data []byte) error { return send(&pb.RestoreStoreRequest{Data: data}) }), backup)
	})
}
