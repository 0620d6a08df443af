package cardinality

import (
	"math"

	"github.com/unskew/unskew/plan"
)

// bounds is a lower and an upper bound on a row count. addBounds saturates at math.MaxInt64.
type bounds struct{ min, max int64 }

func (b bounds) addBounds(other bounds) bounds {
	return bounds{addWithSaturation(b.min, other.min), addWithSaturation(b.max, other.max)}
}

// addWithSaturation returns a+b, or math.MaxInt64 on overflow. a and b must not be negative.
func addWithSaturation(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }

// multiplyWithSaturation returns a*b, or math.MaxInt64 on overflow. a and b must not be negative.
func multiplyWithSaturation(a, b int64) int64 {
	if a != 0 && b > math.MaxInt64/a {
		return math.MaxInt64
	}
	return a * b
}

// multiplyBounds returns b multiplied by factor, with min rounded down and max rounded up.
func (b bounds) multiplyBounds(factor float64) bounds {
	if factor == 1 { // float64 cannot represent every int64
		return b
	}
	return bounds{min: RoundCount(math.Floor(float64(b.min) * factor)), max: RoundCount(math.Ceil(float64(b.max) * factor))}
}

// computeRowBounds returns bounds on the row count of side in one copy of s.
func (s stratum) computeRowBounds(side plan.Side) bounds {
	var heavyRows bounds // the unscaled rows of the keys whose factor is not s.rowFactors[side]
	for i := range s.Keys {
		if key := &s.Keys[i]; s.getRowFactors(key)[side] != s.rowFactors[side] {
			heavyRows = heavyRows.addBounds(bounds{min: key.Counts[side].Min, max: key.Counts[side].Max})
		}
	}
	rowCount := s.Sketches[side].RowCount()
	otherRows := bounds{min: max(rowCount-heavyRows.max, 0), max: rowCount - heavyRows.min}
	return otherRows.multiplyBounds(s.rowFactors[side]).addBounds(heavyRows.multiplyBounds(s.heavyRowFactors[side]))
}

// computeBounds returns guaranteed bounds on the output row count of a joinType join of one
// copy of s.
func (s stratum) computeBounds(joinType plan.JoinType) bounds {
	var (
		pairs         bounds    // the output row count of an inner join
		unmatchedRows [2]bounds // the number of rows with no match
		extraPairs    [2]bounds // the sum of max(matches-1, 0) over a side's rows

		totalRows      [2]bounds
		minMatchedRows [2]int64
		maxKeyRows     [2]int64 // bounds the row count of each key in s.Keys
		remainingRows  [2]int64 // bounds the total row count of the keys outside s.Keys
		untrackedMax   [2]int64 // bounds the row count of each key outside s.Keys
	)
	for _, side := range plan.Sides {
		totalRows[side] = s.computeRowBounds(side)
		remainingRows[side] = totalRows[side].max
		untrackedMax[side] = bounds{max: s.Sketches[side].ComputeUntrackedMax()}.multiplyBounds(s.rowFactors[side]).max
	}
	for i := range s.Keys {
		key := &s.Keys[i]
		var counts [2]bounds
		for side, factor := range s.getRowFactors(key) {
			counts[side] = bounds{min: key.Counts[side].Min, max: key.Counts[side].Max}.multiplyBounds(factor)
		}
		left, right := counts[plan.Left], counts[plan.Right]
		pairs = pairs.addBounds(bounds{multiplyWithSaturation(left.min, right.min), multiplyWithSaturation(left.max, right.max)})
		for _, side := range plan.Sides {
			count, matches := counts[side], counts[side.Other()]
			remainingRows[side] = max(remainingRows[side]-count.min, 0)
			maxKeyRows[side] = max(maxKeyRows[side], count.max)
			if matches.min > 0 {
				minMatchedRows[side] = addWithSaturation(minMatchedRows[side], count.min)
			}
			if matches.max == 0 {
				unmatchedRows[side].min = addWithSaturation(unmatchedRows[side].min, count.min)
			}
			extraPairs[side] = extraPairs[side].addBounds(bounds{
				min: multiplyWithSaturation(count.min, max(matches.min-1, 0)),
				max: multiplyWithSaturation(count.max, max(matches.max-1, 0)),
			})
		}
	}

	// Add the pairs of the keys outside s.Keys. Each row of such a key matches at most
	// untrackedMax rows on the opposite side.
	pairs.max = addWithSaturation(pairs.max, min(
		multiplyWithSaturation(remainingRows[plan.Left], untrackedMax[plan.Right]),
		multiplyWithSaturation(remainingRows[plan.Right], untrackedMax[plan.Left])))
	for _, side := range plan.Sides {
		other := side.Other()
		unmatchedRows[side].max = totalRows[side].max - minMatchedRows[side]
		extraPairs[side].max = addWithSaturation(extraPairs[side].max, min(
			multiplyWithSaturation(remainingRows[side], max(untrackedMax[other]-1, 0)),
			multiplyWithSaturation(remainingRows[other], untrackedMax[side])))
		maxMatches := max(maxKeyRows[other], min(untrackedMax[other], remainingRows[other]))
		pairs.max = min(pairs.max, multiplyWithSaturation(totalRows[side].max, maxMatches))
	}
	for _, side := range plan.Sides { // each matched row is in at least one pair
		unmatchedRows[side].min = max(unmatchedRows[side].min, totalRows[side].min-pairs.max)
	}

	computeOuterBounds := func(side plan.Side) bounds {
		return extraPairs[side].addBounds(totalRows[side])
	}
	switch joinType {
	case plan.LeftOuter:
		return computeOuterBounds(plan.Left)
	case plan.RightOuter:
		return computeOuterBounds(plan.Right)
	case plan.Full:
		return computeOuterBounds(plan.Left).addBounds(unmatchedRows[plan.Right])
	case plan.Semi:
		return bounds{min: minMatchedRows[plan.Left], max: totalRows[plan.Left].max - unmatchedRows[plan.Left].min}
	case plan.Anti:
		return unmatchedRows[plan.Left]
	}
	return pairs
}
