package server

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"github.com/unskew/unskew/internal/errcode"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/workflow/access"
)

// streamWindow and connWindow are fixed HTTP/2 flow-control window sizes in bytes. They
// bound the data buffered per stream and per connection.
const (
	streamWindow = 2 << 20
	connWindow   = 16 << 20
)

// ListTransportOptions returns the gRPC message size, read buffer and flow-control window
// options, so that a benchmark can configure a baseline server identically.
func ListTransportOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.MaxRecvMsgSize(MaxMessageBytes), grpc.ReadBufferSize(256 << 10),
		grpc.StaticStreamWindowSize(streamWindow), grpc.StaticConnWindowSize(connWindow),
	}
}

func (s *Server) newGRPCServer(options ...grpc.ServerOption) *grpc.Server {
	grpcServer := grpc.NewServer(append(slices.Concat(ListTransportOptions(), options),
		grpc.UnaryInterceptor(s.interceptUnaryCall), grpc.StreamInterceptor(s.interceptStream), grpc.ForceServerCodecV2(api.NewCodec()),
		// Keepalive pings, sent after one idle minute, detect a dead client connection and close its
		// streams.
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	)...)
	for _, service := range s.services {
		grpcServer.RegisterService(service.desc, service.implementation)
	}
	grpc_health_v1.RegisterHealthServer(grpcServer, s.health)
	reflection.Register(grpcServer)
	return grpcServer
}

func (s *Server) interceptUnaryCall(ctx context.Context, req any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (reply any, err error) {
	call := rpcCall{Server: s, method: info.FullMethod}
	call.recordTable(req)
	err = call.runHandler(ctx, func(ctx context.Context) (err error) {
		reply, err = handler(ctx, req)
		api.GetInterface(ctx).FormatReply(reply)
		return err
	})
	return reply, err
}

func (s *Server) interceptStream(impl any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	call := &rpcCall{Server: s, method: info.FullMethod}
	return call.runHandler(stream.Context(), func(ctx context.Context) error {
		return handler(impl, &callStream{ServerStream: stream, ctx: ctx, call: call})
	})
}

// rpcCall contains the full method name and the table name of one RPC, for authorization,
// logging and metrics.
type rpcCall struct {
	*Server
	method, table string
}

// recordTable sets c.table, which runHandler logs, to the table field of req, truncated to
// access.MaxNameBytes characters. It keeps the first non-empty name.
func (c *rpcCall) recordTable(req any) {
	if first, ok := req.(*api.RowMessage); ok {
		req = first.Header
	}
	if named, ok := req.(interface{ GetTable() string }); ok && c.table == "" {
		c.table = fmt.Sprintf("%.*s", access.MaxNameBytes, named.GetTable())
	}
}

// runHandler authorizes the caller and calls handle. It recovers from a panic, logs and
// counts the call, and returns its error as a gRPC status.
func (c *rpcCall) runHandler(ctx context.Context, handle func(context.Context) error) error {
	start := time.Now()
	caller, err := c.authenticator.AuthorizeRPC(ctx, c.method)
	if caller == nil && err == nil {
		return handle(ctx)
	}
	if err == nil {
		func() {
			defer errcode.RecoverPanic(&err)
			err = handle(auth.WithCaller(ctx, caller))
		}()
		api.LogPanic(c.log, err)
	}
	statusErr := api.GetInterface(ctx).NewStatus(err)
	method := path.Base(c.method)
	duration := time.Since(start)
	c.metrics.RecordRPC(method, status.Code(statusErr), duration)

	level := slog.LevelInfo
	if err == nil && c.method == pb.JobService_GetJob_FullMethodName {
		level = slog.LevelDebug // clients poll GetJob for progress
	}
	attrs := append(make([]slog.Attr, 0, 6),
		slog.String("method", method), slog.String("code", status.Code(statusErr).String()), slog.Int64("micros", duration.Microseconds()))
	if caller != nil {
		attrs = append(attrs, slog.String("token", caller.Name), slog.String("table", c.table))
	}
	if err != nil {
		attrs = append(attrs, slog.String("cause", api.DescribeCause(err)))
	}
	c.log.LogAttrs(ctx, level, "call", attrs...)
	return statusErr
}

// callStream wraps a grpc.ServerStream to add the access.Caller to its context and to apply
// FormatReply to each reply.
type callStream struct {
	grpc.ServerStream
	ctx  context.Context
	call *rpcCall
}

func (s *callStream) Context() context.Context { return s.ctx }

func (s *callStream) RecvMsg(req any) error {
	err := s.ServerStream.RecvMsg(req)
	s.call.recordTable(req)
	return err
}

func (s *callStream) SendMsg(reply any) error {
	api.GetInterface(s.ctx).FormatReply(reply)
	return s.ServerStream.SendMsg(reply)
}
