package auth

import (
	"context"
	"net"
	"os"
	"sync"

	"google.golang.org/grpc/stats"

	"github.com/unskew/unskew/internal/errcode"
)

type peerCheckKey struct{}

// WithConnection returns the context for calls over the TCP connection from remote to local,
// which checkPeer uses to verify the peer's user ID. A context without a connection is
// treated as an in-process call.
func WithConnection(ctx context.Context, local, remote net.Addr) context.Context {
	return context.WithValue(ctx, peerCheckKey{}, sync.OnceValue(func() error {
		const hint = "set UNSKEW_TOKEN, or list tokens in --config, when starting it"
		userID, err := findPeerUser(local.(*net.TCPAddr).AddrPort(), remote.(*net.TCPAddr).AddrPort())
		if err != nil {
			return errcode.Denied.Errorf("this server has no tokens, and cannot tell which user is calling (%w); %s", err, hint)
		}
		if userID != os.Geteuid() {
			return errcode.Denied.Errorf("this server has no tokens, so it answers only the user who started it; to share it, %s", hint)
		}
		return nil
	}))
}

// checkPeer returns a Denied error if the peer user ID of the connection in ctx is unknown
// or differs from the server's effective user ID. It returns nil if ctx has no connection.
func checkPeer(ctx context.Context) error {
	if check, ok := ctx.Value(peerCheckKey{}).(func() error); ok {
		return check()
	}
	return nil
}

// ConnectionTagger is a gRPC stats.Handler that calls WithConnection on the context of each
// new connection.
type ConnectionTagger struct{}

// TagConn implements stats.Handler. It calls WithConnection with info.LocalAddr and
// info.RemoteAddr.
func (ConnectionTagger) TagConn(ctx context.Context, info *stats.ConnTagInfo) context.Context {
	return WithConnection(ctx, info.LocalAddr, info.RemoteAddr)
}

// TagRPC implements stats.Handler. It returns ctx unchanged.
func (ConnectionTagger) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context { return ctx }

// HandleConn implements stats.Handler as a no-op.
func (ConnectionTagger) HandleConn(context.Context, stats.ConnStats) {}

// HandleRPC implements stats.Handler as a no-op.
func (ConnectionTagger) HandleRPC(context.Context, stats.RPCStats) {}
