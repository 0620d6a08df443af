// Package duckdb implements join.Engine on an embedded DuckDB. It reads each table with
// the types that Spark would, and writes one Parquet or CSV file.
//
//	engine, err := duckdb.NewEngine(ctx, tables, duckdb.Config{Out: duckdb.OutputFile{Path: "/data/joined.parquet"}})
//	...
//	defer engine.Close()
//	report, err := join.RunPlan(ctx, engine, joinPlan, onStage)
//
// Each engine has its own database, so separate engines may run concurrently.
package duckdb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/unskew/unskew/internal/duckdb"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/scratch"
	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/join"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/rewrite"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
)

// OutputFile specifies the Parquet or CSV file that the engine writes, and whether it may
// overwrite an existing file.
type OutputFile struct {
	// Path is the absolute path of the output file. Its extension must be .parquet or .csv.
	Path      string
	Overwrite bool
}

func (f OutputFile) isCSV() bool { return strings.EqualFold(filepath.Ext(f.Path), ".csv") }

// Validate returns an error if the extension of f.Path is not .parquet or .csv, its parent
// directory does not exist, it is a directory, or it exists and f.Overwrite is false.
func (f OutputFile) Validate() error {
	if !f.isCSV() && !strings.EqualFold(filepath.Ext(f.Path), ".parquet") {
		return errcode.Invalid.Errorf("%s: the output's name must end in .parquet or .csv", f.Path)
	}
	if directory, err := os.Stat(filepath.Dir(f.Path)); err != nil || !directory.IsDir() {
		return errcode.NotFound.Errorf("%s: no such directory for the output", filepath.Dir(f.Path))
	}
	switch info, err := os.Lstat(f.Path); {
	case err != nil:
	case info.IsDir():
		return errcode.Exists.Errorf("%s is a directory, which a join never replaces", f.Path)
	case !f.Overwrite:
		return join.NewExistsError(f.Path)
	}
	return nil
}

// Config specifies the output file, memory limit, key columns and callbacks of the embedded
// engine.
type Config struct {
	Out OutputFile
	// MemoryLimit is DuckDB's memory limit in bytes, or 0 for 80% of system memory. A join that
	// exceeds the limit spills to disk.
	MemoryLimit int64
	// Keys contains the join key columns, indexed by plan.Side. If two column names differ only
	// in case, the non-key column is renamed.
	Keys [2][]schema.Column
	// Columns lists the top-level columns of each side that the output has, or is empty for all.
	Columns [2][]schema.Column
	// RecordScratch, if set, is called with each temporary path before it is created, so that
	// the caller can remove it after a crash.
	RecordScratch func(path string) error
	// OnNotes, if not nil, is called with the source.MaterializedTable.Notes of each side's
	// input table.
	OnNotes func(side plan.Side, notes []string)
}

// engine implements join.Engine with a private database that can access only this join's
// files.
type engine struct {
	Config
	db      *sql.DB
	sources [2]source.Table
	tables  [2]rewrite.Table
	// schemas contains the schema of each element of tables, including nested field types.
	schemas [2]schema.Field
	// scratch is the directory for materialized inputs and spill files. staging is the directory
	// that contains stagedPath. It is in the output's parent directory, so that a hard link or
	// rename can publish the file.
	scratch, staging *scratch.Reservation
	stagedPath       string
	// allowedPaths lists the files outside scratch that DuckDB may access.
	allowedPaths []string
	// functions contains the SQL functions that tables call, indexed as in formatFunctionName.
	functions []duckdb.TextFunction
}

// NewEngine returns a join.Engine that joins tables in an in-process DuckDB database and
// writes config.Out. It first materializes, in a temporary directory, each table that is not
// local Parquet.
func NewEngine(ctx context.Context, tables [2]source.Table, config Config) (join.Engine, error) {
	err := cmp.Or(config.Out.Validate(), join.CheckOverlap(config.Out.Path, tables[0].Info()), join.CheckOverlap(config.Out.Path, tables[1].Info()))
	if err != nil {
		return nil, err
	}
	e := &engine{Config: config, sources: tables}
	if err := e.openDatabase(ctx); err != nil {
		return nil, errors.Join(cmp.Or(e.CheckFilesUnchanged(), err), e.Close())
	}
	return e, nil
}

func (e *engine) openDatabase(ctx context.Context) (err error) {
	e.scratch, err = e.createDirectory(os.TempDir())
	if err != nil {
		return err
	}
	// Creating the staging directory now detects an unwritable output directory early.
	e.staging, err = e.createDirectory(filepath.Dir(e.Out.Path))
	if err != nil {
		return err
	}
	e.stagedPath = filepath.Join(e.staging.Path, "staged")
	for side, table := range e.sources {
		local, err := table.Materialize(ctx, e.scratch.Path)
		if err != nil {
			return err
		}
		if e.OnNotes != nil {
			e.OnNotes(plan.Side(side), local.Notes)
		}
		if err := e.addTable(plan.Side(side), local); err != nil {
			return source.WrapErrorWithPath(table.Info().GetDisplayName(), err)
		}
		if err := e.applyEvaluation(plan.Side(side), table.Info()); err != nil {
			return err
		}
		e.selectColumns(plan.Side(side))
	}
	e.db, err = duckdb.Open(ctx, duckdb.Config{
		AllowedPaths: append(e.allowedPaths, e.stagedPath), AllowedDirectories: []string{e.scratch.Path},
		MemoryLimit: e.MemoryLimit, TempDir: filepath.Join(e.scratch.Path, "spill"), UTC: true,
	})
	for i := 0; err == nil && i < len(e.functions); i++ {
		err = duckdb.RegisterFunction(ctx, e.db, formatFunctionName(i), e.functions[i])
	}
	return err
}

// createDirectory creates a temporary directory in parent with mode 0700.
func (e *engine) createDirectory(parent string) (*scratch.Reservation, error) {
	reserved, err := join.ReserveScratch(parent, e.RecordScratch)
	if err != nil {
		return nil, err
	}
	return reserved, os.Mkdir(reserved.Path, 0o700)
}

// allowFile appends path to e.allowedPaths. It returns path, or a symbolic link to it if
// DuckDB would interpret path as a glob.
func (e *engine) allowFile(path string) (string, error) {
	e.allowedPaths = append(e.allowedPaths, path)
	if !strings.ContainsAny(path, `*?[\`) {
		return path, nil
	}
	link := filepath.Join(e.scratch.Path, fmt.Sprint("link-", len(e.allowedPaths)))
	return link, os.Symlink(path, link)
}

func (e *engine) GetDialect() sqlgen.Dialect { return sqlgen.DuckDB }

func (e *engine) GetTables() [2]rewrite.Table { return e.tables }

func (e *engine) Query(ctx context.Context, query string) (result [][]string, err error) {
	defer func() { err = e.translateError(ctx, err) }()
	rows, err := e.db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	for err == nil && rows.Next() {
		row := make([]string, len(names))
		targets := make([]any, len(names))
		for i := range row {
			targets[i] = &row[i]
		}
		err = rows.Scan(targets...)
		result = append(result, row)
	}
	return result, errors.Join(err, rows.Err())
}

func (e *engine) translateError(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	err = duckdb.TranslateError(err)
	if errcode.ClassifyError(err) == errcode.Limit {
		return fmt.Errorf("%w; raise %s, or free disk space in %s", err, option.MemoryLimit, os.TempDir())
	}
	return err
}

func (e *engine) Write(ctx context.Context, query string, columns []rewrite.OutputColumn) (join.StagedOutput, error) {
	path, err := e.allowFile(e.stagedPath)
	if err != nil {
		return join.StagedOutput{}, err
	}
	output := schema.Field{Shape: schema.Struct}
	names := make([]string, len(columns))
	for i, column := range columns {
		field := e.schemas[column.Side].Children[column.Index]
		if column.Type.Kind != schema.Other {
			field.Type = column.Type // a merged key column can have the other side's type
		}
		field.Name = column.Name
		names[i] = column.Name
		output.Children = append(output.Children, field)
	}
	metadata := map[string]string{}
	sparkSchema, err := output.FormatSparkJSON()
	if err != nil {
		return join.StagedOutput{}, err
	}
	if sparkSchema != "" {
		metadata[schema.SparkSchemaKey] = sparkSchema
	}

	_, err = e.db.ExecContext(ctx, FormatCopy(query, e.stagedPath, e.Out.isCSV(), metadata))
	if e.Out.isCSV() {
		return join.StagedOutput{Relation: formatReadCSV([]string{path}, names, "header = true"), Text: true}, e.translateError(ctx, err)
	}
	return join.StagedOutput{Relation: formatReadParquet([]string{path})}, e.translateError(ctx, err)
}

func (e *engine) CheckFilesUnchanged() error {
	return cmp.Or(e.sources[plan.Left].CheckFilesUnchanged(), e.sources[plan.Right].CheckFilesUnchanged())
}

func (e *engine) PublishOutput(ctx context.Context) error {
	if err := errors.Join(ctx.Err(), syncPath(e.stagedPath), join.CopyPermissions(e.stagedPath, e.Out.Path)); err != nil {
		return err
	}
	// os.Link is tried first because, unlike os.Rename, it fails if the output file was created
	// while the join ran.
	err := os.Link(e.stagedPath, e.Out.Path)
	if errors.Is(err, fs.ErrExist) && !e.Out.Overwrite {
		return join.NewExistsError(e.Out.Path)
	}
	if err != nil {
		if err := os.Rename(e.stagedPath, e.Out.Path); err != nil {
			return err
		}
	}
	return syncPath(filepath.Dir(e.Out.Path))
}

func syncPath(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (e *engine) Close() (err error) {
	if e.db != nil {
		err = e.db.Close()
	}
	return errors.Join(err, e.scratch.Remove(), e.staging.Remove())
}
