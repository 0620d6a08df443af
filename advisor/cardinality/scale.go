package cardinality

import (
	"slices"

	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/sketch"
)

// stratum is a part of the scaled inputs that shares no key with any other part, so the
// output of a join is the sum of the outputs of its strata. It consists of copyCount copies of
// the keys of an Overlap. Each copy has its own key values, and the same row counts.
type stratum struct {
	*Overlap
	copyCount float64
	// rowFactors[side] multiplies the row count on side of each key, or heavyRowFactors[side] if
	// the key is a heavy hitter on side. A factor of 0 means that side has no rows for those keys.
	rowFactors, heavyRowFactors [2]float64
}

// buildNonNullStrata divides the keys of overlap into strata, after inputs are scaled.
//
// An input that grows by rows has one copy of each key. An input that grows by new keys has
// Scale copies, except that each heavy hitter has one copy and grows by rows. Copy i of a key
// matches only copy i on the opposite side. Each stratum is a range of i in which the same keys
// exist.
func buildNonNullStrata(overlap *Overlap, inputs [2]Input) []stratum {
	var keyGrowths, copyCounts [2]float64
	for side, input := range inputs {
		keyGrowths[side] = input.ComputeKeyGrowth()
		copyCounts[side] = input.Scale / keyGrowths[side]
	}
	rangeEnds := []float64{1, copyCounts[plan.Left], copyCounts[plan.Right]}
	slices.Sort(rangeEnds)
	var strata []stratum
	var rangeStart float64
	for _, rangeEnd := range slices.Compact(rangeEnds) {
		s := stratum{Overlap: overlap, copyCount: rangeEnd - rangeStart}
		for side, input := range inputs {
			if rangeEnd <= copyCounts[side] {
				s.rowFactors[side] = keyGrowths[side]
			}
			if rangeEnd <= 1 {
				s.heavyRowFactors[side] = input.Scale
			}
		}
		strata = append(strata, s)
		rangeStart = rangeEnd
	}
	return strata
}

// buildNullStratum returns the stratum of overlap, which aligns the NULL keys of inputs. NULL
// keys always grow by rows.
func buildNullStratum(overlap *Overlap, inputs [2]Input) stratum {
	scales := [2]float64{inputs[plan.Left].Scale, inputs[plan.Right].Scale}
	return stratum{Overlap: overlap, copyCount: 1, rowFactors: scales, heavyRowFactors: scales}
}

// isolateSide returns a copy of s in which the row factors of side.Other() are 0, so that
// only side has rows.
func (s stratum) isolateSide(side plan.Side) stratum {
	s.rowFactors[side.Other()] = 0
	s.heavyRowFactors[side.Other()] = 0
	return s
}

// getRowFactors returns the factor that multiplies the row count of key on each side.
func (s stratum) getRowFactors(key *KeyCounts) [2]float64 {
	factors := s.rowFactors
	if factors == s.heavyRowFactors {
		return factors
	}
	for side, frequencies := range s.Sketches {
		if key.Counts[side].Min >= sketch.ComputeHotThreshold(sketch.MinShare, frequencies.RowCount()) {
			factors[side] = s.heavyRowFactors[side]
		}
	}
	return factors
}

// scaleOutputFunc returns a function that multiplies a key's row counts by factors and applies
// output. A product below 1 is treated as the probability that the key has one row.
func scaleOutputFunc(output outputFunc, factors [2]float64) outputFunc {
	return func(leftRows, rightRows float64) float64 {
		leftRows *= factors[plan.Left]
		rightRows *= factors[plan.Right]
		leftProbability, rightProbability := min(leftRows, 1), min(rightRows, 1)
		leftRows, rightRows = max(leftRows, 1), max(rightRows, 1)
		return leftProbability*rightProbability*output(leftRows, rightRows) +
			leftProbability*(1-rightProbability)*output(leftRows, 0) +
			(1-leftProbability)*rightProbability*output(0, rightRows)
	}
}
