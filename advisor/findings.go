package advisor

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/stats"
)

// MaxPartitionValues and TargetPartitionBytes are the maximum distinct count and the target
// partition size for a partition column. They are empirical: more or smaller partitions
// improve partition pruning, but produce more small files.
const (
	MaxPartitionValues   = 1000
	TargetPartitionBytes = 1 << 30
)

const (
	// maxSizeRatio is the ratio of the maximum size to the median or mean above which sizes are
	// reported as uneven. It equals the default of spark.SettingSkewFactor.
	maxSizeRatio = 5
	// maxValueShare is the maximum fraction of the rows that one value of a partition column may
	// have. With 5 or fewer values, maxSizeRatio alone would allow any fraction. It is
	// empirical.
	maxValueShare = 0.75
	// minSmallFiles is the minimum number of small files for a SmallFiles finding. It is
	// empirical: with fewer files, compaction is more expensive than opening them.
	minSmallFiles = 32
)

// Finding is a diagnostic about a table's key text, file layout or partitioning.
type Finding struct {
	Message Message
	// Fix is Spark SQL that addresses the finding, or "" if there is none.
	Fix string
}

// ListFindings returns the findings for profile. It checks the text of the key values, the
// file layout, and whether the key column is suitable for partitioning. A Finding may
// contain key values.
func ListFindings(profile *stats.Profile) []Finding {
	return slices.Concat(checkKeyText(profile), checkQuotedEmptyKeys(profile), checkFileLayout(profile), checkPartitionColumn(profile))
}

// checkKeyText returns the NearDuplicateKeys and NonUTF8Keys findings for profile. It
// examines only the tracked keys: all keys if the sketch is an exact table, and otherwise
// the heavy hitters.
func checkKeyText(profile *stats.Profile) []Finding {
	if !slices.ContainsFunc(profile.Key, func(column schema.Column) bool { return column.Type.Kind == schema.Text }) {
		return nil
	}
	keys := profile.Summary.NonNullKeys()
	smallestByFoldedText := map[string]sketch.Key{}
	var example NearDuplicateKeys
	hasInvalidText := false
	for hash := range keys.IterateTrackedHashes() {
		key := keys.GetValue(hash)
		folded, isValid := foldKey(key, profile.Key)
		hasInvalidText = hasInvalidText || !isValid
		smaller, ok := smallestByFoldedText[folded]
		if !ok {
			smallestByFoldedText[folded] = key
			continue
		}
		larger := key
		if larger.Compare(smaller) < 0 {
			smaller, larger = larger, smaller
			smallestByFoldedText[folded] = smaller
		}
		if example.Keys[0] == nil || smaller.Compare(example.Keys[0]) < 0 {
			example.Keys = [2]sketch.Key{smaller, larger}
		}
	}
	var findings []Finding
	if example.Keys[0] != nil {
		findings = append(findings, Finding{Message: example})
	}
	if hasInvalidText {
		findings = append(findings, Finding{Message: NonUTF8Keys{}})
	}
	return findings
}

// foldKey returns key as one string, with the value of each text column in columns trimmed
// and upper-cased. If a value is not valid UTF-8, it is left unchanged and isValid is false.
func foldKey(key sketch.Key, columns []schema.Column) (folded string, isValid bool) {
	isValid = true
	texts := make([]string, len(key))
	for i, value := range key {
		texts[i] = value.Text
		switch {
		case columns[i].Type.Kind != schema.Text:
		case utf8.ValidString(value.Text):
			texts[i] = strings.ToUpper(strings.TrimSpace(value.Text))
		default:
			isValid = false
		}
	}
	return strings.Join(texts, "\x00"), isValid
}

// checkQuotedEmptyKeys returns a QuotedEmptyKeys finding if profile is of a CSV file whose
// single key column contains empty strings. A writer that quotes every field writes NULL as
// an empty string.
func checkQuotedEmptyKeys(profile *stats.Profile) []Finding {
	if profile.Origin.Format != "csv" || len(profile.Key) != 1 {
		return nil
	}
	emptyKey := sketch.Key{{Text: ""}}
	if profile.Summary.NonNullKeys().GetCount(emptyKey.Hash(profile.ListKeyTypes())).Min == 0 {
		return nil
	}
	return []Finding{{Message: QuotedEmptyKeys{}}}
}

func checkFileLayout(profile *stats.Profile) []Finding {
	layout := profile.Layout
	compactSQL, clusterSQL := generateCompactSQL(profile), generateClusterSQL(profile, layout.PartitionBy)
	var findings []Finding
	if isUneven(layout.Files) {
		findings = append(findings, Finding{Message: UnevenFiles{Bytes: layout.Files}, Fix: compactSQL})
	}
	if isUneven(layout.RowGroups) {
		findings = append(findings, Finding{Message: UnevenRowGroups{Rows: layout.RowGroups}, Fix: compactSQL})
	}
	if isUneven(layout.Partitions) {
		findings = append(findings, Finding{Message: UnevenPartitions{Bytes: layout.Partitions}, Fix: clusterSQL})
	}
	if layout.SmallFiles < minSmallFiles || 2*layout.SmallFiles <= layout.Files.Count {
		return findings
	}
	smallFiles := SmallFiles{
		SmallFileCount: layout.SmallFiles, Bytes: layout.Files,
		HasSmallPartitions: layout.Partitions.Count >= minSmallFiles && layout.Partitions.Median < stats.SmallFileBytes,
	}
	if smallFiles.HasSmallPartitions {
		return append(findings, Finding{Message: smallFiles, Fix: clusterSQL})
	}
	return append(findings, Finding{Message: smallFiles, Fix: compactSQL})
}

// isUneven reports whether sizes.Max exceeds maxSizeRatio times sizes.Median. It returns
// false if sizes.Count is at most 2, because the smaller of two files is usually a writer's
// last, partially filled file.
func isUneven(sizes stats.SizeDistribution) bool {
	return sizes.Count > 2 && sizes.Max > maxSizeRatio*sizes.Median
}

func checkPartitionColumn(profile *stats.Profile) []Finding {
	summary := profile.Summary
	if len(profile.Key) != 1 || profile.Layout.Files.Count == 0 || summary.RowCount() == 0 {
		return nil
	}
	nullRows := summary.NullKeys().RowCount()
	valueCount := summary.NonNullKeys().EstimateDistinctCount() + min(nullRows, 1)
	largestRows := nullRows
	if hotKeys := summary.ListHotKeys(1.0 / MaxPartitionValues); len(hotKeys) > 0 {
		largestRows = max(largestRows, hotKeys[0].Estimate())
	}
	column := PartitionColumn{
		Name: profile.Key[0].Name, ValueCount: valueCount, MeanBytes: profile.Layout.Files.Total / valueCount,
		LargestShare: float64(largestRows) / float64(summary.RowCount()),
	}
	poor := PoorPartitionColumn{
		Column:           column,
		HasTooManyValues: valueCount > MaxPartitionValues,
		IsSkewed:         column.LargestShare > min(maxSizeRatio/float64(valueCount), maxValueShare),
		IsTooSmall:       column.MeanBytes < TargetPartitionBytes/2,
	}
	if !poor.HasTooManyValues && !poor.IsSkewed && !poor.IsTooSmall {
		return []Finding{{Message: GoodPartitionColumn{Column: column}}}
	}
	finding := Finding{Message: poor}
	if slices.Contains(profile.Layout.PartitionBy, column.Name) || profile.Layout.Files.Total >= TargetPartitionBytes {
		finding.Fix = generateClusterSQL(profile, []string{column.Name})
	}
	return []Finding{finding}
}

// generateCompactSQL returns a statement that rewrites the table of profile into files of
// similar size. A Delta table is rewritten in place; other formats are copied to a new
// table.
func generateCompactSQL(profile *stats.Profile) string {
	if profile.Origin.Format == "delta" {
		return "OPTIMIZE " + formatRelation(profile.Origin)
	}
	return "CREATE TABLE compacted USING DELTA AS SELECT /*+ REBALANCE */ * FROM " + formatRelation(profile.Origin)
}

// generateClusterSQL returns statements that convert the table to liquid clustering by
// columnNames. Only an unpartitioned Delta table can be converted in place.
func generateClusterSQL(profile *stats.Profile, columnNames []string) string {
	relation := formatRelation(profile.Origin)
	clause := "CLUSTER BY (" + strings.Join(sqlgen.FormatItems(columnNames, sqlgen.Spark.QuoteIdentifier), ", ") + ")"
	if profile.Origin.Format == "delta" && len(profile.Layout.PartitionBy) == 0 {
		return fmt.Sprintf("ALTER TABLE %s %s; OPTIMIZE %[1]s FULL", relation, clause)
	}
	return "CREATE TABLE clustered USING DELTA " + clause + " AS SELECT * FROM " + relation
}

// formatRelation returns the Spark SQL relation for origin. Formats other than Delta and
// Parquet require read options, so it returns the placeholder your_table for them.
func formatRelation(origin stats.Origin) string {
	if origin.Format == "delta" || origin.Format == "parquet" {
		return sqlgen.Spark.QuoteQualifiedName(origin.Format, origin.Source)
	}
	return "your_table"
}
