package rewrite

import (
	"slices"

	"github.com/unskew/unskew/plan"
)

// splitKeys moves the rows of side's split hot keys, and the NULL-key rows under
// plan.NullsSplit, from p.remaining to new branches that have no shuffle. The opposite
// side's matching rows are broadcast. Spark filters that side's NULL keys out of the
// broadcast.
func (p *program) splitKeys(side plan.Side) {
	other := side.Other()
	hotKeys := p.newKeySet(p.listHotKeyIndexes(side, false))
	if len(hotKeys.keys) == 0 {
		if p.hasNullsToSplit(side) {
			p.addUnmatchedBranch(side, p.extractRows(side, keySet{includesNulls: true}, "nulls"))
		}
		return
	}
	baseName := p.qualifyName(side, "hot")
	hot := branch{name: baseName + "_joined", joinType: p.plan.Type}
	for _, s := range plan.Sides {
		hot.sides[s] = p.extractRows(s, keySet{keys: hotKeys.keys, includesNulls: p.hasNullsToSplit(s)}, baseName)
	}
	hot.broadcast[other] = true
	// A preserved side cannot be broadcast, so the hot branch drops the unmatched rows of other.
	// A separate branch adds the rows of other whose hot key does not occur in side.
	if p.plan.Type.KeepsUnmatchedRows(other) {
		hot.joinType = plan.Inner
		if p.plan.Type == plan.Full {
			hot.joinType = [...]plan.JoinType{plan.LeftOuter, plan.RightOuter}[side]
		}
		seen := p.projectKey(hot.sides[side], "seen", relation{name: baseName + "_seen", distinct: true})
		p.addUnmatchedBranch(other, p.deriveRelation(hot.sides[other], relation{
			name: other.String() + "_" + baseName + "_unmatched", lookup: p.newLookup(hot.sides[other], seen, plan.Anti),
		}))
	}
	p.branches = append(p.branches, hot)
}

// hasNullsToSplit reports whether p.plan splits the NULL-key rows of side, and those rows
// are still in p.remaining[side].
func (p *program) hasNullsToSplit(side plan.Side) bool {
	return p.plan.Nulls == plan.NullsSplit && p.plan.Type.KeepsUnmatchedRows(side) && !p.hasExtractedNulls[side]
}

// extractRows removes the rows whose key is in set from p.remaining[side], and returns them.
// baseName is part of the names of both resulting relations.
func (p *program) extractRows(side plan.Side, set keySet, baseName string) rowSet {
	from := p.remaining[side]
	keepsNulls := p.plan.NullSafe || p.plan.Type.KeepsUnmatchedRows(side)
	p.hasExtractedNulls[side] = p.hasExtractedNulls[side] || set.includesNulls
	extracted := p.deriveRelation(from, relation{name: side.String() + "_" + baseName, where: p.formatMembership("", from, set)})
	p.remaining[side] = p.deriveRelation(from, relation{name: side.String() + "_not_" + baseName, where: p.formatExclusion(from, set, keepsNulls)})
	return extracted
}

// qualifyName returns name, with side as a suffix if the other side also has split hot keys.
func (p *program) qualifyName(side plan.Side, name string) string {
	if len(p.listHotKeyIndexes(side.Other(), false)) > 0 {
		return name + "_in_" + side.String()
	}
	return name
}

// addUnmatchedBranch adds a branch that outputs unmatched, the rows of side that have no
// match. It joins them to an empty relation, which yields NULL for each column of the
// opposite side without listing those columns. Spark and DuckDB optimize that join to a
// projection.
func (p *program) addUnmatchedBranch(side plan.Side, unmatched rowSet) {
	empty := p.remaining[side.Other()]
	name := "no_" + side.Other().String()
	if slices.ContainsFunc(p.relations, func(r relation) bool { return r.name == name }) {
		empty.relation = name
	} else {
		empty = p.deriveRelation(empty, relation{name: name, where: sqlFalse})
	}
	b := branch{name: unmatched.relation + "_padded", joinType: p.plan.Type}
	b.sides[side] = unmatched
	b.sides[side.Other()] = empty
	p.branches = append(p.branches, b)
}
