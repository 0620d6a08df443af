package cardinality

import (
	"math"
	"slices"

	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/sketch"
)

// maxUniqueRowsPerKey is the mean row count per distinct key up to which ComputeKeyGrowth
// treats a table's keys as unique. It is empirical: the 10% margin exceeds the distinct
// count's 0.4% standard error, and tolerates a few duplicates.
const maxUniqueRowsPerKey = 1.1

// Input contains the key sketches and the scale factor of one side of a join.
type Input struct {
	Summary *sketch.Summary
	// ExactCounts is nil, or a summary of the same rows that counted the other side's
	// heavy hitters exactly. See sketch.Summary.SetExactCountKeys.
	ExactCounts *sketch.Summary
	// Scale is the positive factor by which the table is assumed to have grown.
	Scale float64
}

// ComputeKeyGrowth returns the factor by which scaling multiplies the row count of a typical
// key. It returns in.Scale if the mean row count per key exceeds maxUniqueRowsPerKey.
// Otherwise it returns 1, because the table is assumed to grow by adding new keys.
func (in Input) ComputeKeyGrowth() float64 {
	keys := in.Summary.NonNullKeys()
	if in.Scale != 1 && float64(keys.RowCount()) > maxUniqueRowsPerKey*float64(keys.EstimateDistinctCount()) {
		return in.Scale
	}
	return 1
}

// Estimator estimates the output row count of a join of two Inputs, for any plan.JoinType.
type Estimator struct {
	// NullKeys aligns the keys that have a NULL in any column, and NonNullKeys aligns the keys
	// that have no NULL.
	NonNullKeys, NullKeys *Overlap
	inputs                [2]Input
	nonNullStrata         []stratum
}

// NewEstimator returns an Estimator for a join of inputs[plan.Left] with inputs[plan.Right].
func NewEstimator(inputs [2]Input) *Estimator {
	left, right := inputs[plan.Left], inputs[plan.Right]
	exactCounts := [2]*sketch.Summary{left.ExactCounts, right.ExactCounts}
	e := &Estimator{
		NonNullKeys: newOverlap([2]*sketch.FrequencySketch{left.Summary.NonNullKeys(), right.Summary.NonNullKeys()}, exactCounts),
		NullKeys:    newOverlap([2]*sketch.FrequencySketch{left.Summary.NullKeys(), right.Summary.NullKeys()}, exactCounts),
		inputs:      inputs,
	}
	e.nonNullStrata = buildNonNullStrata(e.NonNullKeys, inputs)
	return e
}

// RowEstimate is an estimate of a join's output row count, with bounds and a confidence
// interval.
type RowEstimate struct {
	Estimate int64
	// Min and Max are guaranteed bounds if both inputs have Scale 1. Otherwise they bound the join
	// of inputs that have grown exactly as the package documentation describes.
	Min, Max int64
	// Low and High are the 95% confidence interval of Estimate.
	Low, High int64
}

// EstimateOutput estimates the output row count of join after each Input.Scale is applied.
// It does not read join.On.
func (e *Estimator) EstimateOutput(join plan.Join) RowEstimate {
	var total RowEstimate
	for _, s := range e.listStrata(join.NullSafe) {
		limits := s.computeBounds(join.Type).multiplyBounds(s.copyCount)
		clamp := func(rows float64) int64 { return min(max(RoundCount(rows*s.copyCount), limits.min), limits.max) }
		sum := s.estimateSum(newOutputFunc(join.Type))
		total = RowEstimate{
			Estimate: addWithSaturation(total.Estimate, clamp(sum.value)),
			Min:      addWithSaturation(total.Min, limits.min),
			Max:      addWithSaturation(total.Max, limits.max),
			Low:      addWithSaturation(total.Low, clamp(sum.value-sum.marginBelow)),
			High:     addWithSaturation(total.High, clamp(sum.value+sum.marginAbove)),
		}
	}
	return total
}

// EstimateUnmatchedShares returns the fractions of the distinct non-NULL keys of side, and
// of all its rows, that have no match in join after each Input.Scale is applied.
func (e *Estimator) EstimateUnmatchedShares(join plan.Join, side plan.Side) (keyShare, rowShare float64) {
	countUnmatchedRows := func(leftRows, rightRows float64) float64 {
		rows := [2]float64{leftRows, rightRows}
		return CountKeyOutput(plan.Anti, rows[side], rows[side.Other()])
	}
	var unmatchedRows float64
	for _, s := range e.listStrata(join.NullSafe) {
		unmatchedRows += s.copyCount * max(s.estimateSum(countUnmatchedRows).value, 0)
	}
	totalRows := max(float64(e.inputs[side].Summary.RowCount()), 1) * e.inputs[side].Scale
	return e.NonNullKeys.estimateUnmatchedKeyShare(side, e.nonNullStrata), min(unmatchedRows/totalRows, 1)
}

// listStrata returns the strata of all keys. Unless nullSafe is true, NULL keys match nothing,
// so those of each side are a separate stratum.
func (e *Estimator) listStrata(nullSafe bool) []stratum {
	strata := slices.Clone(e.nonNullStrata)
	nulls := buildNullStratum(e.NullKeys, e.inputs)
	if nullSafe {
		return append(strata, nulls)
	}
	return append(strata, nulls.isolateSide(plan.Left), nulls.isolateSide(plan.Right))
}

// CountKeyOutput returns the output row count of a joinType join for one key that has
// leftRows rows on the left side and rightRows on the right.
func CountKeyOutput(joinType plan.JoinType, leftRows, rightRows float64) float64 {
	switch {
	case leftRows == 0 && joinType.KeepsUnmatchedRows(plan.Right):
		return rightRows
	case rightRows == 0 && joinType.KeepsUnmatchedRows(plan.Left):
		return leftRows
	case joinType == plan.Anti:
		return 0
	case joinType == plan.Semi:
		return leftRows * min(rightRows, 1)
	}
	return leftRows * rightRows
}

// RoundCount rounds an estimate of rows or bytes to an integer from 0 to math.MaxInt64.
func RoundCount(estimate float64) int64 {
	if estimate >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(math.Round(max(estimate, 0)))
}

func newOutputFunc(joinType plan.JoinType) outputFunc {
	return func(leftRows, rightRows float64) float64 { return CountKeyOutput(joinType, leftRows, rightRows) }
}
