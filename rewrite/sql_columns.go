package rewrite

import (
	"slices"

	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
)

// This file makes DataFrame steps return the columns of ListOutputColumns, for
// FrameOptions.SQLColumns.

// hasLeadingKey reports whether the key columns are the first columns of the left table, in
// order. A join on a list of names then preserves the order of that table's columns.
func (p *program) hasLeadingKey() bool {
	names, keyNames := schema.ListColumnNames(p.tables[plan.Left].Columns), schema.ListColumnNames(p.remaining[plan.Left].key)
	return len(names) >= len(keyNames) && slices.Equal(names[:len(keyNames)], keyNames)
}

// renameRightColumns adds a relation that renames each column of the right table whose name
// also occurs in the left table, and updates p to refer to the new names. A key column that
// the output merges with the left key becomes a helper column, unless p.joinsByName is set.
func (p *program) renameRightColumns() {
	newNames := map[string]string{}
	for _, c := range ListOutputColumns(p.plan.Join, p.tables) {
		if c.Side == plan.Right {
			newNames[p.tables[plan.Right].Columns[c.Index].Name] = c.Name
		}
	}
	var mergedKeys []string
	for i, name := range p.makeKeyNames("merged_key") {
		if pair := p.plan.On[i]; hasSharedName(pair) && !p.joinsByName && newNames[pair.Columns[plan.Right].Name] == "" {
			newNames[pair.Columns[plan.Right].Name] = name
			mergedKeys = append(mergedKeys, name)
		}
	}
	r := relation{name: "right_renamed"}
	renameColumn := func(name *string) {
		if newName := newNames[*name]; newName != "" && newName != *name {
			if call := (Rename{From: *name, To: newName}); !slices.Contains(r.renames, call) {
				r.renames = append(r.renames, call)
			}
			*name = newName
		}
	}
	columns, saltBy, key := slices.Clone(p.tables[plan.Right].Columns), slices.Clone(p.plan.SaltBy[plan.Right]), p.remaining[plan.Right].key
	for i := range columns {
		renameColumn(&columns[i].Name)
	}
	for i := range saltBy {
		renameColumn(&saltBy[i])
	}
	for i := range key {
		if key[i].IsExpression {
			key[i].Name = expr.ParseKey(key[i].Name).Transform(func(node *expr.Node) *expr.Node {
				if node.Kind == expr.Column {
					renameColumn(&node.Path[0])
				}
				return node
			}).FormatOperand(expr.FormatPath)
			continue
		}
		key[i].Path = slices.Clone(key[i].GetFullPath())
		renameColumn(&key[i].Path[0])
	}
	if len(r.renames) == 0 {
		return
	}
	p.tables[plan.Right].Columns = columns
	p.plan.SaltBy[plan.Right] = saltBy
	p.remaining[plan.Right] = p.deriveRelation(p.remaining[plan.Right], r)
	p.remaining[plan.Right].helperColumns = mergedKeys
	p.renamedRightKey = key
}

// buildMergedKeyCalls returns a WithColumn call for each merged key column of b in a right
// or full join, where the left value is NULL for unmatched right rows. It returns nil for
// other join types, and if p.joinsByName is set.
func (p *program) buildMergedKeyCalls(b branch) []Call {
	if p.renamedRightKey == nil || p.joinsByName || !p.plan.Type.KeepsUnmatchedRows(plan.Right) {
		return nil
	}
	var calls []Call
	for i, pair := range p.plan.On {
		if !hasSharedName(pair) {
			continue
		}
		value := p.formatColumn("", p.renamedRightKey[i])
		if p.plan.Type == plan.Full {
			value = formatCoalesce([]string{p.formatKey("", b.sides[plan.Left])[i], p.formatKey("", b.sides[plan.Right])[i]})
		}
		calls = append(calls, WithColumn{Name: pair.Columns[plan.Left].Name, Expression: value})
	}
	return calls
}
