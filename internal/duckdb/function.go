package duckdb

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"

	driver "github.com/duckdb/duckdb-go/v2"
)

// TextFunction is a scalar SQL function whose arguments and result are VARCHAR. Each value is a
// string, or nil for NULL. DuckDB calls it from several threads at once.
type TextFunction func(arguments []sqldriver.Value) (any, error)

// RegisterFunction makes function available to every connection of db, under name.
func RegisterFunction(ctx context.Context, db *sql.DB, name string, function TextFunction) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	return errors.Join(driver.RegisterScalarUDF(conn, name, function), conn.Close())
}

// Config implements driver.ScalarFunc.
func (TextFunction) Config() driver.ScalarFuncConfig {
	varchar, _ := driver.NewTypeInfo(driver.TYPE_VARCHAR) // NewTypeInfo fails only for a nested or unsupported type
	return driver.ScalarFuncConfig{VariadicTypeInfo: varchar, ResultTypeInfo: varchar, SpecialNullHandling: true}
}

// Executor implements driver.ScalarFunc.
func (f TextFunction) Executor() driver.ScalarFuncExecutor {
	return driver.ScalarFuncExecutor{RowExecutor: driver.RowExecutorFn(f)}
}
