package rewrite

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/schema"
)

// SortColumn is one item of an ORDER BY clause.
type SortColumn struct {
	schema.Column
	IsDescending bool
	// InvertsNullOrder is true for ASC NULLS LAST and DESC NULLS FIRST. By default NULL is the smallest value.
	InvertsNullOrder bool
}

var sortItemPattern = regexp.MustCompile(`(?is)^\s*(.*?)(?:\s+(?:ASC|(DESC)))?(?:\s+NULLS\s+(FIRST|LAST))?\s*$`)

// ParseSortColumn parses item, which has the form NAME [ASC|DESC] [NULLS FIRST|LAST]. Of the result's
// Column, it sets only Name.
func ParseSortColumn(item string) SortColumn {
	match := sortItemPattern.FindStringSubmatch(item)
	isDescending := match[2] != ""
	return SortColumn{
		Column: schema.Column{Name: match[1]}, IsDescending: isDescending,
		InvertsNullOrder: match[3] != "" && strings.EqualFold(match[3], "first") == isDescending,
	}
}

// formatOrder returns the items of the ORDER BY clause for order, or for its reverse if isReversed is true.
func formatOrder(order []SortColumn, isReversed bool) string {
	return strings.Join(sqlgen.FormatItems(order, func(c SortColumn) string {
		reference := c.FormatReference(sqlgen.Spark, "")
		switch isDescending := c.IsDescending != isReversed; {
		case isDescending && c.InvertsNullOrder:
			return reference + " DESC NULLS FIRST"
		case isDescending:
			return reference + " DESC"
		case c.InvertsNullOrder:
			return reference + " NULLS LAST"
		}
		return reference
	}), ", ")
}

// formatSortsNoLater returns a predicate that is true if the values a sort before the values b in order,
// or equal them. It compares two structs, whose fields Spark orders ascending with NULL first.
func formatSortsNoLater(order []SortColumn, a, b []string) string {
	var lower, upper []string
	addField := func(low, high string) {
		lower = append(lower, fmt.Sprintf("'f%d', %s", len(lower), low))
		upper = append(upper, fmt.Sprintf("'f%d', %s", len(upper), high))
	}
	for i, c := range order {
		low, high := a[i], b[i]
		if c.IsDescending {
			low, high = high, low
		}
		if c.InvertsNullOrder {
			addField("isnull("+low+")", "isnull("+high+")")
		}
		addField(low, high)
	}
	return "named_struct(" + strings.Join(lower, ", ") + ") <= named_struct(" + strings.Join(upper, ", ") + ")"
}
