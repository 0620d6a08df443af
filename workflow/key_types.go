package workflow

import (
	"context"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// pairKeyColumns returns the pairs of key columns with their comparison types. It rescans an
// input if key equality in its profile differs from equality under those types.
func (t *joinTask) pairKeyColumns(ctx context.Context) ([]plan.KeyPair, error) {
	var columns [2][]schema.Column
	var summaries [2]*sketch.Summary
	for side, in := range t.inputs {
		columns[side] = in.listKeyColumns()
		summaries[side] = in.Profile.Summary
		if in.hasDeclaredColumns() || t.keyType != schema.Other {
			continue
		}
		// If the request sets no KeyType, the types in in.Profile.Key override the schema's types.
		for i, profiled := range in.Profile.Key {
			columns[side][i].Type = profiled.Type
		}
	}
	pairs, err := plan.PairKeyColumns(columns, summaries, t.keyType)
	if err != nil {
		return nil, err
	}
	if err := t.checkSparkCoercion(pairs); err != nil {
		return nil, err
	}
	for _, side := range plan.Sides {
		in := t.inputs[side]
		if kinds := plan.ListRequiredCasts(pairs, in.Profile); kinds != nil && !in.hasDeclaredColumns() {
			if err := in.refreshProfile(ctx, kinds, nil); err != nil {
				return nil, err
			}
			t.inputs[side.Other()].ExactCounts = nil
		}
		for i, column := range in.listKeyColumns() {
			pairs[i].Columns[side] = column
		}
	}
	return pairs, nil
}

// hasFrames reports whether either input is a DataFrame, whether or not its profile is stored.
func (t *joinTask) hasFrames() bool {
	return slices.ContainsFunc(t.inputs[:], func(in *Input) bool { return in.request.Frame != nil || in.hasDeclaredColumns() })
}

// checkSparkCoercion returns an error if an input is a DataFrame, no key type is set, and
// Spark's implicit coercion would compare an element of pairs differently. The result would
// then differ from that of DataFrame.join.
func (t *joinTask) checkSparkCoercion(pairs []plan.KeyPair) error {
	if !t.hasFrames() || t.keyType != schema.Other {
		return nil
	}
	for _, pair := range pairs {
		if !pair.MatchesSparkCoercion() {
			return errcode.Invalid.Errorf("Spark compares %q with %q as doubles, so long keys collide; cast one side first, or compare them as text with %s",
				pair.Columns[plan.Left].Name, pair.Columns[plan.Right].Name, option.KeyType.With("string"))
		}
	}
	return nil
}
