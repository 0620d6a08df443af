package rewrite

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// rowAlias and lookupAlias are the SQL aliases of a relation's input and of its lookup
// table.
const rowAlias, lookupAlias = "t", "h"

// sideAliases contains the SQL alias of each side of a branch, indexed by plan.Side.
var sideAliases = [2]string{"l", "r"}

// GenerateSQL returns one query in dialect d that runs joinPlan on tables. joinPlan must be
// valid. The query's columns are the result of ListOutputColumns.
func GenerateSQL(d sqlgen.Dialect, joinPlan plan.Plan, tables [2]Table) string {
	p := newProgram(d, joinPlan, tables)
	p.buildBranches()
	return p.formatWithClause() + strings.Join(sqlgen.FormatItems(p.branches, func(b branch) string { return p.formatBranch(b, p.formatJoinHint(b)) }), "\nUNION ALL\n")
}

// GeneratePlainSQL returns a query in dialect d that runs join on tables with no skew
// handling.
func GeneratePlainSQL(d sqlgen.Dialect, join plan.Join, tables [2]Table) string {
	return GenerateSQL(d, plan.Plan{Join: join}, tables)
}

// GenerateSkewHintSQL returns a Spark SQL query that runs join on tables with Databricks'
// SKEW hint for keys, which are hot on side. Apache Spark ignores that hint.
func GenerateSkewHintSQL(join plan.Join, tables [2]Table, side plan.Side, keys []sketch.Key) string {
	p := newProgram(sqlgen.Spark, plan.Plan{Join: join}, tables)
	p.buildBranches()
	arguments := []string{p.dialect.QuoteString(sideAliases[side]), formatTuple(sqlgen.FormatItems(schema.ListColumnNames(p.remaining[side].key), p.dialect.QuoteString))}
	if len(keys) > 0 {
		arguments = append(arguments, formatTuple(sqlgen.FormatItems(keys, func(key sketch.Key) string { return formatTuple(p.formatKeyLiterals(key)) })))
	}
	// Escape * so that a key containing */ cannot close the hint comment.
	hint := strings.ReplaceAll(strings.Join(arguments, ", "), "*", `\u002A`)
	return p.formatBranch(p.branches[0], p.formatHint("SKEW("+hint+")"))
}

// GenerateHotKeysSQL returns a Spark SQL query with one row for each of joinPlan.HotKeys and
// one column for each key column. It returns "" if joinPlan.HotKeys is empty.
func GenerateHotKeysSQL(joinPlan plan.Plan) string {
	p := newProgram(sqlgen.Spark, joinPlan, [2]Table{})
	var hotKeyIndexes []int
	for index := range joinPlan.HotKeys {
		hotKeyIndexes = append(hotKeyIndexes, index)
	}
	if len(hotKeyIndexes) == 0 {
		return ""
	}
	p.addHotKeyTable("hot_keys", hotKeyIndexes, nil)
	return p.relations[0].constantsSQL
}

var dottedName = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*){0,2}$`)

// QuoteTableName returns name as a quoted Spark relation. A name of up to three dotted
// identifiers, such as sales.orders, is treated as a qualified name.
func QuoteTableName(name string) string {
	if dottedName.MatchString(name) {
		return sqlgen.Spark.QuotePath(strings.Split(name, "."))
	}
	return sqlgen.Spark.QuoteIdentifier(name)
}

// resolveRelation returns the SQL that refers to relation in a FROM clause: Table.Relation
// for "left" and "right", and otherwise the prefixed CTE name.
func (p *program) resolveRelation(relation string) string {
	if side, err := plan.ParseSide(relation); err == nil {
		return p.tables[side].Relation
	}
	return p.prefix + relation
}

func (p *program) formatWithClause() string {
	if len(p.relations) == 0 {
		return ""
	}
	// DuckDB would materialize a CTE that is referenced twice. NOT MATERIALIZED makes it
	// run the CTE twice, as Spark does.
	as := p.dialect.SelectSyntax(" AS (", " AS NOT MATERIALIZED (")
	return "WITH " + strings.Join(sqlgen.FormatItems(p.relations, func(r relation) string {
		sql := p.formatRelation(r)
		if p.dialect == sqlgen.Spark { // Spark literals have no raw line breaks, so indenting cannot alter them
			sql = strings.ReplaceAll(sql, "\n", "\n  ")
		}
		return p.resolveRelation(r.name) + as + sql + ")"
	}), ",\n") + "\n"
}

// formatRelation returns the SELECT statement of r. The result starts with a newline if r is
// a table of constants, or if its SELECT clause has several lines or exceeds 2/3 of
// lineWidth.
func (p *program) formatRelation(r relation) string {
	if r.constantsSQL != "" {
		return "\n" + r.constantsSQL
	}
	head := "SELECT "
	list := []string{rowAlias + ".*"}
	if r.lookup != nil {
		head += p.formatHint("BROADCAST(" + lookupAlias + ")")
	}
	if r.repartition != nil {
		head += p.formatHint(fmt.Sprintf("REPARTITION(%d, %s)", p.plan.Partitions, strings.Join(r.repartition, ", ")))
	}
	if r.distinct {
		head += "DISTINCT "
		list = nil
	}
	sql := head + formatWrappedList(append(list, sqlgen.FormatItems(r.addedColumns, namedExpression.String)...), "  ")
	from := "FROM " + p.resolveRelation(r.from) + " AS " + rowAlias
	if strings.Contains(sql, "\n") || len(sql) > lineWidth*2/3 {
		sql = "\n" + sql + "\n" + from
	} else {
		sql += " " + from
	}
	if l := r.lookup; l != nil {
		sql += fmt.Sprintf("\n%s %s AS %s ON %s", p.formatJoinKeywords(l.joinType), p.resolveRelation(l.relation), lookupAlias, l.on)
	}
	if r.where != "" {
		sql += " WHERE " + r.where
	}
	return sql
}

func (p *program) formatBranch(b branch, hint string) string {
	var lookups string
	for _, l := range b.lookups {
		lookups += fmt.Sprintf("\n%s %s ON %s", p.formatJoinKeywords(l.joinType), p.resolveRelation(l.relation), l.on)
	}
	return fmt.Sprintf("SELECT %s%s\nFROM %s AS %s\n%s %s AS %s ON %s%s", hint, formatWrappedList(p.buildSelectList(b), "  "),
		p.resolveRelation(b.sides[0].relation), sideAliases[0], p.formatJoinKeywords(b.joinType), p.resolveRelation(b.sides[1].relation), sideAliases[1],
		p.formatJoinCondition(b, sideAliases), lookups+formatWhereClause(b.where))
}

func (p *program) formatJoinHint(b branch) string {
	var hints []string
	if side := slices.Index(b.broadcast[:], true); side >= 0 {
		hints = append(hints, "BROADCAST("+sideAliases[side]+")")
	} else if side := slices.Index(b.shuffleHash[:], true); side >= 0 {
		hints = append(hints, "SHUFFLE_HASH("+sideAliases[side]+")")
	}
	for _, l := range b.lookups {
		hints = append(hints, "BROADCAST("+p.resolveRelation(l.relation)+")")
	}
	if len(hints) == 0 {
		return ""
	}
	return p.formatHint(strings.Join(hints, ", "))
}

func formatWhereClause(condition string) string {
	if condition == "" {
		return ""
	}
	return "\nWHERE " + condition
}

func (c namedExpression) String() string {
	if c.name == "" {
		return c.expression
	}
	return c.expression + " AS " + c.name
}
