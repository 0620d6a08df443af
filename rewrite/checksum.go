package rewrite

import (
	"fmt"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/schema"
)

// The SparkChecksum constants are the Spark SQL templates for GenerateChecksumSQL. The
// Python client's templates are generated from these constants.
const (
	// SparkChecksumScalar is the template of the hash arguments for the scalar column {column}.
	// xxhash64 skips NULL arguments, so isnull distinguishes (NULL, 1) from (1, NULL).
	SparkChecksumScalar = "isnull({column}), {column}"

	// SparkChecksumNested is the template of the hash arguments for the nested or variant column
	// {column}. The value is hashed as JSON, because xxhash64 rejects maps and variants and
	// skips NULLs at any depth.
	SparkChecksumNested = "isnull({column}), to_json(named_struct('v', {column}), map('ignoreNullFields', 'false', " +
		"'timestampFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSSXXX', 'timestampNTZFormat', 'yyyy-MM-dd HH:mm:ss.SSSSSS'))"

	// SparkChecksumAggregates is the select list that returns the row count and, as a
	// string, the sum of the row hashes. {values} is the hash arguments of every column,
	// separated by commas.
	SparkChecksumAggregates = "count(*), CAST(coalesce(sum(CAST(xxhash64({values}) AS DECIMAL(20,0))), 0) AS STRING)"
)

// duckDBChecksumAggregates is the DuckDB equivalent of SparkChecksumAggregates. DuckDB's
// hash combines its last argument by XOR, so the result is hashed again to mix those bits
// before the sum.
const duckDBChecksumAggregates = "count(*), CAST(coalesce(sum(hash(hash({values}))), 0) AS STRING)"

// GenerateChecksumSQL returns a query in dialect d with one row of two values: the row count
// of relation and, as a string, the sum of each row's 64-bit hash of columns. The sum is
// independent of row order. It changes if a row is dropped, duplicated or modified, or if a
// NULL moves to a different column.
//
// If asText is set, values are cast to strings first, for comparison with a CSV file.
func GenerateChecksumSQL(d sqlgen.Dialect, relation string, columns []OutputColumn, asText bool) string {
	arguments := sqlgen.FormatItems(columns, func(c OutputColumn) string { return formatChecksumArguments(d, c.Column, asText) })
	aggregates := d.SelectSyntax(SparkChecksumAggregates, duckDBChecksumAggregates)
	selectList := strings.ReplaceAll(aggregates, "{values}", strings.Join(arguments, ", "))
	return fmt.Sprintf("SELECT %s FROM %s AS %s", selectList, relation, rowAlias)
}

// formatChecksumArguments returns the row hash arguments for column in dialect d. If asText
// is true, the column is cast to a string first.
func formatChecksumArguments(d sqlgen.Dialect, column schema.Column, asText bool) string {
	value := d.QuoteIdentifier(column.Name)
	if asText || d == sqlgen.DuckDB && column.Unhashable {
		value = schema.Type{Kind: schema.Text}.FormatCast(d, value)
	}
	switch {
	case d == sqlgen.DuckDB:
		return value
	case !asText && (column.Unhashable || column.Type.Kind == schema.Other):
		return strings.ReplaceAll(SparkChecksumNested, "{column}", value)
	}
	return strings.ReplaceAll(SparkChecksumScalar, "{column}", value)
}
