package physical

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/expr"
)

// Role is the function of an Operator, whichever engine implements it.
type Role uint8

// Values of Role.
const (
	RoleOther Role = iota
	RoleScan
	RoleShuffle
	RoleBroadcast
	RoleJoin
	RoleAggregate
	RoleWindow
	RoleWrite
	RoleProject
	RoleFilter
	RoleUnion
	// RoleAlias has the rows of its child, in columns with other IDs.
	RoleAlias
	// RoleReorder has the rows and columns of its child, in another order or partitioning.
	RoleReorder
)

// rolePatterns lists the Role for each operator name, in the order in which they are tested.
var rolePatterns = []struct {
	role    Role
	pattern *regexp.Regexp
}{
	{RoleAlias, regexp.MustCompile(`^(ReusedExchange|InMemoryTableScan|Scan In-memory table)`)},
	{RoleScan, regexp.MustCompile(`^\w*Scan\b|^Range$`)},
	{RoleBroadcast, regexp.MustCompile(`BroadcastExchange$`)},
	{RoleShuffle, regexp.MustCompile(`^\w*Exchange(Sink)?$`)},
	{RoleJoin, regexp.MustCompile(`^\w*(Join|CartesianProduct)\b`)},
	{RoleAggregate, regexp.MustCompile(`^\w*(Aggregate|Agg)\w*$|^\w*MapGroups\w*$`)},
	{RoleWindow, regexp.MustCompile(`^\w*Window(InPandas|Python)?$`)},
	{RoleWrite, regexp.MustCompile(`^(\w*Write\w*|Execute (Gpu)?(Insert|Create|Save|Write).*|AppendData\w*|Overwrite\w*|ReplaceData)$`)},
	{RoleProject, regexp.MustCompile(`^(Photon|Gpu)?Project$`)},
	{RoleFilter, regexp.MustCompile(`^(Photon|Gpu)?Filter$`)},
	{RoleUnion, regexp.MustCompile(`^(Photon|Gpu)?Union$`)},
	{RoleReorder, regexp.MustCompile(`^(Photon|Gpu)?(Sort|Coalesce)$`)},
}

var (
	// wrapperPattern matches the operators that ParseLoggedPlan replaces with their only child.
	wrapperPattern = regexp.MustCompile(`^(WholeStageCodegen|InputAdapter|AdaptiveSparkPlan|AQEShuffleRead|CustomShuffleReader|` +
		`\w*QueryStage|\w*ColumnarToRow|\w*RowToColumnar|Photon(\w+Stage|ShuffleExchangeSource|Adapter)|Gpu\w*Coalesce\w+|GpuShuffleCoalesce)\b`)
	subqueryPattern = regexp.MustCompile(`^\w*Subquery\w*$`)
)

// Operator is one node of the physical plan in an event log. Its text can contain secrets, so it
// is not exported.
type Operator struct {
	Role     Role
	Parent   *Operator
	Children []*Operator
	// subqueries contains the plans of the subqueries in the operator's expressions.
	subqueries []*Operator

	name string
	// arguments is the text that follows the name in the operator's one-line description.
	arguments string
	metadata  map[string]string
	// metricIDs maps the name of each SQL metric to its accumulator's ID.
	metricIDs map[string]int64
	// output lists the expression of each output column, or is nil if the plan does not print it.
	output []string
}

// planInfo is Spark's SparkPlanInfo, in its JSON form.
type planInfo struct {
	NodeName     string            `json:"nodeName"`
	SimpleString string            `json:"simpleString"`
	Metadata     map[string]string `json:"metadata"`
	Children     []planInfo        `json:"children"`
	Metrics      []struct {
		Name string `json:"name"`
		ID   int64  `json:"accumulatorId"`
	} `json:"metrics"`
}

// ParseLoggedPlan returns the plan in event, the JSON of a SQLExecutionStart or
// SQLAdaptiveExecutionUpdate event, without the operators that only wrap another. It returns nil if
// event is malformed.
func ParseLoggedPlan(event []byte) *Operator {
	var fields struct {
		Description string    `json:"physicalPlanDescription"`
		Root        *planInfo `json:"sparkPlanInfo"`
	}
	if err := json.Unmarshal(event, &fields, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)); err != nil || fields.Root == nil {
		return nil
	}
	return newOperator(fields.Root, parseDescription(fields.Description))
}

func newOperator(info *planInfo, details description) *Operator {
	for wrapperPattern.MatchString(info.NodeName) && len(info.Children) == 1 {
		info = &info.Children[0]
	}
	o := &Operator{name: strings.TrimSpace(info.NodeName), metadata: info.Metadata, metricIDs: map[string]int64{}}
	if index := strings.IndexAny(info.SimpleString, " ("); index >= 0 {
		o.arguments = strings.TrimSpace(strings.TrimPrefix(info.SimpleString[index:], SkewMarker))
	}
	for _, entry := range rolePatterns {
		if entry.pattern.MatchString(o.name) {
			o.Role = entry.role
			break
		}
	}
	for _, metric := range info.Metrics {
		o.metricIDs[metric.Name] = metric.ID
	}
	for i := range info.Children {
		child := newOperator(&info.Children[i], details)
		if subqueryPattern.MatchString(child.name) {
			o.subqueries = append(o.subqueries, child)
			continue
		}
		child.Parent = o
		o.Children = append(o.Children, child)
	}
	o.output = details.findOutput(o)
	return o
}

// Walk returns an iterator over o, its descendants and their subqueries, in preorder.
func (o *Operator) Walk() iter.Seq[*Operator] {
	return func(yield func(*Operator) bool) { o.visitOperators(yield) }
}

func (o *Operator) visitOperators(yield func(*Operator) bool) bool {
	isStopped := func(child *Operator) bool { return !child.visitOperators(yield) }
	return yield(o) && !slices.ContainsFunc(o.Children, isStopped) && !slices.ContainsFunc(o.subqueries, isStopped)
}

// listArguments returns the comma-separated items of o.arguments.
func (o *Operator) listArguments() []string { return expr.SplitTopLevel(o.arguments, ", ") }

// splitList returns the items of text, a list in brackets.
func splitList(text string) []string {
	inner, _ := expr.CutEnclosed(text, "[")
	return expr.SplitTopLevel(inner, ", ")
}

// getNamedList returns the items of the list that follows one of prefixes, such as "keys=", in the
// arguments of an aggregate.
func (o *Operator) getNamedList(prefixes ...string) []string {
	inner, _ := expr.CutEnclosed(o.arguments, "(")
	for _, item := range expr.SplitTopLevel(inner, ", ") {
		for _, prefix := range prefixes {
			if list, found := strings.CutPrefix(item, prefix); found {
				return splitList(list)
			}
		}
	}
	return nil
}

// Metric identifies a SQL metric by its names in Spark and in Photon.
type Metric []string

// Values of Metric. All but OutputRows belong to an operator of RoleShuffle.
var (
	OutputRows   = Metric{"number of output rows"}
	RowsRead     = Metric{"records read"}
	RowsWritten  = Metric{"shuffle records written"}
	BytesWritten = Metric{"shuffle bytes written", "num bytes written"}
	MemoryBytes  = Metric{"data size", "num uncompressed bytes written"}
	LocalBytes   = Metric{"local bytes read"}
	RemoteBytes  = Metric{"remote bytes read"}
	LocalBlocks  = Metric{"local blocks read"}
	RemoteBlocks = Metric{"remote blocks read"}
)

// GetMetric returns the value of metric for o in values, which maps accumulator IDs to values. It
// returns 0 if there is none.
func (o *Operator) GetMetric(metric Metric, values map[int64]int64) int64 {
	for _, name := range metric {
		if id, exists := o.metricIDs[name]; exists {
			return values[id]
		}
	}
	return 0
}
