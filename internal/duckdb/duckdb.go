// Package duckdb opens a sandboxed embedded DuckDB. The database installs and loads no
// extension, accesses only the files in its Config, and cannot be reconfigured.
//
//	db, err := duckdb.Open(ctx, duckdb.Config{AllowedPaths: []string{path}})
//	...
//	_, err = db.ExecContext(ctx, statement)
//	return duckdb.TranslateError(err)
package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	driver "github.com/duckdb/duckdb-go/v2"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/sqlgen"
)

// Config specifies the file access, memory limit, thread count and time zone of the database
// that Open starts.
type Config struct {
	// AllowedPaths and AllowedDirectories list the only files and directories that the database
	// may read or write.
	AllowedPaths, AllowedDirectories []string
	// MemoryLimit is the memory limit in bytes, or 0 for DuckDB's default of 80% of system
	// memory.
	MemoryLimit int64
	// TempDir is the spill directory. If it is empty, spilling is disabled.
	TempDir string
	// Threads is the number of DuckDB worker threads, or 0 for one per CPU core.
	Threads int
	// UTC sets the session time zone to UTC instead of the system time zone.
	UTC bool
}

const dsn = ":memory:?autoinstall_known_extensions=false&autoload_known_extensions=false&allow_community_extensions=false"

// Open starts an in-memory DuckDB database with the settings in config. Startup latency is
// tens of milliseconds. Cancelling a query's context interrupts the query. The order of
// result rows is unspecified.
func Open(ctx context.Context, config Config) (*sql.DB, error) {
	connector, err := driver.NewConnector(dsn, nil)
	if err != nil {
		return nil, fmt.Errorf("starting DuckDB: %w", err)
	}
	db := sql.OpenDB(connector)
	if _, err := db.ExecContext(ctx, config.formatSettings()); err != nil {
		return nil, errors.Join(fmt.Errorf("configuring DuckDB: %w", err), db.Close())
	}
	return db, nil
}

// formatSettings returns the SET GLOBAL statements that apply c. enable_external_access and
// lock_configuration must be set last, because they prevent changes to the other settings.
func (c Config) formatSettings() string {
	var settings []string
	if c.MemoryLimit > 0 {
		settings = append(settings, fmt.Sprintf("memory_limit = '%dB'", c.MemoryLimit))
	}
	if c.Threads > 0 {
		settings = append(settings, fmt.Sprintf("threads = %d", c.Threads))
	}
	if c.UTC {
		settings = append(settings, "TimeZone = 'UTC'")
	}
	settings = append(settings,
		"preserve_insertion_order = false",
		"temp_directory = "+sqlgen.DuckDB.QuoteString(c.TempDir),
		"allowed_paths = "+formatList(c.AllowedPaths),
		"allowed_directories = "+formatList(c.AllowedDirectories),
		"enable_external_access = false",
		"lock_configuration = true")
	return "SET GLOBAL " + strings.Join(settings, "; SET GLOBAL ")
}

func formatList(texts []string) string {
	return "[" + strings.Join(sqlgen.FormatItems(texts, sqlgen.DuckDB.QuoteString), ", ") + "]"
}

// TranslateError attaches an errcode.Code to err if it is a DuckDB error, and otherwise
// returns err unchanged. It keeps only the first line of the message, because later lines
// quote the SQL, which can contain key values.
func TranslateError(err error) error {
	e, ok := errors.AsType[*driver.Error](err)
	if !ok {
		return err
	}
	code := errcode.Internal
	switch e.Type {
	case driver.ErrorTypeConversion, driver.ErrorTypeInvalidInput, driver.ErrorTypeOutOfRange, driver.ErrorTypeNotImplemented:
		code = errcode.Invalid
	case driver.ErrorTypeOutOfMemory:
		code = errcode.Limit
	case driver.ErrorTypePermission:
		code = errcode.Denied
	}
	firstLine, _, _ := strings.Cut(e.Msg, "\n")
	return code.Errorf("%s", firstLine)
}
