package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/unskew/unskew/internal/errcode"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/server/gateway"
	"github.com/unskew/unskew/server/metrics"
	"github.com/unskew/unskew/server/web"
)

// shutdownTimeout is the maximum time that RPCs and jobs may run after shutdown begins. It
// is within Kubernetes' default grace period of 30 seconds.
const shutdownTimeout = 20 * time.Second

// Network configures a server's listen addresses and TLS settings.
type Network struct {
	// GRPC and HTTP are listen addresses in the form HOST:PORT. Port 0 selects a free port. An
	// empty HTTP disables the HTTP listener.
	GRPC, HTTP        string
	CertFile, KeyFile string
	// Plaintext permits a non-loopback address without CertFile, for use behind a proxy that
	// terminates TLS.
	Plaintext bool
}

// Addresses contains the bound listen addresses of a running server.
type Addresses struct {
	GRPC string `json:"grpc"`
	HTTP string `json:"http"`
	// URL is the base URL of the REST API and the web page, or empty if the HTTP listener is
	// disabled.
	URL string `json:"url"`
}

// loadTLSConfig returns the TLS configuration, or nil if n has no certificate. It rejects a
// non-loopback address unless hasTokens is true and n.CertFile or n.Plaintext is set.
func (n Network) loadTLSConfig(hasTokens bool) (*tls.Config, error) {
	for _, address := range []string{n.GRPC, n.HTTP} {
		host, _, err := net.SplitHostPort(address)
		switch {
		case address == "" && n.GRPC != "", err == nil && auth.IsLoopback(host):
		case err != nil:
			return nil, errcode.Invalid.Errorf("%q is not an address such as 127.0.0.1:7070", address)
		case !hasTokens:
			return nil, errcode.Refused.Errorf("%s can be reached from other machines, so it requires a token: "+
				"set UNSKEW_TOKEN, or list tokens in --config", address)
		case n.CertFile == "" && !n.Plaintext:
			return nil, errcode.Refused.Errorf("%s can be reached from other machines, so it requires TLS: "+
				"pass --tls-cert and --tls-key, or --plaintext if a proxy provides it", address)
		}
	}
	if n.CertFile == "" && n.KeyFile == "" {
		return nil, nil
	}
	certificate, err := tls.LoadX509KeyPair(n.CertFile, n.KeyFile)
	if err != nil {
		return nil, errcode.Invalid.Errorf("--tls-cert and --tls-key: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}}, nil
}

// Run listens on the addresses in network and runs schedules until ctx is done, and then
// waits up to shutdownTimeout for RPCs and jobs to finish. It calls ready with the bound
// addresses once clients can connect. Call it at most once, on a Server from Open.
func (s *Server) Run(ctx context.Context, network Network, ready func(Addresses)) error {
	tlsConfig, err := network.loadTLSConfig(s.authenticator.HasTokens())
	if err != nil {
		return err
	}
	handler, err := s.newHandler(ctx)
	if err != nil {
		return err
	}
	rest := &http.Server{
		Handler: handler, TLSConfig: tlsConfig.Clone(), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	var options []grpc.ServerOption
	if !s.authenticator.HasTokens() {
		options = append(options, grpc.StatsHandler(auth.ConnectionTagger{}))
		rest.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
			return auth.WithConnection(ctx, conn.LocalAddr(), conn.RemoteAddr())
		}
	}
	serveHTTP, scheme := rest.Serve, "http://"
	if tlsConfig != nil {
		options = append(options, grpc.Creds(credentials.NewTLS(tlsConfig)))
		serveHTTP = func(l net.Listener) error { return rest.ServeTLS(l, "", "") }
		scheme = "https://"
	}
	rpc := s.newGRPCServer(options...)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var running sync.WaitGroup
	failures := make(chan error, 2)
	startListener := func(address string, serve func(net.Listener) error) (string, error) {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return "", errcode.Unavailable.Errorf("%w", err)
		}
		running.Go(func() {
			if err := serve(listener); ctx.Err() == nil {
				failures <- err
			}
		})
		return listener.Addr().String(), nil
	}
	var addresses Addresses
	addresses.GRPC, err = startListener(network.GRPC, rpc.Serve)
	if err == nil && network.HTTP != "" {
		addresses.HTTP, err = startListener(network.HTTP, serveHTTP)
		addresses.URL = scheme + addresses.HTTP
	}
	if err == nil {
		running.Go(func() { s.scheduler.Run(ctx) })
		s.log.Info("serving", "grpc", addresses.GRPC, "http", addresses.HTTP, "tls", tlsConfig != nil, "tokens", len(s.config.Tokens))
		ready(addresses)
		select {
		case <-ctx.Done():
		case err = <-failures:
		}
	}
	stop()
	s.stopServers(rpc, rest)
	running.Wait()
	return err
}

func (s *Server) stopServers(rpc *grpc.Server, rest *http.Server) {
	s.log.Info("stopping")
	s.health.Shutdown()
	s.stopWatches()
	shutdownCtx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	// Close s.jobs before stopping rpc, so that a client waiting in GetJob receives the job's
	// final state.
	s.jobs.Close(shutdownCtx)
	defer context.AfterFunc(shutdownCtx, rpc.Stop)()
	var stopping sync.WaitGroup
	stopping.Go(rpc.GracefulStop)
	if rest.Shutdown(shutdownCtx) != nil {
		rest.Close()
	}
	stopping.Wait()
}

// newHandler returns the gateway's http.Handler for the REST routes, metrics and web page. s
// must come from Open.
func (s *Server) newHandler(ctx context.Context) (http.Handler, error) {
	config := gateway.Config{
		Conn: s.conn, Authenticator: s.authenticator, Log: s.log, MaxBodyBytes: MaxMessageBytes,
		Metrics: s.metrics.NewHandler(s.getMetricsState),
		Page:    web.NewHandler(),
	}
	for _, service := range s.services {
		config.Routes = append(config.Routes, service.registerRoutes)
	}
	return gateway.New(ctx, config)
}

// getMetricsState returns the profiles and schedules that the caller in ctx can access, all
// live jobs, and the registry's size in bytes.
func (s *Server) getMetricsState(ctx context.Context) (metrics.State, error) {
	profiles, profilesErr := s.profiles.ListProfiles(ctx, new(pb.ListProfilesRequest))
	schedules, schedulesErr := s.scheduler.ListSchedules(ctx, new(pb.ListSchedulesRequest))
	return metrics.State{
		Profiles: profiles.GetProfiles(), Schedules: schedules.GetSchedules(), LiveJobs: s.jobs.ListLiveJobs(), StoreBytes: s.registry.Size(),
	}, errors.Join(profilesErr, schedulesErr)
}
