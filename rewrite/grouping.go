package rewrite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
)

// Grouping describes a query that computes Aggregate over each of Values, which are columns of Table, in
// the order OrderBy if Aggregate requires one. The query is a window if Window is true, and otherwise a
// group-by or a write.
type Grouping struct {
	Window    bool
	Aggregate plan.Aggregate
	Table     Table
	// Values is empty for count(*), and if Aggregate accepts no value.
	Values  []schema.Column
	OrderBy []SortColumn
}

// GroupingSQL contains the Spark SQL queries for a Grouping. A group-by returns the key columns and the
// results. A window returns every input column and the results. plan.Latest and plan.Write return only
// the input columns.
type GroupingSQL struct {
	// Rewritten tolerates skew. It equals Plain if the function has no rewrite.
	Rewritten, Plain string
	// ComparedColumns lists expressions over a window's output whose values are equal in both queries,
	// however Spark orders tied rows and adds floats. It is empty if all columns are.
	ComparedColumns []string
}

// groupingSaltCount is the number of partial results per key for plan.CollectSet. It is a
// heuristic: more salts make each partial result smaller, but shuffle more rows.
const groupingSaltCount = "64"

// GenerateGroupingSQL returns the queries for g. joinPlan is the Advice.Plan for g, and supplies the key
// columns and the hot keys.
func GenerateGroupingSQL(g Grouping, joinPlan plan.Plan) (GroupingSQL, error) {
	p := newProgram(sqlgen.Spark, joinPlan, [2]Table{g.Table})
	isNotColumn := func(c schema.Column) bool { return c.IsExpression || len(c.Path) > 1 }
	if g.Aggregate == plan.Write && slices.ContainsFunc(p.remaining[plan.Left].key, isNotColumn) {
		return GroupingSQL{}, errcode.Invalid.Errorf("a write is partitioned by top-level columns, not by an expression or a struct field")
	}
	plain := g.buildPlainTemplate()
	rewritten, err := p.buildRewriteTemplate(g)
	expand := p.newGroupingReplacer(g).Replace
	return GroupingSQL{
		Rewritten: p.formatWithClause() + expand(cmp.Or(rewritten, plain)), Plain: expand(plain),
		ComparedColumns: sqlgen.FormatItems(g.listComparedColumns(), expand),
	}, err
}

// listResultNames returns a template for the name of each result column of g.
func (g Grouping) listResultNames() (names []string) {
	for i := range max(len(g.Values), 1) {
		names = append(names, fmt.Sprintf("{result %d}", i))
	}
	return names
}

// formatResults returns a select list with one item for each result of g. In expression, {value} is the
// result's argument and {result} is its name.
func (g Grouping) formatResults(expression string) string {
	var items []string
	for i, name := range g.listResultNames() {
		items = append(items, strings.NewReplacer("{value}", fmt.Sprintf("{value %d}", i), "{result}", name).Replace(expression)+" AS "+name)
	}
	return strings.Join(items, ", ")
}

// formatFunction returns the template of the Spark function call that computes g.Aggregate.
func (g Grouping) formatFunction() string {
	irregular := map[plan.Aggregate]string{
		plan.CountDistinct: "count(DISTINCT {value})", plan.RunningSum: "sum({value})", plan.RowNumber: "row_number()", plan.Rank: "rank()",
	}
	return cmp.Or(irregular[g.Aggregate], strings.ReplaceAll(string(g.Aggregate), "-", "_")+"({value})")
}

func (g Grouping) buildPlainTemplate() string {
	switch {
	case g.Aggregate == plan.Write:
		return "SELECT /*+ REPARTITION({key}) */ *\nFROM {table}"
	case g.Aggregate == plan.Latest:
		return `SELECT {_}row.*
FROM (
  SELECT struct(t.*) AS {_}row, row_number() OVER (PARTITION BY {key} ORDER BY {reversed order}) AS {_}n
  FROM {table} AS t
)
WHERE {_}n = 1`
	case g.Aggregate.RequiresOrder():
		return "SELECT t.*, " + g.formatResults(g.formatFunction()+" OVER (PARTITION BY {key} ORDER BY {total order})") + "\nFROM {table} AS t"
	case g.Window:
		return "SELECT t.*, " + g.formatResults(g.formatFunction()+" OVER (PARTITION BY {key})") + "\nFROM {table} AS t"
	}
	return "SELECT {key}, " + g.formatResults(g.formatFunction()) + "\nFROM {table}\nGROUP BY {key}"
}

// buildRewriteTemplate returns the template of the skew-tolerant query for g, or "" if there is none.
func (p *program) buildRewriteTemplate(g Grouping) (string, error) {
	switch {
	case g.Aggregate == plan.Write:
		return "SELECT /*+ REBALANCE({key}) */ *\nFROM {table}", nil
	case slices.Contains(plan.RangedAggregates, g.Aggregate):
		return p.buildRangedTemplate(g)
	case g.Aggregate == plan.CollectSet && len(g.Values) == 1:
		// The salt is a hash of the value, so the partial sets are disjoint.
		return `SELECT {names as key}, flatten(collect_list({_}part)) AS result
FROM (
  SELECT {key as names}, collect_set({value 0}) AS {_}part
  FROM {table}
  GROUP BY {key}, pmod(xxhash64({value 0}), ` + groupingSaltCount + `)
)
GROUP BY {names}`, nil
	case g.Aggregate == plan.CollectSet:
		return "", errcode.Invalid.Errorf("%s accepts one value, not %d", g.Aggregate, len(g.Values))
	case !g.Window || g.Aggregate == plan.Latest || len(p.plan.HotKeys) == 0:
		return "", nil
	}
	// The hot keys are aggregated by GROUP BY, and the results are broadcast-joined to their rows.
	p.addHotKeyTable("hot_keys", p.listHotKeyIndexes(plan.Left, false), nil)
	return `SELECT /*+ BROADCAST(h) */ t.*, ` + g.formatResults(g.formatFunction()+" OVER (PARTITION BY {key})") + `
FROM {table} AS t
LEFT ANTI JOIN {_}hot_keys AS h ON {key is names}
UNION ALL
SELECT /*+ BROADCAST(a) */ t.*, ` + g.formatResults("a.{result}") + `
FROM {table} AS t
JOIN (
  SELECT /*+ BROADCAST(h) */ {key as names}, ` + g.formatResults(g.formatFunction()) + `
  FROM {table} AS t
  LEFT SEMI JOIN {_}hot_keys AS h ON {key is names}
  GROUP BY {key}
) AS a ON {key is names}`, nil
}

// listComparedColumns returns the templates of GroupingSQL.ComparedColumns.
func (g Grouping) listComparedColumns() (columns []string) {
	columns = []string{"struct({key})"}
	for i := range g.OrderBy {
		columns = append(columns, fmt.Sprintf("{order %d}", i))
	}
	hasFloatSum := false
	for i, name := range g.listResultNames() {
		if i < len(g.Values) {
			columns = append(columns, fmt.Sprintf("{value %d}", i))
			kind := g.Values[i].Type.Kind
			if (g.Aggregate == plan.RunningSum || g.Aggregate == "sum" || g.Aggregate == "avg") && kind != schema.Int && kind != schema.Decimal {
				name, hasFloatSum = "isnull("+name+")", true
			}
		}
		if g.Aggregate != plan.Latest {
			columns = append(columns, name)
		}
	}
	if hasFloatSum || slices.Contains([]plan.Aggregate{plan.Latest, plan.RowNumber, plan.Lag, plan.Lead}, g.Aggregate) {
		return columns
	}
	return nil
}

// newGroupingReplacer returns the replacer that expands a template for g. It makes one pass, so a name that
// contains a placeholder stays text.
func (p *program) newGroupingReplacer(g Grouping) *strings.Replacer {
	input := p.remaining[plan.Left]
	key, names := p.formatKey("", input), p.makeKeyNames("key")
	var keyAsNames, namesAsKey []string
	for i, column := range input.key {
		path := column.GetFullPath()
		keyAsNames = append(keyAsNames, namedExpression{name: names[i], expression: key[i]}.String())
		namesAsKey = append(namesAsKey, namedExpression{name: p.dialect.QuoteIdentifier(path[len(path)-1]), expression: names[i]}.String())
	}
	pairs := []string{
		"{table}", g.Table.Relation,
		"{key}", strings.Join(key, ", "),
		"{names}", strings.Join(names, ", "),
		"{key as names}", strings.Join(keyAsNames, ", "),
		"{names as key}", strings.Join(namesAsKey, ", "),
		"{key is names}", p.formatKeyEquality(key, names),
		"{order}", formatOrder(g.OrderBy, false),
		"{reversed order}", formatOrder(g.OrderBy, true),
		"{total order}", formatOrder(g.listTotalOrder(), false),
		"{edge order}", formatOrder(g.listTotalOrder(), g.Aggregate == plan.Lag),
		"{row hash}", p.formatSampleHash(g),
		"{_}", p.prefix,
	}
	for i, c := range g.OrderBy {
		pairs = append(pairs, fmt.Sprintf("{order %d}", i), p.formatColumn("", c.Column))
	}
	for i, name := range g.listResultNames() {
		value, result := "*", "result"
		if i < len(g.Values) {
			value = p.formatColumn("", g.Values[i])
		}
		if len(g.Values) > 1 {
			result = p.dialect.QuoteIdentifier("result_" + g.Values[i].Name)
		}
		pairs = append(pairs, fmt.Sprintf("{value %d}", i), value, name, result)
	}
	return strings.NewReplacer(pairs...)
}

// GenerateGroupingPySpark returns a script that applies settings, runs sql and assigns the
// DataFrame to `result`.
func GenerateGroupingPySpark(sql string, settings map[string]string) string {
	return strings.Join(append(formatPythonSettings(settings), "result = "+formatSparkSQLCall(sql)), "\n") + "\n"
}
