package delta

import (
	"fmt"
	"strings"
	"time"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// partitionParser converts the partitionValues map of a Delta add action to a sketch.Key
// with one value for each of columns.
type partitionParser struct {
	table   *schema.Field
	columns []schema.Column
	// zone is the time zone for partition timestamps without a UTC offset, which Delta stores in
	// the writer's session time zone.
	zone *time.Location
	// zonelessColumn is the name of the last column in which parseKey found a timestamp without
	// a UTC offset, or empty.
	zonelessColumn string
}

// parseKey returns the canonical partition values for p.columns. values maps each column's
// physical name to its text in the Delta log.
func (p *partitionParser) parseKey(values map[string]string) (sketch.Key, error) {
	var key sketch.Key
	for _, column := range p.columns {
		text := values[p.table.Children[p.table.IndexChild(column.Name)].PhysicalName]
		if text == "" { // the Delta protocol defines an empty string as NULL for every type
			key = append(key, schema.Value{Null: true})
			continue
		}
		canonical, err := schema.CanonicalizeText(column.Type, text)
		if err != nil {
			return nil, fmt.Errorf("partition column %q: %w", column.Name, err)
		}
		if column.Type == (schema.Type{Kind: schema.Timestamp}) && !hasOffset(text) {
			p.zonelessColumn = column.Name
			wallClock, _ := schema.ParseTime(text) // CanonicalizeText has validated text
			canonical = convertToInstant(wallClock, p.zone).Format("2006-01-02 15:04:05.999999999")
		}
		key = append(key, schema.Value{Text: canonical})
	}
	return key, nil
}

func hasOffset(timestamp string) bool {
	_, clock, _ := strings.Cut(timestamp, ":")
	return strings.ContainsAny(clock, "Z+-")
}

// convertToInstant interprets the date and time of wallClock in zone, and returns that instant in
// UTC. Like Java, it resolves an ambiguous or nonexistent local time with the offset from
// before the transition, which time.Date does not guarantee.
func convertToInstant(wallClock time.Time, zone *time.Location) time.Time {
	getOffset := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := getOffset(wallClock.AddDate(0, 0, -1)), getOffset(wallClock.AddDate(0, 0, 1))
	if getOffset(wallClock.Add(-before)) != before && getOffset(wallClock.Add(-after)) == after {
		return wallClock.Add(-after)
	}
	return wallClock.Add(-before)
}
