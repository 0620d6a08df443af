package rewrite

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
)

// This file rewrites an ordered window. It partitions the window by the key and by ranges of the order,
// and carries a result from the preceding ranges into each range.
//
// The query samples the ranges' bounds from its input, so it lists no hot key and cannot become stale. Each
// key gets bounds in proportion to its rows. The sample is the rows with the smallest hashes, so every
// evaluation of it agrees, which an approximate percentile does not guarantee.

// searchStepCount is the number of steps of the binary search for a row's range. The sample has
// 2^searchStepCount - 1 rows, so a range has about 0.2% of the input.
const searchStepCount = 9

const rangedWindowTemplate = `WITH {_}bounds AS (
  SELECT {names}, sort_array(collect_list(struct({_}n, {bounds}))) AS {_}bounds
  FROM (
    SELECT {key as names}, {order as bounds}, row_number() OVER (PARTITION BY {key} ORDER BY {order}) AS {_}n
    FROM (SELECT t.* FROM {table} AS t ORDER BY {row hash}, {key}, {order} LIMIT {sample size})
  )
  GROUP BY {names}
),
{_}ranged AS (
  SELECT /*+ BROADCAST(b) */ t.*, struct(t.*) AS {_}row, {_}bounds IS NOT NULL AS {_}has_bounds, {_}range
  FROM {table} AS t
  LEFT JOIN {_}bounds AS b ON {key is names}
  {range search}
),
{_}carried AS (
  SELECT {names}, {_}range AS {_}carried_range, {carried}
  FROM (
    {parts}
  )
  WINDOW ranges AS (PARTITION BY {names} ORDER BY {_}range)
)
SELECT /*+ BROADCAST(c) */ {_}row.*, {results}
FROM {_}ranged
LEFT JOIN {_}carried AS c ON {key is names} AND {_}range = {_}carried_range
WINDOW w AS (PARTITION BY {key}, {_}range ORDER BY {total order})`

// rangedFunction contains the templates that compute one window function by ranges. {#} is the index
// of the result, and {value} is its argument.
type rangedFunction struct {
	// part is the result of one range, and carry combines the parts of other ranges.
	part, carry string
	// result combines the carried value with the window w over a row's own range.
	result string
}

const (
	sumOfPrecedingParts = "sum({_}part{#}) OVER (PARTITION BY {names} ORDER BY {_}range ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)"
	aggregatedParts     = "SELECT {key as names}, {_}range, {part} FROM {_}ranged WHERE {_}has_bounds GROUP BY {key}, {_}range"
	// Spark applies a filter on row_number before the shuffle, so edgeRowParts shuffles few rows.
	edgeRowParts = `SELECT {key as names}, {_}range, {part}
    FROM (SELECT *, row_number() OVER (PARTITION BY {key}, {_}range ORDER BY {edge order}) AS {_}n FROM {_}ranged WHERE {_}has_bounds)
    WHERE {_}n = 1`
)

var rangedFunctions = map[plan.Aggregate]rangedFunction{
	plan.RunningSum: {"sum({value})", sumOfPrecedingParts, "coalesce({_}carry{#} + sum({value}) OVER w, {_}carry{#}, sum({value}) OVER w)"},
	plan.RowNumber:  {"count(*)", sumOfPrecedingParts, "CAST(coalesce({_}carry{#}, 0) + row_number() OVER w AS INT)"},
	plan.Rank:       {"count(*)", sumOfPrecedingParts, "CAST(coalesce({_}carry{#}, 0) + rank() OVER w AS INT)"},
	plan.Lag:        {"{value}", "lag({_}part{#}) OVER ranges", "lag({value}, 1, {_}carry{#}) OVER w"},
	plan.Lead:       {"{value}", "lead({_}part{#}) OVER ranges", "lead({value}, 1, {_}carry{#}) OVER w"},
}

// buildRangedTemplate returns the query template for g, whose Aggregate is in plan.RangedAggregates.
func (p *program) buildRangedTemplate(g Grouping) (string, error) {
	function := rangedFunctions[g.Aggregate]
	if g.Aggregate == plan.RunningSum {
		return p.buildRunningSumTemplate(g, function)
	}
	return p.expandRangedTemplate(g, function, func(_ int, result string) string { return result }), nil
}

// buildRunningSumTemplate is like buildRangedTemplate, but casts each decimal sum to the type of the plain
// window's. It returns an error if Spark's addition of two such sums would round.
func (p *program) buildRunningSumTemplate(g Grouping, function rangedFunction) (string, error) {
	const maxPrecision, sumDigits, minAdjustedScale = 38, 10, 6 // from Spark's decimal arithmetic
	for _, value := range g.Values {
		if value.Type.Kind == schema.Decimal && value.Type.Precision+sumDigits >= maxPrecision && value.Type.Scale > minAdjustedScale {
			return "", errcode.Refused.Errorf("Spark would round the partial sums of %q, which is %s; cast it to a decimal of at most %d digits",
				value.Name, value.Type, maxPrecision-sumDigits-1)
		}
	}
	return p.expandRangedTemplate(g, function, func(index int, sum string) string {
		sumType := g.Values[index].Type
		if sumType.Kind != schema.Decimal {
			return sum
		}
		sumType.Precision = min(sumType.Precision+sumDigits, maxPrecision)
		return sumType.FormatCast(p.dialect, sum)
	}), nil
}

// expandRangedTemplate substitutes function and the order of g in rangedWindowTemplate. castResult is applied
// to the carried value and to the result at each index.
func (p *program) expandRangedTemplate(g Grouping, function rangedFunction, castResult func(index int, expression string) string) string {
	var parts, carries, results, bounds, orderAsBounds []string
	for i, name := range g.listResultNames() {
		expand := strings.NewReplacer("{#}", strconv.Itoa(i+1), "{value}", fmt.Sprintf("{value %d}", i)).Replace
		parts = append(parts, expand(function.part+" AS {_}part{#}"))
		carries = append(carries, expand(castResult(i, function.carry)+" AS {_}carry{#}"))
		results = append(results, expand(castResult(i, function.result))+" AS "+name)
	}
	for i := range g.OrderBy {
		bounds = append(bounds, fmt.Sprintf("{_}order%d", i+1))
		orderAsBounds = append(orderAsBounds, fmt.Sprintf("{order %d} AS %s", i, bounds[i]))
	}
	partsQuery := aggregatedParts
	if g.Aggregate == plan.Lag || g.Aggregate == plan.Lead {
		partsQuery = edgeRowParts
	}
	return strings.NewReplacer(
		"{parts}", strings.ReplaceAll(partsQuery, "{part}", strings.Join(parts, ", ")),
		"{carried}", strings.Join(carries, ",\n    "),
		"{results}", strings.Join(results, ",\n  "),
		"{bounds}", strings.Join(bounds, ", "),
		"{order as bounds}", strings.Join(orderAsBounds, ", "),
		"{range search}", formatRangeSearch(g.OrderBy, bounds),
		"{sample size}", strconv.Itoa(1<<searchStepCount-1),
	).Replace(rangedWindowTemplate)
}

// formatRangeSearch returns the lateral views of a binary search, whose last column, {_}range, is the number of
// elements of {_}bounds that sort no later than the row. boundFields names the field of an element for each
// column in order. Each step is a generator of one row, because Spark generates no code for a lambda, and its
// optimizer would inline a chain of aliases into an expression of exponential size.
func formatRangeSearch(order []SortColumn, boundFields []string) string {
	var steps, row []string
	for i := range order {
		row = append(row, fmt.Sprintf("{order %d}", i))
	}
	count := "0"
	for step := 1 << (searchStepCount - 1); step > 0; step /= 2 {
		index := fmt.Sprintf("%s + %d", count, step-1)
		bound := sqlgen.FormatItems(boundFields, func(field string) string { return "{_}bounds[" + index + "]." + field })
		name := fmt.Sprintf("{_}i%d", step)
		if step == 1 {
			name = "{_}range"
		}
		steps = append(steps, fmt.Sprintf("LATERAL VIEW explode(array(%s + IF(%s < size({_}bounds), IF(%s, %d, 0), 0))) AS %s",
			count, index, formatSortsNoLater(order, bound, row), step, name))
		count = name
	}
	return strings.Join(steps, "\n  ")
}

// listTotalOrder returns g.OrderBy, followed for plan.Lag and plan.Lead by each value that can be sorted. Spark
// orders tied rows arbitrarily, and without the values the row that is carried out of a range might not be
// the one that the window puts last.
func (g Grouping) listTotalOrder() []SortColumn {
	order := slices.Clone(g.OrderBy)
	for _, value := range g.Values {
		isListed := slices.ContainsFunc(order, func(c SortColumn) bool { return c.Name == value.Name })
		if (g.Aggregate == plan.Lag || g.Aggregate == plan.Lead) && !value.Unhashable && !isListed {
			order = append(order, SortColumn{Column: value})
		}
	}
	return order
}

// formatSampleHash returns the expression by which the rows of g.Table, with the alias t, are sampled.
func (p *program) formatSampleHash(g Grouping) string {
	arguments := sqlgen.FormatItems(g.OrderBy, func(c SortColumn) string { return p.formatColumn("", c.Column) })
	if !p.hashesStar(plan.Left) {
		arguments = append(arguments, p.formatRowHash(plan.Left, "", nil))
	}
	return "xxhash64(" + strings.Join(arguments, ", ") + ")"
}
