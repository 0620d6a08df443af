package server_test

import (
	"context"
	"net"
	"net/http"
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	unskew "github.com/unskew/unskew/clients/go"
	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
	"github.com/unskew/unskew/server/auth"
)

// dialAsNobody connects to address from a TCP socket owned by UID 65534 (nobody). A socket's
// owner is the file system UID of the thread that creates it.
func dialAsNobody(_ context.Context, address string) (net.Conn, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Setfsuid(65534); err != nil {
		return nil, err
	}
	defer func() { testutil.Must(0, unix.Setfsuid(0)) }()
	return net.Dial("tcp", address)
}

func TestTokenlessServerRejectsOtherUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can open a socket as another user")
	}
	httpClient := &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, address string) (net.Conn, error) { return dialAsNobody(ctx, address) },
	}}
	getStatus := func(url string) int {
		request := testutil.Must(http.NewRequest(http.MethodGet, url, nil))
		request.Header.Set("Authorization", "Bearer s3cret")
		response := testutil.Must(httpClient.Do(request))
		response.Body.Close()
		return response.StatusCode
	}

	s := startServer(t, server.Config{})
	s.uploadCSV("t", buildCSV("a", 2))
	conn := testutil.Must(grpc.NewClient(s.addresses.GRPC, grpc.WithContextDialer(dialAsNobody), grpc.WithTransportCredentials(insecure.NewCredentials())))
	defer conn.Close()
	assertError(t, dropValue(unskew.New(conn).GetHotKeys(t.Context(), &pb.GetHotKeysRequest{Table: "t"})), "DENIED", "only the user who started it")
	for _, path := range []string{"/v1/profiles", "/metrics"} {
		if status := getStatus(s.addresses.URL + path); status != http.StatusForbidden {
			t.Errorf("%s without tokens: status %d, expected 403", path, status)
		}
	}

	shared := startServer(t, server.Config{Tokens: []auth.Token{{Name: "team", Secret: "s3cret"}}})
	if status := getStatus(shared.addresses.URL + "/v1/profiles"); status != http.StatusOK {
		t.Errorf("with a token: status %d, expected 200", status)
	}
}
