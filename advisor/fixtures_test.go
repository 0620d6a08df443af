package advisor_test

import (
	"testing"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/stats"
)

// newRequest returns a Request for a joinType join of left and right on Profile.Key[0] of
// each.
func newRequest(joinType plan.JoinType, left, right advisor.Input) advisor.Request {
	pair := plan.KeyPair{Columns: [2]schema.Column{left.Profile.Key[0], right.Profile.Key[0]}, As: left.Profile.Key[0].Type}
	return advisor.Request{Join: plan.Join{Type: joinType, On: []plan.KeyPair{pair}}, Inputs: [2]advisor.Input{left, right}}
}

// newProfile profiles batch, which has one column, and counts exactCountKeys exactly.
func newProfile(t testing.TB, batch *schema.Batch, exactCountKeys ...uint64) *stats.Profile {
	key := []schema.Column{{Name: "k", Type: batch.Columns[0].Type}}
	profile := &stats.Profile{Key: key, Columns: key, Summary: new(sketch.Summary), RowSize: stats.RowSize{Memory: 100}}
	profile.Summary.SetExactCountKeys(exactCountKeys)
	if err := profile.Summary.Add(batch); err != nil {
		t.Fatal(err)
	}
	return profile
}

// frequencyTable describes a table in which the integer key i has keyRows[i] rows.
type frequencyTable struct {
	keyRows  []int64
	nullRows int64
}

// buildBatch returns f as weighted rows. It adds keyOffset to each key, so that different
// offsets produce different KMV samples.
func (f frequencyTable) buildBatch(keyOffset int64) *schema.Batch {
	column := schema.Vector{Type: schema.Type{Kind: schema.Int, Bits: 64}, Int64s: []int64{0}, Null: []bool{true}}
	weights := []int64{f.nullRows}
	for key, rows := range f.keyRows {
		if rows > 0 {
			column.Int64s = append(column.Int64s, keyOffset+int64(key))
			column.Null = append(column.Null, false)
			weights = append(weights, rows)
		}
	}
	return &schema.Batch{RowCount: len(weights), Columns: []schema.Vector{column}, Weights: weights}
}

// profileTables returns an advisor.Input for each of tables, with keyOffset added to every
// key. If withExactCounts is true, it also sets each input's ExactCounts for the opposite
// table's heavy hitters.
func profileTables(t testing.TB, tables [2]frequencyTable, keyOffset int64, withExactCounts bool) (left, right advisor.Input) {
	var inputs [2]advisor.Input
	for side, table := range tables {
		inputs[side].Profile = newProfile(t, table.buildBatch(keyOffset))
	}
	if withExactCounts {
		for _, side := range plan.Sides {
			hashes := advisor.SelectExactCountKeys(inputs[side.Other()].Profile.Summary)
			inputs[side].ExactCounts = newProfile(t, tables[side].buildBatch(keyOffset), hashes...).Summary
		}
	}
	return inputs[plan.Left], inputs[plan.Right]
}
