package main

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"testing"

	unskew "github.com/unskew/unskew/clients/go"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/server"
)

// serverProcess is an unskew server that runs in the child process cmd, with a gRPC Client
// connected to addresses.GRPC.
type serverProcess struct {
	*unskew.Client
	cmd       *exec.Cmd
	stdin     io.Closer
	addresses server.Addresses
}

func startServer(t *testing.T, args ...string) *serverProcess {
	return startServingCommand(t, append([]string{"serve", "--exit-with-stdin", "--log-level", "error"}, args...)...)
}

// startServingCommand starts the command line args as a subprocess that listens on loopback,
// with TMPDIR set to the working directory. The process is killed when the test ends.
func startServingCommand(t *testing.T, args ...string) *serverProcess {
	t.Helper()
	c := &serverProcess{cmd: exec.Command(testutil.Must(os.Executable()), append(args, "--json", "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0")...)}
	c.cmd.Env = []string{runAsCommandVariable + "=1", "GORACE=atexit_sleep_ms=0", "TMPDIR=" + testutil.Must(os.Getwd())}
	c.cmd.Stderr = t.Output()
	c.stdin = testutil.Must(c.cmd.StdinPipe())
	stdout := testutil.Must(c.cmd.StdoutPipe())
	testutil.Must(0, c.cmd.Start())
	t.Cleanup(c.kill)
	if err := json.NewDecoder(stdout).Decode(&c.addresses); err != nil {
		t.Fatalf("the server did not start: %v", err)
	}
	c.Client = testutil.Must(unskew.Dial(c.addresses.GRPC, unskew.Options{}))
	return c
}

func (c *serverProcess) kill() {
	// Ignore the errors, because Kill and Wait both fail if the process has already exited.
	_ = c.cmd.Process.Kill()
	_ = c.cmd.Wait()
	if c.Client != nil {
		c.Close()
	}
}
