package workflow

import (
	"cmp"
	"context"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/profiler/sparksql"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/stats"
	"github.com/unskew/unskew/workflow/access"
)

// Frame identifies a DataFrame in the client's Spark session by the name of its temporary
// view.
type Frame struct {
	// View is the name of the DataFrame's temporary view in Session.
	View    string
	Session sparksql.Session
	// IsApproximate is true if View is not the join's input, but a DataFrame with a similar key
	// distribution that is cheaper to scan.
	IsApproximate bool
}

// openTable reads the frame's schema, including the struct fields that keyColumns names.
func (f *Frame) openTable(ctx context.Context, keyColumns []string) (*sparksql.Table, error) {
	if err := access.CheckName("view name", f.View); err != nil {
		return nil, err
	}
	return sparksql.OpenTable(ctx, f.Session, sqlgen.Spark.QuoteIdentifier(f.View), stats.Origin{Format: "spark"}, keyColumns)
}

// FrameRequest is a request to profile one key of a DataFrame.
type FrameRequest struct {
	Frame      Frame
	KeyColumns []string
	// ReadAs is schema.Int or schema.Text to cast the key columns, or schema.Other for no cast.
	ReadAs      schema.Kind
	Destination Destination
}

// ProfileFrame profiles request.KeyColumns of request.Frame in the client's Spark session,
// and publishes a revision to request.Destination.
func (w *Workflow) ProfileFrame(ctx context.Context, caller *access.Caller, request FrameRequest) (*ProfileResult, error) {
	if err := cmp.Or(request.Destination.validate(caller), validateKeyColumns(request.KeyColumns)); err != nil {
		return nil, err
	}
	table, err := request.Frame.openTable(ctx, request.KeyColumns)
	if err != nil {
		return nil, err
	}
	profile, err := table.Profile(ctx, profiler.Key{Columns: request.KeyColumns, As: repeatKind(request.ReadAs, len(request.KeyColumns))})
	if err != nil {
		return nil, err
	}
	return w.publishProfiles(ctx, publication{Destination: request.Destination}, &profiler.Result{Profiles: []*stats.Profile{profile}})
}
