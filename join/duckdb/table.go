package duckdb

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
)

const dialect = sqlgen.DuckDB

// addTable sets e.schemas[side] and e.tables[side]. The table's Relation is a subquery that
// reads local.Files and converts their columns to the types in local.Schema.
func (e *engine) addTable(side plan.Side, local *source.MaterializedTable) (err error) {
	var keyPaths [][]string
	for _, column := range e.Keys[side] {
		keyPaths = append(keyPaths, column.GetFullPath())
	}
	scan := tableScan{local: local}
	scan.table, err = assignUniqueNames(local.Schema, keyPaths)
	if err != nil {
		return err
	}

	// Files with the same schema are read as one group. Groups are ordered by first occurrence.
	var schemas []*schema.Field
	groups := map[*schema.Field][]source.MaterializedFile{}
	for _, file := range local.Files {
		file.Path, err = e.allowFile(file.Path)
		if err != nil {
			return err
		}
		if groups[file.Schema] == nil {
			schemas = append(schemas, file.Schema)
		}
		groups[file.Schema] = append(groups[file.Schema], file)
	}
	queries := make([]string, len(schemas))
	for i, stored := range schemas {
		queries[i], err = scan.formatFileSelect(stored, groups[stored])
		if err != nil {
			return err
		}
	}
	if len(queries) == 0 {
		queries = []string{scan.formatEmptySelect()}
	}
	e.schemas[side] = scan.table
	e.tables[side].Columns, _ = scan.table.ListColumns()
	e.tables[side].Relation = "(" + strings.Join(queries, " UNION ALL ") + ")"
	return nil
}

// assignUniqueNames returns a copy of parent in which, at every depth, each field with an
// empty name or a case-insensitive duplicate name is renamed. The fields on keyPaths keep
// their names.
func assignUniqueNames(parent schema.Field, keyPaths [][]string) (schema.Field, error) {
	parent.Children = slices.Clone(parent.Children)
	owners := map[string]int{} // owners maps each lower-case name to the index of the child that retains it
	pathsBelow := make([][][]string, len(parent.Children))
	for _, path := range keyPaths {
		index := parent.IndexChild(path[0])
		if index < 0 {
			continue
		}
		if owner, isTaken := owners[strings.ToLower(path[0])]; isTaken && owner != index {
			return parent, fmt.Errorf("the key's columns %q and %q differ only in case; rename one", parent.Children[owner].Name, path[0])
		}
		owners[strings.ToLower(path[0])] = index
		if len(path) > 1 {
			pathsBelow[index] = append(pathsBelow[index], path[1:])
		}
	}
	for i, child := range parent.Children {
		if _, isTaken := owners[strings.ToLower(child.Name)]; !isTaken && child.Name != "" {
			owners[strings.ToLower(child.Name)] = i
		}
	}
	for i, child := range parent.Children {
		renamed, err := assignUniqueNames(child, pathsBelow[i])
		if err != nil {
			return parent, err
		}
		owner, isTaken := owners[strings.ToLower(child.Name)]
		for suffix := i + 1; renamed.Name == "" || isTaken && owner != i; suffix++ {
			renamed.Name = fmt.Sprintf("%s_%d", cmp.Or(child.Name, "column"), suffix)
			owner, isTaken = owners[strings.ToLower(renamed.Name)]
		}
		owners[strings.ToLower(renamed.Name)] = i
		parent.Children[i] = renamed
	}
	return parent, nil
}

// tableScan generates the queries that read a table's files. A file's columns are aliased
// as c0, c1, ..., because DuckDB renames columns that differ only in case, and a stored
// name could shadow its virtual columns filename and file_row_number.
type tableScan struct {
	local *source.MaterializedTable
	// table is local.Schema with unique names.
	table schema.Field
}

func (s *tableScan) formatEmptySelect() string {
	var items []string
	for i := range s.table.Children {
		column := &s.table.Children[i]
		items = append(items, formatNull(column)+" AS "+dialect.QuoteIdentifier(column.Name))
	}
	return "SELECT " + strings.Join(items, ", ") + " WHERE false"
}

func formatAliases(count int) []string {
	aliases := make([]string, count)
	for i := range aliases {
		aliases[i] = fmt.Sprint("c", i)
	}
	return aliases
}

// formatFileSelect returns a SELECT statement that reads files with the column types of s.table.
// stored is the schema of files, or nil for CSV.
func (s *tableScan) formatFileSelect(stored *schema.Field, files []source.MaterializedFile) (string, error) {
	var items []string
	csvColumnCount := 0
	for i := range s.table.Children {
		column := &s.table.Children[i]
		var value string
		var err error
		switch partition := slices.Index(s.local.PartitionBy, s.local.Schema.Children[i].Name); {
		case partition >= 0:
			value = fmt.Sprint("p.c", partition)
		case s.local.IsCSV:
			value = fmt.Sprint("f.c", csvColumnCount)
			csvColumnCount++
		default:
			index := s.table.FindStoredChild(i, stored)
			value, err = convertChild(fmt.Sprint("f.c", index), column, stored, index)
		}
		if err != nil {
			return "", err
		}
		items = append(items, value+" AS "+dialect.QuoteIdentifier(column.Name))
	}

	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	var from string
	if s.local.IsCSV {
		from = formatReadCSV(paths, formatAliases(csvColumnCount), "header = false") + " AS f"
	} else {
		from = formatReadParquet(paths) + " AS f(" + strings.Join(formatAliases(len(stored.Children)), ", ") + ")"
	}
	return "SELECT " + strings.Join(items, ", ") + " FROM " + from + s.formatPartitionJoin(files) + formatDeletedRowsAntiJoin(files), nil
}

// formatPartitionJoin returns a JOIN clause that adds the partition values of each element
// of files to its rows, as p.c0, p.c1, ... It returns "" if the table is not partitioned.
func (s *tableScan) formatPartitionJoin(files []source.MaterializedFile) string {
	if len(s.local.PartitionBy) == 0 {
		return ""
	}
	rows := make([]string, len(files))
	for i, file := range files {
		values := []string{dialect.QuoteString(file.Path)}
		for _, name := range s.local.PartitionBy {
			column := s.local.Schema.Children[s.local.Schema.IndexChild(name)]
			values = append(values, column.Type.FormatLiteral(dialect, file.Partition[name]))
		}
		rows[i] = "(" + strings.Join(values, ", ") + ")"
	}
	return fmt.Sprintf(" JOIN (VALUES %s) AS p(path, %s) ON p.path = f.filename",
		strings.Join(rows, ", "), strings.Join(formatAliases(len(s.local.PartitionBy)), ", "))
}

// formatDeletedRowsAntiJoin returns an ANTI JOIN clause that removes the rows listed in the
// DeletedRowsPath of each element of files, or "" if no file has a deletion vector.
func formatDeletedRowsAntiJoin(files []source.MaterializedFile) string {
	var lists, pairs []string
	for _, file := range files {
		if file.DeletedRowsPath != "" {
			lists = append(lists, file.DeletedRowsPath)
			pairs = append(pairs, "("+dialect.QuoteString(file.DeletedRowsPath)+", "+dialect.QuoteString(file.Path)+")")
		}
	}
	if len(lists) == 0 {
		return ""
	}
	return fmt.Sprintf(" ANTI JOIN (SELECT path, CAST(n AS BIGINT) AS n FROM %s JOIN (VALUES %s) AS v(filename, path) USING (filename)) AS d"+
		" ON d.path = f.filename AND d.n = f.file_row_number",
		formatReadCSV(lists, []string{"n"}, "header = false", "filename = true"), strings.Join(pairs, ", "))
}
