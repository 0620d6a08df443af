package rewrite

import (
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
)

// OutputColumn describes a column of a join's result, and identifies its source column in
// the inputs.
type OutputColumn struct {
	schema.Column
	// Side and Index identify the input column as tables[Side].Columns[Index].
	Side  plan.Side
	Index int
	// keyIndex is the index in Join.On if this column merges a left and a right key column of
	// the same name, and otherwise -1.
	keyIndex int
}

// ListOutputColumns returns the result columns of join on tables: the left table's columns,
// then the right table's. A key column with the same name on both sides appears once, and a
// remaining duplicate name receives the suffix _right. Names are compared
// case-insensitively, as in Spark and DuckDB.
func ListOutputColumns(join plan.Join, tables [2]Table) []OutputColumn {
	var columns []OutputColumn
	outputNames, inputNames := map[string]bool{}, map[string]bool{}
	for _, c := range slices.Concat(tables[0].Columns, tables[1].Columns) {
		inputNames[strings.ToLower(c.Name)] = true
	}
	for _, side := range plan.Sides {
		for index, source := range tables[side].Columns {
			c := OutputColumn{Column: source, Side: side, Index: index, keyIndex: findSharedKeyIndex(join, side, source.Name)}
			if side == plan.Right && (c.keyIndex >= 0 || join.Type.IsExistenceJoin()) {
				continue
			}
			for lower := strings.ToLower(c.Name); outputNames[lower] || c.Name != source.Name && inputNames[lower]; lower += "_right" {
				c.Name += "_right"
			}
			outputNames[strings.ToLower(c.Name)] = true
			if c.keyIndex >= 0 && join.Type == plan.Full {
				c.Type = join.On[c.keyIndex].As
			} else if c.keyIndex >= 0 && join.Type == plan.RightOuter {
				c.Type = join.On[c.keyIndex].Columns[plan.Right].Type
			}
			columns = append(columns, c)
		}
	}
	return columns
}

// findSharedKeyIndex returns the index in join.On of the pair whose column on side is called
// name, if both columns of that pair have the same name. Otherwise it returns -1.
func findSharedKeyIndex(join plan.Join, side plan.Side, name string) int {
	return slices.IndexFunc(join.On, func(pair plan.KeyPair) bool { return hasSharedName(pair) && pair.Columns[side].Name == name })
}

// hasSharedName reports whether pair is two top-level columns with the same name.
func hasSharedName(pair plan.KeyPair) bool {
	left, right := pair.Columns[0], pair.Columns[1]
	return !left.IsExpression && !right.IsExpression && len(left.GetFullPath()) == 1 && len(right.GetFullPath()) == 1 && schema.EqualNames(left.Name, right.Name)
}

func (p *program) buildSelectList(b branch) []string {
	var items [2][]string
	for _, c := range ListOutputColumns(p.plan.Join, p.tables) {
		items[c.Side] = append(items[c.Side], p.formatOutputColumn(b, c))
	}
	for _, side := range plan.Sides {
		alias := sideAliases[side]
		if p.tables[side].Partial {
			items[side] = p.buildStarItems(b, side)
			continue
		}
		allColumns := sqlgen.FormatItems(p.tables[side].Columns, func(c schema.Column) string { return p.formatColumn(alias, c) })
		if p.dialect == sqlgen.Spark && len(b.sides[side].helperColumns) == 0 && len(allColumns) > 0 && slices.Equal(items[side], allColumns) {
			items[side] = []string{alias + ".*"}
		}
	}
	return slices.Concat(items[:]...)
}

func (p *program) formatOutputColumn(b branch, c OutputColumn) string {
	if c.keyIndex >= 0 && p.plan.Type.KeepsUnmatchedRows(plan.Right) {
		return p.formatSharedKey(b, c.keyIndex)
	}
	source := p.tables[c.Side].Columns[c.Index]
	item := p.formatColumn(sideAliases[c.Side], source)
	if c.Name != source.Name {
		item += " AS " + p.dialect.QuoteIdentifier(c.Name)
	}
	return item
}

// formatSharedKey returns the select-list item of b for the merged key column
// p.plan.On[keyIndex] in a right or full join, where the left value is NULL for unmatched
// right rows.
func (p *program) formatSharedKey(b branch, keyIndex int) string {
	columns := p.plan.On[keyIndex].Columns
	value := p.formatColumn(sideAliases[1], columns[1])
	if p.plan.Type == plan.Full {
		value = formatCoalesce([]string{p.formatKey(sideAliases[0], b.sides[0])[keyIndex], p.formatKey(sideAliases[1], b.sides[1])[keyIndex]})
	}
	return value + " AS " + p.dialect.QuoteIdentifier(columns[0].Name)
}

// buildStarItems returns the select-list items of b for side, which has Table.Partial set. Its
// columns are not all known, so duplicate names are not renamed, and a column is omitted with
// * EXCEPT, which requires Spark 4.
func (p *program) buildStarItems(b branch, side plan.Side) []string {
	if side == plan.Right && p.plan.Type.IsExistenceJoin() {
		return nil
	}
	var items []string
	except := slices.Clone(b.sides[side].helperColumns)
	for i, pair := range p.plan.On {
		if !hasSharedName(pair) || side == plan.Left && !p.plan.Type.KeepsUnmatchedRows(plan.Right) {
			continue
		}
		except = append(except, p.dialect.QuoteIdentifier(pair.Columns[side].Name))
		if side == plan.Left {
			items = append(items, p.formatSharedKey(b, i))
		}
	}
	star := sideAliases[side] + ".*"
	if len(except) > 0 {
		star += " EXCEPT (" + strings.Join(except, ", ") + ")"
	}
	return append(items, star)
}
