package rewrite

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// Table specifies the SQL relation and the columns from which generated code reads one side
// of a join.
type Table struct {
	// Relation is the SQL table expression for a FROM clause. It must not end in an alias,
	// because the generated code appends one.
	Relation string
	// Columns lists the table's top-level columns, in schema order.
	Columns []schema.Column
	// Partial is true if the table may have columns that Columns does not list. Only the Spark
	// dialect supports a partial table.
	Partial bool
	// HotKeys, if not nil, supplies this side's hot keys at run time, instead of
	// plan.Plan.HotKeys. At most one side may set it, and only for the Spark dialect.
	HotKeys *HotKeysTable
}

// program is the intermediate representation of a plan, from which both SQL and DataFrame
// calls are rendered. It is a list of named relations, followed by branches that join
// them. The result is the UNION ALL of the branches.
type program struct {
	dialect sqlgen.Dialect
	plan    plan.Plan
	tables  [2]Table
	// prefix is the prefix of every column and CTE name that the program adds. newProgram
	// chooses it so that no input column name has the same prefix.
	prefix string
	// forDataFrames is set if the program is rendered as DataFrame calls.
	forDataFrames bool
	// joinsByName is set if DataFrame.join receives a list of column names instead of a
	// condition.
	joinsByName bool
	// hasRuntimeSchema is set if a text column may be declared as CHAR although its
	// schema.Column.CharLength is 0.
	hasRuntimeSchema bool
	// renamedRightKey contains the right key columns after renameRightColumns, or is nil if
	// renameRightColumns renamed no column.
	renamedRightKey []schema.Column

	relations []relation
	branches  []branch
	// remaining contains the rows of each side that are not yet assigned to a branch.
	remaining [2]rowSet
	// hasExtractedNulls is true for each side whose NULL keys are no longer in remaining.
	hasExtractedNulls [2]bool
}

// relation is a named intermediate result. It is either a table of constants (constantsSQL),
// or the relation named by from with the fields renames to repartition applied in declaration
// order. The names "left" and "right" refer to the inputs.
type relation struct {
	name         string
	constantsSQL string
	from         string
	// Only DataFrame programs set renames and hash.
	renames      []Rename
	hash         *WithColumn
	lookup       *lookup
	where        string
	addedColumns []namedExpression
	// distinct is true if the relation selects only addedColumns and removes duplicate rows.
	distinct    bool
	repartition []string
}

// namedExpression is a select-list item: expression AS name. If name is empty, expression is
// a column reference.
type namedExpression struct{ name, expression string }

// lookup is a broadcast join of type joinType to the small relation named relation, with the
// SQL condition on.
type lookup struct {
	relation string
	joinType plan.JoinType
	on       string
	// columns lists the columns that the join adds. They are in scope only in the relation or
	// branch that has this lookup.
	columns []string
}

// rowSet identifies a relation that contains a subset of one side's rows, and its key and
// helper columns.
type rowSet struct {
	relation string
	key      []schema.Column
	// helperColumns names the columns that the program has added to relation, and that the
	// output must omit.
	helperColumns []string
	// salt is the expression for a row's salt, or "" if the rows are not salted. For DataFrames
	// and for a plan that repartitions, it is the name of a helper column.
	salt string
}

// branch is one operand of a program's UNION ALL: a join of a subset of each side's rows.
type branch struct {
	name                   string
	sides                  [2]rowSet
	joinType               plan.JoinType
	broadcast, shuffleHash [2]bool
	// lookups are applied in order to the result of joining sides.
	lookups []lookup
	// where is a SQL predicate on the joined rows, or "" for no filter. It refers only to helper
	// columns.
	where string
}

func newProgram(d sqlgen.Dialect, joinPlan plan.Plan, tables [2]Table) *program {
	p := &program{dialect: d, plan: joinPlan, tables: tables, prefix: "unskew_"}
	hasPrefix := func(c schema.Column) bool { return strings.HasPrefix(strings.ToLower(c.Name), p.prefix) }
	for n := 1; slices.ContainsFunc(slices.Concat(tables[0].Columns, tables[1].Columns), hasPrefix); n++ {
		p.prefix = fmt.Sprintf("unskew%d_", n)
	}
	for _, side := range plan.Sides {
		p.remaining[side].relation = side.String()
		for _, pair := range joinPlan.On {
			p.remaining[side].key = append(p.remaining[side].key, pair.Columns[side])
		}
	}
	return p
}

// buildBranches fills p.relations and p.branches from p.plan. splitKeys moves the rows of
// split keys from p.remaining to separate branches, and p.branches[0] joins the rows that
// remain.
func (p *program) buildBranches() {
	if p.plan.DistinctRight {
		p.keepDistinctKeys(plan.Right)
	}
	first := plan.Left // a side with hot keys comes first, so that its branches include the NULL keys
	if len(p.listHotKeyIndexes(plan.Right, false)) > 0 {
		first = plan.Right
	}
	p.splitKeys(first)
	p.splitKeys(first.Other())
	main := branch{name: "joined", joinType: p.plan.Type, broadcast: p.plan.Broadcast, shuffleHash: p.plan.ShuffleHash}
	if side := slices.IndexFunc(p.tables[:], func(t Table) bool { return t.HotKeys != nil }); side >= 0 {
		p.addRuntimeSalts(&main, plan.Side(side))
	} else {
		p.addSalts(&main)
	}
	for _, side := range plan.Sides {
		if p.plan.Repartition {
			p.repartitionSide(side)
		}
	}
	main.sides = p.remaining
	p.branches = slices.Insert(p.branches, 0, main)
}

// listHotKeyIndexes returns the indexes in p.plan.HotKeys of side's salted keys, or of its
// split keys if salted is false. It omits the keys for which canMatch is false.
func (p *program) listHotKeyIndexes(side plan.Side, salted bool) []int {
	var hotKeyIndexes []int
	for index, hot := range p.plan.HotKeys {
		if hot.Side == side && hot.CountSalts() > 0 == salted && p.canMatch(hot.Key) {
			hotKeyIndexes = append(hotKeyIndexes, index)
		}
	}
	return hotKeyIndexes
}

// canMatch reports whether key can equal the key of any row. A NULL matches only in a
// null-safe join. Invalid UTF-8 never matches in DuckDB, whose strings are always valid.
func (p *program) canMatch(key sketch.Key) bool {
	for i, v := range key {
		if v.Null && !p.plan.NullSafe || p.dialect == sqlgen.DuckDB && p.plan.On[i].As.Kind == schema.Text && !utf8.ValidString(v.Text) {
			return false
		}
	}
	return true
}

// deriveRelation appends r to p.relations, with from.relation as its input, and returns the
// rowSet of r.
func (p *program) deriveRelation(from rowSet, r relation) rowSet {
	r.from = from.relation
	p.relations = append(p.relations, r)
	from.relation = r.name
	from.helperColumns = slices.Clone(from.helperColumns)
	if r.distinct {
		from.helperColumns = nil
	}
	for _, c := range r.addedColumns {
		if c.name != "" {
			from.helperColumns = append(from.helperColumns, c.name)
		}
	}
	return from
}

// formatKey returns an expression for each column in rows.key, qualified by alias and
// converted to its comparison type in p.plan.On.
func (p *program) formatKey(alias string, rows rowSet) []string {
	key := make([]string, len(rows.key))
	for i, column := range rows.key {
		key[i] = p.formatCoercion(p.formatColumn(alias, column), column.Type, p.plan.On[i].As)
	}
	return key
}

// makeKeyNames returns a helper column name for each key column: p.prefix and baseName,
// followed by a 1-based number for a composite key.
func (p *program) makeKeyNames(baseName string) []string {
	if len(p.plan.On) == 1 {
		return []string{p.prefix + baseName}
	}
	names := make([]string, len(p.plan.On))
	for i := range names {
		names[i] = fmt.Sprintf("%s%s%d", p.prefix, baseName, i+1)
	}
	return names
}

// projectKey adds the relation r, which copies from.key into helper columns named after
// baseName. The returned rowSet uses those columns as its key, so references to them require
// no alias or cast.
func (p *program) projectKey(from rowSet, baseName string, r relation) rowSet {
	expressions := p.formatKey("", from)
	key := make([]schema.Column, len(from.key))
	for i, name := range p.makeKeyNames(baseName) {
		r.addedColumns = append(r.addedColumns, namedExpression{name: name, expression: expressions[i]})
		key[i] = schema.Column{Name: name, Type: p.plan.On[i].As}
	}
	named := p.deriveRelation(from, r)
	named.key = key
	return named
}

// formatJoinCondition returns the ON condition of b, which requires equal key columns and,
// if b is salted, equal salts. aliases contains the table alias of each side.
func (p *program) formatJoinCondition(b branch, aliases [2]string) string {
	on := p.formatKeyEquality(p.formatKey(aliases[0], b.sides[0]), p.formatKey(aliases[1], b.sides[1]))
	if b.sides[0].salt == "" {
		return on
	}
	separator := " AND "
	if !p.forDataFrames {
		separator = "\n  AND "
	}
	return on + separator + b.sides[0].salt + " = " + b.sides[1].salt
}

// addHotKeyTable adds a table of constants called name, with one row for each of
// hotKeyIndexes. It has the key columns followed by extraColumns, which maps a column name
// to the function that returns the column's literal for a hot key.
func (p *program) addHotKeyTable(name string, hotKeyIndexes []int, extraColumns map[string]func(hotKeyIndex int) string) rowSet {
	keyNames := p.makeKeyNames("key")
	extraNames := slices.Sorted(maps.Keys(extraColumns))
	values := sqlgen.FormatItems(hotKeyIndexes, func(index int) string {
		literals := p.formatKeyLiterals(p.plan.HotKeys[index].Key)
		for _, extraName := range extraNames {
			literals = append(literals, extraColumns[extraName](index))
		}
		return "(" + strings.Join(literals, ", ") + ")"
	})
	table := rowSet{relation: name, helperColumns: slices.Concat(keyNames, extraNames)}
	for i, keyName := range keyNames {
		table.key = append(table.key, schema.Column{Name: keyName, Type: p.plan.On[i].As})
	}
	sql := fmt.Sprintf("SELECT * FROM (VALUES\n  %s\n) AS t(%s)", formatWrappedList(values, "  "), strings.Join(table.helperColumns, ", "))
	p.relations = append(p.relations, relation{name: name, constantsSQL: sql})
	return table
}

// newLookup returns a lookup of type joinType that joins from to the small relation table on
// their key columns.
func (p *program) newLookup(from, table rowSet, joinType plan.JoinType) *lookup {
	l := &lookup{relation: table.relation, joinType: joinType, on: p.formatKeyEquality(p.formatKey("", from), schema.ListColumnNames(table.key))}
	if !joinType.IsExistenceJoin() {
		l.columns = table.helperColumns
	}
	return l
}

// keepDistinctKeys reduces p.remaining[side] to its distinct keys. It handles hot keys on
// the right side of a semi or anti join, where duplicates do not affect the result. Partial
// aggregation removes the duplicates before the shuffle.
func (p *program) keepDistinctKeys(side plan.Side) {
	r := relation{name: side.String() + "_distinct", distinct: true}
	if !p.joinsByName {
		p.remaining[side] = p.projectKey(p.remaining[side], side.String()+"_key", r)
		return
	}
	for _, c := range p.remaining[side].key {
		r.addedColumns = append(r.addedColumns, namedExpression{expression: p.formatColumn("", c)})
	}
	p.remaining[side] = p.deriveRelation(p.remaining[side], r)
}

func (p *program) repartitionSide(side plan.Side) {
	from := p.remaining[side]
	isColumnName := func(expression string) bool {
		return strings.HasPrefix(expression, "`") && strings.HasSuffix(expression, "`")
	}
	requiresProjection := slices.ContainsFunc(p.formatKey("", from), func(expression string) bool { return !isColumnName(expression) })
	if !p.forDataFrames && requiresProjection { // the REPARTITION hint accepts only column names
		from = p.projectKey(from, side.String()+"_shuffle_key", relation{name: side.String() + "_keyed"})
	}
	by := p.formatKey("", from)
	if from.salt != "" {
		by = append(by, from.salt)
	}
	p.remaining[side] = p.deriveRelation(from, relation{name: side.String() + "_shuffled", repartition: by})
}
