package connect

import (
	"cmp"
	"net"
	"net/url"
	"strings"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/unskew/unskew/internal/errcode"
)

const defaultPort = "15002"

// Address contains the host and port, user ID, TLS setting and gRPC headers for connecting
// to a Spark Connect server.
type Address struct {
	host    string
	user    string
	tls     bool
	headers metadata.MD
}

// ParseAddress parses text as a Spark Connect connection string:
// sc://HOST[:PORT][/;NAME=VALUE...]. It interprets the parameters token, use_ssl and
// user_id, and stores the remaining parameters as gRPC headers. A token enables TLS unless
// the host is loopback. Errors never quote text, which may contain a secret.
func ParseAddress(text string) (Address, error) {
	errSyntax := errcode.Invalid.Errorf("the Spark Connect address must have the form sc://HOST:PORT or sc://HOST:PORT/;token=TOKEN")
	base, parameters, _ := strings.Cut(text, ";")
	u, err := url.Parse(strings.TrimSuffix(base, "/"))
	if err != nil || u.Scheme != "sc" || u.Hostname() == "" || u.Path != "" || u.User != nil {
		return Address{}, errSyntax
	}
	a := Address{host: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), defaultPort)), user: "unskew", headers: metadata.MD{}}
	for parameter := range strings.FieldsFuncSeq(parameters, func(r rune) bool { return r == ';' }) {
		name, escaped, ok := strings.Cut(parameter, "=")
		value, err := url.PathUnescape(escaped)
		if err != nil || !ok {
			return Address{}, errSyntax
		}
		switch name {
		case "use_ssl":
			a.tls = a.tls || strings.EqualFold(value, "true")
		case "user_id":
			a.user = value
		case "token":
			a.headers.Set("authorization", "Bearer "+value)
			a.tls = a.tls || u.Hostname() != "localhost" && !net.ParseIP(u.Hostname()).IsLoopback()
		default:
			a.headers.Set(name, value)
		}
	}
	return a, nil
}

// String returns the address as sc://HOST:PORT. It omits the parameters, which may contain
// secrets.
func (a Address) String() string { return "sc://" + a.host }

func (a Address) newCredentials() credentials.TransportCredentials {
	if a.tls {
		return credentials.NewTLS(nil)
	}
	return insecure.NewCredentials()
}
