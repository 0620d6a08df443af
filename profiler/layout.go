package profiler

import (
	"fmt"
	"maps"
	"slices"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/stats"
)

// DescribeLayout returns the size distributions of the files and partitions in info, and of
// the row groups in report.
func DescribeLayout(info *source.Info, report *source.Report) stats.Layout {
	if len(info.Files) == 0 {
		return stats.Layout{}
	}
	layout := stats.Layout{RowGroups: stats.SummarizeSizes(report.RowGroupRowCounts), Unsplittable: report.Unsplittable}
	sizes := make([]int64, len(info.Files))
	partitions := map[string]int64{}
	for i, file := range info.Files {
		sizes[i] = file.Size
		if file.Size < stats.SmallFileBytes {
			layout.SmallFiles++
		}
		if len(file.Partition) > 0 {
			partitions[fmt.Sprintf("%#v", file.Partition)] += file.Size
		}
	}
	layout.Files = stats.SummarizeSizes(sizes)
	layout.Partitions = stats.SummarizeSizes(slices.Collect(maps.Values(partitions)))
	if len(info.PartitionBy) > 0 {
		layout.PartitionBy = schema.ListColumnNames(info.PartitionBy)
	}
	return layout
}
