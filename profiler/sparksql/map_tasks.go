package sparksql

import (
	"context"
	"fmt"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/stats"
)

// CountMapTasks returns the effective number of map tasks that read the rows of key: the
// key's total row count divided by its largest row count in one task, and at least 1.
// profile must be a profile of t, and key must have its key types. CountMapTasks scans the
// key columns once.
func (t *Table) CountMapTasks(ctx context.Context, profile *stats.Profile, key sketch.Key) (float64, error) {
	columns, err := t.FindKey(schema.ListColumnNames(profile.Key))
	if err != nil {
		return 0, err
	}
	scan := keyScan{session: t.session, key: relationKey{relation: t.Relation, tableColumns: t.Columns, keyColumns: columns, keyTypes: profile.ListKeyTypes()}}
	conditions := scan.key.formatKeyValues()
	for i, value := range key {
		conditions[i] += " <=> " + scan.key.keyTypes[i].FormatLiteral(sqlgen.Spark, value)
	}
	row, err := scan.queryRow(ctx, fmt.Sprintf(`SELECT coalesce(sum(n), 0L), coalesce(max(n), 0L) FROM (SELECT count_if(is_key) AS n
  FROM (SELECT spark_partition_id() AS task, %s AS is_key FROM %s) GROUP BY task)`, strings.Join(conditions, " AND "), scan.key.formatRelation()), 2)
	if err != nil {
		return 0, err
	}
	var p resultParser
	totalRows, maxRows := p.parseCount(row[0]), p.parseCount(row[1])
	return max(float64(totalRows)/float64(max(maxRows, 1)), 1), p.err
}
