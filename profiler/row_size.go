package profiler

import (
	"slices"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/stats"
)

// RowSizer estimates the in-memory and shuffled byte size of a table's rows in Spark, from a
// row sample.
type RowSizer struct {
	sample      spark.RowSample
	columnNames []string
	// size contains the Memory and Shuffled estimates, which are the same for every key.
	size   stats.RowSize
	buffer []byte // reused by readValue
}

// NewRowSizer returns a RowSizer for sample, a row sample of the table that info describes.
func NewRowSizer(info *source.Info, sample source.Sample) *RowSizer {
	sizer := &RowSizer{columnNames: schema.ListColumnNames(info.Columns)}
	sizer.sample.RowCount = sample.RowCount
	sizer.sample.OtherBytes = sample.OtherBytes
	sizer.sample.Columns = make([]*schema.Vector, len(info.Columns))
	for i, column := range info.Columns {
		if values, ok := sample.Columns[column.Name]; ok {
			sizer.sample.Columns[i] = &values
		} else if len(info.Files) > 0 && slices.Contains(schema.ListColumnNames(info.PartitionBy), column.Name) {
			sizer.sample.Columns[i] = new(info.NewConstantVector(info.Files[0], column, sample.RowCount))
		}
	}
	sizer.size.Memory = sizer.sample.EstimateMemoryBytes()
	sizer.size.Shuffled = sizer.sample.EstimateShuffleBytes(nil)
	return sizer
}

// EstimateRowSize returns the mean row size in bytes, in memory and in a shuffle file.
// RowSize.ShuffledHot assumes that every row has the same values in keyColumns.
func (s *RowSizer) EstimateRowSize(keyColumns []schema.Column) stats.RowSize {
	var keyNames []string
	for _, column := range keyColumns {
		if column.Path == nil {
			keyNames = append(keyNames, column.ListTopLevelInputs()...)
		}
	}
	var keyIndexes []int
	for i, name := range s.columnNames {
		if slices.Contains(keyNames, name) {
			keyIndexes = append(keyIndexes, i)
		}
	}
	size := s.size
	size.ShuffledHot = s.sample.EstimateShuffleBytes(keyIndexes)
	return size
}

// MeasureColumnBytes returns the mean padded size in bytes of the values of each sampled
// variable-length column, by column name, for stats.SampleStats.ColumnBytes.
func (s *RowSizer) MeasureColumnBytes() map[string]float64 {
	var columnBytes map[string]float64
	for i, column := range s.sample.Columns {
		if column == nil || !spark.IsVariableLength(column.Type) || s.sample.RowCount == 0 {
			continue
		}
		if columnBytes == nil {
			columnBytes = map[string]float64{}
		}
		totalBytes := 0
		for row := range s.sample.RowCount {
			totalBytes += spark.PadToWord(len(s.readValue(i, row)))
		}
		columnBytes[s.columnNames[i]] = float64(totalBytes) / float64(s.sample.RowCount)
	}
	return columnBytes
}

// readValue returns the text of the sampled value at columnIndex and row, which is empty for
// NULL. The result aliases s.buffer, so it is valid until the next call.
func (s *RowSizer) readValue(columnIndex, row int) []byte {
	s.buffer = s.buffer[:0]
	if column := s.sample.Columns[columnIndex]; !column.IsNull(row) {
		s.buffer = column.AppendText(s.buffer, row)
	}
	return s.buffer
}
