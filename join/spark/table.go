package spark

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/join"
	"github.com/unskew/unskew/rewrite"
	"github.com/unskew/unskew/spark/catalog"
)

// cleanupTimeout is the timeout for renaming and dropping tables in PublishOutput and Close.
// These statements ignore the job's cancellation.
const cleanupTimeout = time.Minute

// tableEngine is the join.Engine for an Output.CatalogName. It writes a staging table in the
// output table's schema.
type tableEngine struct {
	baseEngine
	// isStaged is true after Write has been called, so Close must drop the staging table.
	isStaged bool
}

// makeTemporaryName returns the qualified name unskew_<role>_<e.id> in the output's schema.
func (e *tableEngine) makeTemporaryName(role string) []string {
	name := slices.Clone(e.output.CatalogName)
	name[len(name)-1] = "unskew_" + role + "_" + e.id
	return name
}

func (e *tableEngine) getStagedName() []string { return e.makeTemporaryName("draft") }

// checkExistingOutput reports whether the table e.output.CatalogName exists. It returns an
// error if the table exists and e.output.Overwrite is false.
func (e *tableEngine) checkExistingOutput(ctx context.Context) (exists bool, err error) {
	_, err = catalog.DescribeTable(ctx, e, e.output.CatalogName)
	switch {
	case errcode.ClassifyError(err) == errcode.NotFound:
		return false, nil
	case err == nil && !e.output.Overwrite:
		return true, join.NewExistsError("table " + strings.Join(e.output.CatalogName, "."))
	}
	return true, err
}

func (e *tableEngine) Write(ctx context.Context, sql string, _ []rewrite.OutputColumn) (join.StagedOutput, error) {
	e.isStaged = true
	staged := e.getStagedName()
	return join.StagedOutput{Relation: sqlgen.Spark.QuotePath(staged)}, catalog.CreateTable(ctx, e, staged, sql)
}

func (e *tableEngine) PublishOutput(ctx context.Context) error {
	exists, err := e.checkExistingOutput(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	staged, output := e.getStagedName(), e.output.CatalogName
	if !exists {
		return catalog.RenameTable(ctx, e, staged, output)
	}
	replaced := e.makeTemporaryName("replaced")
	if err := catalog.RenameTable(ctx, e, output, replaced); err != nil {
		return err
	}
	if err := catalog.RenameTable(ctx, e, staged, output); err != nil {
		return errors.Join(err, catalog.RenameTable(ctx, e, replaced, output))
	}
	return catalog.DropTable(ctx, e, replaced)
}

func (e *tableEngine) Close() error {
	if !e.isStaged {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	return catalog.DropTable(ctx, e, e.getStagedName())
}
