package workflow

import (
	"cmp"
	"slices"
	"time"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/workflow/access"
)

// ValidateQuery returns an error if query is malformed, or caller may not read its table.
func ValidateQuery(caller *access.Caller, query registry.Query) error {
	return cmp.Or(caller.CheckTable(query.Table), validateMinShare(query.MinShare))
}

// CheckAge returns a Stale error if revision was last checked more than maxAge ago. A
// maxAge of 0 means no limit.
func CheckAge(revision *registry.Revision, maxAge time.Duration) error {
	if age := time.Since(revision.Checked); maxAge != 0 && age > maxAge {
		return errcode.Stale.Errorf("the profile is stale: revision %d of table %q is %v old, and the maximum age is %v",
			revision.Number, revision.Table, age.Truncate(time.Second)+time.Second, maxAge)
	}
	return nil
}

// GetRevision returns the revision that query selects, with its hot keys.
func (w *Workflow) GetRevision(caller *access.Caller, query registry.Query) (*registry.Revision, error) {
	if err := ValidateQuery(caller, query); err != nil {
		return nil, err
	}
	return w.registry.GetRevision(query)
}

// ReadSnapshot returns the revision that query selects, with its sketches and parts.
func (w *Workflow) ReadSnapshot(caller *access.Caller, query registry.Query) (*registry.Snapshot, error) {
	if err := ValidateQuery(caller, query); err != nil {
		return nil, err
	}
	return w.registry.ReadSnapshot(query)
}

// WatchTable returns a channel that is closed at the next change to table's profiles.
// Calls between two changes return the same channel.
func (w *Workflow) WatchTable(table string) <-chan struct{} { return w.registry.WatchTable(table) }

// ListLatestRevisions returns the latest revision of each key of table, without hot keys, most
// skewed first. If table is empty, it lists every table that caller can access.
func (w *Workflow) ListLatestRevisions(caller *access.Caller, table string) ([]*registry.Revision, error) {
	if table != "" {
		if err := caller.CheckTable(table); err != nil {
			return nil, err
		}
	}
	revisions, err := w.registry.ListLatestRevisions(table)
	revisions = slices.DeleteFunc(revisions, func(revision *registry.Revision) bool { return !caller.CanAccess(revision.Table) })
	slices.SortStableFunc(revisions, func(a, b *registry.Revision) int { return cmp.Compare(computeSkew(b), computeSkew(a)) })
	return revisions, err
}

// computeSkew returns the larger of revision.TopShare and its NULL fraction. NULL counts as
// a key because an outer join also sends all NULL keys to one partition.
func computeSkew(revision *registry.Revision) float64 {
	return max(revision.TopShare, revision.ComputeShare(revision.NullRows))
}

// ListRevisions returns up to maxRevisions revisions of table's key keyColumns, newest
// first, each with up to maxHotKeys hot keys and no findings.
func (w *Workflow) ListRevisions(caller *access.Caller, table string, keyColumns []string, maxRevisions, maxHotKeys int) ([]*registry.Revision, error) {
	if err := caller.CheckTable(table); err != nil {
		return nil, err
	}
	revisions, err := w.registry.ListRevisions(table, keyColumns, maxRevisions, maxHotKeys)
	for _, revision := range revisions {
		revision.Findings = nil
	}
	return revisions, err
}

// VisitRevisions calls visit with each retained revision of query's key whose number is in
// the open interval (after, before), oldest first. It loads each revision only after the
// previous call to visit has returned, and stops at the first error.
func (w *Workflow) VisitRevisions(caller *access.Caller, query registry.Query, after, before uint64, visit func(*registry.Revision) error) error {
	if err := ValidateQuery(caller, query); err != nil || after+1 >= before {
		return err
	}
	numbers, err := w.registry.ListRevisionNumbers(query.Table, query.Key)
	if err != nil {
		return err
	}
	for _, number := range numbers {
		if number <= after || number >= before {
			continue
		}
		query.Revision = number
		revision, err := w.registry.GetRevision(query)
		if err == nil {
			err = visit(revision)
		}
		if err != nil && errcode.ClassifyError(err) != errcode.NotFound { // the retention policy may have removed the revision concurrently
			return err
		}
	}
	return nil
}

// GetRevisionPair returns the revisions fromNumber and toNumber of table's key keyColumns. A
// toNumber of 0 selects the latest revision, and a fromNumber of 0 selects the revision
// before to.
func (w *Workflow) GetRevisionPair(caller *access.Caller, table string, keyColumns []string, fromNumber, toNumber uint64) (from, to *registry.Revision, err error) {
	to, err = w.GetRevision(caller, registry.Query{Table: table, Key: keyColumns, Revision: toNumber})
	if err != nil {
		return nil, nil, err
	}
	if fromNumber == 0 {
		fromNumber, err = w.findPreviousNumber(to)
		if err != nil {
			return nil, nil, err
		}
	}
	from, err = w.registry.GetRevision(registry.Query{Table: table, Key: to.ListKeyColumns(), Revision: fromNumber})
	return from, to, err
}

func (w *Workflow) findPreviousNumber(revision *registry.Revision) (uint64, error) {
	numbers, err := w.registry.ListRevisionNumbers(revision.Table, revision.ListKeyColumns())
	if err != nil {
		return 0, err
	}
	if index, _ := slices.BinarySearch(numbers, revision.Number); index > 0 {
		return numbers[index-1], nil
	}
	return 0, errcode.NotFound.Errorf("table %q has no revision before %d to compare it with", revision.Table, revision.Number)
}
