package sketch_test

import (
	"math"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

func TestDeduplicateKeepsOneRowOfEachKey(t *testing.T) {
	for _, keyCount := range []int64{100, 100_000} {
		keys := schema.Vector{Type: schema.Type{Kind: schema.Int, Bits: 64}}
		for row := range 3 * keyCount {
			keys.Int64s = append(keys.Int64s, max(row-2*keyCount, 0))
		}
		var summary sketch.Summary
		testutil.RequireNoError(t, summary.Add(&schema.Batch{RowCount: len(keys.Int64s), Columns: []schema.Vector{keys}}))
		hotHash := summary.ListHotKeys(0.5)[0].Hash

		distinct := summary.Deduplicate()
		if rows := distinct.RowCount(); math.Abs(float64(rows-keyCount)) > 0.02*float64(keyCount) || distinct.NonNullKeys().EstimateDistinctCount() != rows {
			t.Errorf("%d keys have %d rows", keyCount, rows)
		}
		if count := distinct.NonNullKeys().GetCount(hotHash); count != (sketch.Count{Min: 1, Max: 1}) || len(distinct.ListHotKeys(sketch.MinShare)) > 0 {
			t.Errorf("the hot key of %d keys has the count %v", keyCount, count)
		}
	}
}
