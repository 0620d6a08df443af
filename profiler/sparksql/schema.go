package sparksql

import (
	"context"
	"slices"
	"strings"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/stats"
)

// Table is the schema and relation of a table that is profiled through a Spark Session.
type Table struct {
	// Info contains the top-level columns, and the fields of each struct that contains one of
	// OpenTable's requiredColumns. The caller may set Info.Files.
	source.Info
	// Relation is the SQL table expression to use in a FROM clause.
	Relation string
	// FileFormat is the format of the table's files, as in source.Options, or "table" for
	// a catalog table. It is empty for a DataFrame.
	FileFormat string

	session Session
}

// OpenTable reads the schema of relation, which must be quoted, through session. origin is
// copied to the table's profiles. requiredColumns names the columns and struct fields that
// keys will use.
func OpenTable(ctx context.Context, session Session, relation string, origin stats.Origin, requiredColumns []string) (*Table, error) {
	t := &Table{Relation: relation, session: session}
	t.Origin = origin
	if err := t.loadSchema(ctx, nil, requiredColumns); err != nil {
		return nil, err
	}
	return t, nil
}

// loadSchema adds the fields of the struct at path to t, or the top-level columns if path
// is nil. It recurses into each struct that contains one of requiredColumns.
func (t *Table) loadSchema(ctx context.Context, path, requiredColumns []string) error {
	sql := buildDescribeColumnsSQL(t.Relation)
	list := &t.Columns
	if path != nil {
		sql = buildDescribeFieldsSQL(t.Relation, t.Columns, path)
		list = &t.Fields
	}
	rows, err := t.session.Query(ctx, sql)
	if err != nil {
		return err
	}
	var structPaths [][]string
	for _, row := range rows {
		if len(row) < 2 {
			return newMalformedError("schema column count is %d, expected at least 2", len(row))
		}
		fullPath := append(slices.Clone(path), row[0])
		column := parseColumn(fullPath, row[1])
		*list = append(*list, column)
		isFieldName := func(name string) bool {
			return strings.HasPrefix(strings.ToLower(name), strings.ToLower(column.Name)+".")
		}
		if strings.HasPrefix(row[1], "struct<") && slices.ContainsFunc(requiredColumns, isFieldName) {
			structPaths = append(structPaths, fullPath)
		}
	}
	for _, path := range structPaths {
		if err := t.loadSchema(ctx, path, requiredColumns); err != nil {
			return err
		}
	}
	return nil
}

func parseColumn(path []string, typeName string) schema.Column {
	column := schema.Column{Name: strings.Join(path, ".")}
	if len(path) > 1 {
		column.Path = path
	}
	// Spark truncates the type name of a wide struct to "... N more fields". The omitted fields
	// may include a map, so such a struct is also treated as unhashable.
	column.Unhashable = slices.ContainsFunc([]string{"map<", "variant", " more field"},
		func(marker string) bool { return strings.Contains(typeName, marker) })
	column.Type, column.Collation, _ = schema.ParseSparkScalar(typeName) // a non-scalar type cannot be a key
	return column
}

// buildDescribeColumnsSQL returns the statement that lists the name and type of each column of
// relation.
func buildDescribeColumnsSQL(relation string) string {
	return "DESCRIBE QUERY SELECT * FROM " + relation
}

// buildDescribeFieldsSQL returns the statement that lists the name and type of each field of
// the struct at path. columns lists the top-level columns of relation.
func buildDescribeFieldsSQL(relation string, columns []schema.Column, path []string) string {
	k := relationKey{relation: relation, tableColumns: columns}
	return "DESCRIBE QUERY SELECT s.* FROM (SELECT " + k.formatReference(path) + " AS s FROM " + k.formatRelation() + ")"
}
