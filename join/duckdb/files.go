package duckdb

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
)

// maxRowBytes is the maximum size of a CSV line in bytes. It is passed to read_csv as
// max_line_size and buffer_size.
const maxRowBytes = 16 << 20

// formatReadParquet returns a read_parquet call for the files at paths, which must have the
// same schema.
func formatReadParquet(paths []string) string {
	return formatReadCall("read_parquet", paths, []string{"union_by_name = false"})
}

// formatReadCSV returns the relation that reads the CSV files at paths in strict mode, with
// the names in columns, type VARCHAR and no auto-detection. Each element of options has the
// form "name = value".
func formatReadCSV(paths, columns []string, options ...string) string {
	types := sqlgen.FormatItems(columns, func(name string) string { return dialect.QuoteString(name) + ": 'VARCHAR'" })
	return formatReadCall("read_csv", paths, append(options, "columns = {"+strings.Join(types, ", ")+"}",
		`auto_detect = false, delim = ',', quote = '"', escape = '"', new_line = '\n', allow_quoted_nulls = false`,
		fmt.Sprint("strict_mode = true, compression = 'none', max_line_size = ", maxRowBytes, ", buffer_size = ", maxRowBytes)))
}

func formatReadCall(function string, paths, options []string) string {
	quotedPaths := strings.Join(sqlgen.FormatItems(paths, dialect.QuoteString), ", ")
	return fmt.Sprintf("%s([%s], hive_partitioning = false, %s)", function, quotedPaths, strings.Join(options, ", "))
}

// FormatCopy returns the statement that writes the rows of query to path, as CSV or
// Parquet. For Parquet, the key-value pairs in metadata are written to the footer.
func FormatCopy(query, path string, isCSV bool, metadata map[string]string) string {
	format := "parquet"
	if isCSV {
		format = "csv, HEADER true"
	} else if len(metadata) > 0 {
		pairs := sqlgen.FormatItems(slices.Sorted(maps.Keys(metadata)), func(key string) string {
			return dialect.QuoteString(key) + ": " + dialect.QuoteString(metadata[key])
		})
		format += ", KV_METADATA {" + strings.Join(pairs, ", ") + "}"
	}
	return fmt.Sprintf("COPY (%s) TO %s (FORMAT %s, USE_TMP_FILE false)", query, dialect.QuoteString(path), format)
}
