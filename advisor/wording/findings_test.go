package wording_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/unskew/unskew/advisor/wording"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/stats"
)

func TestListFindingsReturnsCodesAndFixes(t *testing.T) {
	const mib, gib = 1 << 20, 1 << 30
	newSizes := func(count int, size int64, others ...int64) stats.SizeDistribution {
		return stats.SummarizeSizes(append(slices.Repeat([]int64{size}, count), others...))
	}
	even, skewed := []string{"a", "b", "c", "d"}, append(slices.Repeat([]string{"a"}, 20), "b", "c", "d")
	const clusterSQL = "CREATE TABLE clustered USING DELTA CLUSTER BY (`k`) AS SELECT * FROM parquet.`/lake/a``b`"
	for name, c := range map[string]struct {
		keys     []string
		format   string
		layout   stats.Layout
		expected map[string]string // maps each expected Finding.Code to its Finding.Fix
	}{
		"a stream":          {even, "rows", stats.Layout{}, map[string]string{}},
		"all quoted":        {[]string{"a", ""}, "csv", stats.Layout{}, map[string]string{"quoted-empty-keys": ""}},
		"case and encoding": {[]string{"a", "A ", "\xff"}, "rows", stats.Layout{}, map[string]string{"near-duplicate-keys": "", "not-utf8": ""}},
		"large, even":       {even, "parquet", stats.Layout{Files: newSizes(4, gib)}, map[string]string{"good-partition-column": ""}},
		"small, even":       {even, "parquet", stats.Layout{Files: newSizes(1, 64*mib, mib)}, map[string]string{"poor-partition-column": ""}},
		"one hot value": {skewed, "delta", stats.Layout{Files: newSizes(4, gib)}, map[string]string{
			"poor-partition-column": "ALTER TABLE delta.`/lake/a``b` CLUSTER BY (`k`); OPTIMIZE delta.`/lake/a``b` FULL"}},
		"one huge file": {even, "delta", stats.Layout{Files: newSizes(40, mib, 4*gib), SmallFiles: 40, RowGroups: newSizes(40, 10, 51)}, map[string]string{
			"uneven-files": "OPTIMIZE delta.`/lake/a``b`", "uneven-row-groups": "OPTIMIZE delta.`/lake/a``b`",
			"small-files": "OPTIMIZE delta.`/lake/a``b`", "good-partition-column": ""}},
		"tiny partitions": {even, "parquet", stats.Layout{Files: newSizes(46, mib), SmallFiles: 46, Partitions: newSizes(40, mib, 6*mib), PartitionBy: []string{"k"}},
			map[string]string{"uneven-partitions": clusterSQL, "small-files": clusterSQL, "poor-partition-column": clusterSQL}},
	} {
		column := schema.Vector{Type: schema.Type{Kind: schema.Text}}
		for _, key := range c.keys {
			column.Append(schema.Value{Text: key})
		}
		profile := &stats.Profile{Key: []schema.Column{{Name: "k", Type: column.Type}}, Summary: new(sketch.Summary),
			Layout: c.layout, Origin: stats.Origin{Source: "/lake/a`b", Format: c.format}}
		if err := profile.Summary.Add(&schema.Batch{RowCount: len(c.keys), Columns: []schema.Vector{column}}); err != nil {
			t.Fatal(err)
		}
		findings := wording.ListFindings(profile)
		actual := map[string]string{}
		for _, finding := range findings {
			actual[finding.Code] = finding.Fix
		}
		if !maps.Equal(actual, c.expected) {
			t.Errorf("%s: findings are %q, expected the fixes %q", name, findings, c.expected)
		}
	}
}
