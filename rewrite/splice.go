package rewrite

import (
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
)

// SpliceCopyColumn is the name by which SpliceSide.Salt refers to the output of SpliceSide.CopyGenerator.
const SpliceCopyColumn = "unskew_copy"

// SpliceSide contains the Spark SQL expressions that salt one input of a join in the caller's own statement.
// Each is one line, and refers to the input's columns and to SpliceCopyColumn by their quoted, unqualified names.
type SpliceSide struct {
	// CopyGenerator yields one row for each copy of a row. It is empty if no row is replicated.
	CopyGenerator string
	// Salt must equal the other side's Salt in the join condition.
	Salt string
	// Key contains the key columns, in the form that is compared with the literals in HotKeys.
	Key []string
	// IsHot is true for the rows that are salted, and HotKeys contains their keys as lists of literals. They
	// are set only if the join preserves the other side, whose unmatched copies the caller must then remove.
	// Those are all unmatched copies of a key that occurs on this side, and otherwise all but copy 0.
	IsHot   string
	HotKeys []string
}

// GenerateSplice returns the SpliceSide of each input for joinPlan, whose hot keys must all be salted. It
// returns nil if joinPlan has no salts.
func GenerateSplice(joinPlan plan.Plan, tables [2]Table) []SpliceSide {
	p := newProgram(sqlgen.Spark, joinPlan, tables)
	p.hasRuntimeSchema = true
	groups := [2][]saltGroup{p.listSaltGroups(plan.Left), p.listSaltGroups(plan.Right)}
	if !p.hasSalts(groups) {
		return nil
	}
	sides := make([]SpliceSide, len(plan.Sides))
	for _, side := range plan.Sides {
		own, opposite, rows := groups[side], groups[side.Other()], p.remaining[side]
		splice := &sides[side]
		var copyIndex string
		if len(opposite) > 0 {
			copyIndex = p.dialect.QuoteIdentifier(SpliceCopyColumn)
			splice.CopyGenerator = joinLines(p.formatCopyGenerator(p.formatLastCopyIndex(side, opposite)))
		}
		splice.Salt = joinLines(p.formatSalt(side, "", own, opposite, copyIndex, nil))
		splice.Key = p.formatComparableKey("", rows)
		if len(own) > 0 && joinPlan.Type.KeepsUnmatchedRows(side.Other()) {
			hotKeys := p.newKeySet(p.listHotKeyIndexes(side, true))
			splice.IsHot = joinLines(p.formatMembership("", rows, hotKeys))
			for _, key := range hotKeys.keys {
				splice.HotKeys = append(splice.HotKeys, strings.Join(p.formatKeyLiterals(key), ", "))
			}
		}
	}
	return sides
}

// joinLines replaces each line break in expression, with its indentation, by a space. Spark literals have no
// raw line breaks.
func joinLines(expression string) string {
	return strings.NewReplacer("\n      ", " ", "\n    ", " ").Replace(expression)
}
