package plan

import "slices"

// Aggregate names the function that a group-by or a window computes for each key value.
type Aggregate string

// Values of Aggregate. The SQL function names sum, count, min, max and avg are also valid.
const (
	CountDistinct Aggregate = "count-distinct"
	Latest        Aggregate = "latest"
	CollectList   Aggregate = "collect-list"
	CollectSet    Aggregate = "collect-set"
	RunningSum    Aggregate = "running-sum"
	RowNumber     Aggregate = "row-number"
	Rank          Aggregate = "rank"
	Lag           Aggregate = "lag"
	Lead          Aggregate = "lead"
	// Write is a write that is shuffled by its partition columns. It returns the input's rows.
	Write Aggregate = "write"
)

// RangedAggregates lists the window functions whose rewrite divides a key's rows into ranges of their order.
var RangedAggregates = []Aggregate{RunningSum, RowNumber, Rank, Lag, Lead}

// RequiresOrder reports whether the result of a depends on the order of a key's rows.
func (a Aggregate) RequiresOrder() bool { return a == Latest || slices.Contains(RangedAggregates, a) }

// AcceptsValue reports whether a has a column as its argument.
func (a Aggregate) AcceptsValue() bool {
	return a != Latest && a != RowNumber && a != Rank && a != Write
}
