package profiler

import (
	"hash/maphash"
	"slices"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/stats"
)

// sampleAnalyzer computes the stats.SampleStats of each key from the rows of a RowSizer.
type sampleAnalyzer struct {
	*RowSizer
	columnBytes map[string]float64
	// rowBytes contains the size in memory, in bytes, of each sampled row.
	rowBytes   []float64
	candidates SaltCandidates
}

func newSampleAnalyzer(sizer *RowSizer) *sampleAnalyzer {
	sample := &sizer.sample
	fixedBytes := float64(spark.ComputeFixedRowBytes(len(sample.Columns))) + sample.OtherBytes
	a := &sampleAnalyzer{RowSizer: sizer, columnBytes: sizer.MeasureColumnBytes(), rowBytes: slices.Repeat([]float64{fixedBytes}, sample.RowCount)}
	seed := maphash.MakeSeed()
	var columns []TaggedColumn
	for i, name := range sizer.columnNames {
		if sample.Columns[i] == nil {
			continue
		}
		column := TaggedColumn{Name: name, ValueBytes: a.columnBytes[name], Tags: make([]uint64, sample.RowCount)}
		for row := range column.Tags {
			value := sizer.readValue(i, row)
			column.Tags[row] = maphash.Bytes(seed, value)
			if column.ValueBytes > 0 {
				a.rowBytes[row] += float64(spark.PadToWord(len(value)))
			}
		}
		columns = append(columns, column)
	}
	a.candidates = RankSaltCandidates(columns)
	return a
}

// readKey returns the sampled values of a key, which evaluator computes from the columns inputs. If
// evaluator is nil, the key is inputs. The result is nil if the sample cannot supply the key.
func (a *sampleAnalyzer) readKey(evaluator *keyEvaluator, inputs []schema.Column) []schema.Vector {
	batch := &schema.Batch{RowCount: a.sample.RowCount}
	for _, column := range inputs {
		index := slices.Index(a.columnNames, column.Name)
		if index < 0 || a.sample.Columns[index] == nil {
			return nil
		}
		batch.Columns = append(batch.Columns, *a.sample.Columns[index])
	}
	if evaluator == nil {
		return batch.Columns
	}
	keys, err := evaluator.evaluateBatch(batch)
	if err != nil { // the sample can include a deleted row, which the scan does not evaluate
		return nil
	}
	return keys.Columns
}

// analyzeKey returns the stats.SampleStats of the key keyColumns, whose types are those
// after any cast, and whose sampled values are vectors. Only ColumnBytes is set if vectors is nil.
func (a *sampleAnalyzer) analyzeKey(keyColumns []schema.Column, vectors []schema.Vector) stats.SampleStats {
	result := stats.SampleStats{ColumnBytes: a.columnBytes}
	if vectors == nil {
		return result
	}
	types := (&stats.Profile{Key: keyColumns}).ListKeyTypes()
	keyHashes := make([]uint64, a.sample.RowCount)
	key := make(sketch.Key, len(vectors))
	for row := range keyHashes {
		for i := range vectors {
			key[i] = schema.Value{Null: vectors[i].IsNull(row)}
			if !key[i].Null {
				a.buffer = vectors[i].AppendText(a.buffer[:0], row)
				key[i].Text = string(a.buffer)
			}
		}
		keyHashes[row] = key.Hash(types)
	}
	result.WideKeys = FindWideKeys(keyHashes, a.rowBytes)
	result.SaltColumns, result.DistinctRows = a.candidates.ChooseSaltColumns(keyHashes, len(a.candidates) == len(a.columnNames))
	return result
}
