package workflow

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/profiler/sparksql"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/workflow/cluster"
)

// InputRequest specifies the table, read options and planning options for one side of a
// join, or for the input of a group-by or window.
type InputRequest struct {
	// Table is a table name in the registry, or the location of a source. It is optional if
	// Frame or EncodedProfile is set.
	Table string
	// Frame is a DataFrame to profile in the client's Spark session.
	Frame *Frame
	// PrefersStored selects the stored profile of Table if there is one for the key, and otherwise Frame.
	PrefersStored bool
	// EncodedProfile is a serialized profile returned by EncodeStream.
	EncodedProfile []byte

	// Options contains the source's read options. For a table in the registry, they override the
	// options that the table was profiled with.
	Options source.Options
	// Revision is the stored revision number, or 0 for the latest. Last restricts the profile to
	// that number of trailing parts, or is 0 for all parts.
	Revision uint64
	Last     int

	// Name is the table's name in the generated code. Relation is a SQL relation that the code
	// reads instead of Name. Both are optional.
	Name, Relation string
	// Columns, if set, replaces the profiled table's columns in the generated code.
	Columns []schema.Column
	// SelectedColumns, if set, names the only columns that the query reads, besides those of the key.
	SelectedColumns []string
	// SaltBy lists the columns that are hashed to compute a row's salt. If it is empty, the
	// advisor selects them from the profile's row sample.
	SaltBy []string
	// Scale is a multiplier for the profile's row counts. A value of 0 is treated as 1.
	Scale float64
	// Bucketed is set if the input is already partitioned by the key.
	Bucketed bool
	// Stable declares that repeated reads return the same rows. Unstable declares that they may
	// return different rows. At most one of the two may be set.
	Stable, Unstable bool
}

// validate checks the fields of r, and keyColumns, without reading the table. role is the
// table's name in error messages: left, right or input.
func (r *InputRequest) validate(role string, keyColumns []string) error {
	switch {
	case r.Frame == nil && r.Table == "" && len(r.EncodedProfile) == 0:
		return errcode.Invalid.Errorf("the %s table is missing", role)
	case r.Stable && r.Unstable:
		return errcode.Invalid.Errorf("the %s table cannot be both %s and %s", role, option.Stable, option.Unstable)
	}
	return validateKeyColumns(keyColumns)
}

// newAdvisorInput returns an advisor.Input with the fields of r and no profile. Its name is
// role if r.Table is empty.
func (r *InputRequest) newAdvisorInput(role string) advisor.Input {
	// r.Relation can be a nondeterministic query, so it is unstable unless r.Stable is set.
	isUnstable := r.Unstable || r.Relation != "" && !r.Stable
	return advisor.Input{Name: cmp.Or(r.Table, role), Bucketed: r.Bucketed, Unstable: isUnstable, Scale: r.Scale}
}

// Input is a resolved InputRequest. It has a profile, readable rows, or both.
type Input struct {
	// If no stored profile is usable, Input.Profile is nil until the rows are scanned.
	advisor.Input
	// Stored is the registry snapshot that Profile came from, or nil if Profile has another
	// origin.
	Stored *registry.Snapshot
	// Notes describes skipped data and assumptions, one sentence per element.
	Notes []string

	workflow   *Workflow
	request    InputRequest
	keyColumns []string
	job        Job

	// tableName is the table's name in the generated code. Unlike Name, it is the same for both
	// sides of a self-join.
	tableName string
	// isRegistered is set if request.Table is a name in the registry.
	isRegistered bool
	// format is the table's file format, or "dataframe" or "profile" for those input kinds.
	format string
	// filter is the requested row filter, combined with any that the stored profile has. It is nil if
	// there is neither.
	filter *expr.Node
	// selectedColumns is nil unless request.SelectedColumns is set. See selectColumns.
	selectedColumns []schema.Column
	// readAs is the key type of the stored profile. It is schema.Other if the request sets
	// KeyType.
	readAs schema.Kind

	// localTable is set if this process can read the rows, and sparkTable if Spark can. If both
	// are nil, readErr is the cause.
	localTable source.Table
	sparkTable *sparksql.Table
	readErr    error
	// clusterTable wraps sparkTable if the table was opened on the server's cluster.
	clusterTable *cluster.Table
	// isCurrent is set if Profile describes exactly the source's current rows.
	isCurrent bool
}

// IsStable reports whether the input returns the same rows on every read, as declared by
// InputRequest.Stable or detected from Spark's plan.
func (in *Input) IsStable() bool { return in.request.Stable }

// Close closes in.localTable, if it is open, which releases its temporary files.
func (in *Input) Close() {
	if in.localTable != nil {
		in.localTable.Close()
	}
}

// getSourceInfo returns the metadata of in.localTable or in.sparkTable, or nil if both are
// nil.
func (in *Input) getSourceInfo() *source.Info {
	switch {
	case in.localTable != nil:
		return in.localTable.Info()
	case in.sparkTable != nil:
		return &in.sparkTable.Info
	}
	return nil
}

// getTotalFileSize returns the total size in bytes of the table's files, or 0 if no source
// is open.
func (in *Input) getTotalFileSize() int64 {
	if info := in.getSourceInfo(); info != nil {
		return info.SumFileSizes()
	}
	return 0
}

// addNotef formats a note, adds a final period and appends the result to in.Notes.
func (in *Input) addNotef(format string, args ...any) {
	in.Notes = append(in.Notes, fmt.Sprintf(format, args...)+".")
}

// addNotes appends each element of notes that in.Notes does not already contain.
func (in *Input) addNotes(notes []string) {
	for _, note := range notes {
		if !slices.Contains(in.Notes, note) {
			in.Notes = append(in.Notes, note)
		}
	}
}
