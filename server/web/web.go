// Package web serves the web page, which is embedded in the binary and calls only the public
// REST API. NewHandler returns its handler.
package web

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"
)

//go:embed static
var static embed.FS

// contentSecurityPolicy restricts the page to same-origin resources. With Trusted Types, the
// browser rejects strings assigned to HTML injection sinks, so a key is always rendered as
// text.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// NewHandler returns the handler for the embedded static files. It requires no token,
// because the files contain no user data.
func NewHandler() http.Handler {
	root, _ := fs.Sub(static, "static") // fs.Sub fails only if the directory name is not a valid path
	files := http.FileServerFS(root)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" && strings.HasSuffix(r.URL.Path, "/") || r.Method != http.MethodGet && r.Method != http.MethodHead {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-cache")
		files.ServeHTTP(w, r)
	})
}
