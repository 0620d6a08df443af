package rewrite

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
)

// nullSaltCount is the number of salts for NULL keys. It is 10 times spark.MaxPartitions, so
// the rows are distributed evenly. NULL keys match no rows, so a large count causes no
// replication.
const nullSaltCount = "1000000"

// saltGroup is a set of hot keys that have the same salts, and therefore share one branch of
// a CASE expression.
type saltGroup struct {
	keySet
	saltCount int
	// salts is the keys' plan.HotKey.Salts, or nil if the salts are 0 to saltCount-1.
	salts []int32
}

// listSaltGroups returns the salted hot keys of side in p.plan.HotKeys, with one saltGroup
// for each distinct set of salts.
func (p *program) listSaltGroups(side plan.Side) []saltGroup {
	var groups []saltGroup
	for _, index := range p.listHotKeyIndexes(side, true) {
		hotKey := p.plan.HotKeys[index]
		group := saltGroup{saltCount: hotKey.CountSalts()}
		if p.dialect == sqlgen.Spark { // the values in Salts affect only Spark's partitioning
			group.salts = hotKey.Salts
		}
		groupIndex := slices.IndexFunc(groups, func(g saltGroup) bool { return g.saltCount == group.saltCount && slices.Equal(g.salts, group.salts) })
		if groupIndex < 0 {
			groupIndex = len(groups)
			groups = append(groups, group)
		}
		groups[groupIndex].keys = append(groups[groupIndex].keys, hotKey.Key)
	}
	return groups
}

// formatSaltAt returns a SQL expression for the salt of g at the zero-based position given
// by the SQL expression index.
func (g saltGroup) formatSaltAt(index string) string {
	if g.salts == nil {
		return index
	}
	literals := sqlgen.FormatItems(g.salts, func(salt int32) string { return strconv.Itoa(int(salt)) })
	return "array(" + formatWrappedList(literals, "      ") + ")[" + index + "]"
}

// addSalts sets the salt of both sides if p.plan salts any key. A row whose key is hot on the
// row's side is assigned one of that key's salts. A row whose key is hot on the opposite side
// is replicated once per salt. All other rows are assigned salt 0.
//
// The lookups and the filter that the salts require are added to main, the branch that joins
// p.remaining.
func (p *program) addSalts(main *branch) {
	groups := [2][]saltGroup{p.listSaltGroups(plan.Left), p.listSaltGroups(plan.Right)}
	hasHotKeys := [2]bool{len(groups[plan.Left]) > 0, len(groups[plan.Right]) > 0}
	if !p.hasSalts(groups) {
		return
	}
	unsalted := p.remaining
	for _, side := range plan.Sides {
		own, opposite := groups[side], groups[side.Other()]
		r := relation{name: side.String() + "_copied"}
		var copyIndex string
		if len(opposite) == 0 {
			r.name = side.String() + "_marked"
		} else {
			copyIndex = p.getCopyIndexName(side)
			hasListedSalts := slices.ContainsFunc(opposite, func(g saltGroup) bool { return g.salts != nil })
			if len(own) == 0 && !hasListedSalts && !p.plan.Type.KeepsUnmatchedRows(side) {
				copyIndex = p.getSaltColumnName(side)
			}
			r.addedColumns = []namedExpression{{name: copyIndex, expression: p.formatCopyGenerator(p.formatLastCopyIndex(side, opposite))}}
		}
		p.addPresenceMarker(side, &r, hasHotKeys)
		if len(r.addedColumns) > 0 {
			p.remaining[side] = p.deriveRelation(p.remaining[side], r)
		}
		if copyIndex == p.getSaltColumnName(side) {
			p.remaining[side].salt = copyIndex
		} else {
			p.assignSalt(side, own, opposite, copyIndex)
		}
	}
	for _, side := range plan.Sides {
		if other := side.Other(); p.replicatesPreservedRows(side, hasHotKeys) {
			isHot := p.formatMembership("", unsalted[other], p.newKeySet(p.listHotKeyIndexes(other, true)))
			p.filterUnmatchedCopies(main, side, unsalted[other], relation{where: isHot})
		}
	}
}

// hasSalts reports whether p salts NULL keys, or any hot key in groups, the salt groups of each side.
func (p *program) hasSalts(groups [2][]saltGroup) bool {
	return len(groups[plan.Left])+len(groups[plan.Right]) > 0 || p.saltsNulls(plan.Left) || p.saltsNulls(plan.Right)
}

func (p *program) saltsNulls(side plan.Side) bool {
	return p.plan.Nulls == plan.NullsSalted && p.plan.Type.KeepsUnmatchedRows(side)
}

// assignSalt sets p.remaining[side].salt. own and opposite are the salt groups of side and of
// the opposite side. copyIndex is the column that numbers a row's copies, or "" if no row
// is replicated.
func (p *program) assignSalt(side plan.Side, own, opposite []saltGroup, copyIndex string) {
	rows := p.remaining[side]
	r := relation{name: side.String() + "_salted"}
	// alias is set if the salt is computed in the SQL join condition, which requires no helper
	// column. That is impossible for DataFrames, a REPARTITION hint or a hash of *.
	var alias string
	if !p.forDataFrames && !p.plan.Repartition && !p.hashesStar(side) {
		alias = sideAliases[side]
	}
	salt := p.formatSalt(side, alias, own, opposite, copyIndex, &r)
	if alias == "" {
		r.addedColumns = []namedExpression{{name: p.getSaltColumnName(side), expression: salt}}
		rows = p.deriveRelation(rows, r)
		salt = p.getSaltColumnName(side)
	}
	rows.salt = salt
	p.remaining[side] = rows
}

// formatSalt returns the expression for the salt of a row of side, with columns qualified by alias. own,
// opposite and copyIndex are as in assignSalt, and r is as in formatRowHash.
func (p *program) formatSalt(side plan.Side, alias string, own, opposite []saltGroup, copyIndex string, r *relation) string {
	rows := p.remaining[side]
	var branches []caseBranch
	for _, group := range own {
		index := p.formatModulo(p.formatRowHash(side, alias, r), strconv.Itoa(group.saltCount))
		branches = append(branches, caseBranch{when: p.formatMembership(alias, rows, group.keySet), then: group.formatSaltAt(index)})
	}
	if p.saltsNulls(side) {
		branches = append(branches, caseBranch{when: p.formatAnyNullPredicate(alias, rows), then: p.formatModulo(p.formatRowHash(side, alias, r), nullSaltCount)})
	}
	for _, group := range opposite {
		if group.salts != nil {
			branches = append(branches, caseBranch{when: p.formatMembership(alias, rows, group.keySet), then: group.formatSaltAt(copyIndex)})
		}
	}
	defaultSalt := cmp.Or(copyIndex, "0")
	if len(own) == 0 && copyIndex == "" {
		// The salt would otherwise be the literal 0 on a side that has no NULL keys to salt, or
		// whose key is not nullable. Spark's optimizer converts an equality with a literal to a
		// filter, and then shuffles by the key alone. pmod(hash(key), 1) is also 0, but Spark does
		// not constant-fold it.
		defaultSalt = p.formatModulo(p.formatHash(p.formatKey(alias, rows)), "1")
	}
	return formatCase(branches, defaultSalt)
}

// formatLastCopyIndex returns a SQL expression for the zero-based index of the last copy of
// a row of side: saltCount-1 if the row's key is in a group in opposite, and otherwise 0.
func (p *program) formatLastCopyIndex(side plan.Side, opposite []saltGroup) string {
	var branches []caseBranch
	for _, group := range opposite {
		branches = append(branches, caseBranch{when: p.formatMembership("", p.remaining[side], group.keySet), then: strconv.Itoa(group.saltCount - 1)})
	}
	return formatCase(branches, "0")
}

// formatCopyGenerator returns a SQL generator expression that yields one row for each
// integer from 0 to the SQL expression lastIndex, inclusive.
func (p *program) formatCopyGenerator(lastIndex string) string {
	return fmt.Sprintf(p.dialect.SelectSyntax("explode(sequence(0, %s))", "CAST(unnest(generate_series(0, %s)) AS INT)"), lastIndex)
}

func (p *program) getSaltColumnName(side plan.Side) string {
	if p.joinsByName {
		return p.prefix + "salt"
	}
	return p.prefix + side.String() + "_salt"
}

// hashesStar reports whether the row hash of side is hash(*), which includes columns that
// Table.Columns omits. That applies to a DataFrame or a partial table that has no SaltBy and
// no unhashable column.
func (p *program) hashesStar(side plan.Side) bool {
	table := p.tables[side]
	hasUnhashable := slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return c.Unhashable })
	return len(p.plan.SaltBy[side]) == 0 && !hasUnhashable && (p.forDataFrames || table.Partial)
}

// formatRowHash returns an expression that hashes a row of side, with columns qualified by
// alias. For DataFrames it sets r.hash, and returns that column. The hash depends only on the
// row's values, so a retried task assigns each row the same salt.
func (p *program) formatRowHash(side plan.Side, alias string, r *relation) string {
	names := p.plan.SaltBy[side]
	if len(names) == 0 {
		names = schema.ListColumnNames(slices.DeleteFunc(slices.Clone(p.tables[side].Columns), func(c schema.Column) bool { return c.Unhashable }))
	}
	arguments := sqlgen.FormatItems(names, func(name string) string { return p.dialect.QuoteQualifiedName(alias, name) })
	switch {
	case p.hashesStar(side) && p.forDataFrames:
		arguments = []string{"*"}
	case p.hashesStar(side):
		arguments = []string{rowAlias + ".*"}
	case len(names) == 0:
		arguments = p.formatKey(alias, p.remaining[side])
	}
	if !p.forDataFrames {
		return p.formatHash(arguments)
	}
	r.hash = &WithColumn{Name: p.prefix + "hash", Expression: p.formatHash(arguments), HashedColumns: p.plan.SaltBy[side]}
	return r.hash.Name
}
