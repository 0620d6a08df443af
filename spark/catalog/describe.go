package catalog

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
)

// TableDescription contains the fields parsed from the output of DESCRIBE TABLE EXTENDED.
type TableDescription struct {
	// ColumnTypes maps each column name to its declared type.
	ColumnTypes map[string]string
	// Locations contains the URL of the table's files, in each form that listLocationVariants
	// returns. It is empty for a view.
	Locations []string
}

// DescribeTable runs DESCRIBE TABLE EXTENDED for table, which may be a view, and returns its
// column types and locations. It returns errcode.NotFound if table does not exist.
func DescribeTable(ctx context.Context, session Session, table []string) (TableDescription, error) {
	rows, err := session.Query(ctx, "DESCRIBE TABLE EXTENDED "+sqlgen.Spark.QuotePath(table))
	description := TableDescription{ColumnTypes: map[string]string{}}
	// The output of DESCRIBE TABLE EXTENDED lists the columns first. Each later section starts
	// with a blank row or a "# " heading.
	inColumns, inProperties := true, false
	for _, row := range rows {
		switch name, value := row[0], row[1]; {
		case name == "" || strings.HasPrefix(name, "# ") && value == "":
			inColumns = false
			inProperties = inProperties || name == "# Detailed Table Information"
		case inColumns:
			description.ColumnTypes[name] = value
		case inProperties && name == "Location":
			description.Locations = listLocationVariants(value)
		}
	}
	return description, err
}

// QualifyName returns the name of table in lower case, as CATALOG.SCHEMA.NAME.
func QualifyName(ctx context.Context, session Session, table []string) (string, error) {
	rows, err := session.Query(ctx, "SELECT current_catalog(), current_schema()")
	if err != nil {
		return "", err
	}
	if len(rows) != 1 || len(rows[0]) != 2 {
		return "", fmt.Errorf("on Spark: the current catalog and schema are %q, expected one row of two names", rows)
	}
	missingParts := rows[0][:max(3-len(table), 0)]
	return strings.ToLower(strings.Join(slices.Concat(missingParts, table), ".")), nil
}

// scanNamePattern and scanLocationPattern capture a scan's table name and its location from
// the output of EXPLAIN FORMATTED.
var (
	scanNamePattern     = regexp.MustCompile(`(?m)^\(\d+\) \w*Scan (?:\w+ )?(\S+\.\S+)`)
	scanLocationPattern = regexp.MustCompile(`(?m)^Location: [^\[\n]*\[(.*?)(?:, \.\.\. \d+ entries)?\]$`)
)

// ListDependencies returns the qualified names and the locations of table and, if it
// is a view, of the tables that it reads.
func ListDependencies(ctx context.Context, session Session, table []string) (names, locations []string, err error) {
	name, err := QualifyName(ctx, session, table)
	if err != nil {
		return nil, nil, err
	}
	description, err := DescribeTable(ctx, session, table)
	if err != nil {
		return nil, nil, err
	}
	physicalPlan, err := session.Query(ctx, "EXPLAIN FORMATTED SELECT * FROM "+sqlgen.Spark.QuotePath(table))
	if err != nil {
		return nil, nil, err
	}
	names = []string{name}
	locations = description.Locations
	for _, row := range physicalPlan {
		for _, match := range scanNamePattern.FindAllStringSubmatch(row[0], -1) {
			names = append(names, strings.ToLower(strings.ReplaceAll(match[1], "`", "")))
		}
		for _, match := range scanLocationPattern.FindAllStringSubmatch(row[0], -1) {
			locations = append(locations, listLocationVariants(match[1])...)
		}
	}
	return names, locations, nil
}

// listLocationVariants returns location, and its unescaped form if that differs, because
// Spark percent-encodes a location in some outputs and not in others.
func listLocationVariants(location string) []string {
	if location == "" {
		return nil
	}
	if unescaped, err := url.PathUnescape(location); err == nil && unescaped != location {
		return []string{location, unescaped}
	}
	return []string{location}
}
