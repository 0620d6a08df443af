package spark_test

import (
	"slices"
	"testing"

	"github.com/unskew/unskew/spark"
)

func TestPredictSplitReportsBlockerAndSettingsThatRemoveIt(t *testing.T) {
	for name, c := range map[string]struct {
		conf            map[string]string
		mutate          func(*spark.JoinSide)
		expectedBlocker spark.Blocker
		isRemovable     bool
	}{
		"defaults":            {},
		"unsplittable side":   {nil, func(s *spark.JoinSide) { s.Splittable = false }, spark.UnsplittableSide, false},
		"bucketed input":      {nil, func(s *spark.JoinSide) { s.AlreadyPartitioned = true }, spark.AlreadyPartitioned, false},
		"following operator":  {nil, func(s *spark.JoinSide) { s.PartitioningRequired = true }, spark.PartitioningRequired, true},
		"one gzip file":       {nil, func(s *spark.JoinSide) { s.Table.Unsplittable = true }, spark.SingleBlock, false},
		"two disabled rules":  {map[string]string{spark.SettingAdaptive: "false", spark.SettingSkewJoin: "false"}, nil, spark.AdaptiveDisabled, true},
		"disabled skew join":  {map[string]string{spark.SettingSkewJoin: "false"}, nil, spark.SkewJoinDisabled, true},
		"high threshold":      {map[string]string{spark.SettingSkewThreshold: "10g"}, nil, spark.BelowSkewThreshold, true},
		"high factor":         {map[string]string{spark.SettingSkewFactor: "1000"}, nil, spark.BelowSkewFactor, true},
		"averaged sizes":      {map[string]string{spark.SettingMaxUncompressedStatuses: "100"}, nil, spark.AveragedBlockSizes, true},
		"large advisory size": {map[string]string{spark.SettingAdvisorySize: "10g"}, nil, spark.BelowTargetSize, true},
	} {
		t.Run(name, func(t *testing.T) {
			skewed := spark.Partition{Rows: 30e6, TopKeyRows: 29.9e6}
			side := spark.JoinSide{
				Table:      spark.Table{RowCount: 49.9e6, RowBytes: 100, ShuffledRowBytes: 50, FileCount: 1, FileBytes: 4 << 30, Scale: 1},
				Partitions: append(slices.Repeat([]spark.Partition{{Rows: 100e3}}, 199), skewed),
				Splittable: true,
			}
			if c.mutate != nil {
				c.mutate(&side)
			}
			settings, err := spark.ParseSettings(c.conf)
			if err != nil {
				t.Fatal(err)
			}
			actual := side.PredictSplit(settings, skewed)
			if actual.Blocker != c.expectedBlocker || (len(actual.Settings) > 0) != c.isRemovable {
				t.Fatalf("prediction is %+v, expected blocker %d with removable=%v", actual, c.expectedBlocker, c.isRemovable)
			}
			if err := settings.Apply(actual.Settings); err != nil {
				t.Fatal(err)
			}
			expectedSplit := c.isRemovable || c.expectedBlocker == spark.NoBlocker
			if largest := slices.Max(side.PredictLargestSplits(settings)); (largest < skewed.Rows) != expectedSplit {
				t.Errorf("with %v the largest split has %g of %g rows, expected split=%v", actual.Settings, largest, skewed.Rows, expectedSplit)
			}
		})
	}
}
