package advisor

import (
	"regexp"
	"slices"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

var placeholderPattern = regexp.MustCompile(`(?i)^\s*(|-1(\.0+)?|-9+|9{4,}|[0.-]+|\?+|\\N|null|nil|none|nan|n/a|unknown|undefined|` +
	`unassigned|missing|default|anonymous|guest|<null>|\(null\)|not set|\(not set\)|(0001-01-01|1900-01-01|1970-01-01|9999-12-31)( .*)?)\s*$`)

// IsPlaceholder reports whether key has a non-NULL value, and each such value is a common
// sentinel for missing data, such as -1, empty text, UNKNOWN, the zero UUID or the year 9999.
func IsPlaceholder(key sketch.Key) bool {
	isNonNull := func(value schema.Value) bool { return !value.Null }
	isRealValue := func(value schema.Value) bool { return !value.Null && !placeholderPattern.MatchString(value.Text) }
	return slices.ContainsFunc(key, isNonNull) && !slices.ContainsFunc(key, isRealValue)
}
