// Package join runs a plan on an Engine, verifies the output against the plain join, and
// only then publishes it under its final name. The subpackages duckdb and spark implement
// Engine.
//
//	engine, err := duckdb.NewEngine(ctx, tables, config)
//	...
//	defer engine.Close()
//	report, err := join.RunPlan(ctx, engine, joinPlan, func(stage string) { log.Print(stage) })
//
// An Engine serves one call to RunPlan, and is not safe for concurrent use.
package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/rewrite"
)

// Engine runs SQL over the two sides of one join, and stages and publishes its output.
type Engine interface {
	GetDialect() sqlgen.Dialect
	// GetTables returns both sides, with all their columns. The result must not change
	// between calls.
	GetTables() [2]rewrite.Table
	// Query returns the rows of sql as text. The result must be small and have no NULLs.
	Query(ctx context.Context, sql string) ([][]string, error)
	// Write runs sql, whose result has columns, and stores its rows under a temporary name.
	Write(ctx context.Context, sql string, columns []rewrite.OutputColumn) (StagedOutput, error)
	// CheckFilesUnchanged returns an error if a file of either side has changed since it
	// was listed.
	CheckFilesUnchanged() error
	// PublishOutput moves the staged output to its final name.
	PublishOutput(ctx context.Context) error
	// Close removes an unpublished staged output and all other temporary state.
	Close() error
}

// StagedOutput is a join output that has been written under a temporary name but not
// verified.
type StagedOutput struct {
	// Relation is the SQL relation that reads the output, with the columns that were
	// written.
	Relation string
	// Text is set if Relation returns every value as text, as for a CSV file.
	Text bool
}

// Report contains the row count, checksum, salt distributions and timings of a verified
// join.
type Report struct {
	Rows int64
	// Checksum is the checksum of the output rows, as a decimal integer. It depends on the
	// engine and on StagedOutput.Text.
	Checksum string
	// SaltDistributions is sorted by descending row count.
	SaltDistributions    []SaltDistribution
	JoinTime, VerifyTime time.Duration
}

// SaltDistribution describes how a salted key's rows were distributed over its salts.
type SaltDistribution struct {
	plan.HotKey
	Rows, SaltsUsed, LargestSaltRows int64
}

// IsImbalanced reports whether the largest salt has far more rows than a uniform hash
// would assign, which indicates many identical rows. A salt's row count is about Poisson,
// with standard deviation sqrt(mean). The threshold is six deviations above 1.5 times the
// mean, plus 4 for small means; these margins are empirical.
func (s SaltDistribution) IsImbalanced() bool {
	mean := float64(s.Rows) / float64(s.CountSalts())
	return s.CountSalts() > 1 && float64(s.LargestSaltRows) > 1.5*mean+6*math.Sqrt(mean)+4
}

// ErrMismatch is wrapped by the error for an output that fails verification.
var ErrMismatch = errors.New("the output differs from the plain join, so it was discarded")

// RunPlan writes the output of joinPlan, verifies it and publishes it. It calls onStage with
// the name of each stage as it starts. The caller must close engine, also after an error.
func RunPlan(ctx context.Context, engine Engine, joinPlan plan.Plan, onStage func(name string)) (*Report, error) {
	if err := joinPlan.Validate(); err != nil {
		return nil, err
	}
	report, err := writeAndVerifyOutput(ctx, engine, joinPlan, onStage)
	// The error for a changed input takes precedence, because the change may have caused err. It
	// is also checked on success: the checksums can match if both queries read the same mix of
	// old and new files.
	if err := cmp.Or(engine.CheckFilesUnchanged(), err); err != nil {
		return nil, err
	}
	return report, engine.PublishOutput(ctx)
}

func writeAndVerifyOutput(ctx context.Context, engine Engine, joinPlan plan.Plan, onStage func(name string)) (*Report, error) {
	dialect := engine.GetDialect()
	tables := engine.GetTables()
	columns := rewrite.ListOutputColumns(joinPlan.Join, tables)

	onStage("joining")
	start := time.Now()
	staged, err := engine.Write(ctx, rewrite.GenerateSQL(dialect, joinPlan, tables), columns)
	if err != nil {
		return nil, err
	}
	report := &Report{JoinTime: time.Since(start)}

	onStage("verifying")
	start = time.Now()
	var checksums [2][]string
	for i, relation := range []string{staged.Relation, "(" + rewrite.GeneratePlainSQL(dialect, joinPlan.Join, tables) + ")"} {
		rows, err := engine.Query(ctx, rewrite.GenerateChecksumSQL(dialect, relation, columns, staged.Text))
		if err != nil {
			return nil, err
		}
		checksums[i] = rows[0]
	}
	written, plain := checksums[0], checksums[1]
	if !slices.Equal(written, plain) {
		return nil, fmt.Errorf("%w: it has %s rows with checksum %s, and the plain join has %s rows with checksum %s; "+
			"did an input change while the join ran?", ErrMismatch, written[0], written[1], plain[0], plain[1])
	}
	report.Checksum = written[1]
	report.VerifyTime = time.Since(start)
	report.Rows, err = strconv.ParseInt(written[0], 10, 64)
	if err != nil {
		return nil, err
	}

	onStage("counting salts")
	report.SaltDistributions, err = measureSaltDistributions(ctx, engine, joinPlan)
	return report, err
}

func measureSaltDistributions(ctx context.Context, engine Engine, joinPlan plan.Plan) ([]SaltDistribution, error) {
	var distributions []SaltDistribution
	for _, side := range plan.Sides {
		query := rewrite.GenerateSaltDistributionSQL(engine.GetDialect(), joinPlan, engine.GetTables(), side)
		if query == "" {
			continue
		}
		rows, err := engine.Query(ctx, query)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			var fields [4]int64
			for i := range fields {
				fields[i], err = strconv.ParseInt(row[i], 10, 64)
				if err != nil {
					return nil, err
				}
			}
			distributions = append(distributions, SaltDistribution{
				HotKey: joinPlan.HotKeys[fields[0]], Rows: fields[1], SaltsUsed: fields[2], LargestSaltRows: fields[3],
			})
		}
	}
	slices.SortFunc(distributions, func(a, b SaltDistribution) int { return cmp.Or(cmp.Compare(b.Rows, a.Rows), a.Key.Compare(b.Key)) })
	return distributions, nil
}
