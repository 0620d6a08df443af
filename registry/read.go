package registry

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/stats"
)

// Query selects a revision by Table, Key and Revision. Last and MinShare select the parts
// and the hot key threshold of the result.
type Query struct {
	Table string
	// Key lists the key's column names, and may be empty if Table has only one key. If there is
	// no exact match, a unique case-insensitive match is used.
	Key []string
	// Revision is the revision number, or 0 for the newest revision.
	Revision uint64
	// Last, if not 0, is the number of parts to include, from the end in CompareNames order.
	Last int
	// MinShare is the hot key threshold as a fraction of the rows, or 0 for the stored
	// Revision.MinShare.
	MinShare float64
}

// Snapshot is a Revision and the merged stats.Profile of the parts that a Query selects.
type Snapshot struct {
	*Revision
	Profile *stats.Profile
	// PartList lists the parts that are merged in Profile, sorted by name.
	PartList []Part
	// Partial is set if Query.Last excluded some parts.
	Partial bool
}

// GetRevision returns the revision that q selects, with its hot keys. It decodes sketches
// only if q.Last excludes parts or q.MinShare is below the published share.
func (r *Registry) GetRevision(q Query) (rev *Revision, err error) {
	err = r.runReadTransaction(func(t tx) error {
		rev, err = t.findRevision(q)
		if err != nil {
			return err
		}
		if q.Last > 0 && q.Last < rev.Parts || q.MinShare > 0 && q.MinShare < rev.MinShare {
			_, err = t.loadSnapshot(rev, q)
		} else if q.MinShare > rev.MinShare {
			rev.HotKeys = rev.filterHotKeys(q.MinShare)
			rev.MinShare = q.MinShare
		}
		return err
	})
	return rev, err
}

// ReadSnapshot returns the revision that q selects, with its sketches. It returns
// errcode.NotFound unless the revision is among the newest Options.Sketches revisions.
func (r *Registry) ReadSnapshot(q Query) (snapshot *Snapshot, err error) {
	err = r.runReadTransaction(func(t tx) error {
		rev, err := t.findRevision(q)
		if err == nil {
			snapshot, err = t.loadSnapshot(rev, q)
		}
		return err
	})
	return snapshot, err
}

// loadSnapshot loads the sketches of rev, and updates rev's statistics for q.Last and
// q.MinShare.
func (t tx) loadSnapshot(rev *Revision, q Query) (*Snapshot, error) {
	m, err := t.loadManifest(rev)
	if err != nil {
		return nil, err
	}
	snapshot := &Snapshot{Revision: rev, PartList: m.Parts, Partial: q.Last > 0 && q.Last < len(m.Parts)}
	ids := []uint64{m.Total}
	if snapshot.Partial {
		snapshot.PartList = m.Parts[len(m.Parts)-q.Last:]
		ids = listPartSketchIDs(snapshot.PartList)
		rev.Parts = q.Last
		rev.Origin.Fingerprint = ""
	}
	snapshot.Profile, err = t.mergeSketches(ids)
	if err != nil {
		return nil, err
	}
	snapshot.Profile.Origin = rev.Origin
	if share := cmp.Or(q.MinShare, rev.MinShare); snapshot.Partial || share != rev.MinShare {
		rev.setStatistics(snapshot.Profile, share)
	}
	return snapshot, nil
}

func (t tx) loadManifest(rev *Revision) (m manifest, err error) {
	found, err := t.getRecord(manifestsBucket, rev.getKeyPrefix().makeRevisionKey(rev.Number), &m)
	if err == nil && !found {
		err = errcode.NotFound.Errorf("revision %d of table %q is too old to have kept its sketches; "+
			"only its hot keys with a share of at least %g remain", rev.Number, rev.Table, rev.MinShare)
	}
	return m, err
}

// ListParts returns the revision that q selects and its parts. It decodes no sketch.
func (r *Registry) ListParts(q Query) (rev *Revision, parts []Part, err error) {
	err = r.runReadTransaction(func(t tx) error {
		rev, err = t.findRevision(q)
		if err != nil {
			return err
		}
		m, err := t.loadManifest(rev)
		parts = m.Parts
		return err
	})
	return rev, parts, err
}

// LoadProfile returns the stored profile of part, which must belong to one of the newest
// Options.Sketches revisions.
func (r *Registry) LoadProfile(part Part) (p *stats.Profile, err error) {
	err = r.runReadTransaction(func(t tx) error {
		p, err = t.loadProfile(part.Sketch)
		return err
	})
	return p, err
}

func (t tx) findRevision(q Query) (*Revision, error) {
	head, err := t.findHeadRevision(q.Table, q.Key)
	if err != nil {
		return nil, err
	}
	rev, err := t.loadRevision(head, cmp.Or(q.Revision, head.Number))
	rev.Obsolete = t.checkRevisionObsolete(head)
	return rev, err
}

func (t tx) loadRevision(head *Revision, n uint64) (*Revision, error) {
	rev := new(Revision)
	found, err := t.getRecord(revisionsBucket, head.getKeyPrefix().makeRevisionKey(n), rev)
	if err == nil && !found {
		err = errcode.NotFound.Errorf("table %q has no revision %d of key %s; the newest is %d",
			head.Table, n, strings.Join(head.ListKeyColumns(), ","), head.Number)
	}
	if n == head.Number {
		rev.Checked = head.Checked
	}
	return rev, err
}

// findHeadRevision returns the newest revision in table whose column names equal key, or else the only
// case-insensitive match. An empty key matches every key of table, and multiple matches are an
// error.
func (t tx) findHeadRevision(table string, key []string) (*Revision, error) {
	exact := new(Revision)
	if found, err := t.getRecord(headsBucket, makeKeyPrefix(table, key), exact); found {
		return exact, err
	}
	keys, err := decodeRecords[Revision](t, headsBucket, makeTablePrefix(table))
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		return nil, newTableNotFoundError(table)
	}
	requestedName := strings.Join(key, ",")
	var names []string
	var matches []*Revision
	for _, head := range keys {
		name := strings.Join(head.ListKeyColumns(), ",")
		names = append(names, name)
		// A REST client can send a composite key as one comma-separated name.
		isJoinedName := !strings.Contains(name, "(") && schema.EqualNames(name, requestedName)
		if len(key) == 0 || isJoinedName || name == requestedName || slices.EqualFunc(head.ListKeyColumns(), key, schema.EqualKeyNames) {
			matches = append(matches, head)
		}
	}
	if len(matches) == 1 {
		return matches[0], nil
	}
	slices.Sort(names)
	known := strings.Join(names, "; ")
	if len(matches) > 1 {
		return nil, errcode.Invalid.Errorf("table %q has several keys, so choose one with %s: %.2000s", table, option.Key, known)
	}
	return nil, errcode.NotFound.Errorf("table %q has no profile of key %.200s; it has: %.2000s", table, requestedName, known)
}

func newTableNotFoundError(table string) error {
	return errcode.NotFound.Errorf("no table %q has been profiled; %s lists the tables", table, option.ListTables)
}

// ListLatestRevisions returns the newest revision of each key of table, or of every table if table
// is empty, sorted by table. The revisions have no hot keys or findings.
func (r *Registry) ListLatestRevisions(table string) (keys []*Revision, err error) {
	var prefix []byte
	if table != "" {
		prefix = makeTablePrefix(table)
	}
	err = r.runReadTransaction(func(t tx) error {
		keys, err = decodeRecords[Revision](t, headsBucket, prefix)
		markObsoleteRevisions(keys)
		return err
	})
	return keys, err
}

// ListRevisionNumbers returns the numbers of the retained revisions of key in table, in
// ascending order.
func (r *Registry) ListRevisionNumbers(table string, key []string) (numbers []uint64, err error) {
	err = r.runReadTransaction(func(t tx) error {
		head, err := t.findHeadRevision(table, key)
		if err == nil {
			numbers = t.listRevisionNumbers(head.getKeyPrefix())
		}
		return err
	})
	return numbers, err
}

func (t tx) listRevisionNumbers(prefix keyPrefix) (numbers []uint64) {
	for key := range t.scanRecords(revisionsBucket, prefix) {
		numbers = append(numbers, binary.BigEndian.Uint64(key[len(prefix):]))
	}
	return numbers
}

// ListRevisions returns up to limit revisions of key in table, newest first, each with up to
// maxHotKeys hot keys.
func (r *Registry) ListRevisions(table string, key []string, limit, maxHotKeys int) (history []*Revision, err error) {
	err = r.runReadTransaction(func(t tx) error {
		head, err := t.findHeadRevision(table, key)
		if err != nil {
			return err
		}
		numbers := t.listRevisionNumbers(head.getKeyPrefix())
		for _, n := range slices.Backward(numbers[max(len(numbers)-limit, 0):]) {
			rev, err := t.loadRevision(head, n)
			if err != nil {
				return err
			}
			rev.HotKeys = slices.Clone(rev.HotKeys[:min(maxHotKeys, len(rev.HotKeys))])
			history = append(history, rev)
		}
		return nil
	})
	return history, err
}

// MarkRevisionsChecked records that each revision in unchanged still matches its source. It sets
// Checked to the current time in each element, and in the stored head if that has the same
// revision number.
func (r *Registry) MarkRevisionsChecked(unchanged []*Revision) error {
	for _, rev := range unchanged {
		defer r.notifier.notifyTable(rev.Table)
	}
	return r.runWriteTransaction(func(t tx) (err error) {
		for _, rev := range unchanged {
			rev.Checked = time.Now().UTC()
			rev.Obsolete = false
			var head Revision
			if _, readErr := t.getRecord(headsBucket, rev.getKeyPrefix(), &head); readErr == nil && head.Number == rev.Number {
				head.Checked = rev.Checked
				err = errors.Join(err, t.putRecord(headsBucket, rev.getKeyPrefix(), head))
			}
		}
		return err
	})
}
