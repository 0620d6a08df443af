package server

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// This test calls loadTLSConfig instead of Run, so that a validation bug cannot open a
// non-loopback port.
func TestNonLoopbackAddressRequiresTokenAndTLS(t *testing.T) {
	for _, c := range []struct {
		Network
		tokens   bool
		expected string
	}{
		{Network{GRPC: "127.0.0.1:0", HTTP: "[::1]:0"}, false, ""},
		{Network{GRPC: "localhost:0"}, false, ""},
		{Network{GRPC: ":7070"}, false, "requires a token"},
		{Network{GRPC: "127.0.0.1:0", HTTP: "0.0.0.0:7080", Plaintext: true}, false, "requires a token"},
		{Network{GRPC: "[::]:7070"}, true, "requires TLS"},
		{Network{GRPC: ":7070", Plaintext: true}, true, ""},
		{Network{GRPC: ":7070", CertFile: "missing.pem"}, true, "--tls-cert"},
		{Network{GRPC: "7070"}, true, "not an address"},
		{Network{}, true, "not an address"},
	} {
		if _, err := c.loadTLSConfig(c.tokens); (err == nil) != (c.expected == "") || err != nil && !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestPanicFailsOneCallAndLogsNoKey(t *testing.T) {
	var log strings.Builder
	s, err := Open(Config{DB: filepath.Join(t.TempDir(), "store.db"), Log: slog.New(slog.NewTextHandler(&log, nil))})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	_, err = s.interceptUnaryCall(t.Context(), nil, &grpc.UnaryServerInfo{FullMethod: "/unskew.v1.ProfileService/GetHotKeys"},
		func(context.Context, any) (any, error) { panic("customer-17") })
	if status.Code(err) != codes.Internal || !strings.Contains(log.String(), "listen_test.go") || strings.Contains(log.String(), "customer-17") {
		t.Errorf("unexpected result: %v, and the log:\n%s", err, &log)
	}
}
