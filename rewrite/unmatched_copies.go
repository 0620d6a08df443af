package rewrite

import (
	"fmt"
	"strings"

	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
)

// A salted outer join pads each unmatched copy of a preserved row with NULLs. The plain join
// pads that row once, and only if its key does not occur in the salted side. This file adds the
// filter that keeps exactly that copy: copy 0 of a key that a second read of the salted side
// does not find.
//
// The second read is joined after both inputs. Spark assigns new column ids to the later of two
// occurrences of a DataFrame, so references to the columns of both inputs remain valid.

// replicatesPreservedRows reports whether the rows of side are both preserved and replicated.
// hasHotKeys is true for each side that has salted keys.
func (p *program) replicatesPreservedRows(side plan.Side, hasHotKeys [2]bool) bool {
	return hasHotKeys[side.Other()] && p.plan.Type.KeepsUnmatchedRows(side)
}

// addPresenceMarker adds a column with the constant true to r, a relation of side, if
// replicatesPreservedRows is true for the opposite side. After the join, that column is NULL
// exactly in the rows where side is NULL padding.
func (p *program) addPresenceMarker(side plan.Side, r *relation, hasHotKeys [2]bool) {
	if p.replicatesPreservedRows(side.Other(), hasHotKeys) {
		r.addedColumns = append(r.addedColumns, namedExpression{name: p.getMarkerName(side), expression: "true"})
	}
}

// filterUnmatchedCopies adds a lookup and a filter to b that remove each unmatched copy of a
// row of side, except copy 0 of a key that is absent from saltedRows. saltedRows contains
// the rows of the opposite side, and hotRows is a filter or lookup that selects those with
// salted keys.
func (p *program) filterUnmatchedCopies(b *branch, side plan.Side, saltedRows rowSet, hotRows relation) {
	other := side.Other()
	found := namedExpression{name: p.prefix + other.String() + "_found", expression: "true"}
	hotRows.name = other.String() + "_seen"
	hotRows.addedColumns = []namedExpression{found}
	hotRows.distinct = true
	seen := p.projectKey(saltedRows, hotRows.name, hotRows)
	var alias string
	if !p.forDataFrames {
		alias = sideAliases[side]
	}
	b.lookups = append(b.lookups, lookup{
		relation: seen.relation, joinType: plan.LeftOuter, columns: seen.helperColumns,
		on: p.formatKeyEquality(p.formatKey(alias, p.remaining[side]), schema.ListColumnNames(seen.key)),
	})
	condition := fmt.Sprintf("(%s IS NOT NULL OR %s = 0 AND %s IS NULL)", p.getMarkerName(other), p.getCopyIndexName(side), found.name)
	b.where = strings.TrimPrefix(b.where+" AND "+condition, " AND ")
}

func (p *program) getMarkerName(side plan.Side) string { return p.prefix + side.String() + "_present" }

func (p *program) getCopyIndexName(side plan.Side) string { return p.prefix + side.String() + "_copy" }
