// Package gateway serves the API over HTTP. It forwards each request over gRPC, so that both
// protocols are authorized, logged and counted by the same interceptor. New returns the
// handler.
package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/protobuf/proto"

	"github.com/unskew/unskew/internal/errcode"
	spec "github.com/unskew/unskew/proto"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/server/auth"
)

// RegisterRoutes adds one service's HTTP routes to a mux. The generated Register...Handler
// functions have this type.
type RegisterRoutes func(context.Context, *runtime.ServeMux, *grpc.ClientConn) error

// Config contains the gateway's gRPC connection, routes and non-API handlers.
type Config struct {
	Conn          *grpc.ClientConn
	Routes        []RegisterRoutes
	Authenticator *auth.Authenticator
	Log           *slog.Logger
	// MaxBodyBytes is the maximum size, in bytes, of a request body. It does not apply to the
	// :upload routes.
	MaxBodyBytes int64
	// Metrics serves /metrics. The request's context contains the authenticated access.Caller.
	Metrics http.Handler
	// Page serves the web page at all paths without an API route. It requires no authentication.
	Page http.Handler
}

type gateway struct {
	Config
	mux       *runtime.ServeMux
	marshaler runtime.Marshaler
}

// New returns the HTTP handler for config.Routes, uploads, health checks, metrics, the
// OpenAPI document and the web page.
func New(ctx context.Context, config Config) (http.Handler, error) {
	g := &gateway{Config: config, marshaler: newMarshaler()}
	installStrictQueryParser()
	g.mux = runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, g.marshaler),
		runtime.WithUnescapingMode(runtime.UnescapingModeAllExceptReserved),
		runtime.WithIncomingHeaderMatcher(matchNoHeader), // grpc-gateway forwards Authorization regardless of the matcher
		runtime.WithOutgoingHeaderMatcher(matchNoHeader),
		runtime.WithDisablePathLengthFallback(),
		runtime.WithDisableHTTPMethodOverride(),
		runtime.WithWriteContentLength(),
		runtime.WithForwardResponseOption(setRevisionETag),
		runtime.WithHealthzEndpoint(grpc_health_v1.NewHealthClient(config.Conn)),
	)
	err := errors.Join(
		g.handleUpload("/v1/tables/{table}", pb.ProfileService_StreamRows_FullMethodName, g.uploadTable),
		g.handleUpload("/v1/applications", pb.DiagnosisService_DiagnoseUpload_FullMethodName, g.uploadEventLog),
	)
	for _, register := range config.Routes {
		err = errors.Join(err, register(ctx, g.mux, config.Conn))
	}

	openAPI := g.requireAuthentication(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, spec.OpenAPI)
	}))
	rpcs, metrics := g.requireAuthentication(http.HandlerFunc(g.serveRPC)), g.requireAuthentication(config.Metrics)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		switch path := r.URL.Path; {
		case strings.HasPrefix(path, "/v1/"):
			rpcs.ServeHTTP(w, r)
		case path == "/healthz":
			g.mux.ServeHTTP(w, r)
		case path == "/metrics":
			metrics.ServeHTTP(w, r)
		case path == "/openapi.json":
			openAPI.ServeHTTP(w, r)
		default:
			config.Page.ServeHTTP(w, r)
		}
	}), err
}

func matchNoHeader(string) (string, bool) { return "", false }

func (g *gateway) writeError(w http.ResponseWriter, r *http.Request, err error) {
	runtime.HTTPError(r.Context(), g.mux, g.marshaler, w, r, api.API.NewStatus(err))
}

// requireAuthentication returns a handler that calls next with the request's access.Caller
// in its context. It rejects an unauthenticated request before reading the body.
func (g *gateway) requireAuthentication(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store") // responses contain hot key values, which are customer data
		caller, err := g.Authenticator.AuthenticateHTTP(r)
		if err != nil {
			g.Log.Info("request refused", "cause", api.DescribeCause(err), "peer", r.RemoteAddr)
			g.writeError(w, r, err)
			return
		}
		next.ServeHTTP(w, r.WithContext(auth.WithCaller(r.Context(), caller)))
	})
}

func (g *gateway) serveRPC(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.EscapedPath(), uploadVerb) {
		if r.ContentLength > g.MaxBodyBytes {
			g.writeError(w, r, errcode.Limit.Errorf("the body exceeds the message size limit of %d bytes; "+
				"send a table to /v1/tables/{table}:upload", g.MaxBodyBytes))
			return
		}
		r.Body = http.MaxBytesReader(w, r.Body, g.MaxBodyBytes)
	}
	if tags := r.Header.Get("If-None-Match"); tags != "" {
		r = r.WithContext(context.WithValue(r.Context(), ifNoneMatchKey{}, tags))
	}
	g.mux.ServeHTTP(w, r)
}

// ifNoneMatchKey is the context key of a request's If-None-Match header.
type ifNoneMatchKey struct{}

// setRevisionETag sets the ETag header of a GetHotKeys reply from its Revision and
// CreateTime, and writes status 304 if If-None-Match matches. The ETag is weak because
// Profile.Age can differ between replies for one revision.
func setRevisionETag(ctx context.Context, w http.ResponseWriter, reply proto.Message) error {
	if method, _ := runtime.RPCMethod(ctx); method != pb.ProfileService_GetHotKeys_FullMethodName {
		return nil
	}
	p := reply.(*pb.Profile)
	tag := fmt.Sprintf(`"%d-%x"`, p.Revision, p.CreateTime.AsTime().UnixNano())
	w.Header().Set("ETag", "W/"+tag)
	if known, _ := ctx.Value(ifNoneMatchKey{}).(string); known == "*" || strings.Contains(known, tag) {
		w.WriteHeader(http.StatusNotModified)
	}
	return nil
}
