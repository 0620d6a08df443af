package rewrite

import (
	"fmt"
	"strconv"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
)

// GenerateSaltDistributionSQL returns a query that measures how the rows of side's salted
// keys are distributed over their salts, or "" if side has no salted keys. The query
// returns one row for each key that occurs: its index in joinPlan.HotKeys, its row count,
// the number of salts that have rows, and the largest row count of a salt.
func GenerateSaltDistributionSQL(d sqlgen.Dialect, joinPlan plan.Plan, tables [2]Table, side plan.Side) string {
	p := newProgram(d, joinPlan, tables)
	hotKeyIndexes := p.listHotKeyIndexes(side, true)
	if len(hotKeyIndexes) == 0 {
		return ""
	}
	indexColumn, countColumn := p.prefix+"key_index", p.prefix+"salt_count"
	table := p.addHotKeyTable("salts", hotKeyIndexes, map[string]func(int) string{
		indexColumn: strconv.Itoa,
		countColumn: func(index int) string { return strconv.Itoa(joinPlan.HotKeys[index].CountSalts()) },
	})
	r := relation{name: "spread", lookup: p.newLookup(p.remaining[side], table, plan.Inner)}
	r.addedColumns = []namedExpression{
		{name: p.prefix + "hot", expression: indexColumn},
		{name: p.getSaltColumnName(side), expression: p.formatModulo(p.formatRowHash(side, "", &r), countColumn)},
	}
	p.deriveRelation(p.remaining[side], r)
	return p.formatWithClause() + fmt.Sprintf("SELECT key_index, CAST(sum(n) AS BIGINT), count(*), max(n)\n"+
		"FROM (SELECT %[1]s AS key_index, count(*) AS n FROM %[2]s GROUP BY %[1]s, %[3]s) AS t\nGROUP BY key_index",
		r.addedColumns[0].name, p.resolveRelation(r.name), p.getSaltColumnName(side))
}
