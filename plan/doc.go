// Package plan defines a join, the plans that compute it, and the validation which
// guarantees that a plan returns the rows of the plain join. Package advisor chooses a
// plan, and package rewrite generates its code.
//
//	pairs, err := plan.PairKeyColumns(keyColumns, summaries, schema.Other)
//	...
//	joinPlan := plan.Plan{
//		Join:     plan.Join{Type: plan.LeftOuter, On: pairs},
//		Strategy: plan.Salt,
//		HotKeys:  []plan.HotKey{{Key: key, Side: plan.Left, SaltCount: 1024}},
//	}
//	err = joinPlan.Validate()
//
// All types are plain values, and no method modifies its receiver.
package plan
