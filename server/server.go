// Package server exposes package workflow over gRPC and REST, either on a network or
// in-process. Its subpackages implement the services, authentication, jobs, schedules,
// metrics and the web page.
//
// Open creates a network server, and Run starts it. The CLI uses NewEmbedded, and calls the API
// through Conn.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/test/bufconn"

	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/server/jobs"
	"github.com/unskew/unskew/server/metrics"
	"github.com/unskew/unskew/server/profiles"
	"github.com/unskew/unskew/server/schedules"
	"github.com/unskew/unskew/workflow"
	"github.com/unskew/unskew/workflow/cluster"
)

// MaxMessageBytes is the maximum size, in bytes, of a request message.
const MaxMessageBytes = 16 << 20

// Server contains the gRPC services, job runner and scheduler that share one registry.
type Server struct {
	config        Config
	log           *slog.Logger
	authenticator *auth.Authenticator
	metrics       *metrics.Metrics // nil for a Server from NewEmbedded
	health        *health.Server
	registry      *registry.Registry
	jobs          *jobs.Runner
	profiles      *profiles.Service
	workflow      *workflow.Workflow
	scheduler     *schedules.Scheduler
	services      []service

	stopWatches func()

	// inProcessServer is the gRPC server that conn connects to through an in-memory pipe.
	inProcessServer *grpc.Server
	conn            *grpc.ClientConn
	background      sync.WaitGroup
}

// Open returns a Server that holds the file lock of config.DB until Close, and enforces
// config.Tokens and config.DataRoots on every RPC.
func Open(config Config) (*Server, error) {
	authenticator, err := auth.NewAuthenticator(config.Tokens, config.DataRoots, append([]string{config.DB}, config.Protected...))
	if err != nil {
		return nil, err
	}
	s, err := newServer(config, authenticator, false)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(s.workflow.RemoveAbandonedUploads(), s.scheduler.ApplyDeclaredSchedules(config.Schedules)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// NewEmbedded returns an in-process server that is accessible only through Conn. It can access any
// file, locks the registry only for each transaction, starts no scheduled run, and stores no
// job history.
func NewEmbedded(config Config) (*Server, error) {
	return newServer(config, auth.NewUnconfinedAuthenticator(), true)
}

func newServer(config Config, authenticator *auth.Authenticator, isEmbedded bool) (*Server, error) {
	s := &Server{config: config, log: cmp.Or(config.Log, slog.New(slog.DiscardHandler)), authenticator: authenticator, health: health.NewServer()}
	if !isEmbedded {
		s.metrics = metrics.New()
	}
	sparkCluster, err := s.newCluster()
	if err != nil {
		return nil, err
	}
	s.registry, err = registry.Open(config.DB, registry.Options{
		Shared:    isEmbedded,
		Revisions: int(config.Retention.Revisions),
		Sketches:  int(config.Retention.Sketches),
		Parts:     int(config.Retention.Parts),
	})
	if err != nil {
		return nil, err
	}
	s.jobs, err = jobs.NewRunner(s.registry, jobs.Options{
		MaxRunning: int(config.Limits.RunningJobs),
		MaxQueued:  int(config.Limits.QueuedJobs),
		MaxHistory: int(config.Retention.Jobs),
		Transient:  isEmbedded,
		Log:        s.log,
		OnJobEnded: s.metrics.RecordJob,
	})
	if err != nil {
		return nil, errors.Join(err, s.registry.Close())
	}
	s.workflow = workflow.New(workflow.Config{Registry: s.registry, Cluster: sparkCluster, OnRowsProfiled: s.metrics.RecordRows})
	s.createServices(isEmbedded)
	return s, s.connectInProcessClient()
}

// newCluster returns the Cluster for s.config.Spark, or nil if no address is configured.
func (s *Server) newCluster() (*cluster.Cluster, error) {
	if s.config.Spark.Address == "" {
		return nil, nil
	}
	return cluster.New(s.config.Spark, s.authenticator.GetServerCaller().Roots, func(err error) {
		s.log.Warn("a Spark session was not released", "cause", api.DescribeCause(err))
	})
}

// connectInProcessClient connects s.conn to s.inProcessServer through an in-memory pipe.
func (s *Server) connectInProcessClient() (err error) {
	pipe := bufconn.Listen(256 << 10)
	s.inProcessServer = s.newGRPCServer()
	s.background.Go(func() { _ = s.inProcessServer.Serve(pipe) }) // Serve returns only when the server is stopped
	s.conn, err = grpc.NewClient("passthrough:///unskew",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return pipe.DialContext(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(streamWindow), grpc.WithStaticConnWindowSize(connWindow),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(1<<31-1)))
	return err
}

// Conn returns an in-process gRPC connection to the server. RPCs on it require a token if
// Config.Tokens is not empty.
func (s *Server) Conn() *grpc.ClientConn { return s.conn }

// Close cancels the RPCs and jobs in progress, waits for them to end, and closes the
// registry.
func (s *Server) Close() error {
	s.stopWatches()
	cancelled, cancel := context.WithCancel(context.Background())
	cancel()
	s.jobs.Close(cancelled)
	s.conn.Close()
	s.inProcessServer.Stop()
	s.scheduler.Wait()
	s.background.Wait()
	return s.registry.Close()
}
