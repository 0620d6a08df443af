package registry

import (
	"cmp"
	"math"
	"slices"

	"github.com/unskew/unskew/sketch"
)

// KeyChange describes a hot key that differs between two revisions. From is nil if the key
// became hot, and To is nil if it is no longer hot. If both are set, its fraction of the
// rows changed.
type KeyChange struct{ From, To *HotKey }

// DiffRevisions returns the hot key changes between from and to that exceed their error
// bounds, by descending change in share. The result minShare is the hot key threshold of the
// comparison, the maximum of from.MinShare and to.MinShare.
func DiffRevisions(from, to *Revision) (changes []KeyChange, minShare float64) {
	minShare = max(from.MinShare, to.MinShare)
	// A key that is absent from a revision's HotKeys is provably below the threshold. A listed
	// key is provably hot only if its lower bound, Min, reaches the threshold.
	isProvablyHot := func(rev *Revision, key *HotKey) bool {
		return key.Min >= sketch.ComputeHotThreshold(minShare, rev.Rows)
	}

	previousKeys := from.filterHotKeys(minShare)
	unmatched := make(map[uint64]*HotKey, len(previousKeys))
	for i := range previousKeys {
		unmatched[previousKeys[i].Hash] = &previousKeys[i]
	}
	for _, current := range to.filterHotKeys(minShare) {
		previous := unmatched[current.Hash]
		delete(unmatched, current.Hash)
		if previous == nil && isProvablyHot(to, &current) ||
			previous != nil && (to.ComputeShare(current.Min) > from.ComputeShare(previous.Max) || to.ComputeShare(current.Max) < from.ComputeShare(previous.Min)) {
			changes = append(changes, KeyChange{From: previous, To: &current})
		}
	}
	for _, previous := range previousKeys {
		if unmatched[previous.Hash] != nil && isProvablyHot(from, &previous) {
			changes = append(changes, KeyChange{From: &previous})
		}
	}

	estimateShare := func(rev *Revision, key *HotKey) float64 {
		if key == nil {
			return 0
		}
		return rev.ComputeShare(key.EstimateRows())
	}
	computeMagnitude := func(c KeyChange) float64 { return math.Abs(estimateShare(to, c.To) - estimateShare(from, c.From)) }
	slices.SortStableFunc(changes, func(a, b KeyChange) int { return cmp.Compare(computeMagnitude(b), computeMagnitude(a)) })
	return changes, minShare
}
