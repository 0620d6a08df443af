package workflow

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/utf8safe"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/stats"
)

// maxUnstagedParts is the number of new parts at which addParts stages them in the registry.
// It bounds memory use for a table with many partitions.
const maxUnstagedParts = 32

// profilePartitions maintains one stored part for each value of the column t.request.PartBy,
// and scans only the partitions whose parts are missing or outdated.
func (t *profileTask) profilePartitions(ctx context.Context) (*ProfileResult, error) {
	partitions, err := t.listPartitions()
	if err != nil {
		return nil, err
	}
	keys, err := t.loadStoredKeys()
	if err != nil {
		return nil, err
	}
	update := &partitionUpdate{profileTask: t, partitions: partitions}
	dropsParts := false
	for _, key := range keys {
		if err := t.checkPartitionColumn(key.parts); err != nil {
			return nil, err
		}
		current := t.findCurrentPartitions(key, partitions)
		isOutdated := func(part registry.Part) bool { return t.isOutdatedPart(part, current) }
		update.current = append(update.current, current)
		update.changes = append(update.changes, registry.Change{Key: key.columns, Drop: isOutdated, Origin: &t.table.Info().Origin})
		dropsParts = dropsParts || slices.ContainsFunc(key.parts, isOutdated)
	}
	names := update.listOutdatedPartitions()
	if !dropsParts && len(names) == 0 {
		return t.markKeysChecked(keys)
	}
	result, err := update.scanAndPublishPartitions(ctx, names)
	if err != nil {
		return nil, errors.Join(err, t.registry.DiscardParts(update.newParts))
	}
	return result, nil
}

// partitionUpdate accumulates the new parts and the registry changes that profilePartitions
// publishes in one write.
type partitionUpdate struct {
	*profileTask
	partitions map[string]source.Table
	// current and changes have one element per key. current[i] is the result of
	// findCurrentPartitions for key i.
	current []map[string]bool
	changes []registry.Change
	// newParts lists the parts in changes. The first stagedCount of them have been staged.
	newParts    []*registry.PendingPart
	stagedCount int
}

// listOutdatedPartitions returns the sorted names of the partitions for which at least one
// key has no reusable stored part.
func (u *partitionUpdate) listOutdatedPartitions() []string {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(u.partitions), registry.CompareNames), func(name string) bool {
		return !slices.ContainsFunc(u.current, func(current map[string]bool) bool { return !current[name] })
	})
}

// scanAndPublishPartitions profiles the partitions called names, and publishes all changes
// atomically.
func (u *partitionUpdate) scanAndPublishPartitions(ctx context.Context, names []string) (*ProfileResult, error) {
	result := new(ProfileResult)
	for i, name := range names {
		u.job.ReportProgress("reading partitions", int64(i), int64(len(names)))
		scanned, err := u.scanTable(ctx, u.partitions[name], nil)
		if err != nil {
			return nil, err
		}
		if err := u.addParts(name, scanned.Profiles); err != nil {
			return nil, err
		}
		result.FilesRead += len(u.partitions[name].Info().Files)
		result.Notes = append(result.Notes, scanned.Notes...)
	}
	slices.Sort(result.Notes)
	result.Notes = slices.Compact(result.Notes)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for i := range u.changes {
		u.changes[i] = addOverlapCheck(u.changes[i])
	}
	var err error
	result.Revisions, err = u.registry.Publish(u.target.newWrite(u.changes))
	return result, err
}

// addParts adds profiles[i] to u.changes[i] as the part called name, unless key i has a
// reusable part for that partition. It stages the parts in batches of at least
// maxUnstagedParts.
func (u *partitionUpdate) addParts(name string, profiles []*stats.Profile) error {
	for i, profile := range profiles {
		if u.current[i][name] {
			continue
		}
		part := registry.NewPendingPart(name, profile)
		part.ReadOptions = u.target.readOptions
		part.PartBy = u.request.PartBy
		part.Files = encodeFileIDs(u.partitions[name].Info().Files)
		u.changes[i].Put = append(u.changes[i].Put, part)
		u.newParts = append(u.newParts, part)
	}
	unstaged := u.newParts[u.stagedCount:]
	if len(unstaged) < maxUnstagedParts {
		return nil
	}
	u.stagedCount = len(u.newParts)
	return u.registry.StageParts(unstaged)
}

// listPartitions splits t.table by the column t.request.PartBy, and returns a map from part
// name to the table of that partition's files. It returns an error if there are no
// partitions.
func (t *profileTask) listPartitions() (map[string]source.Table, error) {
	byValue, err := source.SplitByPartition(t.table, t.request.PartBy)
	if err != nil {
		return nil, err
	}
	if len(byValue) == 0 {
		return nil, errcode.Invalid.Errorf("%s has no partitions to read, so its profile was left as it is", t.table.Info().GetDisplayName())
	}
	partitions := make(map[string]source.Table, len(byValue))
	for value, table := range byValue {
		partitions[utf8safe.EscapeText(value)] = table
	}
	return partitions, nil
}

func (t *profileTask) isFiltered() bool { return len(t.request.Options.Where) > 0 }

// checkPartitionColumn returns a Refused error if the request has a Where filter and an
// element of parts has a different PartBy column. The request would replace those parts with
// only a subset of the table.
func (t *profileTask) checkPartitionColumn(parts []registry.Part) error {
	for _, part := range parts {
		if t.isFiltered() && part.PartBy != "" && !schema.EqualNames(part.PartBy, t.request.PartBy) {
			return errcode.Refused.Errorf("table %q has a part for each value of %q, and this would drop them all; "+
				"leave out %s to partition it by %q instead", t.target.Table, part.PartBy, option.Where, t.request.PartBy)
		}
	}
	return nil
}

// findCurrentPartitions returns the set of partition names for which key has a stored
// part that can be reused.
func (t *profileTask) findCurrentPartitions(key storedKey, partitions map[string]source.Table) map[string]bool {
	current := make(map[string]bool)
	if !t.request.Incremental || key.hasNewType {
		return current
	}
	for _, part := range key.parts {
		if !t.matchesRequest(part) {
			continue
		}
		if part.CompactedCount == 0 {
			table := partitions[part.Name]
			current[part.Name] = table != nil && table.Info().Origin.Fingerprint == part.Origin.Fingerprint
			continue
		}
		// A compacted part covers every partition whose name sorts at or before part.Name.
		var covered []registry.Part
		for name, table := range partitions {
			if registry.CompareNames(name, part.Name) <= 0 {
				covered = append(covered, registry.Part{Name: name, Origin: table.Info().Origin})
			}
		}
		if registry.CombineFingerprints(covered) == part.Origin.Fingerprint {
			for _, partition := range covered {
				current[partition.Name] = true
			}
		}
	}
	return current
}

// isOutdatedPart reports whether part must be dropped: it is the unnamed whole-table part,
// or a partition whose name is not in current. A request with a Where filter retains
// partitions with other read options or another source, because it does not list them.
func (t *profileTask) isOutdatedPart(part registry.Part, current map[string]bool) bool {
	if part.PartBy == "" {
		return part.Name == ""
	}
	isUnlisted := t.isFiltered() && !t.matchesRequest(part)
	return !current[part.Name] && !isUnlisted
}
