package profiler_test

import (
	"math"
	"slices"
	"testing"

	"github.com/unskew/unskew/profiler"
)

func TestChooseSaltColumnsRequiresVarietyWithinKeys(t *testing.T) {
	const rowCount = 2048
	generateTags := func(getTag func(row uint64) uint64) (tags []uint64) {
		for row := range uint64(rowCount) {
			tags = append(tags, getTag(row)*0xD6E8FEB86659FD93)
		}
		return tags
	}
	// Half of the rows have key 0, and each other row has a distinct key.
	keyHashes := generateTags(func(row uint64) uint64 { return row % 2 * row })
	columns := map[string]profiler.TaggedColumn{
		"id":    {Tags: generateTags(func(row uint64) uint64 { return row })},
		"uuid":  {ValueBytes: 40, Tags: generateTags(func(row uint64) uint64 { return row })},
		"email": {ValueBytes: 24, Tags: keyHashes},
		"day":   {Tags: generateTags(func(row uint64) uint64 { return row / 64 })},
		"line":  {Tags: generateTags(func(row uint64) uint64 { return row % 64 })},
	}
	for _, c := range []struct {
		names, expected []string
		distinctRows    float64
	}{
		{names: []string{"uuid", "day", "id"}, expected: []string{"id"}},
		{names: []string{"email", "uuid"}, expected: []string{"uuid"}},
		{names: []string{"email", "day", "line"}, expected: []string{"day", "line"}},
		{names: []string{"email", "day"}, distinctRows: 33},
		{names: []string{"email"}, distinctRows: 1},
	} {
		var tagged []profiler.TaggedColumn
		for _, name := range c.names {
			column := columns[name]
			column.Name = name
			tagged = append(tagged, column)
		}
		names, distinctRows := profiler.RankSaltCandidates(tagged).ChooseSaltColumns(keyHashes, true)
		if slices.Sort(names); !slices.Equal(names, c.expected) || math.Round(distinctRows) != c.distinctRows {
			t.Errorf("%v: chose %v with %.1f distinct rows, expected %v with %v", c.names, names, distinctRows, c.expected, c.distinctRows)
		}
	}
	if names, _ := (profiler.SaltCandidates{columns["id"]}).ChooseSaltColumns(columns["id"].Tags, true); names != nil {
		t.Errorf("chose %q from a sample in which no key repeats", names)
	}
}
