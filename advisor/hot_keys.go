package advisor

import (
	"cmp"
	"slices"

	"github.com/unskew/unskew/plan"
)

// These empirical constants limit which keys a plan salts or splits. Including more keys
// balances the partitions better, but lengthens the generated code.
const (
	// minKeyFraction is the fraction of the mean partition that a key, or the NULL keys, must
	// exceed to be salted or split.
	minKeyFraction = 1.0 / 16
	// A key whose load is below largeKeyFraction of the mean partition's is selected only if it has more than
	// minMedianRatio times the rows of the median key, or rows wider than the mean. Other keys
	// of equal frequency share a partition only by hash collision, as in a join with no skew.
	largeKeyFraction = 0.5
	minMedianRatio   = 4
	// saltTolerance is the fraction by which a partition's unsalted keys may exceed the mean
	// partition in a salted plan. splitTolerance is that fraction for plan.SplitHotKeys, whose
	// mean partition excludes the split keys.
	saltTolerance  = 0.1
	splitTolerance = 0.3
	// minHotKeyRows is the row count that a key must exceed to be salted or split. It keeps the
	// plan for a very small table short.
	minHotKeyRows = 16
	// maxPlanKeys is the maximum number of keys that selectHotKeys selects.
	maxPlanKeys = 1000
)

// KeyRestriction identifies the reason why a plan does not salt or split a key, or why its
// salts leave the key skewed.
type KeyRestriction int

// Values of KeyRestriction. NoRestriction means that the key can be salted or split.
const (
	NoRestriction KeyRestriction = iota
	// RestrictionNoLiteral means that no SQL literal represents the key.
	RestrictionNoLiteral
	// RestrictionExtraCondition means that the plan would replicate rows of a preserved side
	// while Request.HasExtraCondition is true.
	RestrictionExtraCondition
	// RestrictionUnstableInput means that the plan would read an input twice while its
	// Input.Unstable is true.
	RestrictionUnstableInput
	// RestrictionCostlyInput means that an input with more than maxRereadJoins joins would be read
	// twice.
	RestrictionCostlyInput

	// The remaining values occur only in WarnSkewRemains.

	// RestrictionIdenticalRows means that most rows of the key are assigned the same few salts.
	RestrictionIdenticalRows
	// RestrictionCopyLimit means that more salts would exceed the limit on replicated matching
	// rows (see countConsecutiveSalts and countListedSalts).
	RestrictionCopyLimit
	// RestrictionOverridden means that the plan for Request.Strategy or Request.SavedPlan does
	// not distribute the key's rows.
	RestrictionOverridden
)

// findKeyRestriction returns the first KeyRestriction that applies to hotKey, or
// NoRestriction.
func (m *model) findKeyRestriction(hotKey plan.HotKey) KeyRestriction {
	for i, value := range hotKey.Key {
		if !value.Null && !plan.IsValidLiteral(m.On[i].As, value.Text) {
			return RestrictionNoLiteral
		}
	}
	joinPlan := plan.Plan{Join: m.Join, HotKeys: []plan.HotKey{hotKey}}
	switch {
	case m.HasExtraCondition && m.Type.PreservesSide(hotKey.Side.Other()):
		return RestrictionExtraCondition
	case m.rereadsUnstableInput(joinPlan):
		return RestrictionUnstableInput
	case m.Physical != nil && m.Physical.Inputs[hotKey.Side].JoinCount > maxRereadJoins && joinPlan.ReadsSideTwice(hotKey.Side):
		return RestrictionCostlyInput
	}
	return NoRestriction
}

// loadVector contains the row count, input bytes and load of a partition or key, each
// divided by that value for the mean partition. selectHotKeys balances all three.
type loadVector [3]float64

func newLoadVector(p, mean partition) loadVector {
	const minMean = 1e-9 // avoids a division by zero for empty tables
	return loadVector{p.sumRows() / max(mean.sumRows(), minMean), p.sumBytes() / max(mean.sumBytes(), minMean), p.computeLoad() / max(mean.computeLoad(), minMean)}
}

func (v *loadVector) subtractScaled(other loadVector, factor float64) {
	for i := range v {
		v[i] -= factor * other[i]
	}
}

// selectedKey is a key that a plan may salt or split, with its load relative to the mean
// partition.
type selectedKey struct {
	*scaledKey
	// side is the value for plan.HotKey.Side: the input whose rows are distributed.
	side plan.Side
	load loadVector
}

// getWeight returns the largest element of k.load, which is the size of k in units of the
// mean partition.
func (k selectedKey) getWeight() float64 { return max(k.load[0], k.load[1], k.load[2]) }

func compareByDescendingWeight(a, b selectedKey) int {
	return cmp.Or(cmp.Compare(b.getWeight(), a.getWeight()), cmp.Compare(a.Hash, b.Hash))
}

// listHotKeys converts each of keys to a plan.HotKey with no salts.
func listHotKeys(keys []selectedKey) []plan.HotKey {
	var hotKeys []plan.HotKey
	for _, key := range keys {
		hotKeys = append(hotKeys, plan.HotKey{Key: key.Key, Side: key.side})
	}
	return hotKeys
}

// selectHotKeys returns the keys that basePlan must salt or split to balance its partitions,
// by descending weight. strategy is plan.Salt or plan.SplitHotKeys. To keep the list short,
// it selects keys only from partitions that exceed the mean by saltTolerance or
// splitTolerance. If forced is true, the result includes the largest key that can be salted
// or split, even if the partitions are balanced.
func (m *model) selectHotKeys(basePlan plan.Plan, strategy plan.Strategy, forced bool) []selectedKey {
	hasSalts := strategy == plan.Salt || basePlan.HasSalts()
	partitions := m.predictShuffleWithSalts(basePlan, hasSalts)
	mean := partitions.computeMean()
	candidates := m.listCandidateKeys(basePlan, strategy, mean)

	medianRows := [2]float64{m.estimateMedianRows(plan.Left), m.estimateMedianRows(plan.Right)}
	loads := make([]loadVector, len(partitions))
	for i, p := range partitions {
		loads[i] = newLoadVector(p, mean)
	}
	remainingMean := loadVector{1, 1, 1}
	isOverloaded := func(load loadVector) bool {
		for i, mean := range remainingMean {
			if strategy == plan.Salt && load[i] > mean+saltTolerance || strategy != plan.Salt && load[i] > mean*(1+splitTolerance) {
				return true
			}
		}
		return false
	}
	// Selecting a key lowers remainingMean, so the loop repeats until an iteration selects no
	// key.
	var selected []selectedKey
	for previousCount := -1; previousCount < len(selected); {
		previousCount = len(selected)
		candidates = slices.DeleteFunc(candidates, func(key selectedKey) bool {
			load := &loads[key.findPartition(hasSalts, len(partitions))]
			isOutlier := key.rows[key.side] > minMedianRatio*medianRows[key.side] || key.rowBytes[key.side] > m.sizes[key.side].rowBytes
			isLarge := key.getLargerRowCount() > minHotKeyRows && (key.getWeight() > largeKeyFraction || key.getWeight() > minKeyFraction && isOutlier)
			isSelected := isLarge && len(selected) < maxPlanKeys && isOverloaded(*load) || forced && len(selected) == 0
			if isSelected {
				selected = append(selected, key)
				load.subtractScaled(key.load, 1)
				remainingMean.subtractScaled(key.load, 1/float64(len(partitions)))
			}
			return isSelected
		})
	}
	slices.SortFunc(selected, compareByDescendingWeight)
	return selected
}

// listCandidateKeys returns the tracked keys that have no KeyRestriction under strategy, by
// descending weight. mean is the mean partition of basePlan.
func (m *model) listCandidateKeys(basePlan plan.Plan, strategy plan.Strategy, mean partition) []selectedKey {
	var candidates []selectedKey
	for _, key := range m.keys {
		rows := m.newKeyPartition(key, basePlan)
		candidate := selectedKey{scaledKey: key, load: newLoadVector(rows, mean)}
		if !m.canMatch(key) || candidate.getWeight() <= minKeyFraction && len(candidates) > 0 {
			continue
		}
		sides := []plan.Side{rows.findDominantSide()}
		if rows.hasMostlyPairs() { // salting either side distributes the row pairs
			sides = append(sides, sides[0].Other())
		}
		if m.Type.IsExistenceJoin() {
			sides = []plan.Side{plan.Left}
		}
		index := slices.IndexFunc(sides, func(side plan.Side) bool {
			hotKey := plan.HotKey{Key: key.Key, Side: side}
			if strategy == plan.Salt {
				hotKey.SaltCount = 1
			}
			return rows.rows[side] > 0 && m.findKeyRestriction(hotKey) == NoRestriction
		})
		if index >= 0 {
			candidate.side = sides[index]
			candidates = append(candidates, candidate)
		}
	}
	slices.SortFunc(candidates, compareByDescendingWeight)
	return candidates
}
