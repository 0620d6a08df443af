package sparksql

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/schema"
)

// relationKey identifies the key columns of a Spark relation. Its methods build the subqueries
// that the profiling queries share.
type relationKey struct {
	// relation is the quoted name of a table or view.
	relation string
	// tableColumns lists the relation's top-level columns, in order.
	tableColumns []schema.Column
	keyColumns   []schema.Column
	// keyTypes contains the type in which each key column is counted: its declared type, BIGINT
	// or STRING.
	keyTypes []schema.Type
}

// formatRelation returns k.relation with its columns aliased by position as c0, c1, ..., so
// that no column name conflicts with an alias or requires quoting.
func (k relationKey) formatRelation() string {
	return k.relation + " AS t(" + strings.Join(makeNumberedNames("c", len(k.tableColumns)), ", ") + ")"
}

// formatReference returns the expression for the column or struct field at path.
func (k relationKey) formatReference(path []string) string {
	reference := "t.c" + strconv.Itoa(slices.Index(schema.ListColumnNames(k.tableColumns), path[0]))
	for _, field := range path[1:] {
		reference += "[" + sqlgen.Spark.QuoteString(field) + "]"
	}
	return reference
}

// formatKeyValues returns an expression for each key column, converted to its type in
// k.keyTypes.
func (k relationKey) formatKeyValues() []string {
	values := make([]string, len(k.keyColumns))
	for i, column := range k.keyColumns {
		value := k.formatReference(column.GetFullPath())
		if column.IsExpression {
			value = expr.ParseKey(column.Name).FormatOperand(k.formatReference)
		}
		switch k.keyTypes[i].Kind {
		case column.Type.Kind:
			values[i] = value
		case schema.Int:
			values[i] = fmt.Sprintf("IF(%[1]s IS NULL, NULL, coalesce(try_cast(%[2]s AS BIGINT), "+
				"raise_error('a key is not an integer, so it cannot be compared as one')))", value, formatCastToText(value, column.Type))
		default:
			values[i] = formatCastToText(value, column.Type)
		}
	}
	return values
}

// selectKeys returns a query for the key columns, aliased as k0, k1, ...
func (k relationKey) selectKeys() string {
	values := k.formatKeyValues()
	for i, name := range k.listKeyAliases() {
		values[i] += " AS " + name
	}
	return "SELECT " + strings.Join(values, ", ") + " FROM " + k.formatRelation()
}

func makeNumberedNames(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = prefix + strconv.Itoa(i)
	}
	return names
}

func formatAnyNullPredicate(columns []string) string {
	return "(" + strings.Join(columns, " IS NULL OR ") + " IS NULL)"
}

// selectHashedRows returns a query for the key columns and selectHashes columns of every row.
// A row with a NULL in a key column is marked as excluded.
func (k relationKey) selectHashedRows() string {
	return k.selectHashes(k.selectKeys(), formatAnyNullPredicate(k.listKeyAliases()))
}

func (k relationKey) listKeyAliases() []string { return makeNumberedNames("k", len(k.keyColumns)) }

// selectCounts returns a query that groups the subquery rows by the key columns, with each
// key's row count in the column n.
func (k relationKey) selectCounts(rows string) string {
	return fmt.Sprintf("SELECT %[1]s, count(*) AS n FROM (%[2]s) GROUP BY %[1]s", strings.Join(k.listKeyAliases(), ", "), rows)
}

// selectHashes returns a query that adds these columns to the subquery rows:
//
//	h      the key hash
//	other  the predicate isExcluded, which marks the rows that are not counted by key
//	mask   the non-integer mask: bit i is set if key column i is text but not a canonical integer
func (k relationKey) selectHashes(rows, isExcluded string) string {
	nonIntegerMask := "0L"
	selectList := "*"
	isInteger := makeNumberedNames("whole", len(k.keyColumns))
	for i, column := range k.listKeyAliases() {
		selectList += ", " + formatIntegerPredicate(column, k.keyTypes[i]) + " AS " + isInteger[i]
		if k.keyTypes[i].Kind == schema.Text {
			nonIntegerMask += fmt.Sprintf(" | IF(%s IS NULL OR %s, 0L, %dL)", column, isInteger[i], int64(1)<<i)
		}
	}
	return fmt.Sprintf("SELECT *, %s AS h, %s AS other, %s AS mask FROM (SELECT %s FROM (%s))",
		formatKeyHash(k.listKeyAliases(), isInteger, k.keyTypes), isExcluded, nonIntegerMask, selectList, rows)
}
