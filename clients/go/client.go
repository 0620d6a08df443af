// Package unskew is the Go client of an unskew server. It does not require cgo.
//
// A Client has a method for each RPC, and helpers for operations that consist of several calls
// or messages: Wait, Upload, Rows and Follow. It is safe for concurrent use.
//
//	client, err := unskew.Dial("127.0.0.1:7070", unskew.Options{})
//	if err != nil {
//		return err
//	}
//	defer client.Close()
//	profile, err := client.GetHotKeys(ctx, &pb.GetHotKeysRequest{Table: "orders"})
package unskew

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"math"
	"net"
	"os"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// Client is a gRPC client for all services of one unskew server. It is safe for concurrent
// use.
type Client struct {
	pb.ProfileServiceClient
	pb.JobServiceClient
	pb.ScheduleServiceClient
	pb.StoreServiceClient
	pb.JoinServiceClient
	pb.DiagnosisServiceClient

	conn *grpc.ClientConn
}

// Options configures the authentication and transport security of Dial. By default, TLS is
// enabled unless the address is a loopback address.
type Options struct {
	Token string
	// TLS enables TLS even if the address is a loopback address.
	TLS bool
	// CAFile is the path of PEM certificates to trust instead of the system roots. It implies TLS.
	CAFile string
	// Plaintext disables TLS for a non-loopback address. It is ignored if TLS or CAFile is set.
	Plaintext bool
}

// Dial returns a client of the gRPC server at address, which has the form HOST:PORT, with the
// token and TLS settings in opts. The client connects on the first RPC, and reconnects after a
// connection failure.
func Dial(address string, opts Options) (*Client, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil || strings.Contains(address, "/") {
		return nil, fmt.Errorf("%q is not a server's gRPC address, such as 127.0.0.1:7070", address)
	}
	transport := insecure.NewCredentials()
	isLoopback := host == "localhost" || net.ParseIP(host).IsLoopback()
	if opts.TLS || opts.CAFile != "" || !isLoopback && !opts.Plaintext {
		config, err := loadTLSConfig(opts.CAFile)
		if err != nil {
			return nil, err
		}
		transport = credentials.NewTLS(config)
	}
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: time.Minute}),
		grpc.WithWriteBufferSize(256 << 10),
		grpc.WithDisableServiceConfig(),
	}
	if opts.Token != "" {
		options = append(options, grpc.WithPerRPCCredentials(bearerCredentials{"authorization": "Bearer " + opts.Token}))
	}
	conn, err := grpc.NewClient(address, options...)
	if err != nil {
		return nil, err
	}
	return New(conn), nil
}

// loadTLSConfig returns a configuration that trusts the certificates in caFile, or the system
// roots if caFile is empty.
func loadTLSConfig(caFile string) (*tls.Config, error) {
	if caFile == "" {
		return new(tls.Config), nil
	}
	certificates, err := os.ReadFile(caFile)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	if !config.RootCAs.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s contains no PEM certificate", caFile)
	}
	return config, nil
}

// New returns a Client that sends its RPCs over conn. Client.Close closes conn.
func New(conn *grpc.ClientConn) *Client {
	return &Client{
		ProfileServiceClient:   pb.NewProfileServiceClient(conn),
		JobServiceClient:       pb.NewJobServiceClient(conn),
		ScheduleServiceClient:  pb.NewScheduleServiceClient(conn),
		StoreServiceClient:     pb.NewStoreServiceClient(conn),
		JoinServiceClient:      pb.NewJoinServiceClient(conn),
		DiagnosisServiceClient: pb.NewDiagnosisServiceClient(conn),
		conn:                   conn,
	}
}

// Conn returns the gRPC connection that c uses for every RPC.
func (c *Client) Conn() *grpc.ClientConn { return c.conn }

// Close releases the client's gRPC connection, which cancels all in-flight RPCs.
func (c *Client) Close() error { return c.conn.Close() }

// bearerCredentials implements credentials.PerRPCCredentials. Its entries are added to the
// metadata of every RPC.
type bearerCredentials map[string]string

func (b bearerCredentials) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return b, nil
}

func (bearerCredentials) RequireTransportSecurity() bool { return false }
