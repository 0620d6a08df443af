// Package advisor decides how Spark should run a join, a group-by or a window, from the
// profiles of its inputs. The result is an Advice: a verdict, statistics and a plan.
//
//	advice, err := advisor.AdviseJoin(ctx, advisor.Request{
//		Join:   plan.Join{Type: plan.LeftOuter, On: pairs},
//		Inputs: [2]advisor.Input{{Name: "orders", Profile: orders}, {Name: "customers", Profile: customers}},
//	})
//	...
//	fmt.Println(wording.FormatSummary(advice))
//
// Every decision and warning is a Message: a struct with a stable Code, whose fields are
// the values to report. Package advisor/wording formats messages in English. Package
// advisor/cardinality estimates the output row count, and package spark models Spark.
//
// The functions do no I/O and modify no profile, so they may be called concurrently.
package advisor
