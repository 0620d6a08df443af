package cardinality_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/unskew/unskew/advisor/cardinality"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

const (
	nullKey = -1
	// copyOffset is the difference between the values of consecutive copies of a key.
	copyOffset = 1 << 32
)

// table maps each key value, or nullKey for NULL, to its row count.
type table map[int64]int64

// tableSpec describes a table of keyCount consecutive keys that start at firstKey.
type tableSpec struct {
	name               string
	firstKey, keyCount int64
	// isUnique is true if each key has 1 row, so that the table grows by new keys. Otherwise
	// each key has 2, 4 or 6 rows.
	isUnique bool
	// hotRows, if set, is the row count of firstKey.
	hotRows, nullRows int64
}

// buildTable returns the table that s describes, with its row count multiplied by scale. If
// s.isUnique is true and scale is fractional, the last copy contains only the first keys of
// each block of 10.
func (s tableSpec) buildTable(scale float64) table {
	built := make(table)
	multiplyRows := func(rows int64) int64 { return int64(float64(rows) * scale) }
	for key := s.firstKey; key < s.firstKey+s.keyCount; key++ {
		switch {
		case key == s.firstKey && s.hotRows > 0:
			built[key] = multiplyRows(s.hotRows)
		case s.isUnique:
			for copyIndex := int64(0); float64(copyIndex*10+key%10) < scale*10; copyIndex++ {
				built[key+copyIndex*copyOffset] = 1
			}
		default:
			built[key] = multiplyRows(2 + key%3*2)
		}
	}
	if s.nullRows > 0 {
		built[nullKey] = multiplyRows(s.nullRows)
	}
	return built
}

func (s tableSpec) buildSummary(t *testing.T) *sketch.Summary {
	column := schema.Vector{Type: schema.Type{Kind: schema.Int, Bits: 64}}
	var weights []int64
	built := s.buildTable(1)
	for key := int64(nullKey); key < s.firstKey+s.keyCount; key++ {
		if built[key] > 0 {
			column.Int64s = append(column.Int64s, key)
			column.Null = append(column.Null, key == nullKey)
			weights = append(weights, built[key])
		}
	}
	summary := new(sketch.Summary)
	testutil.RequireNoError(t, summary.Add(&schema.Batch{RowCount: len(weights), Columns: []schema.Vector{column}, Weights: weights}))
	return summary
}

// joinResult contains the exact output row count for each join type, and each side's
// fractions of unmatched keys and unmatched rows.
type joinResult struct {
	outputRows                             map[plan.JoinType]int64
	unmatchedKeyShares, unmatchedRowShares [2]float64
}

// joinTables computes the joinResult of tables with a hash join, as the test oracle. NULL
// keys match only if nullSafe is true.
func joinTables(tables [2]table, nullSafe bool) joinResult {
	var result joinResult
	var pairs, totalRows, unmatchedRows [2]int64
	for side, probe := range tables {
		var keyCount, unmatchedKeyCount float64
		for key, rows := range probe {
			matches := tables[1-side][key]
			if key == nullKey && !nullSafe {
				matches = 0
			}
			pairs[side] += rows * matches
			totalRows[side] += rows
			if matches == 0 {
				unmatchedRows[side] += rows
			}
			if key != nullKey {
				keyCount++
				unmatchedKeyCount += float64(1 - min(matches, 1))
			}
		}
		result.unmatchedKeyShares[side] = unmatchedKeyCount / max(keyCount, 1)
		result.unmatchedRowShares[side] = float64(unmatchedRows[side]) / float64(max(totalRows[side], 1))
	}
	result.outputRows = map[plan.JoinType]int64{
		plan.Inner:      pairs[plan.Left],
		plan.LeftOuter:  pairs[plan.Left] + unmatchedRows[plan.Left],
		plan.RightOuter: pairs[plan.Left] + unmatchedRows[plan.Right],
		plan.Full:       pairs[plan.Left] + unmatchedRows[plan.Left] + unmatchedRows[plan.Right],
		plan.Semi:       totalRows[plan.Left] - unmatchedRows[plan.Left],
		plan.Anti:       unmatchedRows[plan.Left],
	}
	return result
}

// assertMatchesOracle compares the estimates for every join type with the result of
// joinTables for specs at scales. tolerance is the maximum absolute error of an unmatched
// share, and the maximum error of RowEstimate.Estimate as a fraction of the full join's row
// count. If tolerance is 0, RowEstimate.Min must also equal RowEstimate.Max.
func assertMatchesOracle(t *testing.T, specs [2]tableSpec, scales [2]float64, tolerance float64) {
	t.Helper()
	var inputs [2]cardinality.Input
	var tables [2]table
	for side, spec := range specs {
		inputs[side] = cardinality.Input{Summary: spec.buildSummary(t), Scale: scales[side]}
		tables[side] = spec.buildTable(scales[side])
	}
	estimator := cardinality.NewEstimator(inputs)
	for _, nullSafe := range []bool{false, true} {
		name := fmt.Sprintf("%s and %s at scales %v, nullSafe %v", specs[plan.Left].name, specs[plan.Right].name, scales, nullSafe)
		expected := joinTables(tables, nullSafe)
		for joinType, rows := range expected.outputRows {
			actual := estimator.EstimateOutput(plan.Join{Type: joinType, NullSafe: nullSafe})
			isOrdered := actual.Min <= actual.Low && actual.Low <= min(rows, actual.Estimate) && max(rows, actual.Estimate) <= actual.High && actual.High <= actual.Max
			isAccurate := math.Abs(float64(actual.Estimate-rows)) <= tolerance*float64(expected.outputRows[plan.Full])
			if !isOrdered || !isAccurate || tolerance == 0 && actual.Min != actual.Max {
				t.Errorf("%s: the %s join's output is %+v, expected %d rows", name, joinType, actual, rows)
			}
		}
		for _, side := range plan.Sides {
			keyShare, rowShare := estimator.EstimateUnmatchedShares(plan.Join{NullSafe: nullSafe}, side)
			expectedKeyShare, expectedRowShare := expected.unmatchedKeyShares[side], expected.unmatchedRowShares[side]
			if !(max(math.Abs(keyShare-expectedKeyShare), math.Abs(rowShare-expectedRowShare)) <= tolerance+1e-9) { // also rejects NaN
				t.Errorf("%s: the unmatched key and row shares of side %v are %v and %v, expected %v and %v",
					name, side, keyShare, rowShare, expectedKeyShare, expectedRowShare)
			}
		}
	}
}

func TestScaledEstimateIsExactForExactSketches(t *testing.T) {
	specs := []tableSpec{
		{name: "empty"},
		{name: "facts", keyCount: 300, hotRows: 5000, nullRows: 40},
		{name: "shifted facts", firstKey: 100, keyCount: 300},
		{name: "dimension", keyCount: 250, isUnique: true},
		{name: "shifted dimension with NULLs", firstKey: 100, keyCount: 400, isUnique: true, nullRows: 2},
		{name: "unique except for a hot key", keyCount: 500, isUnique: true, hotRows: 20},
	}
	for _, left := range specs {
		for _, right := range specs {
			for _, scales := range [][2]float64{{1, 1}, {1, 7}, {7, 1}, {4, 4}, {3, 10}, {10, 3}} {
				assertMatchesOracle(t, [2]tableSpec{left, right}, scales, 0)
			}
		}
	}
}

func TestScaledEstimateSupportsFractionalScales(t *testing.T) {
	specs := []tableSpec{
		{name: "facts", keyCount: 300, nullRows: 40},
		{name: "dimension", keyCount: 240, isUnique: true},
		{name: "shifted dimension", firstKey: 90, keyCount: 420, isUnique: true, nullRows: 2},
	}
	for _, left := range specs {
		for _, right := range specs {
			for _, scales := range [][2]float64{{0.5, 1}, {1, 0.5}, {0.5, 0.5}, {2.5, 0.5}, {1.5, 2.5}} {
				assertMatchesOracle(t, [2]tableSpec{left, right}, scales, 0)
			}
		}
	}
}

func TestScaledEstimateIsAccurateForSampledSketches(t *testing.T) {
	facts := tableSpec{name: "facts", keyCount: 40_000, hotRows: 50_000, nullRows: 40}
	dimension := tableSpec{name: "dimension", firstKey: 10_000, keyCount: 50_000, isUnique: true}
	skewed := tableSpec{name: "unique except for a hot key", keyCount: 45_000, isUnique: true, hotRows: 2000, nullRows: 3}
	for _, specs := range [][2]tableSpec{{facts, dimension}, {dimension, facts}, {skewed, dimension}, {facts, skewed}} {
		for _, scales := range [][2]float64{{2, 5}, {5, 2}} {
			assertMatchesOracle(t, specs, scales, 0.02)
		}
	}
}

func TestNewDimensionKeysAreUnmatched(t *testing.T) {
	orders := tableSpec{keyCount: 10_000, hotRows: 1_920_004, nullRows: 40_000} // the total is 2,000,000 rows
	customers := tableSpec{keyCount: 10_000, isUnique: true}
	estimator := cardinality.NewEstimator([2]cardinality.Input{
		{Summary: orders.buildSummary(t), Scale: 100},
		{Summary: customers.buildSummary(t), Scale: 1000},
	})
	join := plan.Join{Type: plan.Full}
	if output := estimator.EstimateOutput(join); output.Estimate != 209_990_000 {
		t.Errorf("the output is %+v, expected 209,990,000 rows", output)
	}
	if keyShare, rowShare := estimator.EstimateUnmatchedShares(join, plan.Right); keyShare != 0.999 || rowShare != 0.999 {
		t.Errorf("the unmatched key and row shares are %v and %v, expected 0.999", keyShare, rowShare)
	}
}

func TestScaledEstimateSaturates(t *testing.T) {
	input := cardinality.Input{Summary: tableSpec{keyCount: 100, hotRows: 1 << 40}.buildSummary(t), Scale: 1e9}
	estimator := cardinality.NewEstimator([2]cardinality.Input{input, input})
	for _, joinType := range plan.JoinTypes {
		expected := int64(math.MaxInt64)
		if joinType == plan.Anti {
			expected = 0
		}
		if output := estimator.EstimateOutput(plan.Join{Type: joinType}); output.Estimate != expected || output.Min < 0 || output.Min > output.Max {
			t.Errorf("the %s join's output is %+v, expected %d rows", joinType, output, expected)
		}
	}
}
