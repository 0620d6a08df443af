package csv

import (
	"bytes"
	"context"
	"os"

	"github.com/unskew/unskew/internal/duckdb"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/scratch"
	"github.com/unskew/unskew/source"
)

// sniffDelimiter detects the delimiter of head with DuckDB's sniff_csv. If hasQuotes is
// false, quotes are treated as literal characters. Only the delimiter is used, because
// sniff_csv skips rows with a different field count and misdetects comment and quote
// characters. If sniff_csv finds fewer than 2 columns, the result is a comma.
func sniffDelimiter(ctx context.Context, head []byte, hasQuotes bool) (string, error) {
	// sniff_csv fails on mixed line endings and on invalid UTF-8, so replace both.
	head = bytes.ToValidUTF8(bytes.ReplaceAll(head, []byte("\r"), []byte("\n")), []byte("?"))
	if !hasQuotes {
		head = bytes.ReplaceAll(head, []byte(`"`), []byte("?"))
	}
	reserved, err := scratch.ReservePath(os.TempDir())
	if err != nil {
		return "", source.WrapScratchError(err)
	}
	defer reserved.Remove() //nolint:errcheck // if Remove fails, a later scratch cleanup deletes the file
	path := reserved.Path
	if err := os.WriteFile(path, head, 0o600); err != nil {
		return "", source.WrapScratchError(err)
	}
	db, err := duckdb.Open(ctx, duckdb.Config{AllowedPaths: []string{path}, Threads: 1})
	if err != nil {
		return "", errcode.Internal.Errorf("%w", err)
	}
	defer db.Close()
	for _, ignoreErrors := range []bool{false, true} {
		var delimiter string
		var columns int
		err := db.QueryRowContext(ctx, `SELECT Delimiter, len(Columns) FROM sniff_csv(?,
			quote = '"', escape = '"', comment = '', all_varchar = true, ignore_errors = ?)`, path, ignoreErrors).Scan(&delimiter, &columns)
		if err == nil && columns > 1 && checkDelimiter(delimiter) == nil {
			return delimiter, nil
		}
	}
	return ",", ctx.Err()
}
