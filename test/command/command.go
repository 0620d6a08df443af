//go:build integration

// Package command builds the unskew binary, and runs it as a subprocess for integration tests.
//
// Call RunTests from TestMain, and then RunCommand, TryCommand or StartServer from any test:
//
//	command.RunCommand(t, &reply, "profile", "orders.csv", "--key", "customer_id")
package command

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

var binary = os.Getenv("UNSKEW_BINARY")

// RunTests builds the unskew binary unless UNSKEW_BINARY is set, and returns the exit code of
// m.Run.
func RunTests(m *testing.M) int {
	if binary != "" {
		return m.Run()
	}
	directory, err := os.MkdirTemp("", "unskew-test-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(directory)
	binary = filepath.Join(directory, "unskew")
	if out, err := exec.Command("go", "build", "-o", binary, "github.com/unskew/unskew/cmd/unskew").CombinedOutput(); err != nil {
		log.Fatalf("%v: %s", err, out)
	}
	return m.Run()
}

// TryCommand runs unskew with args and --json, and decodes its output into reply. Unless args
// contains --server, the command uses a new temporary registry.
func TryCommand(t testing.TB, reply any, args ...string) error {
	cmd := exec.CommandContext(t.Context(), binary, append(args, "--json")...)
	var stderr bytes.Buffer
	cmd.Env = append(os.Environ(), "XDG_DATA_HOME="+t.TempDir())
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%w: %s", err, &stderr)
	}
	return json.Unmarshal(out, reply)
}

// RunCommand calls TryCommand with reply and args, and fails the test on an error.
func RunCommand(t testing.TB, reply any, args ...string) {
	t.Helper()
	if err := TryCommand(t, reply, args...); err != nil {
		t.Fatalf("%q: %v", args, err)
	}
}

// Server contains the gRPC address and the HTTP base URL of a process from StartServer.
type Server struct{ GRPC, URL string }

// StartServer runs unskew with args, a command that starts a server, on loopback ports, and
// returns its addresses. The process is stopped when the test ends.
func StartServer(t testing.TB, args ...string) (server Server) {
	cmd := exec.CommandContext(t.Context(), binary, append(args, "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0", "--json")...)
	cmd.Env = append(os.Environ(), "XDG_DATA_HOME="+t.TempDir())
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for lines := json.NewDecoder(out); server.URL == ""; {
		if err := lines.Decode(&server); err != nil {
			t.Fatalf("%q did not start: %v", args, err)
		}
	}
	return server
}
