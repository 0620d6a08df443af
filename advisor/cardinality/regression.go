package cardinality

import (
	"math"

	"github.com/unskew/unskew/plan"
)

const (
	// zScore95 is the half-width of a two-sided 95% normal interval, in standard deviations.
	zScore95 = 1.96
	// maxUnsampledKeys is the 95% upper bound on the expected sample count of a class of keys
	// that is absent from the sample. It follows from the rule of three: e^-3 is about 5%.
	maxUnsampledKeys = 3
	// collinearityTolerance is the value of 1 - cos² between the two sides' row count vectors
	// below which fitLeastSquares treats them as collinear. It must exceed floating-point
	// rounding error.
	collinearityTolerance = 1e-9
)

// outputFunc returns the output row count of one key from leftRows and rightRows, its row
// count on each side. It must be monotonic in each argument.
type outputFunc func(leftRows, rightRows float64) float64

// interval is an estimate whose true value is between value-marginBelow and
// value+marginAbove, with 95% confidence.
type interval struct{ value, marginBelow, marginAbove float64 }

func (i interval) addInterval(other interval) interval {
	return interval{value: i.value + other.value, marginBelow: i.marginBelow + other.marginBelow, marginAbove: i.marginAbove + other.marginAbove}
}

// keySample is a Bernoulli sample of the keys that are not summed individually.
type keySample struct {
	// rows contains each sampled key's exact row count on each side.
	rows [][2]float64
	// inclusionProbability is the probability that a key is in the sample. It is equal for all
	// keys.
	inclusionProbability float64
	// totalRows is the total row count on each side of all keys in the population, sampled or
	// not. totalErrors bounds the error of totalRows.
	totalRows, totalErrors [2]float64
}

// estimateSum estimates the sum of output over the keys of one copy of s.
func (s stratum) estimateSum(output outputFunc) interval {
	var sum interval
	sample := keySample{inclusionProbability: (float64(s.sampleLimit) + 1) / (1 << 64)}
	for side, frequencies := range s.Sketches {
		sample.totalRows[side] = float64(frequencies.RowCount())
	}
	for i := range s.Keys {
		key := &s.Keys[i]
		minRows := [2]float64{float64(key.Counts[plan.Left].Min), float64(key.Counts[plan.Right].Min)}
		if !s.IsSummedIndividually(key) {
			if key.Hash <= s.sampleLimit {
				sample.rows = append(sample.rows, minRows)
			}
			continue
		}
		var rows, probability, maxRows [2]float64
		for _, side := range plan.Sides {
			rows[side], probability[side], maxRows[side] = s.EstimateRows(key, side)
			sample.totalRows[side] -= rows[side] * probability[side]
			sample.totalErrors[side] += maxRows[side] - minRows[side]
		}
		keyOutput := scaleOutputFunc(output, s.getRowFactors(key))
		// At most one element of probability is less than 1, so the three terms cover every case.
		expected := probability[0]*probability[1]*keyOutput(rows[0], rows[1]) +
			(1-probability[0])*keyOutput(0, rows[1]) + (1-probability[1])*keyOutput(rows[0], 0)
		// keyOutput is monotonic in each argument, so its extremes occur at combinations of minRows and
		// maxRows.
		corners := [4]float64{
			keyOutput(minRows[0], minRows[1]), keyOutput(minRows[0], maxRows[1]),
			keyOutput(maxRows[0], minRows[1]), keyOutput(maxRows[0], maxRows[1]),
		}
		sum = sum.addInterval(interval{
			value:       expected,
			marginBelow: expected - min(corners[0], corners[1], corners[2], corners[3]),
			marginAbove: max(corners[0], corners[1], corners[2], corners[3]) - expected,
		})
	}
	return sum.addInterval(sample.estimateSumByRegression(scaleOutputFunc(output, s.rowFactors)))
}

// estimateSumByRegression estimates the sum of output over the population of s, with the
// generalized regression (GREG) estimator. It fits output as a linear function of each
// side's rows, applies the fit to s.totalRows, and adds the Horvitz-Thompson estimate of
// the residuals. If every row has exactly one match the fit is perfect, and the estimate exact.
func (s *keySample) estimateSumByRegression(output outputFunc) interval {
	coefficients := s.fitLeastSquares(output)
	probability := s.inclusionProbability
	var value, variance, sizeSum, squaredSizeSum float64
	for _, rows := range s.rows {
		keyOutput := output(rows[0], rows[1])
		residual := keyOutput - coefficients[0]*rows[0] - coefficients[1]*rows[1]
		value += residual / probability
		variance += residual * residual * (1 - probability) / (probability * probability)
		size := max(keyOutput, rows[0], rows[1])
		sizeSum += size
		squaredSizeSum += size * size
	}
	var totalsMargin float64
	for _, side := range plan.Sides {
		value += coefficients[side] * max(s.totalRows[side], 0)
		totalsMargin += math.Abs(coefficients[side]) * s.totalErrors[side]
	}
	// variance excludes any class of keys that is absent from the sample. unsampledMargin allows
	// for such keys at the size-weighted mean size, which is the expected size of a randomly
	// chosen row's key.
	unsampledMargin := maxUnsampledKeys * (1 - probability) / probability * max(squaredSizeSum/max(sizeSum, 1), 1)
	margin := totalsMargin + zScore95*math.Sqrt(variance) + unsampledMargin
	return interval{value: value, marginBelow: margin, marginAbove: margin}
}

// fitLeastSquares returns the coefficient of each side's row count in the least-squares fit
// of output, with no intercept. If the two sides' counts are collinear, it fits one side and
// returns 0 for the other.
func (s *keySample) fitLeastSquares(output outputFunc) [2]float64 {
	// These sums of products of left, right and keyOutput are the coefficients of the normal
	// equations.
	var leftLeft, leftRight, rightRight, leftOutput, rightOutput float64
	for _, rows := range s.rows {
		left, right := rows[plan.Left], rows[plan.Right]
		keyOutput := output(left, right)
		leftLeft += left * left
		leftRight += left * right
		rightRight += right * right
		leftOutput += left * keyOutput
		rightOutput += right * keyOutput
	}
	determinant := leftLeft*rightRight - leftRight*leftRight
	switch {
	case determinant > collinearityTolerance*leftLeft*rightRight:
		return [2]float64{
			plan.Left:  (leftOutput*rightRight - rightOutput*leftRight) / determinant,
			plan.Right: (rightOutput*leftLeft - leftOutput*leftRight) / determinant,
		}
	case leftLeft > 0:
		return [2]float64{plan.Left: leftOutput / leftLeft}
	case rightRight > 0:
		return [2]float64{plan.Right: rightOutput / rightRight}
	}
	return [2]float64{}
}
