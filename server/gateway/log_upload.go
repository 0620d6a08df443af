package gateway

import (
	"archive/zip"
	"bufio"
	"context"
	"errors"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/protobuf/proto"

	"github.com/unskew/unskew/internal/errcode"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// uploadEventLog streams the body of r to the DiagnoseUpload RPC. It sends the files of a multipart
// body as one zip archive.
func (g *gateway) uploadEventLog(ctx context.Context, r *http.Request, _ map[string]string) (proto.Message, error) {
	options := new(pb.DiagnoseApplicationRequest)
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err := errors.Join(err, runtime.PopulateQueryParameters(options, query, utilities.NewDoubleArray(nil))); err != nil {
		return nil, errcode.Invalid.Errorf("%w", err)
	}
	stream, err := pb.NewDiagnosisServiceClient(g.Conn).DiagnoseUpload(ctx)
	if err != nil {
		return nil, err
	}
	out := &chunkSender{send: func(data []byte) error { return stream.Send(&pb.DiagnoseUploadRequest{Data: data}) }}
	out.err = stream.Send(&pb.DiagnoseUploadRequest{Options: options})
	if parts, multipartErr := r.MultipartReader(); multipartErr == nil {
		err = writeZip(out, parts)
	} else {
		err = out.copyBody(r.Body)
	}
	if err != nil && out.err == nil {
		return nil, errcode.Invalid.Errorf("the body is truncated or malformed: %w", err)
	}
	return stream.CloseAndRecv()
}

// writeZip writes an uncompressed zip archive of the files in parts to out.
func writeZip(out io.Writer, parts *multipart.Reader) error {
	buffered := bufio.NewWriterSize(out, chunkBytes)
	archive := zip.NewWriter(buffered)
	for {
		part, err := parts.NextPart()
		if err == io.EOF {
			return errors.Join(archive.Close(), buffered.Flush())
		}
		if err != nil {
			return err
		}
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: part.FileName(), Method: zip.Store})
		if err == nil {
			_, err = io.Copy(entry, part)
		}
		if err != nil {
			return err
		}
	}
}
