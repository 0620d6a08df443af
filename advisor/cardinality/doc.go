// Package cardinality estimates the number of rows that a join outputs, from the sketches
// of each side's key columns.
//
//	estimator := cardinality.NewEstimator([2]cardinality.Input{
//		{Summary: orders, Scale: 1},
//		{Summary: customers, Scale: 1},
//	})
//	rows := estimator.EstimateOutput(plan.Join{Type: plan.LeftOuter})
//
// The estimate is stratified. The heavy hitters of either side, and the keys that both
// sides count, are summed individually. All other keys are represented by the KMV (k
// minimum values) sample: both sketches store exact counts for every key whose hash is at
// most a common limit, so the two samples are coordinated. A regression estimator
// extrapolates from that sample, with each side's known row total as an auxiliary variable.
// RowEstimate.Min and Max use only the sketches' guarantees, and no sampling.
//
// Input.Scale multiplies an input's rows. If its keys repeat, each key gains rows. Otherwise it
// gains new keys, as renamed copies of its keys, and only its heavy hitters and NULL keys gain
// rows. A new key has a match only if the opposite input also grows by new keys, and only up to
// the smaller Scale. A Scale below 1 removes rows or keys in the same way.
//
// An Estimator does not modify the summaries, and its methods may be called concurrently.
package cardinality
