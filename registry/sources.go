package registry

import (
	"maps"
	"slices"

	"github.com/unskew/unskew/stats"
)

// FindLatestRevision returns the element of heads with the latest Checked time. Its Origin.Source is
// the table's current source. heads must not be empty.
func FindLatestRevision(heads []*Revision) *Revision {
	return slices.MaxFunc(heads, func(a, b *Revision) int { return a.Checked.Compare(b.Checked) })
}

// isObsolete reports whether head has a different Origin.Source from latest, the table's
// most recently checked head. It returns false if head.Origin.Source is empty.
func isObsolete(head, latest *Revision) bool {
	return head.Origin.Source != "" && head.Origin.Source != latest.Origin.Source
}

// markObsoleteRevisions sets the Obsolete field of each element of heads. For each table in
// heads, heads must contain the head revision of every key.
func markObsoleteRevisions(heads []*Revision) {
	byTable := map[string][]*Revision{}
	for _, head := range heads {
		byTable[head.Table] = append(byTable[head.Table], head)
	}
	for _, siblings := range byTable {
		latest := FindLatestRevision(siblings)
		for _, head := range siblings {
			head.Obsolete = isObsolete(head, latest)
		}
	}
}

// checkRevisionObsolete reads the other heads of head.Table, and reports whether head is obsolete. It
// skips corrupt heads, so that one corrupt record does not make the table's other keys
// unreadable.
func (t tx) checkRevisionObsolete(head *Revision) bool {
	if head.Origin.Source == "" {
		return false
	}
	siblings := []*Revision{head}
	for key, record := range t.scanRecords(headsBucket, makeTablePrefix(head.Table)) {
		sibling := new(Revision)
		if decodeRecord(headsBucket, key, record, sibling) == nil {
			siblings = append(siblings, sibling)
		}
	}
	return isObsolete(head, FindLatestRevision(siblings))
}

// ListSources returns the distinct non-empty Origin.Source values of the retained revisions
// and parts of table, sorted. It skips corrupt records.
func (r *Registry) ListSources(table string) ([]string, error) {
	found := map[string]bool{}
	err := r.runReadTransaction(func(t tx) error {
		for key, record := range t.scanRecords(revisionsBucket, makeTablePrefix(table)) {
			var rev struct {
				Origin stats.Origin `json:"origin"`
			}
			_ = decodeRecord(revisionsBucket, key, record, &rev)
			found[rev.Origin.Source] = true
		}
		for key, record := range t.scanRecords(manifestsBucket, makeTablePrefix(table)) {
			var m manifest
			_ = decodeRecord(manifestsBucket, key, record, &m)
			for _, part := range m.Parts {
				found[part.Origin.Source] = true
			}
		}
		return nil
	})
	delete(found, "")
	return slices.Sorted(maps.Keys(found)), err
}
