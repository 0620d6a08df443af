package advisor

import (
	"slices"

	"github.com/unskew/unskew/advisor/cardinality"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/stats"
)

// maxReportedKeys limits the length of Advice.HotKeys and Advice.ExplodingKeys.
const maxReportedKeys = 20

// computeInputStats returns the InputStats of side. It leaves UnmatchedKeyShare and
// UnmatchedRowShare unset.
func (m *model) computeInputStats(side plan.Side) InputStats {
	input, size := &m.Inputs[side], m.sizes[side]
	scale := input.getScale()
	keys := input.Profile.Summary.NonNullKeys()
	medianRows := m.estimateMedianRows(side)
	inputStats := InputStats{
		Name:          input.Name,
		Rows:          cardinality.RoundCount(size.rows),
		NullRows:      cardinality.RoundCount(float64(input.Profile.Summary.NullKeys().RowCount()) * scale),
		DistinctKeys:  cardinality.RoundCount(float64(keys.EstimateDistinctCount()) * scale / size.keyGrowth),
		Bytes:         cardinality.RoundCount(size.rows * input.estimateRowBytes()),
		ExactKeys:     keys.IsExact() && scale == 1,
		Unique:        m.checkUniqueness(side),
		MedianKeyRows: cardinality.RoundCount(medianRows),
	}
	for _, key := range m.keys {
		if m.canMatch(key) {
			inputStats.SkewRatio = max(inputStats.SkewRatio, key.rows[side]/medianRows, 1)
		}
	}
	return inputStats
}

// checkUniqueness returns the Uniqueness of the key values on side. It ignores NULL keys
// unless m.NullSafe is true.
func (m *model) checkUniqueness(side plan.Side) Uniqueness {
	overlaps := []*cardinality.Overlap{m.estimator.NonNullKeys}
	if m.NullSafe {
		overlaps = append(overlaps, m.estimator.NullKeys)
	}
	uniqueness := Unique
	for _, overlap := range overlaps {
		if slices.ContainsFunc(overlap.Keys, func(key cardinality.KeyCounts) bool { return key.Counts[side].Min > 1 }) {
			return NotUnique
		}
		if !overlap.Sketches[side].IsExact() {
			uniqueness = UniquenessUnknown
		}
	}
	return uniqueness
}

// reportHotKeys returns a KeyReport for each key that is hot on either side. It also reports
// the hot keys of joinPlan. The result has at most maxReportedKeys elements.
func (m *model) reportHotKeys(joinPlan plan.Plan) []KeyReport {
	plannedKeys := m.indexHotKeys(joinPlan)
	var reports []KeyReport
	for _, key := range m.keys {
		if len(reports) == maxReportedKeys {
			break
		}
		isHot := func(side plan.Side) bool { return key.rows[side] >= max(2, stats.DefaultMinShare*m.sizes[side].rows) }
		_, isPlanned := plannedKeys[key.Hash]
		if m.canMatch(key) && (isHot(plan.Left) || isHot(plan.Right) || isPlanned) {
			reports = append(reports, m.reportKey(key, joinPlan))
		}
	}
	return reports
}

func (m *model) reportKey(key *scaledKey, joinPlan plan.Plan) KeyReport {
	side := key.getLargerSide()
	matchCount := key.Counts[side.Other()]
	report := KeyReport{
		Key:             key.Key,
		Side:            side,
		Rows:            [2]int64{cardinality.RoundCount(key.rows[plan.Left]), cardinality.RoundCount(key.rows[plan.Right])},
		ExactMatchCount: matchCount.Min == matchCount.Max,
		OutputRows:      cardinality.RoundCount(cardinality.CountKeyOutput(m.Type, key.rows[plan.Left], key.rows[plan.Right])),
	}
	for _, hotKey := range joinPlan.HotKeys {
		if hotKey.Key.Compare(key.Key) == 0 {
			report.SaltCount = hotKey.CountSalts()
			report.IsSplit = hotKey.CountSalts() == 0
		}
	}
	return report
}
