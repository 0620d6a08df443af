package workflow

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
)

// resolveRegisteredTable resolves a table in the registry. latest contains the latest revision of
// each of its keys. r.Profile remains nil if the source must be scanned.
func (r *inputResolver) resolveRegisteredTable(ctx context.Context, latest []*registry.Revision) error {
	if err := r.checkUnambiguousName(ctx, registry.FindLatestRevision(latest)); err != nil {
		return err
	}
	query := registry.Query{Table: r.request.Table, Key: r.keyColumns, Revision: r.request.Revision, Last: r.request.Last}
	isPinned := query.Revision != 0 || query.Last != 0
	snapshot, snapshotErr := r.workflow.registry.ReadSnapshot(query)
	if snapshotErr != nil && (errcode.ClassifyError(snapshotErr) != errcode.NotFound || isPinned || r.options.StoredOnly) {
		return snapshotErr
	}

	revision, isOwnKey := selectSourceRevision(latest, snapshot)
	stored, err := parseStoredOptions(revision.ReadOptions)
	if err != nil {
		return err
	}
	if stored.Filter != "" {
		r.addNotef("%s was profiled with a row filter, which applies here too: %s", r.Name, stored.Filter)
		evaluation, err := stored.Override(r.request.Options).ParseEvaluation()
		if err != nil {
			return err
		}
		r.filter = evaluation.Filter
	}
	r.format = revision.Origin.Format
	r.readErr = r.openStoredSource(ctx, revision, stored.Options)
	canRead := r.readErr == nil
	if canRead {
		// The key columns must be valid in the source even if a stored profile exists.
		if _, err := r.getSourceInfo().FindKey(r.keyColumns); err != nil {
			return err
		}
	}
	if !isOwnKey {
		stored.KeyType = schema.Other
	}
	if r.options.KeyType == schema.Other {
		r.readAs = stored.KeyType
	}
	hasNewKeyType := r.options.KeyType != schema.Other && stored.KeyType != schema.Other && r.options.KeyType != stored.KeyType
	hasNewOptions := r.overridesOptions(stored.Options)

	switch {
	case hasNewOptions && !canRead:
		return errcode.ClassifyError(r.readErr).Errorf("the read options given for %s cannot apply to its stored profile: %w", r.Name, r.readErr)
	case hasNewOptions && isPinned && r.options.Job == nil:
		return errcode.Invalid.Errorf("the read options given for %s cannot apply to its stored profile, which %s or a revision selects", r.Name, option.Last)
	case snapshotErr != nil && !canRead:
		return snapshotErr
	case snapshotErr != nil:
		r.addNotef("%s has no stored profile of %s, so its source was read", r.Name, strings.Join(r.keyColumns, ","))
	case !isPinned && canRead && snapshot.Obsolete:
		r.addNotef("The stored profile of %s is of an earlier source, so %s was read", r.Name, revision.Origin.Source)
	case !isPinned && canRead && (hasNewOptions || hasNewKeyType):
		r.addNotef("The stored profile of %s was made with other options, so its source was read", r.Name)
	default:
		return r.useSnapshot(snapshot, hasNewOptions)
	}
	return nil
}

// checkUnambiguousName returns an error if r.request.Table is both a registry name and an
// existing path. A caller with data roots cannot change directory, so for such a caller the
// name is accepted if it resolves to revision.Origin.Source.
func (r *inputResolver) checkUnambiguousName(ctx context.Context, revision *registry.Revision) error {
	name, roots := r.request.Table, r.caller.Roots
	path, _ := roots.Resolve(name)
	if !resolve.LocationExists(ctx, name, source.Options{Roots: roots}) || roots != nil && path == revision.Origin.Source {
		return nil
	}
	return errcode.Invalid.Errorf("%[1]q is both a table in the registry and a file or directory; write ./%[1]s for the files, "+
		"or run from another directory for the stored profile", name)
}

// selectSourceRevision returns the element of latest that supplies the source location and
// read options. That is the revision with snapshot's key columns, in which case isOwnKey is
// true, or the newest revision if snapshot is nil or obsolete.
func selectSourceRevision(latest []*registry.Revision, snapshot *registry.Snapshot) (revision *registry.Revision, isOwnKey bool) {
	if snapshot != nil && !snapshot.Obsolete {
		for _, revision := range latest {
			if slices.Equal(revision.ListKeyColumns(), snapshot.ListKeyColumns()) {
				return revision, true
			}
		}
	}
	return registry.FindLatestRevision(latest), false
}

// openStoredSource opens the source that revision was profiled from, with the request's
// options overriding stored.
func (r *inputResolver) openStoredSource(ctx context.Context, revision *registry.Revision, stored source.Options) error {
	switch {
	case r.options.StoredOnly:
		return errcode.Invalid.Errorf("%s forbids reading the source of %s", option.StoredOnly, r.Name)
	case revision.Origin.Source == "" || r.options.Session == nil && revision.Origin.Format == "spark":
		return errcode.NotFound.Errorf("table %q was profiled from a stream, on Spark or in parts from several locations, "+
			"so unskew cannot read its rows; name its file or directory instead", revision.Table)
	}
	return r.openSource(ctx, revision.Origin.Source, stored.Override(r.request.Options))
}

// overridesOptions reports whether r.request.Options changes an option in stored that
// applies to r.format.
func (r *inputResolver) overridesOptions(stored source.Options) bool {
	requested := r.request.Options
	if requested.Format == r.format && stored.Format == "" {
		requested.Format = ""
	}
	before := storedOptions{Options: stored.FilterByFormat(r.format)}
	after := storedOptions{Options: stored.Override(requested).FilterByFormat(r.format)}
	return before.encodeJSON() != after.encodeJSON()
}

// useSnapshot checks snapshot against r.options.MaxAge, and sets r.Profile, r.StaleReason
// and r.isCurrent from it. If hasNewOptions is set, fingerprints are not compared.
func (r *inputResolver) useSnapshot(snapshot *registry.Snapshot, hasNewOptions bool) error {
	if err := CheckAge(snapshot.Revision, r.options.MaxAge); err != nil {
		return err
	}
	r.Stored = snapshot
	r.Profile = snapshot.Profile
	switch info := r.getSourceInfo(); {
	case snapshot.Obsolete:
		r.StaleReason = "the table has since been profiled from another source"
	case info == nil || info.Origin.Fingerprint == "" || snapshot.Partial || hasNewOptions:
		// The fingerprints are not comparable, so staleness is determined by the profile's age.
		if time.Since(snapshot.Checked) > advisor.MaxTrustedAge {
			r.StaleReason = "it was made " + humanize.Time(snapshot.Checked)
		}
	case info.Origin.Fingerprint == snapshot.Origin.Fingerprint:
		r.isCurrent = true
	default:
		r.StaleReason = "its source has changed since"
	}
	return nil
}
