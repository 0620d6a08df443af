package rewrite

import (
	"fmt"
	"strings"

	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
)

// ShareColumn is the column of an exported hot keys table that contains a key's fraction of
// the rows.
const ShareColumn = "hot_share"

// HotKeysTable is a table from which generated Spark code reads one side's hot keys at run
// time. The code returns the plain join's rows regardless of the table's contents.
type HotKeysTable struct {
	// Relation is the SQL table expression for a FROM clause. The table has the column
	// ShareColumn and, for each key column, a column of any type with the same name.
	Relation string
	// SaltCount is the number of salts for a key whose ShareColumn value is 1. Each key has 1 +
	// floor(share * SaltCount) salts.
	SaltCount int
}

// addRuntimeSalts is the equivalent of addSalts for a join whose hot keys on side are in
// p.tables[side].HotKeys.
func (p *program) addRuntimeSalts(main *branch, side plan.Side) {
	saltCount := p.prefix + "salt_count"
	hotKeys := p.addRuntimeKeyTable(side, saltCount)
	var hasHotKeys [2]bool
	hasHotKeys[side] = true
	unsalted, other := p.remaining[side], side.Other()

	r := relation{name: side.String() + "_salted", lookup: p.newLookup(unsalted, hotKeys, plan.LeftOuter)}
	var modulus []caseBranch
	if p.saltsNulls(side) {
		modulus = []caseBranch{{when: p.formatAnyNullPredicate("", unsalted), then: nullSaltCount}}
	}
	salt := p.formatModulo(p.formatRowHash(side, "", &r), formatCase(modulus, "coalesce("+saltCount+", 1)"))
	r.addedColumns = []namedExpression{{name: p.getSaltColumnName(side), expression: salt}}
	p.addPresenceMarker(side, &r, hasHotKeys)
	p.remaining[side] = p.deriveRelation(unsalted, r)
	p.remaining[side].salt = p.getSaltColumnName(side)

	copyIndex := p.getCopyIndexName(other)
	p.remaining[other] = p.deriveRelation(p.remaining[other], relation{
		name:         other.String() + "_copied",
		lookup:       p.newLookup(p.remaining[other], hotKeys, plan.LeftOuter),
		addedColumns: []namedExpression{{name: copyIndex, expression: p.formatCopyGenerator("coalesce(" + saltCount + ", 1) - 1")}},
	})
	p.assignSalt(other, nil, nil, copyIndex)
	if p.replicatesPreservedRows(other, hasHotKeys) {
		p.filterUnmatchedCopies(main, other, unsalted, relation{lookup: p.newLookup(unsalted, hotKeys, plan.Semi)})
	}
}

// addRuntimeKeyTable adds a relation with one row for each distinct key in
// p.tables[side].HotKeys, and its number of salts in the column saltCount. A value that is
// invalid for its key column becomes NULL.
//
// The table is read in a scalar subquery, which Spark evaluates once per query. Both sides
// therefore use the same salt counts even if the table is replaced while the query runs.
func (p *program) addRuntimeKeyTable(side plan.Side, saltCount string) rowSet {
	source := p.tables[side].HotKeys
	keyNames := p.makeKeyNames("key")
	table := rowSet{relation: "hot_keys", helperColumns: append(keyNames, saltCount)}
	var selectList []string
	for i, pair := range p.plan.On {
		value := p.dialect.QuoteIdentifier(pair.Columns[side].Name)
		if pair.As.Kind == schema.Timestamp && !pair.As.NoTimeZone {
			value = "concat(" + value + ", '+00:00')" // exported timestamps are in UTC
		}
		selectList = append(selectList, fmt.Sprintf("try_cast(%s AS %s) AS %s", value, pair.As.FormatSQL(p.dialect), keyNames[i]))
		table.key = append(table.key, schema.Column{Name: keyNames[i], Type: pair.As})
	}
	share := "least(greatest(max(try_cast(" + ShareColumn + " AS DOUBLE)), 0), 1)"
	p.relations = append(p.relations, relation{name: table.relation, constantsSQL: fmt.Sprintf(
		"SELECT inline((SELECT collect_list(struct(*)) FROM (\n  SELECT %s,\n    1 + CAST(%s * %d AS INT) AS %s\n  FROM %s GROUP BY ALL)))",
		strings.Join(selectList, ", "), share, source.SaltCount, saltCount, source.Relation)})
	return table
}
