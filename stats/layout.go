package stats

import "slices"

// Layout contains the size distributions and the partition columns of a table's files. It is
// the zero value for a stream.
type Layout struct {
	Files      SizeDistribution `json:"files"`      // file sizes in bytes
	RowGroups  SizeDistribution `json:"rowGroups"`  // row counts of the Parquet row groups
	Partitions SizeDistribution `json:"partitions"` // partition sizes in bytes
	// PartitionBy names the partition columns.
	PartitionBy []string `json:"partitionBy,omitempty"`
	// SmallFiles counts the files under SmallFileBytes.
	SmallFiles int64 `json:"smallFiles"`
	// Unsplittable is true if Spark must read each file in one task, as with gzip.
	Unsplittable bool `json:"unsplittable,omitempty"`
	// Clustered is true if the table is partitioned or sorted by the key columns, so that rows
	// with equal key values are adjacent instead of distributed across all input splits.
	Clustered bool `json:"clustered,omitempty"`
}

// SmallFileBytes is the size below which a file is counted in Layout.SmallFiles. It is a
// quarter of Spark's default input split size of 128 MiB.
const SmallFileBytes = 32 << 20

// SizeDistribution contains the count, total, minimum, median and maximum of the sizes of a
// table's files, row groups or partitions. Layout states the unit of each.
type SizeDistribution struct {
	Count  int64 `json:"count"`
	Total  int64 `json:"total"`
	Min    int64 `json:"min"`
	Median int64 `json:"median"` // after a merge, the mean of the parts' medians, weighted by Count
	Max    int64 `json:"max"`
}

// SummarizeSizes returns the count, total, minimum, median and maximum of sizes, which it
// sorts in place.
func SummarizeSizes(sizes []int64) SizeDistribution {
	if len(sizes) == 0 {
		return SizeDistribution{}
	}
	slices.Sort(sizes)
	s := SizeDistribution{Count: int64(len(sizes)), Min: sizes[0], Median: sizes[(len(sizes)-1)/2], Max: sizes[len(sizes)-1]}
	for _, size := range sizes {
		s.Total += size
	}
	return s
}

func (s SizeDistribution) merge(other SizeDistribution) SizeDistribution {
	if s.Count == 0 {
		return other
	}
	if other.Count == 0 {
		return s
	}
	count := s.Count + other.Count
	return SizeDistribution{
		Count:  count,
		Total:  s.Total + other.Total,
		Min:    min(s.Min, other.Min),
		Median: (s.Median*s.Count + other.Median*other.Count) / count,
		Max:    max(s.Max, other.Max),
	}
}

func (l Layout) merge(other Layout) Layout {
	if l.Files.Count == 0 {
		return other
	}
	l.Files = l.Files.merge(other.Files)
	l.RowGroups = l.RowGroups.merge(other.RowGroups)
	l.Partitions = l.Partitions.merge(other.Partitions)
	l.SmallFiles += other.SmallFiles
	l.Unsplittable = l.Unsplittable || other.Unsplittable
	l.Clustered = l.Clustered && other.Clustered
	return l
}
