package diagnosis

import (
	"cmp"
	"slices"
	"strings"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/spark/eventlog"
	"github.com/unskew/unskew/spark/physical"
)

// Operation describes one operator of a logged plan, and the sources of its key.
type Operation struct {
	Operator Operator
	// Inputs has two elements for a join, and otherwise one. It is empty if the plan is unknown.
	Inputs []Input
	// Settings and TimeZone are as in eventlog.Execution.
	Settings map[string]string
	TimeZone string
	// PartitionCount is that of the operator's shuffle, or 0 if it is unknown.
	PartitionCount int
	// Computation is set for an aggregate and a window.
	Computation physical.Computation

	// The remaining fields are set for a join. JoinType is empty for a type that package plan lacks.
	JoinType                      plan.JoinType
	IsNullSafe, HasExtraCondition bool
	IsShuffledJoin, IsSplitByAQE  bool
	// NextOperator is the value for advisor.Request.Then.
	NextOperator string
}

// Input describes the rows that enter an Operation.
type Input struct {
	// Name is the name of the key's table, or a description if there is none.
	Name string
	// Key contains the key over the input's own columns, or is nil if the plan does not show it.
	Key []*expr.Node
	// Lineages traces Key to its sources, or is nil. Sources lists the tables of Lineages or, if that
	// is nil, every table that the input reads.
	Lineages []physical.Lineage
	Sources  []physical.Source
	// Columns lists the names of the input's columns, or is nil. Projection is their exact
	// derivation from one source, or nil.
	Columns    []string
	Projection *physical.Lineage
	// IsPartitioned is true if Spark's planner added no shuffle to the input, and IsAggregated is
	// true if the reason is an aggregate by the key.
	IsPartitioned, IsAggregated bool

	// Rows, ShuffleBytes and MemoryBytes are the totals of the input's shuffle, and the Task fields
	// are what the slowest task read from it. Each is 0 if it is unknown.
	Rows, ShuffleBytes, MemoryBytes     int64
	TaskRows, TaskBytes, TaskBlockCount int64
}

// ListKeyTexts returns the text of each expression of the key, over its source's columns if it was traced.
func (in *Input) ListKeyTexts() (texts []string) {
	key := in.Key
	if in.Lineages != nil {
		key = in.Lineages[0].Expressions
	}
	for _, node := range key {
		texts = append(texts, node.String())
	}
	return texts
}

// HasProfilableSource reports whether the key was traced to one named source, in supported expressions.
func (in *Input) HasProfilableSource() bool {
	return len(in.Lineages) == 1 && in.Lineages[0].Source.GetName() != "" && physical.IsSupported(in.Lineages[0].Expressions...)
}

// hasSameKey reports whether o and other have the same Operator and the same key on their first input.
func (o *Operation) hasSameKey(other *Operation) bool {
	isSameAttribute := func(a, b *expr.Node) bool { return a.IsEquivalent(b) && a.Text == b.Text }
	return o.Operator == other.Operator && len(o.Inputs) > 0 && len(other.Inputs) > 0 && slices.EqualFunc(o.Inputs[0].Key, other.Inputs[0].Key, isSameAttribute)
}

// ShufflesNulls reports whether the rows of side that have a NULL key reach the shuffle.
func (o *Operation) ShufflesNulls(side plan.Side) bool {
	return o.Operator != Join || o.IsNullSafe || o.JoinType == "" || o.JoinType.KeepsUnmatchedRows(side)
}

// operationDescriber builds the Operations of one execution.
type operationDescriber struct {
	execution   *eventlog.Execution
	taskMetrics map[int64]int64
}

var nextOperators = map[physical.Role]string{physical.RoleAggregate: "group-by", physical.RoleWindow: "window", physical.RoleJoin: "join"}

// describeOperator returns the Operation for operator, which may be nil. Unless operator is a join or
// a scan, shuffle must be the shuffle that it reads.
func (d operationDescriber) describeOperator(operator, shuffle *physical.Operator) *Operation {
	if operator == nil {
		return new(Operation)
	}
	operation := &Operation{Operator: operatorsByRole[operator.Role], Settings: d.execution.Settings, TimeZone: d.execution.TimeZone}
	switch operator.Role {
	case physical.RoleScan:
		operation.Inputs = []Input{describeInput(operator, nil, "the input")}
	case physical.RoleJoin:
		d.describeJoin(operator, operation)
	default:
		var key []*expr.Node
		key, operation.PartitionCount = shuffle.ParsePartitioning()
		operation.Computation = operator.ParseComputation()
		operation.Inputs = []Input{describeInput(shuffle.FindUnaggregatedInput(), key, "the input")}
		d.measureInput(&operation.Inputs[0], shuffle, operator.Role != physical.RoleAggregate)
	}
	return operation
}

func (d operationDescriber) describeJoin(join *physical.Operator, operation *Operation) {
	if len(join.Children) != 2 {
		return
	}
	condition := join.ParseJoinCondition()
	operation.JoinType = plan.JoinTypeAliases[strings.ToLower(condition.Type)]
	operation.IsNullSafe = condition.IsNullSafe
	operation.HasExtraCondition = condition.HasExtraCondition
	operation.IsShuffledJoin = join.IsShuffledJoin()
	operation.IsSplitByAQE = join.IsSplitByAQE()
	if next, _ := join.FindConsumer(); next != nil {
		operation.NextOperator = nextOperators[next.Role]
	}
	for _, side := range plan.Sides {
		input := describeInput(join.Children[side], condition.Keys[side], "the "+side.String()+" input")
		shuffle, isDirect := join.FindShuffle(int(side))
		input.IsAggregated = operation.IsShuffledJoin && join.IsAggregatedInput(int(side))
		input.IsPartitioned = operation.IsShuffledJoin && (!isDirect || shuffle.IsUserShuffle())
		if shuffle != nil {
			_, operation.PartitionCount = shuffle.ParsePartitioning()
			d.measureInput(&input, shuffle, isDirect)
		}
		if !operation.ShufflesNulls(side) {
			input.removeNullFilters()
		}
		operation.Inputs = append(operation.Inputs, input)
	}
}

// measureInput sets the measured sizes of input. It sets the row counts only if hasSameRows is true,
// which means that shuffle has the input's rows and not a partial aggregate of them.
func (d operationDescriber) measureInput(input *Input, shuffle *physical.Operator, hasSameRows bool) {
	input.ShuffleBytes = shuffle.GetMetric(physical.BytesWritten, d.execution.Totals)
	input.TaskBytes = sumBytesRead(shuffle, d.taskMetrics)
	input.TaskBlockCount = shuffle.GetMetric(physical.LocalBlocks, d.taskMetrics) + shuffle.GetMetric(physical.RemoteBlocks, d.taskMetrics)
	if hasSameRows {
		input.Rows = shuffle.GetMetric(physical.RowsWritten, d.execution.Totals)
		input.MemoryBytes = shuffle.GetMetric(physical.MemoryBytes, d.execution.Totals)
		input.TaskRows = shuffle.GetMetric(physical.RowsRead, d.taskMetrics)
	}
}

// maxListedSources limits Input.Sources for a key that was not traced.
const maxListedSources = 10

// describeInput returns the Input for the output of operator, whose key is key. Its Name is
// defaultName if it reads no named table.
func describeInput(operator *physical.Operator, key []*expr.Node, defaultName string) Input {
	input := Input{Lineages: operator.Trace(key)}
	for i, node := range key {
		input.Key = append(input.Key, operator.InferLiterals(node))
		if input.Lineages != nil && !physical.IsSupported(input.Lineages[0].Expressions[i]) {
			input.Key[i] = node.RedactLiterals()
		}
	}
	addSource := func(source physical.Source) {
		isSame := func(other physical.Source) bool { return other.Table == source.Table && other.Path == source.Path }
		if source.GetName() != "" && !slices.ContainsFunc(input.Sources, isSame) && len(input.Sources) < maxListedSources {
			input.Sources = append(input.Sources, source)
		}
	}
	for _, lineage := range input.Lineages {
		addSource(lineage.Source)
	}
	for descendant := range operator.Walk() {
		if input.Lineages == nil && descendant.Role == physical.RoleScan {
			addSource(descendant.ParseSource())
		}
	}
	var names []string
	for _, source := range input.Sources[:min(len(input.Sources), 3)] {
		names = append(names, source.GetName())
	}
	input.Name = cmp.Or(strings.Join(slices.Compact(names), "+"), defaultName)

	output := operator.ListOutput()
	for _, attribute := range output {
		input.Columns = append(input.Columns, attribute.Path[0])
	}
	if lineages := operator.Trace(output); len(lineages) == 1 && lineages[0].IsExact && physical.IsSupported(lineages[0].Expressions...) {
		input.Projection = &lineages[0]
	}
	return input
}

// removeNullFilters removes each IS NOT NULL filter that rejects only rows with a NULL key. Spark
// infers these for a join that does not output such rows.
func (in *Input) removeNullFilters() {
	for i, lineage := range in.Lineages {
		rejectsNullKey := func(filter *expr.Node) bool {
			return filter.IsCall("isnotnull") && slices.ContainsFunc(lineage.Expressions, func(key *expr.Node) bool { return propagatesNull(key, filter.Args[0]) })
		}
		in.Lineages[i].Filters = slices.DeleteFunc(lineage.Filters, rejectsNullKey)
		if in.Projection != nil {
			in.Projection.Filters = slices.DeleteFunc(in.Projection.Filters, rejectsNullKey)
		}
	}
}

// propagatesNull reports whether key is NULL whenever operand is.
func propagatesNull(key, operand *expr.Node) bool {
	isNullIntolerant := key.Kind == expr.Cast || key.Kind == expr.TryCast || key.IsCall("lower", "upper", "trim", "ltrim", "rtrim", "substring", "concat")
	return key.IsEquivalent(operand) || isNullIntolerant && slices.ContainsFunc(key.Args, func(arg *expr.Node) bool { return propagatesNull(arg, operand) })
}

// ExplainAQE sets f.AQE for a shuffled join whose skewed partition has partitionBytes compressed bytes
// on f.Side. It does nothing for any other operator.
func (f *Finding) ExplainAQE(partitionBytes float64) {
	if !f.IsShuffledJoin || f.JoinType == "" {
		return
	}
	if f.IsSplitByAQE {
		f.AQE = &advisor.AQEPrediction{Outcome: spark.Splits, Reason: advisor.AQESplitObserved{}}
		return
	}
	request := advisor.Request{Join: plan.Join{Type: f.JoinType}, Conf: f.Settings, Then: f.NextOperator}
	for side, input := range f.Inputs {
		request.Inputs[side] = advisor.Input{Name: input.Name, Bucketed: input.IsPartitioned, IsAggregated: input.IsAggregated}
	}
	input := f.GetInput()
	f.AQE = new(request.ExplainDeclinedSplit(f.Side, spark.MeasuredPartition{
		Bytes: partitionBytes, PartitionCount: max(f.PartitionCount, 0), BlockCount: float64(input.TaskBlockCount),
		// AQE merges small partitions into one task, so the mean of the others stands for their median.
		MedianBytes: max(float64(input.ShuffleBytes)-partitionBytes, 0) / float64(max(f.PartitionCount-1, 1)),
	}))
}
