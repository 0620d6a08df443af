package rewrite

import (
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// keySet is the set of join key values that formatMembership and formatExclusion test.
type keySet struct {
	keys []sketch.Key
	// includesNulls is true if the set also contains every key with a NULL in any column.
	includesNulls bool
}

// formatMembership returns a predicate that is true if the key of rows, qualified by alias,
// is in set. It is false or NULL otherwise. Spark can push it down to a Parquet scan.
func (p *program) formatMembership(alias string, rows rowSet, set keySet) string {
	key := p.formatComparableKey(alias, rows)
	var terms []string
	if len(key) == 1 {
		literals, hasNull := p.listLiterals(set)
		if len(literals) > 0 {
			terms = append(terms, key[0]+" IN ("+formatWrappedList(literals, "    ")+")")
		}
		set.includesNulls = hasNull
	} else {
		for _, value := range set.keys {
			terms = append(terms, "("+formatEqualities(key, p.getNullSafeOperator(), p.formatKeyLiterals(value))+")")
		}
	}
	separator := " OR "
	if len(terms) > 1 {
		separator = "\n    OR "
	}
	if set.includesNulls {
		terms = append(terms, p.formatAnyNullPredicate(alias, rows))
	}
	return strings.Join(terms, separator)
}

// formatExclusion returns a predicate that is true if the key of rows is not in set. If
// keepsNulls is false, the predicate may also reject every key that contains a NULL.
func (p *program) formatExclusion(rows rowSet, set keySet, keepsNulls bool) string {
	key := p.formatComparableKey("", rows)
	if len(key) > 1 { // a null-safe comparison is never NULL, so NOT is the exact complement
		return "NOT (" + p.formatMembership("", rows, set) + ")"
	}
	literals, hasNull := p.listLiterals(set)
	if len(literals) == 0 {
		return p.formatKey("", rows)[0] + " IS NOT NULL"
	}
	predicate := key[0] + " NOT IN (" + formatWrappedList(literals, "    ") + ")"
	if keepsNulls && !hasNull {
		predicate += " OR " + p.formatAnyNullPredicate("", rows)
	}
	return predicate
}

// listLiterals returns the SQL literals of the non-NULL keys in set, whose keys must have
// one column. hasNull reports whether set contains the NULL key.
func (p *program) listLiterals(set keySet) (literals []string, hasNull bool) {
	nonNullKeys := slices.DeleteFunc(slices.Clone(set.keys), sketch.Key.HasNull)
	literals = sqlgen.FormatItems(nonNullKeys, func(key sketch.Key) string { return p.formatKeyLiterals(key)[0] })
	return literals, set.includesNulls || len(nonNullKeys) < len(set.keys)
}

// formatComparableKey returns p.formatKey(alias, rows), with float and CHAR columns
// converted so that equality with a literal matches the same values as the join condition.
func (p *program) formatComparableKey(alias string, rows rowSet) []string {
	key := p.formatKey(alias, rows)
	for i, column := range rows.key {
		switch as := p.plan.On[i].As; {
		case as.Kind == schema.Float:
			// Adding 0 converts -0.0 to 0.0. Parquet's statistics and dictionaries treat the two
			// as different values, so a pushed-down filter would drop rows.
			key[i] = "(" + key[i] + " + " + as.FormatCast(p.dialect, "0") + ")"
		case column.Type.Kind == schema.Text && as.Kind == schema.Text && (column.CharLength > 0 || p.hasRuntimeSchema):
			// Spark pads a literal to compare it with a CHAR column, but not with a cast of one.
			key[i] = as.FormatCast(p.dialect, key[i])
		}
	}
	return key
}

func (p *program) formatAnyNullPredicate(alias string, rows rowSet) string {
	return strings.Join(p.formatKey(alias, rows), " IS NULL OR ") + " IS NULL"
}

func (p *program) formatKeyLiterals(key sketch.Key) []string {
	literals := make([]string, len(key))
	for i, value := range key {
		literals[i] = p.plan.On[i].As.FormatLiteral(p.dialect, value)
	}
	return literals
}

// newKeySet returns the set of the keys at hotKeyIndexes in p.plan.HotKeys.
func (p *program) newKeySet(hotKeyIndexes []int) keySet {
	var set keySet
	for _, index := range hotKeyIndexes {
		set.keys = append(set.keys, p.plan.HotKeys[index].Key)
	}
	return set
}
