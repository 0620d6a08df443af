package gateway

import (
	"context"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"github.com/grpc-ecosystem/grpc-gateway/v2/utilities"
	"google.golang.org/protobuf/proto"

	"github.com/unskew/unskew/internal/errcode"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

const (
	uploadVerb = ":upload"
	chunkBytes = 256 << 10
)

// uploader streams the body of r to a client-streaming RPC, and returns its reply. path contains the
// route's parameters.
type uploader func(ctx context.Context, r *http.Request, path map[string]string) (proto.Message, error)

// handleUpload adds the route POST resource:upload, which calls upload for the RPC method.
func (g *gateway) handleUpload(resource, method string, upload uploader) error {
	return g.mux.HandlePath(http.MethodPost, resource+uploadVerb, func(w http.ResponseWriter, r *http.Request, path map[string]string) {
		g.serveUpload(w, r, method, func(ctx context.Context) (proto.Message, error) { return upload(ctx, r, path) })
	})
}

// serveUpload calls upload with the context for the RPC method, and writes its reply or error to w.
func (g *gateway) serveUpload(w http.ResponseWriter, r *http.Request, method string, upload func(context.Context) (proto.Message, error)) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel() // cancelling ctx before CloseAndRecv makes the RPC discard the body
	ctx, err := runtime.AnnotateContext(ctx, g.mux, r, method)
	var reply proto.Message
	if err == nil {
		reply, err = upload(ctx)
	}
	if err == nil {
		runtime.ForwardResponseMessage(ctx, g.mux, g.marshaler, w, r, reply)
		return
	}
	cancel()
	// The request body is drained for up to 1 second, because a browser does not read the
	// response until it has finished sending.
	if http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Second)) == nil {
		w.Header().Set("Connection", "close")
		_, _ = io.Copy(io.Discard, r.Body)
	}
	g.writeError(w, r, err)
}

// chunkSender is an io.Writer that sends its input in messages of at most chunkBytes. If err is set,
// the server has ended the RPC, and CloseAndRecv returns its status.
type chunkSender struct {
	send func(data []byte) error
	err  error
}

func (s *chunkSender) Write(data []byte) (int, error) {
	for chunk := range slices.Chunk(data, chunkBytes) {
		if s.err == nil {
			s.err = s.send(chunk)
		}
	}
	return len(data), s.err
}

func (s *chunkSender) copyBody(body io.Reader) error {
	_, err := io.CopyBuffer(s, body, make([]byte, chunkBytes))
	return err
}

// uploadTable streams the body of r to the StreamRows RPC.
func (g *gateway) uploadTable(ctx context.Context, r *http.Request, path map[string]string) (proto.Message, error) {
	header, err := parseStreamHeader(r, path["table"])
	if err != nil {
		return nil, err
	}
	stream, err := pb.NewProfileServiceClient(g.Conn).StreamRows(ctx)
	if err != nil {
		return nil, err
	}
	out := &chunkSender{send: func(data []byte) error { return stream.Send(&pb.StreamRowsRequest{Data: data}) }}
	out.err = stream.Send(&pb.StreamRowsRequest{Header: header})
	if err := out.copyBody(r.Body); err != nil && out.err == nil {
		return nil, errcode.Invalid.Errorf("the body is truncated, so nothing was stored: %w", err)
	}
	return stream.CloseAndRecv()
}

func parseStreamHeader(r *http.Request, table string) (*pb.StreamHeader, error) {
	header := &pb.StreamHeader{Options: new(pb.ReadOptions)}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if columns := query["key"]; columns != nil {
		header.Keys = []*pb.Key{{Columns: columns}}
		query.Del("key")
	}
	if err := errors.Join(err, runtime.PopulateQueryParameters(header, query, utilities.NewDoubleArray(nil))); err != nil {
		return nil, errcode.Invalid.Errorf("%w", err)
	}
	header.Table = table
	if header.Options.Format == "" {
		header.Options.Format, err = parseContentType(r.Header.Get("Content-Type"))
	}
	return header, err
}

func parseContentType(contentType string) (string, error) {
	switch media, _, _ := mime.ParseMediaType(contentType); media {
	case "text/csv", "application/csv", "text/tab-separated-values", "text/plain":
		return "csv", nil
	case "application/x-ndjson", "application/ndjson", "application/jsonl", "application/x-jsonlines", "application/jsonlines", "application/json":
		return "jsonl", nil
	case "application/vnd.apache.arrow.stream", "application/vnd.apache.arrow.file":
		return "arrow", nil
	case "application/vnd.apache.parquet", "application/x-parquet", "application/parquet":
		return "parquet", nil
	case "", "application/octet-stream", "application/gzip", "application/zstd":
		return "", nil // an empty format is detected from the body's first bytes
	}
	// This error also covers application/x-www-form-urlencoded, which curl sends as form data after
	// stripping the file's line breaks.
	return "", errcode.Invalid.Errorf("Content-Type %.80q is not a table format; use text/csv, application/x-ndjson, "+
		"application/vnd.apache.arrow.stream or application/vnd.apache.parquet", contentType)
}
