package unskew

import (
	"context"
	"io"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// DiagnoseStream diagnoses the bytes that write produces: the file of a Spark event log, or a zip
// archive of its files. options.Log must be empty. The io.Writer is unbuffered, so write should
// buffer small writes.
func (c *Client) DiagnoseStream(ctx context.Context, options *pb.DiagnoseApplicationRequest, write func(io.Writer) error) (*pb.Diagnosis, error) {
	return callClientStream(ctx, c.DiagnoseUpload, &pb.DiagnoseUploadRequest{Options: options}, func(send func(*pb.DiagnoseUploadRequest) error) error {
		return write(chunkWriter(func(data []byte) error { return send(&pb.DiagnoseUploadRequest{Data: data}) }))
	})
}
