package physical

import (
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// Join contains the join hints and the properties of each input in Spark's physical plan for
// a join.
type Join struct {
	// Inputs contains the left input at index 0 and the right input at index 1.
	Inputs [2]Input
	// HasShuffleHint is true if the join has a merge, shuffle_hash or shuffle_replicate_nl hint.
	HasShuffleHint bool
	// HasBroadcastHint is true if an input is broadcast, and the join has a broadcast hint.
	HasBroadcastHint bool
}

// Input contains the partitioning, cost, determinism and size of the subplan that produces
// one input of a Join.
type Input struct {
	IsBroadcast bool
	// IsPartitionedByKey is true if the join is shuffled, but Spark's planner added no shuffle
	// directly above this input.
	IsPartitionedByKey bool
	// JoinCount is the number of join operators in the input's subplan, and HasShuffle is true
	// if that subplan contains an Exchange. Both ignore the operators below an
	// InMemoryTableScan.
	JoinCount  int
	HasShuffle bool
	// IsScan is true if the input's subplan contains only scanOperators, so that it has one task
	// per input split and is neither coalesced nor cached.
	IsScan bool
	// HasDeterministicOperators is true if the input returns the same rows on every read, provided
	// that its expressions are deterministic.
	HasDeterministicOperators bool
	// EstimatedBytes is the optimizer's sizeInBytes statistic for the input, which for a scan is
	// its total file size. It is +Inf if the statistic is missing or cannot be parsed.
	EstimatedBytes float64
}

// IsBroadcast reports whether Spark broadcasts either input of j.
func (j *Join) IsBroadcast() bool { return j.Inputs[0].IsBroadcast || j.Inputs[1].IsBroadcast }

var (
	joinOperators = []string{"SortMergeJoin", "ShuffledHashJoin", "BroadcastHashJoin", "BroadcastNestedLoopJoin", "CartesianProduct"}
	// scanOperators lists the operators that neither change the number of tasks nor depend on
	// row order.
	scanOperators = []string{"FileScan", "LocalTableScan", "Range", "ColumnarToRow", "Project", "Filter", "Generate", "Union"}
	// deterministicOperators lists the operators that return the same rows on every read. It
	// excludes aggregates, windows, limits and samples, whose results can depend on row order,
	// and external sources and Python UDFs, whose determinism Spark cannot check.
	deterministicOperators = slices.Concat(scanOperators, joinOperators, []string{
		"AdaptiveSparkPlan", "Exchange", "BroadcastExchange", "Sort", "Coalesce", "InMemoryTableScan", "InMemoryRelation",
	})
	// wrapperOperators are the operators that may be above the join in a plan that selects all of
	// the join's columns.
	wrapperOperators = []string{"AdaptiveSparkPlan", "Project"}
)

// ParseJoin returns the join in structure, which is the result of ExtractStructure for EXPLAIN
// COST of a query that only projects one join. It returns nil if the plan has another shape, as
// when Spark removes a join with an empty input, or finds the join in its cache.
func ParseJoin(structure string) *Join {
	trees := parseTrees(structure)
	if len(trees) != 2 {
		return nil
	}
	logical, physical := skipOperators(trees[0], wrapperOperators...), skipOperators(trees[1], wrapperOperators...)
	if logical.Name != "Join" || len(logical.Children) != 2 || !slices.Contains(joinOperators, physical.Name) || len(physical.Children) != 2 {
		return nil
	}
	join := &Join{HasShuffleHint: strings.Contains(strings.ReplaceAll(logical.Details, "strategy=broadcast", ""), "strategy=")}
	isShuffled := physical.Name == "SortMergeJoin" || physical.Name == "ShuffledHashJoin"
	for side, child := range physical.Children {
		child = skipOperators(child, "Sort")
		isBroadcast := child.Name == "BroadcastExchange"
		// Without AQE, Spark prints the second of two identical shuffles as a ReusedExchange.
		isPlannedShuffle := child.Name == "ReusedExchange" || child.Name == "Exchange" && strings.Contains(child.Details, "ENSURE_REQUIREMENTS")
		if (isBroadcast || isShuffled && isPlannedShuffle) && len(child.Children) == 1 {
			child = child.Children[0]
		}
		input := describeInput(child)
		input.IsBroadcast = isBroadcast
		input.IsPartitionedByKey = isShuffled && !isPlannedShuffle
		input.EstimatedBytes = parseEstimatedBytes(logical.Children[side])
		join.Inputs[side] = input
	}
	join.HasBroadcastHint = join.IsBroadcast() && strings.Contains(logical.Details, "strategy=broadcast")
	return join
}

// ParseInput is like ParseJoin, but describes the whole query as one Input. It returns the zero value if
// structure has no physical plan.
func ParseInput(structure string) Input {
	if trees := parseTrees(structure); len(trees) == 2 {
		return describeInput(trees[1])
	}
	return Input{}
}

// skipOperators returns the first node, starting at node and descending, whose Name is not
// in names or that does not have exactly one child.
func skipOperators(node *Node, names ...string) *Node {
	for slices.Contains(names, node.Name) && len(node.Children) == 1 {
		node = node.Children[0]
	}
	return node
}

// describeInput returns an Input with IsScan, HasDeterministicOperators, JoinCount and
// HasShuffle computed from root and its descendants.
func describeInput(root *Node) Input {
	input := Input{IsScan: true, HasDeterministicOperators: true}
	isCached := map[*Node]bool{}
	for node := range root.Walk() {
		input.IsScan = input.IsScan && slices.Contains(scanOperators, node.Name)
		input.HasDeterministicOperators = input.HasDeterministicOperators && slices.Contains(deterministicOperators, node.Name)
		switch {
		case isCached[node] || node.Name == "InMemoryTableScan":
			for _, child := range node.Children {
				isCached[child] = true
			}
		case slices.Contains(joinOperators, node.Name):
			input.JoinCount++
		case node.Name == "Exchange":
			input.HasShuffle = true
		}
	}
	return input
}

func parseEstimatedBytes(node *Node) float64 {
	const keyword = "sizeInBytes="
	// Spark prints the statistics at the end of a line, so any earlier occurrence of keyword is
	// inside a literal.
	if index := strings.LastIndex(node.Details, keyword); index >= 0 {
		if size, err := humanize.ParseBytes(node.Details[index+len(keyword):]); err == nil {
			return float64(size)
		}
	}
	return math.Inf(1)
}
