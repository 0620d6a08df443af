package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"google.golang.org/grpc"

	unskew "github.com/unskew/unskew/clients/go"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
)

const loopbackAddress = "127.0.0.1:0"

type serverProcess struct {
	*unskew.Client
	addresses server.Addresses
	stop      func()
}

func startServer(role, root string) (*serverProcess, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "-serve", role, "-root", root)
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	c := new(serverProcess)
	if err := json.NewDecoder(stdout).Decode(&c.addresses); err != nil {
		return nil, err
	}
	c.stop = func() {
		c.Close()
		stdin.Close()
		_ = cmd.Wait()
	}
	c.Client, err = unskew.Dial(c.addresses.GRPC, unskew.Options{})
	return c, err
}

func runServer(role, root string) error {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	printAddresses := func(addresses server.Addresses) { _ = json.NewEncoder(os.Stdout).Encode(addresses) }
	if role == "discard" {
		listener, err := net.Listen("tcp", loopbackAddress)
		if err != nil {
			return err
		}
		g := grpc.NewServer(server.ListTransportOptions()...)
		pb.RegisterProfileServiceServer(g, discardService{})
		context.AfterFunc(ctx, g.Stop)
		printAddresses(server.Addresses{GRPC: listener.Addr().String()})
		return g.Serve(listener)
	}

	// Enable request logging, so that the measurements include its overhead, as in the default
	// configuration.
	log, err := os.Create(filepath.Join(root, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	s, err := server.Open(server.Config{DB: filepath.Join(root, "store.db"), DataRoots: []string{root}, Log: slog.New(slog.NewJSONHandler(log, nil))})
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Run(ctx, server.Network{GRPC: loopbackAddress, HTTP: loopbackAddress}, printAddresses)
}

// discardService implements StreamRows by discarding every message. It is the baseline for
// the throughput of the gRPC transport.
type discardService struct {
	pb.UnimplementedProfileServiceServer
}

func (discardService) StreamRows(stream grpc.ClientStreamingServer[pb.StreamRowsRequest, pb.ProfileResponse]) error {
	for {
		if _, err := stream.Recv(); errors.Is(err, io.EOF) {
			return stream.SendAndClose(&pb.ProfileResponse{Profiles: []*pb.Profile{{}}})
		} else if err != nil {
			return err
		}
	}
}
