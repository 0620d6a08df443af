// Package cluster opens a caller's tables on the server's Spark cluster, and confines
// the caller to the locations that the server allows.
//
//	session, err := sparkCluster.OpenSession(caller)
//	...
//	defer session.Close()
//	table, err := session.OpenTable(ctx, "table:sales.orders", options)
//
// A Cluster is safe for concurrent use. A Session is not.
package cluster

import (
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/spark/connect"
	"github.com/unskew/unskew/workflow/access"
)

// Config identifies a cluster and the locations that callers may use on it.
type Config struct {
	// Address is a Spark Connect connection string, or empty if there is no cluster.
	Address string `yaml:"address"`
	// Allow lists the prefixes that callers may use besides the data roots: catalog
	// tables as table:sales. and URLs as hdfs://namenode/data/.
	Allow []string `yaml:"allow"`
}

// Cluster contains the address of a Spark Connect server, and the table and path prefixes
// that callers may use on it.
type Cluster struct {
	address         connect.Address
	allowedPrefixes []string
	// serverRoots contains the server's data roots. A token may be restricted to a subset.
	serverRoots *source.Roots
	// onReleaseError is called if Spark does not confirm that it has released a session.
	onReleaseError func(error)
}

// New validates config and returns a Cluster, without connecting to it. serverRoots is the
// server's data roots, and onReleaseError is called if releasing a session fails.
func New(config Config, serverRoots *source.Roots, onReleaseError func(error)) (*Cluster, error) {
	for _, prefix := range config.Allow {
		if IsLocalPath(prefix) {
			return nil, errcode.Invalid.Errorf("%s accepts table:PREFIX or a URL, and %q is neither; allow a directory with %s",
				option.SparkAllow, prefix, option.DataRoot)
		}
	}
	address, err := connect.ParseAddress(config.Address)
	if err != nil {
		return nil, err
	}
	return &Cluster{address: address, allowedPrefixes: config.Allow, serverRoots: serverRoots, onReleaseError: onReleaseError}, nil
}

// Session is a Spark Connect session that serves one request, and opens only the locations
// that its caller may read.
type Session struct {
	*connect.Session
	cluster *Cluster
	caller  *access.Caller
	// viewCount is the number of temporary views created so far, and the suffix of the next
	// view's name.
	viewCount int
	// listedTables contains the tables opened by the local reader. Session.Close releases them.
	listedTables []source.Table
}

// OpenSession returns a new Session on c that authorizes each table location for caller.
func (c *Cluster) OpenSession(caller *access.Caller) (*Session, error) {
	session, err := c.address.Open()
	if err != nil {
		return nil, err
	}
	return &Session{Session: session, cluster: c, caller: caller}, nil
}

// Close releases s.listedTables and the Spark session. If the session release fails, Close
// calls onReleaseError, and the session later expires on the cluster.
func (s *Session) Close() {
	for _, table := range s.listedTables {
		table.Close()
	}
	if err := s.Session.Close(); err != nil {
		s.cluster.onReleaseError(err)
	}
}
