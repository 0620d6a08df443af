// Package catalog runs the Spark SQL statements that inspect and change a session's
// tables, views and settings. Each function builds its statements and parses their results.
//
//	description, err := catalog.DescribeTable(ctx, session, []string{"sales", "orders"})
//
// A table parameter lists the unquoted parts of the table's name, which this package quotes.
package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
)

// Session executes SQL statements in one Spark session. *connect.Session implements it.
type Session interface {
	// Query executes the statement sql and returns its result rows, with each value formatted as
	// a string.
	Query(ctx context.Context, sql string) ([][]string, error)
}

func executeStatement(ctx context.Context, session Session, sql string) error {
	_, err := session.Query(ctx, sql)
	return err
}

// CreateTable runs CREATE TABLE AS in session to store the result of query as table, in the
// catalog's default file format.
func CreateTable(ctx context.Context, session Session, table []string, query string) error {
	return executeStatement(ctx, session, "CREATE TABLE "+sqlgen.Spark.QuotePath(table)+" AS\n"+query)
}

// RenameTable runs ALTER TABLE in session to rename the table oldName to newName.
func RenameTable(ctx context.Context, session Session, oldName, newName []string) error {
	return executeStatement(ctx, session, "ALTER TABLE "+sqlgen.Spark.QuotePath(oldName)+" RENAME TO "+sqlgen.Spark.QuotePath(newName))
}

// DropTable runs DROP TABLE IF EXISTS for table in session.
func DropTable(ctx context.Context, session Session, table []string) error {
	return executeStatement(ctx, session, "DROP TABLE IF EXISTS "+sqlgen.Spark.QuotePath(table))
}

// WriteDirectory replaces the directory at url with the rows of query, as Parquet files.
func WriteDirectory(ctx context.Context, session Session, url, query string) error {
	return executeStatement(ctx, session, "INSERT OVERWRITE DIRECTORY "+sqlgen.Spark.QuoteString(url)+" USING parquet\n"+query)
}

// CreateFileView creates the temporary view called view over files in format. options
// contains the options of Spark's reader for that format, and must include "path".
func CreateFileView(ctx context.Context, session Session, view, format string, options map[string]string) error {
	pairs := sqlgen.FormatItems(slices.Sorted(maps.Keys(options)), func(name string) string {
		return sqlgen.Spark.QuoteString(name) + " " + sqlgen.Spark.QuoteString(options[name])
	})
	return executeStatement(ctx, session, fmt.Sprintf("CREATE TEMPORARY VIEW %s USING %s OPTIONS (%s)",
		sqlgen.Spark.QuoteIdentifier(view), sqlgen.Spark.QuoteIdentifier(format), strings.Join(pairs, ", ")))
}
