package sparksql

import (
	"context"
	"regexp"
)

// Session executes the read-only Spark SQL statements that OpenTable and Table.Profile
// generate.
type Session interface {
	// Query returns the rows of sql, with each value as text.
	Query(ctx context.Context, sql string) ([][]string, error)
	// MatchQueryResult reports whether the single value that sql returns matches the regular
	// expression pattern. The value can contain secrets, so an implementation need not
	// transfer it.
	MatchQueryResult(ctx context.Context, sql, pattern string) (bool, error)
	// GetSaltSQL returns a SQL expression for a random string that salts the row sample's hashes. The
	// string's value is never sent to unskew.
	GetSaltSQL() string
}

// Compressor is an optional interface of a Session that can compress query results on the
// client, so that column values are not sent to unskew.
type Compressor interface {
	// QueryAndCompress returns the rows of sql without their last column, which is NULL or bytes
	// in hexadecimal. It appends one row with the number of those values that are not NULL, their
	// total size, and their size after they are concatenated and compressed with LZ4 in blocks of
	// spark.ShuffleBlockBytes.
	QueryAndCompress(ctx context.Context, sql string) ([][]string, error)
}

// Querier adapts a query function, such as connect.Session.Query, to Session.
type Querier func(ctx context.Context, sql string) ([][]string, error)

// Query implements Session.
func (q Querier) Query(ctx context.Context, sql string) ([][]string, error) { return q(ctx, sql) }

// MatchQueryResult implements Session.
func (q Querier) MatchQueryResult(ctx context.Context, sql, pattern string) (bool, error) {
	rows, err := q(ctx, sql)
	if err != nil || len(rows) != 1 || len(rows[0]) != 1 {
		return false, err
	}
	return regexp.MatchString(pattern, rows[0][0])
}

// GetSaltSQL implements Session.
func (Querier) GetSaltSQL() string { return clusterSaltSQL }

// clusterSaltSQL is the SQL expression for a random salt that is generated on the cluster. It
// selects from VALUES, so evaluating it starts no Spark job.
const clusterSaltSQL = "(SELECT uuid() FROM VALUES (0))"
