package auth

import (
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/workflow/access"
)

// AuthenticateHTTP returns the caller of r. A server with no tokens rejects cross-origin
// requests, detected by the Origin and Sec-Fetch-Site headers, and DNS rebinding, detected
// by the Host header.
func (a *Authenticator) AuthenticateHTTP(r *http.Request) (*access.Caller, error) {
	if !a.HasTokens() {
		if !IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			return nil, errcode.Denied.Errorf("this server has no tokens, so it answers only to localhost and loopback addresses")
		}
		origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
		if _, host, _ := strings.Cut(origin, "://"); origin != "" && host != r.Host || site == "cross-site" || site == "same-site" {
			return nil, errcode.Denied.Errorf("this server has no tokens, so it refuses requests from pages on other origins")
		}
	}
	return a.authenticateHeader(r.Context(), r.Header.Get("Authorization"))
}

// IsLoopback reports whether host is "localhost", ignoring case, or a loopback IP address.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
