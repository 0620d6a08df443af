package workflow

import (
	"context"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/stats"
)

// storedKey contains the latest revision and the stored parts of one element of
// profileTask.keys.
type storedKey struct {
	columns []string
	// revision is nil if the key has never been profiled.
	revision *registry.Revision
	parts    []registry.Part
	// hasNewType is set if the key columns' types in the source differ from those in revision.
	hasNewType bool
}

// loadStoredKeys returns the registry's state for each of t.keys. It first removes
// duplicates from t.keys, so that the two slices have the same indexes.
func (t *profileTask) loadStoredKeys() ([]storedKey, error) {
	var storedKeys []storedKey
	var distinctKeys []profiler.Key
	for _, key := range t.keys {
		columns, err := t.table.Info().FindKey(key.Columns)
		if err != nil {
			return nil, err
		}
		stored := storedKey{columns: listStoredNames(columns)}
		if slices.ContainsFunc(storedKeys, func(other storedKey) bool { return slices.Equal(other.columns, stored.columns) }) {
			continue
		}
		revision, parts, err := t.registry.ListParts(registry.Query{Table: t.target.Table, Key: stored.columns})
		if code := errcode.ClassifyError(err); err != nil && code != errcode.NotFound && code != errcode.Invalid {
			return nil, err
		}
		if err == nil && slices.Equal(revision.ListKeyColumns(), stored.columns) {
			hasSameTypes := slices.EqualFunc(revision.Key, columns, func(a, b schema.Column) bool { return a.Type == b.Type })
			stored.revision = revision
			stored.parts = parts
			stored.hasNewType = len(key.As) == 0 && !hasSameTypes
		}
		storedKeys = append(storedKeys, stored)
		distinctKeys = append(distinctKeys, key)
	}
	t.keys = distinctKeys
	return storedKeys, nil
}

// matchesRequest reports whether part has the task's source, read options and partition column.
func (t *profileTask) matchesRequest(part registry.Part) bool {
	return part.Origin.Source == t.table.Info().Origin.Source && part.ReadOptions == t.target.readOptions && part.PartBy == t.request.PartBy
}

// profileAddedFiles updates the stored profiles incrementally. It reads no files if the
// source is unchanged, only the added files if there is no other change, and otherwise all
// files.
func (t *profileTask) profileAddedFiles(ctx context.Context) (*ProfileResult, error) {
	info := t.table.Info()
	keys, err := t.loadStoredKeys()
	if err != nil {
		return nil, err
	}
	parts, ok := t.findReusableParts(keys)
	if !ok {
		return t.profileAllFiles(ctx)
	}
	if parts[0].Origin.Fingerprint == info.Origin.Fingerprint {
		return t.markKeysChecked(keys)
	}
	added, onlyAdded := findAddedFiles(t.table, parts[0])
	if !onlyAdded {
		return t.profileAllFiles(ctx)
	}
	scanned, err := t.scanTable(ctx, t.table.WithFiles(added), newProgressCallback(t.job, "reading"))
	if err != nil {
		return nil, err
	}
	for i, part := range parts {
		merged, err := t.mergeWithStoredPart(part, scanned.Profiles[i])
		if err != nil { // the key's type has changed, or the part was replaced concurrently
			return t.profileAllFiles(ctx)
		}
		merged.Origin = info.Origin
		// The partition statistics are recomputed, because the merged layout counts a partition
		// twice if files were added to it.
		merged.Layout.Partitions = profiler.DescribeLayout(info, new(source.Report)).Partitions
		scanned.Profiles[i] = merged
	}
	return t.publishScan(ctx, scanned, len(added))
}

// findReusableParts returns, for each of keys, the stored part called t.target.Part. ok is
// false unless every part exists, matches the request and key types, and has the same
// fingerprint.
func (t *profileTask) findReusableParts(keys []storedKey) (parts []registry.Part, ok bool) {
	for _, key := range keys {
		index := slices.IndexFunc(key.parts, func(part registry.Part) bool {
			return part.Name == t.target.Part && part.CompactedCount == 0 && t.matchesRequest(part)
		})
		if index < 0 || key.hasNewType || len(parts) > 0 && key.parts[index].Origin.Fingerprint != parts[0].Origin.Fingerprint {
			return nil, false
		}
		parts = append(parts, key.parts[index])
	}
	return parts, true
}

func (t *profileTask) mergeWithStoredPart(part registry.Part, added *stats.Profile) (*stats.Profile, error) {
	stored, err := t.registry.LoadProfile(part)
	if err != nil {
		return nil, err
	}
	return stats.MergeProfiles(stored, added)
}

// findAddedFiles returns the files of table that are not in part.Files. onlyAdded reports
// whether the previously profiled files still match part.Origin.Fingerprint, which covers
// the file sizes and the table's schema.
func findAddedFiles(table source.Table, part registry.Part) (added []source.File, onlyAdded bool) {
	profiledIDs := parseFileIDs(part.Files)
	var profiled []source.File
	for _, file := range table.Info().Files {
		if profiledIDs[computeFileID(file)] {
			profiled = append(profiled, file)
		} else {
			added = append(added, file)
		}
	}
	return added, len(profiled) > 0 && table.WithFiles(profiled).Info().Origin.Fingerprint == part.Origin.Fingerprint
}

// markKeysChecked resets the age of the revisions in keys, whose source is unchanged. It
// publishes new revisions only if the requested MinShare differs from a stored MinShare.
func (t *profileTask) markKeysChecked(keys []storedKey) (*ProfileResult, error) {
	result := &ProfileResult{Notes: append(slices.Clone(t.table.Info().Notes), "The source has not changed, so it was not read.")}
	var changes []registry.Change
	hasNewShare := false
	for _, key := range keys {
		result.Revisions = append(result.Revisions, key.revision)
		changes = append(changes, registry.Change{Key: key.columns, Origin: &key.revision.Origin})
		hasNewShare = hasNewShare || key.revision.MinShare != t.target.getMinShare()
	}
	if !hasNewShare {
		return result, t.registry.MarkRevisionsChecked(result.Revisions)
	}
	var err error
	result.Revisions, err = t.registry.Publish(t.target.newWrite(changes))
	return result, err
}
