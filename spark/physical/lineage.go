package physical

import (
	"regexp"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/expr"
)

// Lineage relates expressions over an operator's output to one scan below that operator.
type Lineage struct {
	Source Source
	// Expressions contains the traced expressions, over the columns of Source. One that fails
	// CheckSupport has its literals redacted.
	Expressions []*expr.Node
	// Filters lists the supported conditions on Source that the rows satisfy.
	Filters []*expr.Node
	// IsExact is true if the operator's rows are exactly the rows of Source that satisfy Filters,
	// apart from those that a runtime filter removes.
	IsExact bool
	// IsDeduplicated is true if an aggregate leaves one row for each value of Expressions, and
	// IsExact would be true without that aggregate.
	IsDeduplicated bool
}

const (
	// maxTracedNodes limits the size of an expression in which aliases are replaced with their
	// definitions, since each alias can double it.
	maxTracedNodes = 1000
	// maxTraceSteps limits the number of operators that one call of Trace visits.
	maxTraceSteps = 10_000
)

// trace is the state of Trace at one operator. Its expressions are over that operator's output.
type trace struct {
	expressions, filters []*expr.Node
	isExact              bool
	isDeduplicated       bool
	remainingSteps       *int
}

// Trace follows expressions, over the output of o, through projections, filters, joins and unions to
// the scans that supply their columns. It returns one Lineage for each branch of a union, and nil if
// an expression is computed by an aggregate, or from several tables.
func (o *Operator) Trace(expressions []*expr.Node) []Lineage {
	if len(expressions) == 0 {
		return nil
	}
	return trace{expressions: expressions, isExact: true, remainingSteps: new(maxTraceSteps)}.visitOperator(o)
}

func (t trace) visitOperator(o *Operator) []Lineage {
	if *t.remainingSteps--; *t.remainingSteps < 0 {
		return nil
	}
	switch o.Role {
	case RoleScan:
		return t.visitScan(o)
	case RoleUnion:
		return t.visitUnion(o)
	case RoleFilter:
		t.addFilter(o.arguments)
	case RoleAlias:
		if len(o.Children) == 1 {
			t.replaceColumns(mapAliasColumns(o))
		}
	case RoleProject:
		t.replaceColumns(o.parseDefinitions())
	case RoleAggregate:
		t.visitAggregate(o)
	case RoleShuffle, RoleBroadcast, RoleReorder:
	default:
		t.isExact = false
	}
	for _, child := range o.Children {
		if lineages := t.visitOperator(child); lineages != nil {
			return lineages
		}
	}
	return nil
}

func (t *trace) visitAggregate(o *Operator) {
	t.replaceColumns(o.parseDefinitions())
	groupingKey := parseKey(o.getNamedList("keys=", "key="))
	isTraced := func(column *expr.Node) bool { return slices.ContainsFunc(t.expressions, column.IsEquivalent) }
	if len(groupingKey) > 0 && !slices.ContainsFunc(groupingKey, func(column *expr.Node) bool { return !isTraced(column) }) {
		t.isDeduplicated = true
	} else if !t.isDeduplicated { // the stages of one aggregate can group by further columns
		t.isExact = false
	}
}

func (t trace) visitUnion(o *Operator) (lineages []Lineage) {
	if len(o.Children) == 0 {
		return nil
	}
	output := o.Children[0].ListOutput()
	for i, child := range o.Children {
		branch := t
		if i > 0 {
			branch.replaceColumns(mapColumnsByIndex(output, child.ListOutput()))
		}
		branchLineages := branch.visitOperator(child)
		if branchLineages == nil {
			return nil
		}
		lineages = append(lineages, branchLineages...)
	}
	return lineages
}

// parseDefinitions maps the ID of each alias in o.output to its definition, or to nil if that is
// unreadable.
func (o *Operator) parseDefinitions() map[string]*expr.Node {
	definitions := map[string]*expr.Node{}
	for _, item := range o.output {
		if attribute, text := splitAlias(item); text != "" {
			definitions[attribute.Text] = nil
			if node, err := expr.ParsePlan(text); err == nil {
				definitions[attribute.Text] = node
			}
		}
	}
	return definitions
}

func mapColumnsByIndex(from, to []*expr.Node) map[string]*expr.Node {
	columns := map[string]*expr.Node{}
	for i := range min(len(from), len(to)) {
		columns[from[i].Text] = to[i]
	}
	return columns
}

// mapAliasColumns maps the ID of each output column of o to the column of its child. A reused
// exchange has the same columns in order, and a cached table is pruned by name.
func mapAliasColumns(o *Operator) map[string]*expr.Node {
	output, input := o.ListOutput(), o.Children[0].ListOutput()
	if strings.HasPrefix(o.name, "Reused") {
		return mapColumnsByIndex(output, input)
	}
	columns := map[string]*expr.Node{}
	for _, column := range output {
		if index := slices.IndexFunc(input, column.IsEquivalent); index >= 0 {
			columns[column.Text] = input[index]
		}
	}
	return columns
}

// replaceColumns replaces each column in t whose ID is in definitions. A column whose definition is
// nil or too large is kept, so it matches no scan.
func (t *trace) replaceColumns(definitions map[string]*expr.Node) {
	replace := func(original *expr.Node) *expr.Node {
		nodeCount := 0
		replaced := original.Transform(func(node *expr.Node) *expr.Node {
			definition := definitions[node.Text]
			switch {
			case node.Kind != expr.Column || definition == nil:
				return node
			case definition.Kind == expr.Column:
				return &expr.Node{Kind: expr.Column, Text: definition.Text, Path: slices.Concat(definition.Path, node.Path[1:])}
			case len(node.Path) > 1:
				return node
			}
			return definition
		})
		for range replaced.Walk() {
			if nodeCount++; nodeCount > maxTracedNodes {
				return original
			}
		}
		return replaced
	}
	t.expressions = transformAll(t.expressions, replace)
	t.filters = transformAll(t.filters, replace)
}

func transformAll(nodes []*expr.Node, transform func(*expr.Node) *expr.Node) []*expr.Node {
	transformed := make([]*expr.Node, len(nodes))
	for i, node := range nodes {
		transformed[i] = transform(node)
	}
	return transformed
}

// runtimeFilterPattern matches the filters that Spark adds to skip rows that cannot match.
var runtimeFilterPattern = regexp.MustCompile(`^(might_contain|dynamicpruning|hashedrelationcontains)`)

// addFilter adds the conjuncts of condition, a plan's text, to t.filters.
func (t *trace) addFilter(condition string) {
	for _, text := range splitConjuncts(condition) {
		switch node, err := expr.ParsePlan(text); {
		case runtimeFilterPattern.MatchString(text):
		case err != nil || len(t.filters) >= maxTracedNodes:
			t.isExact = false
		default:
			t.filters = append(slices.Clip(t.filters), node)
		}
	}
}

// secretPattern matches the name of a column that may be compared with a secret. It extends the
// default of spark.redaction.regex.
var secretPattern = regexp.MustCompile(`(?i)secret|passw|pwd|token|credential|(access|api|private)[._]?key`)

func (t trace) visitScan(o *Operator) []Lineage {
	outputIDs := map[string]bool{}
	for _, attribute := range o.ListOutput() {
		outputIDs[attribute.Text] = true
	}
	hasOtherColumn := func(root *expr.Node) bool {
		return slices.ContainsFunc(slices.Collect(root.Walk()), func(node *expr.Node) bool { return node.Kind == expr.Column && !outputIDs[node.Text] })
	}
	if slices.ContainsFunc(t.expressions, hasOtherColumn) {
		return nil
	}
	conditions, isComplete := o.listScanFilters()
	for _, condition := range conditions {
		t.addFilter(condition)
	}
	lineage := Lineage{Source: o.ParseSource(), IsExact: t.isExact && isComplete}
	for _, node := range t.expressions {
		lineage.Expressions = append(lineage.Expressions, lineage.Source.inferLiterals(node))
	}
	for _, node := range t.filters {
		switch filter := lineage.Source.inferLiterals(node); {
		case hasOtherColumn(node) || !IsSupported(filter):
			lineage.IsExact = false
		case !slices.ContainsFunc(lineage.Filters, filter.IsEquivalent):
			lineage.Filters = append(lineage.Filters, filter)
		}
	}
	lineage.Filters = removeImpliedFilters(lineage.Filters)
	lineage.IsDeduplicated = lineage.IsExact && t.isDeduplicated
	lineage.IsExact = lineage.IsExact && !t.isDeduplicated
	return []Lineage{lineage}
}

// inferLiterals returns node with typed literals, or with redacted ones if it is unsupported or may
// contain a secret.
func (s Source) inferLiterals(node *expr.Node) *expr.Node {
	typed := node.InferLiterals(func(column *expr.Node) string { return s.Types[strings.Join(column.Path, ".")] })
	if !IsSupported(typed) || typed.Kind == expr.Untyped || slices.ContainsFunc(typed.ListColumns(), secretPattern.MatchString) {
		return typed.RedactLiterals()
	}
	return typed
}

// IsSupported reports whether each of nodes, the expressions of a Lineage, can be used as SQL.
func IsSupported(nodes ...*expr.Node) bool {
	return !slices.ContainsFunc(nodes, func(node *expr.Node) bool {
		parsed, err := expr.Parse(node.String())
		return err != nil || parsed.String() != node.String()
	})
}

// removeImpliedFilters removes each IS NOT NULL that Spark inferred from a comparison in filters.
func removeImpliedFilters(filters []*expr.Node) []*expr.Node {
	return slices.DeleteFunc(slices.Clone(filters), func(filter *expr.Node) bool {
		return filter.IsCall("isnotnull") && slices.ContainsFunc(filters, func(other *expr.Node) bool {
			return other.IsComparison() && !other.IsCall("<=>") && slices.ContainsFunc(other.Args, filter.Args[0].IsEquivalent)
		})
	})
}
