package registry

import (
	"cmp"
	"errors"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/stats"
)

// Write is the argument of Publish: a list of Changes to the keys of Table, which are
// applied in one transaction.
type Write struct {
	Table   string
	Changes []Change
	// MinShare is the minimum fraction of the rows for a hot key. If it is 0, each key keeps the
	// threshold of its current revision, or uses stats.DefaultMinShare if it has none.
	MinShare float64
	// RequestID, if not empty, is an idempotency key: a later Write with the same RequestID
	// returns the revisions of the first.
	RequestID string
	// ExpectedSource, if set, must equal Origin.Source in every stored part of Table. Otherwise
	// Publish returns errcode.Exists.
	ExpectedSource string
}

// Change specifies the parts to add and remove in the next revision of the key whose column
// names are Key.
type Change struct {
	Key []string
	// Drop, if not nil, returns true for each stored part to remove. A key with no remaining
	// parts is deleted.
	Drop func(Part) bool
	// Put lists the parts to add. Each replaces any stored part with the same name.
	Put []*PendingPart
	// Origin, if not nil, is the origin of the whole table. It is set if the parts are
	// partitions of one source.
	Origin *stats.Origin
	// Validate, if set, is called with the key's stored parts inside the transaction. An
	// error aborts the write.
	Validate func(stored []Part) error
}

// Publish applies w atomically, and returns the new revision of each changed key that still
// has parts. If w.RequestID has been used before, it returns the earlier call's revisions and
// changes no profile. Replacing or dropping a part merges the sketches of all remaining parts.
func (r *Registry) Publish(w Write) ([]*Revision, error) {
	for _, change := range w.Changes {
		if err := encodeProfiles(change.Put); err != nil {
			return nil, err
		}
	}
	var published []*Revision
	err := r.runWriteTransaction(func(t tx) error {
		if err := t.checkSource(w.Table, w.ExpectedSource); err != nil {
			return err
		}
		for _, change := range w.Changes {
			rev, err := t.findDuplicateRequest(w, change)
			if rev == nil && err == nil {
				rev, err = t.publishChange(w, change, r.opts)
			}
			if err != nil {
				return err
			}
			if rev != nil {
				published = append(published, rev)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	r.notifier.notifyTable(w.Table)
	return published, nil
}

// CheckSource returns errcode.Exists if a stored part of table has a source other than source,
// as Publish does for Write.ExpectedSource. It also returns an error if the store is locked or
// unreadable, so a caller can fail before a long scan.
func (r *Registry) CheckSource(table, source string) error {
	return r.runReadTransaction(func(t tx) error { return t.checkSource(table, source) })
}

func (t tx) checkSource(table, source string) error {
	if source == "" {
		return nil
	}
	keys, err := decodeRecords[Revision](t, headsBucket, makeTablePrefix(table))
	for _, head := range keys {
		var m manifest
		if _, err := t.getRecord(manifestsBucket, head.getKeyPrefix().makeRevisionKey(head.Number), &m); err != nil {
			return err
		}
		if i := slices.IndexFunc(m.Parts, func(p Part) bool { return p.Origin.Source != source }); i >= 0 {
			return errcode.Exists.Errorf("table %q was profiled from %s, not from %s; choose another name with %s, "+
				"or pass %[4]s %[1]q to replace it", table, cmp.Or(m.Parts[i].Origin.Source, "a stream"), source, option.Table)
		}
	}
	return err
}

// findDuplicateRequest returns the revision of change.Key that an earlier write with
// w.RequestID created, or nil. If that revision exists, it deletes the staged sketches of
// change.Put.
func (t tx) findDuplicateRequest(w Write, change Change) (*Revision, error) {
	prefix := makeKeyPrefix(w.Table, change.Key)
	var n uint64
	if found, err := t.getRecord(requestsBucket, prefix.makeRequestKey(w.RequestID), &n); !found || err != nil {
		return nil, err
	}
	for _, part := range change.Put {
		if err := t.deleteStagedSketches(part.Sketch); err != nil {
			return nil, err
		}
	}
	rev := new(Revision)
	_, err := t.getRecord(revisionsBucket, prefix.makeRevisionKey(n), rev)
	return rev, err
}

// publishChange applies change to w.Table, and prunes the key's history to the limits in
// retention. It returns the new revision, or nil if no parts remain and the key is deleted.
func (t tx) publishChange(w Write, change Change, retention Options) (*Revision, error) {
	prefix := makeKeyPrefix(w.Table, change.Key)
	var head Revision
	var old manifest
	found, err := t.getRecord(headsBucket, prefix, &head)
	if found && err == nil {
		_, err = t.getRecord(manifestsBucket, prefix.makeRevisionKey(head.Number), &old)
	}
	if err != nil {
		return nil, err
	}
	parts, added, err := t.applyChange(change, old.Parts)
	if err != nil {
		return nil, err
	}
	if len(parts) == 0 {
		return nil, t.deleteRecordsByPrefix(prefix)
	}

	next := manifest{Total: parts[0].Sketch}
	var total *stats.Profile
	switch {
	case len(parts) == 1 && len(added) == 1 && change.Put[0].profile != nil:
		total = change.Put[0].profile
	case found && len(parts) == len(old.Parts)+len(added): // change only added parts, so old.Total can be reused
		total, err = t.mergeSketches(append([]uint64{old.Total}, added...))
	default:
		total, err = t.mergeSketches(listPartSketchIDs(parts))
	}
	if err == nil && len(parts) > 1 {
		next.Total, err = t.putProfile(total)
	}
	if err == nil {
		next.Parts, err = t.compactParts(parts, retention.Parts)
	}
	if err != nil {
		return nil, err
	}

	rev := NewRevision(w.Table, total, cmp.Or(w.MinShare, head.MinShare, stats.DefaultMinShare))
	rev.Key = slices.Clone(rev.Key)
	for i, name := range change.Key {
		rev.Key[i].Name = name
	}
	rev.RequestID = w.RequestID
	rev.Parts = len(next.Parts)
	rev.Origin, rev.ReadOptions = combineOrigins(next.Parts, change.Origin)
	if err := t.commitRevision(rev, next); err != nil {
		return nil, err
	}
	return rev, errors.Join(t.deleteSketches(subtractIDs(added, next.listSketchIDs())), t.pruneRevisions(prefix, retention))
}

// applyChange returns the parts that result from applying change to old, and the sketch
// IDs of the added parts.
func (t tx) applyChange(change Change, old []Part) (parts []Part, added []uint64, err error) {
	if change.Validate != nil {
		if err := change.Validate(old); err != nil {
			return nil, nil, err
		}
	}
	parts = slices.Clone(old)
	if change.Drop != nil {
		parts = slices.DeleteFunc(parts, change.Drop)
	}
	for _, put := range change.Put {
		part := put.Part
		switch {
		case put.profile != nil:
			part.Sketch, err = t.putSketch(put.encoded)
		case t.getRawRecord(stagedBucket, encodeUint64(part.Sketch)) == nil:
			err = errcode.Unavailable.Errorf("the store was restored while the table was being read; try again")
		default:
			err = t.deleteRecords(stagedBucket, encodeUint64(part.Sketch))
		}
		if err == nil {
			parts, err = insertPart(parts, part)
		}
		if err != nil {
			return nil, nil, err
		}
		added = append(added, part.Sketch)
	}
	return parts, added, nil
}

// combineOrigins returns the origin and read options of a revision that consists of parts. If
// the parts have a single source, a non-nil tableOrigin overrides their origin. With multiple
// sources, only origin.Format is set.
func combineOrigins(parts []Part, tableOrigin *stats.Origin) (origin stats.Origin, readOptions string) {
	last := parts[len(parts)-1]
	switch {
	case !hasSingleSource(parts):
		return stats.Origin{Format: last.Origin.Format}, ""
	case tableOrigin != nil:
		return *tableOrigin, last.ReadOptions
	case len(parts) > 1:
		last.Origin.Fingerprint = ""
	}
	return last.Origin, last.ReadOptions
}

// commitRevision sets rev.Number from the key's revision counter, and stores rev as the key's
// head with the manifest m.
func (t tx) commitRevision(rev *Revision, m manifest) error {
	prefix := rev.getKeyPrefix()
	if _, err := t.getRecord(countersBucket, prefix.makeCounterKey(), &rev.Number); err != nil {
		return err
	}
	rev.Number++
	err := errors.Join(
		t.putRecord(countersBucket, prefix.makeCounterKey(), rev.Number),
		t.putRecord(headsBucket, prefix, rev.stripHotKeysAndFindings()),
		t.putRecord(revisionsBucket, prefix.makeRevisionKey(rev.Number), rev),
		t.putRecord(manifestsBucket, prefix.makeRevisionKey(rev.Number), m))
	if rev.RequestID != "" {
		err = errors.Join(err, t.putRecord(requestsBucket, prefix.makeRequestKey(rev.RequestID), rev.Number))
	}
	return err
}

// pruneRevisions deletes the oldest sketches and revisions under prefix that exceed
// retention.Sketches and retention.Revisions.
func (t tx) pruneRevisions(prefix keyPrefix, retention Options) error {
	for keys := t.listKeys(manifestsBucket, prefix); len(keys) > retention.Sketches; keys = keys[1:] {
		var oldest, next manifest
		_, err := t.getRecord(manifestsBucket, keys[0], &oldest)
		if err == nil {
			_, err = t.getRecord(manifestsBucket, keys[1], &next)
		}
		if err == nil {
			err = errors.Join(t.deleteRecords(manifestsBucket, keys[0]), t.deleteSketches(subtractIDs(oldest.listSketchIDs(), next.listSketchIDs())))
		}
		if err != nil {
			return err
		}
	}
	for keys := t.listKeys(revisionsBucket, prefix); len(keys) > retention.Revisions; keys = keys[1:] {
		// Ignore the read error, so that a corrupt revision record does not block later writes.
		var oldest struct {
			RequestID string `json:"requestId"`
		}
		_, _ = t.getRecord(revisionsBucket, keys[0], &oldest)
		if err := errors.Join(t.deleteRecords(revisionsBucket, keys[0]), t.deleteRecords(requestsBucket, prefix.makeRequestKey(oldest.RequestID))); err != nil {
			return err
		}
	}
	return nil
}

// deleteRecordsByPrefix deletes every record with prefix, including corrupt records. It keeps the
// revision counters.
func (t tx) deleteRecordsByPrefix(prefix []byte) (err error) {
	for _, key := range t.listKeys(manifestsBucket, prefix) {
		var m manifest
		if _, readErr := t.getRecord(manifestsBucket, key, &m); readErr == nil {
			err = errors.Join(err, t.deleteSketches(m.listSketchIDs()))
		}
	}
	for _, name := range []bucket{headsBucket, revisionsBucket, manifestsBucket, requestsBucket} {
		err = errors.Join(err, t.deleteRecords(name, t.listKeys(name, prefix)...))
	}
	return err
}

// DeleteTable deletes the profiles of every key of table, and returns the key count. The
// deleted data remains in the file's free pages until Compact is called.
func (r *Registry) DeleteTable(table string) (keyCount int, err error) {
	err = r.runWriteTransaction(func(t tx) error {
		keyCount = len(t.listKeys(headsBucket, makeTablePrefix(table)))
		if keyCount == 0 {
			return newTableNotFoundError(table)
		}
		return t.deleteRecordsByPrefix(makeTablePrefix(table))
	})
	if err == nil {
		r.notifier.notifyTable(table)
	}
	return keyCount, err
}
