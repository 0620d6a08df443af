package rewrite

import (
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
)

// Step defines the DataFrame called Name by applying Calls in order. The input is the
// earlier DataFrame named Frame or, if SQL is set, the table of constants that SQL returns.
// The names "left" and "right" refer to the join's inputs.
type Step struct {
	Name, Frame, SQL string
	Calls            []Call
}

// Call is a DataFrame method call: Where, WithColumn, Rename, Join, Drop, Distinct, Union,
// Repartition or Hint. Its expressions are Spark SQL. They refer to columns by name and
// never through a DataFrame, so they are also valid in a self-join.
type Call interface{ formatPython() string }

type (
	// Where is a DataFrame.where call. Its value is the SQL filter condition.
	Where string
	// WithColumn is a DataFrame.withColumn call that adds the column Name, computed by
	// Expression.
	WithColumn struct {
		Name, Expression string
		// HashedColumns, if not empty, names the columns that Expression hashes. A hash of any other
		// columns can replace Expression without changing the join's rows.
		HashedColumns []string
	}
	// Rename is a DataFrame.withColumnRenamed call that renames the column From to To. It occurs
	// only if FrameOptions.SQLColumns is true.
	Rename struct{ From, To string }
	// Join is a DataFrame.join call with the DataFrame named Frame, on either the column names
	// in Using or the SQL condition On.
	Join struct {
		Frame     string
		How       plan.JoinType
		Using     []string
		On        string
		Broadcast bool
		// Main is true for a join of the two input sides, and false for a join to a lookup table.
		Main bool
	}
	// Drop is a DataFrame.drop call. Its elements are the names of the columns to remove.
	Drop []string
	// Distinct is a DataFrame.selectExpr call followed by DataFrame.distinct. Its elements are
	// the SQL expressions to select.
	Distinct []string
	// Union is a DataFrame.union call, which matches columns by position. Its value is the name
	// of the DataFrame to append.
	Union string
	// Repartition is a DataFrame.repartition call that shuffles into Partitions partitions by
	// the expressions in Columns.
	Repartition struct {
		Partitions int
		Columns    []string
	}
	// Hint is a DataFrame.hint call. Its value is the name of the join hint.
	Hint string
)

const shuffleHashHint = "shuffle_hash"

// FrameOptions selects the form of DataFrame.join that the steps replace. The zero value
// selects a join on a list of column names, provided that the join is not null-safe and each
// pair of key columns has the same name and requires no cast.
type FrameOptions struct {
	// BothKeys keeps both sides' key columns, as a join on a condition does.
	BothKeys bool
	// Condition is true if the caller will add a condition to each Join whose Main is true. The
	// plan must have been built with advisor.Request.HasExtraCondition set.
	Condition bool
	// SQLColumns selects the columns of ListOutputColumns, whose names are unique, instead of
	// those of DataFrame.join. If it is true, BothKeys and Condition must be false.
	SQLColumns bool
}

// GenerateFrameSteps returns the steps that run joinPlan on tables. joinPlan must be valid.
// The last step's DataFrame has the columns that DataFrame.join returns in the form that
// options selects.
func GenerateFrameSteps(joinPlan plan.Plan, tables [2]Table, options FrameOptions) []Step {
	p := newProgram(sqlgen.Spark, joinPlan, tables)
	p.forDataFrames = true
	p.hasRuntimeSchema = !options.SQLColumns
	p.joinsByName = !options.BothKeys && !options.Condition && !joinPlan.NullSafe && !slices.ContainsFunc(joinPlan.On, func(pair plan.KeyPair) bool {
		return !hasSharedName(pair) || !pair.MatchesSparkCoercion()
	})
	if options.SQLColumns {
		p.joinsByName = p.joinsByName && p.hasLeadingKey()
		p.renameRightColumns()
	}
	if !p.joinsByName && p.hasAmbiguousKeyName() {
		for _, side := range plan.Sides {
			p.remaining[side] = p.projectKey(p.remaining[side], side.String()+"_key", relation{name: side.String() + "_keyed"})
		}
	}
	p.buildBranches()

	var steps []Step
	for _, r := range p.relations {
		steps = append(steps, Step{Name: r.name, Frame: r.from, SQL: r.constantsSQL, Calls: p.buildRelationCalls(r)})
	}
	if main := &p.branches[0]; main.shuffleHash[plan.Right] {
		right := &main.sides[plan.Right]
		steps = append(steps, Step{Name: "right_hinted", Frame: right.relation, Calls: []Call{Hint(shuffleHashHint)}})
		right.relation = "right_hinted"
	}
	var unions []Call
	for _, b := range p.branches[1:] {
		steps = append(steps, p.buildBranchStep(b))
		unions = append(unions, Union(b.name))
	}
	last := p.buildBranchStep(p.branches[0])
	last.Calls = append(last.Calls, unions...)
	return append(steps, last)
}

// hasAmbiguousKeyName reports whether the name of a key column in p.remaining may also be a
// column name in the opposite side's table. It is true for every expression.
func (p *program) hasAmbiguousKeyName() bool {
	for _, side := range plan.Sides {
		other := p.tables[side.Other()]
		for _, key := range p.remaining[side].key {
			if key.IsExpression || other.Partial && !strings.HasPrefix(key.GetFullPath()[0], p.prefix) || schema.IndexName(schema.ListColumnNames(other.Columns), key.GetFullPath()[0]) >= 0 {
				return true
			}
		}
	}
	return false
}

func (p *program) buildRelationCalls(r relation) []Call {
	var calls []Call
	var temporaryColumns Drop
	for _, rename := range r.renames {
		calls = append(calls, rename)
	}
	if r.hash != nil {
		calls = append(calls, *r.hash)
		temporaryColumns = append(temporaryColumns, r.hash.Name)
	}
	if l := r.lookup; l != nil {
		calls = append(calls, Join{Frame: l.relation, How: l.joinType, On: l.on, Broadcast: true})
		temporaryColumns = append(temporaryColumns, l.columns...)
	}
	if r.where != "" {
		calls = append(calls, Where(r.where))
	}
	if r.distinct {
		return append(calls, Distinct(sqlgen.FormatItems(r.addedColumns, namedExpression.String)))
	}
	for _, c := range r.addedColumns {
		calls = append(calls, WithColumn{Name: c.name, Expression: c.expression})
	}
	if r.repartition != nil {
		calls = append(calls, Repartition{Partitions: p.plan.Partitions, Columns: r.repartition})
	}
	if len(temporaryColumns) > 0 {
		calls = append(calls, temporaryColumns)
	}
	return calls
}

func (p *program) buildBranchStep(b branch) Step {
	left, right := b.sides[0], b.sides[1]
	step := Step{Name: b.name, Frame: left.relation}
	if b.broadcast[plan.Left] {
		step.Calls = append(step.Calls, Hint("broadcast"))
	}
	if b.shuffleHash[plan.Left] {
		step.Calls = append(step.Calls, Hint(shuffleHashHint))
	}
	join := Join{Frame: right.relation, How: b.joinType, Broadcast: b.broadcast[plan.Right], Main: true}
	if p.joinsByName {
		join.Using = schema.ListColumnNames(left.key)
		if left.salt != "" {
			join.Using = append(join.Using, left.salt)
		}
	} else {
		join.On = p.formatJoinCondition(b, [2]string{})
	}
	step.Calls = append(step.Calls, join)
	helpers := slices.Concat(left.helperColumns, right.helperColumns)
	for _, l := range b.lookups {
		step.Calls = append(step.Calls, Join{Frame: l.relation, How: l.joinType, On: l.on, Broadcast: true})
		helpers = append(helpers, l.columns...)
	}
	if b.where != "" {
		step.Calls = append(step.Calls, Where(b.where))
	}
	step.Calls = append(step.Calls, p.buildMergedKeyCalls(b)...)
	if len(helpers) > 0 {
		slices.Sort(helpers)
		step.Calls = append(step.Calls, Drop(slices.Compact(helpers)))
	}
	return step
}
