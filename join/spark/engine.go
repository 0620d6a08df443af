// Package spark is the join engine that runs on a Spark cluster. It writes a directory
// of Parquet files or a catalog table.
//
//	engine, err := spark.NewEngine(ctx, session, inputs, output)
//	...
//	defer engine.Close()
//	report, err := join.RunPlan(ctx, engine, joinPlan, reportStage)
package spark

import (
	"context"
	"crypto/rand"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/join"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/rewrite"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/spark/catalog"
)

// Input describes the left or right input table of a join: its SQL relation, columns and
// location.
type Input struct {
	rewrite.Table
	// CatalogName contains the components of the qualified name of a catalog table or view. It
	// is nil for a path.
	CatalogName []string
	// Location is the input's path, URL or catalog table name.
	Location string
	// Listed is the input opened as a source.Table, with its file listing. It is nil if only
	// Spark reads the input.
	Listed source.Table
}

// Output specifies the destination of a join: the catalog table CatalogName, or Directory if
// CatalogName is nil.
type Output struct {
	// CatalogName contains the components of the output table's name, or is nil for a directory.
	CatalogName []string
	// Directory is an absolute path that both the cluster and this process can access.
	Directory string
	Overwrite bool
	// RecordScratch, if set, is called with each path that must be removed after a crash.
	RecordScratch func(path string) error
}

// baseEngine implements the join.Engine methods that directoryEngine and tableEngine share.
type baseEngine struct {
	catalog.Session
	inputs [2]Input
	output Output
	// id is a random suffix for the names of the staged output and the replaced output.
	id string
}

// NewEngine returns an engine that uses session, which must outlive it. It returns an
// error if output overlaps an input, or if it exists and output.Overwrite is false.
func NewEngine(ctx context.Context, session catalog.Session, inputs [2]Input, output Output) (join.Engine, error) {
	base := baseEngine{Session: session, inputs: inputs, output: output, id: strings.ToLower(rand.Text()[:12])}
	if err := base.checkOverlap(ctx); err != nil {
		return nil, err
	}
	if output.CatalogName != nil {
		engine := &tableEngine{baseEngine: base}
		_, err := engine.checkExistingOutput(ctx)
		return engine, err
	}
	engine := &directoryEngine{baseEngine: base}
	_, err := engine.checkExistingOutput()
	return engine, err
}

func (*baseEngine) GetDialect() sqlgen.Dialect { return sqlgen.Spark }

func (e *baseEngine) GetTables() [2]rewrite.Table {
	return [2]rewrite.Table{e.inputs[plan.Left].Table, e.inputs[plan.Right].Table}
}

// CheckFilesUnchanged implements join.Engine. It checks only the inputs whose Listed field is
// set.
func (e *baseEngine) CheckFilesUnchanged() error {
	for _, input := range e.inputs {
		if input.Listed == nil {
			continue
		}
		if err := input.Listed.CheckFilesUnchanged(); err != nil {
			return err
		}
	}
	return nil
}
