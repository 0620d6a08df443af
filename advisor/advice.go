package advisor

import (
	"slices"

	"github.com/unskew/unskew/advisor/cardinality"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/spark"
)

// Verdict names the cause of a slow query, or the recommended fix.
type Verdict string

// Values of Verdict. VerdictRewrite and VerdictNoRemedy apply only to a Grouping.
const (
	VerdictExplosion      Verdict = "explosion"
	VerdictBroadcast      Verdict = "broadcast"
	VerdictNoAction       Verdict = "no action"
	VerdictMorePartitions Verdict = "more partitions"
	VerdictSplitNulls     Verdict = "split nulls"
	VerdictAQE            Verdict = "aqe"
	VerdictSplitHotKeys   Verdict = "split hot keys"
	VerdictSalt           Verdict = "salt"
	VerdictRewrite        Verdict = "rewrite"
	VerdictNoRemedy       Verdict = "no remedy"
)

// Code identifies a type of Message, in kebab case. Codes are part of the API, and do not
// change between releases.
type Code string

// Message is the interface of Step.Reason, Advice.Summary and Advice.Warnings. Each
// implementation is a struct with a unique Code, whose fields are the values to report.
// Sizes are in bytes, and uncompressed unless the struct's comment states otherwise.
type Message interface{ GetCode() Code }

// Advice is the result of AdviseJoin or AdviseGrouping: a Verdict, the statistics that
// support it, and a Plan.
type Advice struct {
	Verdict Verdict
	// Summary describes Plan and the cause of Verdict. It is an OverridePlan if the Request
	// replaced the recommended plan with a plan of a different strategy.
	Summary Message
	// Steps lists the evaluated nodes of the decision tree, in order. Step.Applies is true only
	// for the last element.
	Steps []Step
	// Dominant is the key with the largest load, in bytes, in the largest shuffle partition of
	// the plain join.
	Dominant DominantKey
	Output   cardinality.RowEstimate
	Plan     plan.Plan
	// RuntimeSalts is set only if Request.HasHotKeysTable is true.
	RuntimeSalts *RuntimeSalts
	// RowsBefore and RowsAfter are the row count of each shuffle partition, for the plain join
	// and for Plan respectively. RowsAfter is empty if Plan has no shuffle.
	RowsBefore, RowsAfter []int64
	AQE                   AQEPrediction
	// Settings maps Spark setting names to values that are equivalent to Plan. It is nil if no
	// settings are equivalent.
	Settings   map[string]string
	InputStats [2]InputStats
	// HotKeys is sorted by descending row count.
	HotKeys []KeyReport
	// ExplodingKeys lists keys that repeat on both sides, by descending output row count. It is
	// set only for VerdictExplosion.
	ExplodingKeys []KeyReport
	Warnings      []Message
}

// HasStep reports whether a.Steps contains a Step for verdict.
func (a *Advice) HasStep(verdict Verdict) bool {
	return slices.ContainsFunc(a.Steps, func(step Step) bool { return step.Verdict == verdict })
}

// RuntimeSalts specifies the side and the salt count for hot keys that generated code reads
// from a table at run time.
type RuntimeSalts struct {
	// Side is the input whose rows are salted. The opposite side's matching rows are replicated.
	Side plan.Side
	// SaltCount is the number of salts for a key that has all the rows of Side.
	SaltCount int
}

// Step records whether Verdict, one node of the decision tree, applies to the query.
type Step struct {
	Verdict Verdict
	Applies bool
	// Reason explains the value of Applies for Verdict.
	Reason Message
}

// AQEPrediction predicts whether adaptive query execution (AQE) will split the largest
// partition of the plain join, assuming that Spark shuffles that join.
type AQEPrediction struct {
	Outcome    spark.Outcome
	Reason     Message
	SplitCount int
	// Settings contains the Spark settings under which AQE would split the partition. It is
	// empty if Outcome is spark.Splits, if no settings cause a split, or if Request.Serverless
	// is true.
	Settings map[string]string
}

// Uniqueness indicates whether every row of an input has a distinct join key value.
type Uniqueness string

// Values of Uniqueness. UniquenessUnknown applies if the sketch is approximate and shows no
// duplicate, because a sample cannot prove uniqueness.
const (
	Unique            Uniqueness = "yes"
	NotUnique         Uniqueness = "no"
	UniquenessUnknown Uniqueness = "unknown"
)

// InputStats contains the row counts, distinct key count, size in memory and skew of one
// input, after Input.Scale is applied.
type InputStats struct {
	Name                                string
	Rows, NullRows, DistinctKeys, Bytes int64
	// ExactKeys is true if DistinctKeys is a count, not an estimate.
	ExactKeys     bool
	Unique        Uniqueness
	MedianKeyRows int64
	// SkewRatio is the row count of the most frequent key divided by MedianKeyRows.
	SkewRatio float64
	// UnmatchedKeyShare and UnmatchedRowShare are the fractions of the input's distinct keys and
	// of its rows, respectively, that have no match on the other side.
	UnmatchedKeyShare, UnmatchedRowShare float64
}

// KeyReport describes one hot key in Advice: its row count on each side, its output row
// count, and whether Advice.Plan salts or splits it.
type KeyReport struct {
	Key sketch.Key
	// Side is the side on which the key has more rows.
	Side plan.Side
	Rows [2]int64
	// ExactMatchCount is true if Rows[Side.Other()] is an exact count, and false if it is an
	// estimate.
	ExactMatchCount bool
	OutputRows      int64
	// SaltCount is the number of salts for Key, or 0 if the plan does not salt Key. IsSplit is
	// true if the plan joins Key in a separate broadcast join.
	SaltCount int
	IsSplit   bool
}
