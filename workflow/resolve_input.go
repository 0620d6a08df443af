package workflow

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
	"github.com/unskew/unskew/stats"
	"github.com/unskew/unskew/workflow/access"
	"github.com/unskew/unskew/workflow/cluster"
)

// ResolveOptions contains the parameters of ResolveInput that are not in InputRequest.
type ResolveOptions struct {
	// Role identifies an unnamed table in messages: left, right or input.
	Role       string
	KeyColumns []string
	// KeyType is the requested comparison kind of the key columns, or schema.Other if
	// unspecified.
	KeyType schema.Kind
	// MaxAge is the maximum age of a stored profile, or 0 for no limit. An older profile causes
	// a Stale error.
	MaxAge time.Duration
	// StoredOnly forbids reading the source of a stored profile.
	StoredOnly bool
	// Session, if not nil, is the Spark session in which sources are opened.
	Session *cluster.Session
	// Job is the job that will join the rows, or nil for an advice-only request.
	Job Job
}

// ResolveInput resolves request to a table: it loads a usable stored profile of
// options.KeyColumns, and opens the source if caller can read it. It scans no rows. Both
// engines get their location and read options only from this method. The result must be
// closed.
func (w *Workflow) ResolveInput(ctx context.Context, caller *access.Caller, request InputRequest, options ResolveOptions) (*Input, error) {
	if err := request.validate(options.Role, options.KeyColumns); err != nil {
		return nil, err
	}
	request.Options = completeReadOptions(request.Options, caller, options.KeyColumns)
	in := &Input{
		Input:      request.newAdvisorInput(options.Role),
		workflow:   w,
		request:    request,
		keyColumns: options.KeyColumns,
		job:        cmp.Or(options.Job, Job(NoJob{})),
	}
	evaluation, err := request.Options.ParseEvaluation()
	if err != nil {
		return nil, err
	}
	in.filter = evaluation.Filter
	resolver := inputResolver{Input: in, caller: caller, options: options}
	if err := resolver.resolveTable(ctx); err != nil {
		in.Close()
		return nil, err
	}
	in.Name = cmp.Or(request.Name, in.Name)
	in.tableName = in.Name
	return in, nil
}

// inputResolver contains the arguments of one ResolveInput call, and the Input that the call
// populates.
type inputResolver struct {
	*Input
	caller  *access.Caller
	options ResolveOptions
}

func (r *inputResolver) resolveTable(ctx context.Context) error {
	if r.request.PrefersStored && r.caller.CheckTable(r.request.Table) == nil {
		snapshot, err := r.workflow.registry.ReadSnapshot(registry.Query{Table: r.request.Table, Key: r.keyColumns, Last: r.request.Last})
		if err == nil {
			r.request.Frame = nil
			r.readErr = errcode.Invalid.Errorf("%s forbids reading the source of %s", option.StoredOnly, r.Name)
			r.isRegistered = true
			return r.useSnapshot(snapshot, false)
		}
		if errcode.ClassifyError(err) != errcode.NotFound {
			return err
		}
	}
	switch {
	case r.request.Frame != nil:
		return r.resolveFrame(ctx)
	case len(r.request.EncodedProfile) > 0:
		return r.resolveEncodedProfile()
	}
	latest, err := r.workflow.findRegisteredKeys(r.caller, r.request.Table)
	if err != nil {
		return err
	}
	if len(latest) == 0 {
		return r.resolveLocation(ctx)
	}
	r.isRegistered = true
	return r.resolveRegisteredTable(ctx, latest)
}

// findRegisteredKeys returns the latest revision of each key of table. The result is empty
// if table is a path, is not in the registry, or is inaccessible to caller.
func (w *Workflow) findRegisteredKeys(caller *access.Caller, table string) ([]*registry.Revision, error) {
	if filepath.IsAbs(table) || strings.HasPrefix(table, "./") || caller.CheckTable(table) != nil {
		return nil, nil
	}
	return w.registry.ListLatestRevisions(table)
}

func (r *inputResolver) resolveFrame(ctx context.Context) (err error) {
	if err := r.rejectRowSelection("a DataFrame"); err != nil {
		return err
	}
	r.format = "dataframe"
	r.Name = r.options.Role
	r.IsApproximate = r.request.Frame.IsApproximate
	if !r.IsApproximate {
		r.request.Columns = nil // the column list comes from the DataFrame's schema
	}
	r.sparkTable, err = r.request.Frame.openTable(ctx, r.keyColumns)
	return err
}

func (r *inputResolver) resolveEncodedProfile() error {
	if err := r.rejectRowSelection("an encoded profile"); err != nil {
		return err
	}
	r.format = "profile"
	r.readErr = errcode.Invalid.Errorf("%s was sent as a profile, so unskew cannot read its rows", r.Name)
	r.Profile = new(stats.Profile)
	if err := r.Profile.UnmarshalBinary(r.request.EncodedProfile); err != nil {
		return errcode.Invalid.Errorf("the profile of %s: %w", r.Name, err)
	}
	if names := schema.ListColumnNames(r.Profile.Key); !slices.EqualFunc(names, r.keyColumns, schema.EqualKeyNames) {
		return errcode.Invalid.Errorf("the profile of %s is of the key %s, not %s", r.Name, strings.Join(names, ","), strings.Join(r.keyColumns, ","))
	}
	return nil
}

// rejectRowSelection returns an error if r.request sets Options.Where, Options.Filter or Revision, for an
// input that supports neither. noun describes the input in the error message.
func (r *inputResolver) rejectRowSelection(noun string) error {
	if len(r.request.Options.Where) > 0 || r.filter != nil || r.request.Revision != 0 {
		return errcode.Invalid.Errorf("%s is %s, so %s, %s and a revision cannot apply to it", r.Name, noun, option.Where, option.Filter)
	}
	return nil
}

// resolveLocation opens r.request.Table, which is not in the registry, as a source location,
// and derives r.Name from that location.
func (r *inputResolver) resolveLocation(ctx context.Context) (err error) {
	location := r.request.Table
	if r.options.Session != nil {
		r.Name, err = r.workflow.cluster.DeriveTableName(r.caller, location)
	} else if !strings.Contains(location, "/") && !resolve.LocationExists(ctx, location, r.request.Options) {
		err = errcode.NotFound.Errorf("%q is neither a table in the registry nor a file or directory that can be read", location)
	}
	if err != nil {
		return err
	}
	if r.request.Revision != 0 {
		return errcode.Invalid.Errorf("%s is a source and not a table in the registry, so it has no revision %d", location, r.request.Revision)
	}
	if err := r.openSource(ctx, location, r.request.Options); err != nil {
		return err
	}
	if r.localTable != nil {
		r.Name = resolve.DeriveTableName(r.localTable.Info().Origin.Source)
	}
	return nil
}

// openSource opens location with options, on the cluster if r.options.Session is set and
// otherwise locally.
func (r *inputResolver) openSource(ctx context.Context, location string, options source.Options) error {
	if r.options.Session != nil {
		table, err := r.options.Session.OpenTable(ctx, location, options)
		if err != nil {
			return err
		}
		r.clusterTable = table
		r.sparkTable = table.Table
		r.format = table.FileFormat
	} else {
		table, err := resolve.Open(ctx, location, options)
		if err != nil {
			return err
		}
		r.localTable = table
		r.format = table.Info().Origin.Format
	}
	r.addNotes(r.getSourceInfo().Notes)
	return nil
}

// checkInputOptions returns an error if a read option applies to none of inputs, the one or
// two inputs of a request. An option that only one input uses is accepted, because the CLI
// passes the same options for both sides.
func checkInputOptions(inputs ...*Input) error {
	for i, in := range inputs {
		other := inputs[len(inputs)-1-i]
		if err := in.request.Options.CheckFormatSupport(in.Name, in.format, other.request.Options.FilterByFormat(other.format)); err != nil {
			return err
		}
		isLocation := !in.isRegistered && in.request.Frame == nil && len(in.request.EncodedProfile) == 0
		if in.request.Last == 0 || !isLocation {
			continue
		}
		if other.request.Last == 0 || !other.isRegistered {
			return errcode.Invalid.Errorf("%s is a source and not a table in the registry, so it has no parts for %s to select", in.Name, option.Last)
		}
		in.addNotef("%s is a source, which has no parts, so all of it was read", in.Name)
	}
	return nil
}
