// Package store implements the StoreService: backup, restore, check and compaction of the
// registry.
package store

import (
	"bytes"
	"context"
	"errors"
	"io"

	"google.golang.org/grpc"

	"github.com/unskew/unskew/internal/utf8safe"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/server/auth"
)

// Service implements the gRPC server interface pb.StoreServiceServer.
type Service struct {
	pb.UnimplementedStoreServiceServer
	Registry *registry.Registry
	// OnRestored is called after RestoreStore replaces the registry's contents. RestoreStore
	// returns its error.
	OnRestored func() error
}

// backupWriter sends the bytes of each Write call as one stream message.
type backupWriter struct {
	stream grpc.ServerStreamingServer[pb.BackupStoreResponse]
}

func (s backupWriter) Write(p []byte) (int, error) {
	return len(p), s.stream.Send(&pb.BackupStoreResponse{Data: p})
}

// BackupStore handles the StoreService.BackupStore RPC. It sends a copy of the registry file
// on stream.
func (s *Service) BackupStore(_ *pb.BackupStoreRequest, stream grpc.ServerStreamingServer[pb.BackupStoreResponse]) error {
	if err := auth.GetCaller(stream.Context()).CheckAllTables("a backup"); err != nil {
		return err
	}
	return s.Registry.Backup(backupWriter{stream})
}

// RestoreStore handles the StoreService.RestoreStore RPC. It replaces the registry with the
// backup received on stream, and then calls s.OnRestored.
func (s *Service) RestoreStore(stream grpc.ClientStreamingServer[pb.RestoreStoreRequest, pb.StoreReport]) error {
	if err := auth.GetCaller(stream.Context()).CheckAllTables("a restore"); err != nil {
		return err
	}
	first, err := stream.Recv()
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	rest := &api.StreamReader{Next: func() (io.Reader, error) {
		message, err := stream.Recv()
		return bytes.NewReader(message.GetData()), err
	}}
	report, err := s.Registry.Restore(io.MultiReader(bytes.NewReader(first.GetData()), rest), first.GetReplace())
	if err == nil {
		err = s.OnRestored()
	}
	if err != nil {
		return err
	}
	return stream.SendAndClose(newReportMessage(report))
}

// CheckStore handles the StoreService.CheckStore RPC. It returns the key, revision and
// sketch counts and the corruption that Registry.Check finds.
func (s *Service) CheckStore(ctx context.Context, _ *pb.CheckStoreRequest) (*pb.StoreReport, error) {
	if err := auth.GetCaller(ctx).CheckAllTables("a check of the store"); err != nil {
		return nil, err
	}
	report, err := s.Registry.Check()
	if err != nil {
		return nil, err
	}
	return newReportMessage(report), nil
}

// CompactStore handles the StoreService.CompactStore RPC. It compacts the registry file, and
// returns its size in bytes before and after.
func (s *Service) CompactStore(ctx context.Context, _ *pb.CompactStoreRequest) (*pb.CompactStoreResponse, error) {
	if err := auth.GetCaller(ctx).CheckAllTables("a compaction"); err != nil {
		return nil, err
	}
	before, after, err := s.Registry.Compact()
	return &pb.CompactStoreResponse{BytesBefore: before, BytesAfter: after}, err
}

func newReportMessage(r *registry.Report) *pb.StoreReport {
	return &pb.StoreReport{Keys: r.Keys, Revisions: r.Revisions, Sketches: r.Sketches, Bytes: r.Bytes, Problems: utf8safe.EscapeTexts(r.Problems)}
}
