package physical

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/unskew/unskew/internal/expr"
)

// This file relates stages to operators, and shuffles to the operators that require them.

// SkewMarker follows the name of a join whose partitions AQE has split.
const SkewMarker = "(skew=true)"

// FindStageRoot returns the topmost operator of the stage that updated the SQL metrics in values, or
// nil if no operator of the plan o has one of them.
func (o *Operator) FindStageRoot(values map[int64]int64) (best *Operator) {
	matchCounts := map[*Operator]int{}
	for operator := range o.Walk() {
		matchCount := 0
		for name, id := range operator.metricIDs {
			// The stage below a shuffle updates only its write metrics, which are ignored.
			isWriteMetric := operator.isExchange() && !strings.Contains(name, "read")
			if _, isUpdated := values[id]; isUpdated && !isWriteMetric {
				matchCount++
			}
		}
		root := operator.getStageRoot()
		matchCounts[root] += matchCount
		if matchCounts[root] > matchCounts[best] {
			best = root
		}
	}
	return best
}

func (o *Operator) isExchange() bool { return o.Role == RoleShuffle || o.Role == RoleBroadcast }

// getStageRoot returns the topmost operator of the stage that reads the output of o.
func (o *Operator) getStageRoot() *Operator {
	for o.Parent != nil && !o.Parent.isExchange() {
		o = o.Parent
	}
	return o
}

// ListStageOperators returns o and its descendants in the same stage, in preorder. That includes the
// exchanges that the stage reads, but not their children.
func (o *Operator) ListStageOperators() []*Operator { return o.appendStageOperators(nil) }

func (o *Operator) appendStageOperators(operators []*Operator) []*Operator {
	operators = append(operators, o)
	if !o.isExchange() {
		for _, child := range o.Children {
			operators = child.appendStageOperators(operators)
		}
	}
	return operators
}

// IsShuffledJoin reports whether o is a join whose inputs must be partitioned by its key.
func (o *Operator) IsShuffledJoin() bool {
	return o.Role == RoleJoin && len(o.Children) == 2 && (strings.Contains(o.name, "SortMerge") || strings.Contains(o.name, "Shuffled"))
}

// IsSplitByAQE reports whether AQE has split the skewed partitions of the join o.
func (o *Operator) IsSplitByAQE() bool { return strings.Contains(o.name, SkewMarker) }

// isPartialAggregate reports whether the aggregate o requires no partitioning of its input.
func (o *Operator) isPartialAggregate() bool {
	if functions := o.getNamedList("functions="); len(functions) > 0 || len(o.Children) != 1 || !strings.HasPrefix(o.arguments, "(key") {
		return len(functions) > 0 && strings.HasPrefix(functions[0], "partial_")
	}
	// The final step of a DISTINCT follows a shuffle or its own partial step.
	_, isAfterShuffle := o.FindShuffle(0)
	return !isAfterShuffle && o.Children[0].Role != RoleAggregate
}

// FindConsumer returns the first operator above o, in the same stage, that depends on the
// partitioning of o: a shuffled join, an aggregate, a window or a write. input is the index of its
// child that leads to o. consumer is nil if there is none.
func (o *Operator) FindConsumer() (consumer *Operator, input int) {
	for ; o.Parent != nil && !o.Parent.isExchange() && o.Parent.Role != RoleUnion; o = o.Parent {
		parent := o.Parent
		isRealWrite := parent.Role == RoleWrite && !strings.Contains(parent.arguments, "Noop")
		if parent.IsShuffledJoin() || parent.Role == RoleAggregate && !parent.isPartialAggregate() || parent.Role == RoleWindow || isRealWrite {
			return parent, slices.Index(parent.Children, o)
		}
	}
	return nil, 0
}

// FindShuffle returns the shuffle that supplies the input of o at the index input, or nil if that
// input is not read from exactly one shuffle. isDirect is true if only sorts are between the two.
func (o *Operator) FindShuffle(input int) (shuffle *Operator, isDirect bool) {
	isDirect = true
	for o = o.Children[input]; o.Role != RoleShuffle; o = o.Children[0] {
		if len(o.Children) != 1 {
			return nil, false
		}
		isDirect = isDirect && (o.Role == RoleReorder || o.Role == RoleAlias)
	}
	return o, isDirect
}

// IsAggregatedInput reports whether the input of the join o at the index input is the result of an
// aggregate in the same stage, which has the join's partitioning.
func (o *Operator) IsAggregatedInput(input int) bool {
	shuffle, _ := o.FindShuffle(input)
	if shuffle == nil {
		return false
	}
	consumer, _ := shuffle.FindConsumer()
	return consumer != nil && consumer.Role == RoleAggregate
}

// IsUserShuffle reports whether the query requests the shuffle o, with repartition or a hint.
func (o *Operator) IsUserShuffle() bool {
	return strings.Contains(o.arguments, "REPARTITION") || strings.Contains(o.arguments, "REBALANCE")
}

var (
	partitioningPattern = regexp.MustCompile(`^\w*(hash|range)partitioning\(`)
	sortOrderPattern    = regexp.MustCompile(` (ASC|DESC) NULLS (FIRST|LAST)$`)
)

// ParsePartitioning returns the key and the partition count of the shuffle o. key is nil if the
// shuffle has none or the plan does not show it.
func (o *Operator) ParsePartitioning() (key []*expr.Node, partitionCount int) {
	partitioning, _, _ := expr.CutTopLevel(o.arguments, ", ")
	if partitioning == "SinglePartition" {
		return nil, 1
	}
	inner, isEnclosed := expr.CutEnclosed(partitioning, partitioningPattern.FindString(partitioning))
	items := expr.SplitTopLevel(inner, ", ")
	if !isEnclosed || len(items) < 2 {
		return nil, 0
	}
	partitionCount, _ = strconv.Atoi(items[len(items)-1]) // 0 means unknown
	return parseKey(items[:len(items)-1]), partitionCount
}

// parseKey parses items, which may have a sort order. It returns nil if any item is unreadable.
func parseKey(items []string) (key []*expr.Node) {
	for _, item := range items {
		node, err := expr.ParsePlan(sortOrderPattern.ReplaceAllString(item, ""))
		if err != nil || truncationPattern.MatchString(item) {
			return nil
		}
		key = append(key, node)
	}
	return key
}

// JoinCondition contains the type and the keys of an equi-join.
type JoinCondition struct {
	// Type is Spark's name of the join type, such as LeftOuter.
	Type string
	// Keys contains the key of the left and of the right input. Both are nil if either is unreadable.
	Keys [2][]*expr.Node
	// IsNullSafe is true if every key column is compared with <=>.
	IsNullSafe        bool
	HasExtraCondition bool
}

// ParseJoinCondition returns the condition of the join o.
func (o *Operator) ParseJoinCondition() (condition JoinCondition) {
	arguments := o.listArguments()
	if len(arguments) < 3 || len(o.Children) != 2 {
		return condition
	}
	condition.Type, _, _ = strings.Cut(arguments[2], "(")
	condition.HasExtraCondition = slices.ContainsFunc(arguments[3:], func(argument string) bool { return strings.Contains(argument, "#") })
	left, right := parseKey(splitList(arguments[0])), parseKey(splitList(arguments[1]))
	if len(left) != len(right) {
		return condition
	}
	condition.Keys = [2][]*expr.Node{left, right}
	if left, right := parseNullSafeKey(left), parseNullSafeKey(right); left != nil && right != nil {
		condition.Keys = [2][]*expr.Node{left, right}
		condition.IsNullSafe = true
	}
	return condition
}

// parseNullSafeKey returns each k in key, if key consists of pairs of coalesce(k, DEFAULT) and
// isnull(k), which is how Spark plans <=>. Otherwise it returns nil.
func parseNullSafeKey(key []*expr.Node) (values []*expr.Node) {
	for pair := range slices.Chunk(key, 2) {
		if len(pair) < 2 || !pair[0].IsCall("coalesce") || !pair[1].IsCall("isnull") || len(pair[0].Args) != 2 || len(pair[1].Args) != 1 ||
			!pair[0].Args[0].IsEquivalent(pair[1].Args[0]) {
			return nil
		}
		values = append(values, pair[1].Args[0])
	}
	return values
}

// Computation describes the only function of an aggregate or a window.
type Computation struct {
	// Function is the function's name, such as collect_list, or empty if there is not exactly one.
	Function string
	// Value is the function's argument, and OrderBy is a window's only sort column, if it ascends.
	// Each is empty unless it is a column.
	Value, OrderBy string
	IsOrdered      bool
}

// These patterns match a function whose default parameters make it equal to the form that package
// rewrite generates. The capture groups are its name and its column.
var (
	aggregateFunctionPattern = regexp.MustCompile(`^(\w+)\((\w+)#\d+L?(?:, 0, 0(?:, true)?)?\)$`)
	windowFunctionPattern    = regexp.MustCompile(`^(\w+)\((\w+)#\d+L?(?:, -1, null)?\) windowspecdefinition\(.*specifiedwindowframe\(` +
		`(?:RowFrame, -1, -1|RangeFrame, unboundedpreceding\$\(\), currentrow\$\(\)|RowFrame, unboundedpreceding\$\(\), unboundedfollowing\$\(\))\)\) AS `)
	windowOrderPattern = regexp.MustCompile(`^\[(\w+)#\d+L? ASC NULLS FIRST\]$`)
)

// ParseComputation returns the Computation of the aggregate or window o.
func (o *Operator) ParseComputation() (computation Computation) {
	functions, pattern := o.getNamedList("functions="), aggregateFunctionPattern
	if arguments := o.listArguments(); o.Role == RoleWindow && len(arguments) > 1 {
		functions, pattern = splitList(arguments[0]), windowFunctionPattern
		computation.IsOrdered = len(arguments) > 2 && arguments[2] != "[]"
		if match := windowOrderPattern.FindStringSubmatch(arguments[len(arguments)-1]); match != nil {
			computation.OrderBy = match[1]
		}
	}
	if len(functions) == 1 {
		if match := pattern.FindStringSubmatch(functions[0]); match != nil {
			computation.Function, computation.Value = match[1], match[2]
		}
	}
	return computation
}

// ShufflesEveryRow reports whether the shuffle below the aggregate o has the values of all input
// rows, because no partial aggregation reduces them to a fixed size.
func (o *Operator) ShufflesEveryRow() bool {
	isHolistic := func(function string) bool {
		return strings.Contains(function, "collect_") || strings.HasPrefix(function, "percentile(") || strings.HasPrefix(function, "listagg(")
	}
	return slices.ContainsFunc(o.getNamedList("functions="), isHolistic) || !strings.HasPrefix(o.arguments, "(key")
}

// FindUnaggregatedInput returns the input of the partial aggregate that feeds the shuffle o, or o if
// there is none.
func (o *Operator) FindUnaggregatedInput() *Operator {
	if len(o.Children) == 1 {
		if child := o.Children[0]; child.Role == RoleAggregate && len(child.Children) == 1 && child.isPartialAggregate() {
			return child.Children[0]
		}
	}
	return o
}
