// Package auth authenticates requests, and maps each token to an access.Caller with that
// token's permissions.
//
// The server's interceptor calls AuthorizeRPC and WithCaller, so a handler only calls:
//
//	caller := auth.GetCaller(ctx)
package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"path/filepath"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/workflow/access"
)

type callerKey struct{}

// WithCaller returns a copy of ctx that contains caller, which GetCaller retrieves.
func WithCaller(ctx context.Context, caller *access.Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// GetCaller returns the access.Caller that WithCaller stored in ctx: the caller of the RPC
// or, in a job, its submitter. It panics if ctx has none.
func GetCaller(ctx context.Context) *access.Caller { return ctx.Value(callerKey{}).(*access.Caller) }

// Token is a bearer token's name, secret and access restrictions.
type Token struct {
	Name     string
	Secret   string
	ReadOnly bool
	Prefix   string
	// DataRoots restricts the token to a subset of the server's data roots. A token with a
	// Prefix and no DataRoots can access no file, because a file could contain any table's rows.
	DataRoots []string
}

// Authenticator maps a server's bearer tokens to their access.Caller values. It is
// immutable.
type Authenticator struct {
	// serverCaller is the access.Caller that has all of the server's data roots and no token.
	serverCaller *access.Caller
	// callers maps the SHA-256 hash of each Token.Secret to the token's access.Caller.
	callers map[[sha256.Size]byte]*access.Caller
	// protectedFiles lists the paths that no caller may read or overwrite, such as the registry
	// file.
	protectedFiles []string
}

// NewUnconfinedAuthenticator returns an Authenticator with no access restrictions, for an in-process
// server.
func NewUnconfinedAuthenticator() *Authenticator {
	return &Authenticator{serverCaller: new(access.Caller)}
}

// NewAuthenticator returns an Authenticator for tokens that restricts every caller to
// dataRoots, excluding protectedFiles. If tokens is empty, it accepts only the server's
// operating system user.
func NewAuthenticator(tokens []Token, dataRoots, protectedFiles []string) (*Authenticator, error) {
	a := &Authenticator{serverCaller: new(access.Caller), callers: make(map[[sha256.Size]byte]*access.Caller), protectedFiles: protectedFiles}
	if err := a.setRoots(a.serverCaller, dataRoots); err != nil {
		return nil, err
	}
	for _, token := range tokens {
		if err := a.addToken(token); err != nil {
			return nil, errcode.Invalid.Errorf("token %q: %w", token.Name, err)
		}
	}
	return a, nil
}

func (a *Authenticator) addToken(token Token) error {
	if err := access.CheckName("token name", token.Name); err != nil {
		return err
	}
	if token.Secret == "" || strings.ContainsFunc(token.Secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errcode.Invalid.Errorf("its secret must be printable ASCII with no spaces, and not empty")
	}
	secretHash := sha256.Sum256([]byte(token.Secret))
	if _, err := a.FindCaller(token.Name); err == nil || a.callers[secretHash] != nil {
		return errcode.Invalid.Errorf("another token has the same name or secret")
	}
	caller := &access.Caller{
		Name: token.Name, ReadOnly: token.ReadOnly, TablePrefix: token.Prefix,
		Roots: a.serverCaller.Roots, LocalRoot: a.serverCaller.LocalRoot,
	}
	a.callers[secretHash] = caller
	if token.Prefix == "" && len(token.DataRoots) == 0 {
		return nil
	}
	var roots []string
	for _, root := range token.DataRoots {
		resolved, err := a.serverCaller.Roots.Resolve(root)
		if err != nil {
			return err
		}
		roots = append(roots, resolved)
	}
	return a.setRoots(caller, roots)
}

// setRoots sets caller.Roots to roots, which are local directories and object store
// prefixes, and caller.LocalRoot to the absolute path of the first local directory.
func (a *Authenticator) setRoots(caller *access.Caller, roots []string) (err error) {
	caller.LocalRoot = ""
	for _, root := range roots {
		if _, isRemote := source.ParseObjectURL(root); !isRemote {
			directory, _ := filepath.Abs(root) // source.NewRoots below returns the same error
			caller.LocalRoot = cmp.Or(caller.LocalRoot, directory)
		}
	}
	caller.Roots, err = source.NewRoots(roots, a.protectedFiles)
	return err
}

// HasTokens reports whether at least one Token is configured. If so, every API call except a
// health check must send a bearer token.
func (a *Authenticator) HasTokens() bool { return len(a.callers) > 0 }

// authenticateHeader returns the access.Caller of the bearer token in header, the value of
// an Authorization header. If no token is configured, it calls checkPeer on ctx and returns
// a.serverCaller.
func (a *Authenticator) authenticateHeader(ctx context.Context, header string) (*access.Caller, error) {
	if !a.HasTokens() {
		if err := checkPeer(ctx); err != nil {
			return nil, err
		}
		return a.serverCaller, nil
	}
	// The lookup uses the secret's SHA-256 hash, so its timing does not leak any secret.
	scheme, secret, _ := strings.Cut(header, " ")
	if caller := a.callers[sha256.Sum256([]byte(secret))]; caller != nil && strings.EqualFold(scheme, "Bearer") {
		return caller, nil
	}
	return nil, errcode.Unauthenticated.Errorf("the token is missing or wrong; pass %s", option.Token)
}

// GetServerCaller returns the access.Caller that has all of the server's data roots and no
// token, for operations that the server initiates, such as declared schedules.
func (a *Authenticator) GetServerCaller() *access.Caller { return a.serverCaller }

// FindCaller returns the caller of the token called name, or a.serverCaller if name is
// empty. It returns a Denied error for an unknown name.
func (a *Authenticator) FindCaller(name string) (*access.Caller, error) {
	if name == "" {
		return a.serverCaller, nil
	}
	for _, caller := range a.callers {
		if caller.Name == name {
			return caller, nil
		}
	}
	return nil, errcode.Denied.Errorf("the server no longer has token %q", name)
}
