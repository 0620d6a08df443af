package server_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	unskew "github.com/unskew/unskew/clients/go"
	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// testServer is a server.Server on loopback addresses, with a gRPC Client connected to it
// and a buffer of its log output.
type testServer struct {
	*unskew.Client
	t         *testing.T
	config    server.Config
	addresses server.Addresses
	log       *logBuffer
	stop      func()
}

type logBuffer struct {
	sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.Lock()
	defer b.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.Lock()
	defer b.Unlock()
	return b.text.String()
}

var loopback = server.Network{GRPC: "127.0.0.1:0", HTTP: "127.0.0.1:0"}

// addTempPaths returns config with temporary paths for DB and DataRoots, if they are unset.
func addTempPaths(t testing.TB, config server.Config) server.Config {
	if config.DB == "" {
		config.DB = filepath.Join(t.TempDir(), "store.db")
	}
	if config.DataRoots == nil {
		config.DataRoots = []string{t.TempDir()}
	}
	return config
}

func startServer(t *testing.T, config server.Config) *testServer {
	return startServerOnNetwork(t, config, loopback)
}

// startServerOnNetwork starts a server with config on network. Its client uses config.Tokens[0], if
// any.
func startServerOnNetwork(t *testing.T, config server.Config, network server.Network) *testServer {
	t.Helper()
	r := &testServer{t: t, config: addTempPaths(t, config), log: new(logBuffer)}
	r.config.Log = slog.New(slog.NewJSONHandler(r.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	s, err := server.Open(r.config)
	testutil.RequireNoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan server.Addresses), make(chan error, 1)
	go func() { ended <- s.Run(ctx, network, func(at server.Addresses) { ready <- at }) }()
	r.stop = sync.OnceFunc(func() {
		cancel()
		testutil.RequireNoError(t, <-ended)
		testutil.RequireNoError(t, s.Close())
	})
	select {
	case r.addresses = <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	t.Cleanup(r.stop)
	token := ""
	if len(config.Tokens) > 0 {
		token = config.Tokens[0].Secret
	}
	r.Client = r.dialWithToken(token)
	return r
}

func (r *testServer) dialWithToken(token string) *unskew.Client {
	client := testutil.Must(unskew.Dial(r.addresses.GRPC, unskew.Options{Token: token}))
	r.t.Cleanup(func() { client.Close() })
	return client
}

func (r *testServer) restartServer() *testServer {
	r.stop()
	return startServer(r.t, r.config)
}

// sendHTTP sends a request with method, path and body, and returns the response and its
// body. headers contains alternating names and values.
func (r *testServer) sendHTTP(method, path, body string, headers ...string) (*http.Response, string) {
	r.t.Helper()
	req := testutil.Must(http.NewRequest(method, r.addresses.URL+path, strings.NewReader(body)))
	req.Close = true
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
		if headers[i] == "Host" {
			req.Host = headers[i+1]
		}
	}
	reply, err := http.DefaultClient.Do(req)
	testutil.RequireNoError(r.t, err)
	defer reply.Body.Close()
	return reply, string(testutil.Must(io.ReadAll(reply.Body)))
}

func (r *testServer) assertHTTP(status int, text, method, path, body string, headers ...string) string {
	r.t.Helper()
	reply, actual := r.sendHTTP(method, path, body, headers...)
	if reply.StatusCode != status || !strings.Contains(actual, text) {
		r.t.Errorf("%s %.200s returned %d %.500s; expected %d with %q", method, path, reply.StatusCode, actual, status, text)
	}
	return actual
}

func (r *testServer) getJSON(path string, target proto.Message) {
	r.t.Helper()
	testutil.RequireNoError(r.t, protojson.Unmarshal([]byte(r.assertHTTP(http.StatusOK, "", "GET", path, "")), target))
}

// writeDataFile writes content to the relative path name under r.config.DataRoots[0], and
// returns the file's full path.
func (r *testServer) writeDataFile(name, content string) string {
	return writeFile(r.t, r.config.DataRoots[0], name, content)
}

func writeFile(t testing.TB, directory, name, content string) string {
	path := filepath.Join(directory, name)
	testutil.RequireNoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testutil.RequireNoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// buildCSV returns CSV text with the columns k and n. pairs contains alternating values of k
// and their row counts.
func buildCSV(pairs ...any) string {
	text := "k,n\n"
	for i := 0; i < len(pairs); i += 2 {
		text += strings.Repeat(fmt.Sprint(pairs[i], ",1\n"), pairs[i+1].(int))
	}
	return text
}

var keyK = []*pb.Key{{Columns: []string{"k"}}}

func newStreamHeader(table string) *pb.StreamHeader {
	return &pb.StreamHeader{Table: table, Keys: keyK}
}

func newSourceRequest(location string) *pb.ProfileSourceRequest {
	return &pb.ProfileSourceRequest{Source: &pb.Source{Location: location}, Keys: keyK}
}

func (r *testServer) uploadCSV(table, csv string) *pb.Profile {
	r.t.Helper()
	reply, err := r.Upload(r.t.Context(), newStreamHeader(table), strings.NewReader(csv))
	testutil.RequireNoError(r.t, err)
	return reply.Profiles[0]
}

func (r *testServer) getHotKeys(table string) *pb.Profile {
	r.t.Helper()
	p, err := r.GetHotKeys(r.t.Context(), &pb.GetHotKeysRequest{Table: table})
	testutil.RequireNoError(r.t, err)
	return p
}

func (r *testServer) assertRegistryEmpty() {
	r.t.Helper()
	if list := testutil.Must(r.ListProfiles(r.t.Context(), new(pb.ListProfilesRequest))); len(list.Profiles) > 0 {
		r.t.Errorf("the registry contains %v", list.Profiles)
	}
}

func dropValue[T any](_ T, err error) error { return err }

// assertError checks that err has reason, an ErrorReason without its prefix, and contains
// text.
func assertError(t *testing.T, err error, reason, text string) {
	t.Helper()
	if err == nil || unskew.Reason(err).String() != "ERROR_REASON_"+reason || !strings.Contains(err.Error(), text) {
		t.Errorf("unexpected result: %v (%v); expected %s with %q", err, unskew.Reason(err), reason, text)
	}
}

func assertHotKeys(t *testing.T, p *pb.Profile, expected string) {
	t.Helper()
	var actual []string
	for _, hot := range p.HotKeys {
		actual = append(actual, fmt.Sprintf("%s:%d", strings.Join(hot.Key, "|"), hot.Rows))
	}
	if strings.Join(actual, " ") != expected {
		t.Errorf("hot keys are %.300q, expected %.300q", actual, expected)
	}
}
