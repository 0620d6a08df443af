package workflow

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/stats"
	"github.com/unskew/unskew/workflow/access"
)

// Destination specifies the table and part to which new profiles are published.
type Destination struct {
	Table string
	// Part names the part to write or replace. The other parts are unchanged.
	Part string
	// RequestID is an idempotency key. A repeated request returns the original revisions and
	// stores nothing.
	RequestID string
	// MinShare is the minimum fraction of the rows for a hot key, or 0 for
	// stats.DefaultMinShare.
	MinShare float64
	// DryRun computes the revisions without storing them.
	DryRun bool
}

// ProfileResult contains the revisions, the notes and the number of files read for an
// operation that modifies a table's profiles.
type ProfileResult struct {
	// Revisions contains the latest revision of each key. Each revision covers all parts of its
	// key.
	Revisions []*registry.Revision
	// Notes describes skipped data and assumptions, one sentence per element.
	Notes     []string
	FilesRead int
}

func (d Destination) validate(caller *access.Caller) error {
	err := cmp.Or(caller.CheckTable(d.Table), validateMinShare(d.MinShare))
	if err == nil && d.Part != "" {
		err = access.CheckName("part name", d.Part)
	}
	if err == nil && d.RequestID != "" {
		err = access.CheckName("request id", d.RequestID)
	}
	return err
}

// validateMinShare returns an error unless share is 0, which selects the default, or is in
// [sketch.MinShare, 1], the range in which the sketch's guarantee applies.
func validateMinShare(share float64) error {
	if share == 0 || share >= sketch.MinShare && share <= 1 {
		return nil
	}
	return errcode.Invalid.Errorf("%s is a fraction of the rows, from %.4f to 1; %v is not", option.MinShare, sketch.MinShare, share)
}

// publication is a validated Destination with the source metadata to store with its
// profiles.
type publication struct {
	Destination
	// expectedSource, if set, makes the write fail if the table was profiled from another source.
	expectedSource string
	// readOptions is the result of storedOptions.encodeJSON, or empty for a stream.
	readOptions string
	// fileIDs is the result of encodeFileIDs for the files that were read.
	fileIDs []byte
}

func (p publication) getMinShare() float64 { return cmp.Or(p.MinShare, stats.DefaultMinShare) }

func (p publication) newWrite(changes []registry.Change) registry.Write {
	return registry.Write{Table: p.Table, Changes: changes, MinShare: p.getMinShare(), RequestID: p.RequestID, ExpectedSource: p.expectedSource}
}

// publishProfiles atomically stores each of scanned.Profiles as the part target.Part of its
// key. It stores nothing if ctx is done or target.DryRun is set.
func (w *Workflow) publishProfiles(ctx context.Context, target publication, scanned *profiler.Result) (*ProfileResult, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// An unpartitioned profile of the table replaces all per-partition parts, so that no row is
	// counted twice.
	isReplaced := func(stored registry.Part) bool { return target.Part == "" && stored.PartBy != "" }
	result := &ProfileResult{Notes: scanned.Notes}
	var changes []registry.Change
	for _, profile := range scanned.Profiles {
		key := listStoredNames(profile.Key)
		if slices.ContainsFunc(changes, func(change registry.Change) bool { return slices.Equal(change.Key, key) }) {
			continue // the request contains a duplicate key
		}
		part := registry.NewPendingPart(target.Part, profile)
		part.ReadOptions = target.readOptions
		part.Files = target.fileIDs
		changes = append(changes, addOverlapCheck(registry.Change{Key: key, Put: []*registry.PendingPart{part}, Drop: isReplaced}))
		if target.DryRun {
			result.Revisions = append(result.Revisions, registry.NewRevision(target.Table, profile, target.getMinShare()))
		}
	}
	if target.DryRun || len(changes) == 0 {
		return result, nil
	}

	revisions, err := w.registry.Publish(target.newWrite(changes))
	if err != nil {
		return nil, err
	}
	result.Revisions = revisions
	for _, revision := range revisions {
		if target.Part == "" && revision.Parts > 1 {
			result.Notes = append(result.Notes, fmt.Sprintf("Key %s also has named parts, whose rows are counted with these; %s lists them.",
				strings.Join(revision.ListKeyColumns(), ","), option.ListParts))
		}
	}
	return result, nil
}
