package workflow

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
)

// ErrQueryPending is returned by an operation that requires the result of the query in
// ReplaySession.Pending.
var ErrQueryPending = errors.New("the caller has not yet run a query")

// Query is a read-only Spark SQL statement that the client executes in its Spark session.
type Query struct {
	// ID is a hash of SQL and Pattern.
	ID string
	// SQL is the statement. It may contain the named parameter :salt, to which the caller binds
	// a random string.
	SQL string
	// Pattern, if set, is a regular expression. The result is then one empty row if
	// Pattern matches the statement's only value, and otherwise no row.
	Pattern string
	// Extract, if true, makes the result one row, whose value is the concatenation of the
	// capture groups of all matches of Pattern.
	Extract bool
	// Compress is true if the client must return the result in the format of
	// sparksql.Compressor.QueryAndCompress.
	Compress bool
}

// ReplaySession is a sparksql.Session for DataFrames that exist only in the client's Spark
// session. It replays the query results in Results, and fails at the first query with no
// entry. The client executes that query and resends the request with the additional result,
// so the server is stateless between calls.
type ReplaySession struct {
	// Results maps the Query.ID of each completed query to its result rows.
	Results map[string][][]string
	// Pending is the query that had no entry in Results, or nil if there was no such query.
	Pending *Query
}

// Query implements sparksql.Session.
func (s *ReplaySession) Query(_ context.Context, sql string) ([][]string, error) {
	return s.replayQuery(Query{SQL: sql})
}

// MatchQueryResult implements sparksql.Session.
func (s *ReplaySession) MatchQueryResult(_ context.Context, sql, pattern string) (bool, error) {
	rows, err := s.replayQuery(Query{SQL: sql, Pattern: pattern})
	return len(rows) > 0, err
}

// ExtractQueryResult returns the concatenation of the capture groups of all matches of pattern
// in the single value that sql returns. The client sends no other part of that value.
func (s *ReplaySession) ExtractQueryResult(_ context.Context, sql, pattern string) (string, error) {
	rows, err := s.replayQuery(Query{SQL: sql, Pattern: pattern, Extract: true})
	return strings.Join(slices.Concat(rows...), ""), err
}

// GetSaltSQL implements sparksql.Session. It returns a named parameter, because Spark plans a
// parameter faster than a subquery.
func (*ReplaySession) GetSaltSQL() string { return ":salt" }

func (s *ReplaySession) replayQuery(query Query) ([][]string, error) {
	sum := sha256.Sum256([]byte(query.SQL + query.Pattern))
	query.ID = hex.EncodeToString(sum[:16])
	rows, ok := s.Results[query.ID]
	if !ok {
		s.Pending = &query
		return nil, ErrQueryPending
	}
	return rows, nil
}

// CompressingSession is a ReplaySession whose client supports Query.Compress.
type CompressingSession struct{ *ReplaySession }

// QueryAndCompress implements sparksql.Compressor.
func (s CompressingSession) QueryAndCompress(_ context.Context, sql string) ([][]string, error) {
	return s.replayQuery(Query{SQL: sql, Compress: true})
}
