package sparksql

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/spark"
	"github.com/unskew/unskew/stats"
)

const (
	// sampleRowCount is the number of leading rows that runRowSample fetches. The value is
	// empirical: a larger sample makes classifyDistribution more reliable, but is slower to
	// fetch.
	sampleRowCount = 1 << 13
	// sampleValueCount is the approximate number of values for which runRowSample fetches a
	// valueDescriptor. At most one row in eight has descriptors.
	sampleValueCount = 1 << 14
	// maxSyntheticBytes limits the total size in bytes of the values that synthesizeRows
	// generates.
	maxSyntheticBytes = 16 << 20
)

// rowSample contains the key hash counts and value descriptors of a table's first rows. It
// contains no column values.
type rowSample struct {
	rowCount int
	// keyCounts maps a key hash to its row counts in the first and second half of the
	// sample.
	keyCounts map[string][2]int
	// slowHashRows is the number of rows for which the formatSlowHashPredicate predicate is true.
	slowHashRows int
	// measuredRows contains one valueDescriptor per column for each row in an evenly spaced
	// subset of the sample.
	measuredRows [][]valueDescriptor
	// keyHashes and textBytes contain the key hash and the total size of the text and binary
	// values of each row. measuredKeyHashes contains the key hash of each of measuredRows.
	keyHashes, measuredKeyHashes []uint64
	textBytes                    []float64
	compressed                   compressedSample
}

// valueDescriptor contains the NULL flag, length and salted hash of a value, but not the value
// itself.
type valueDescriptor struct {
	null   bool
	length int64  // the byte length of the value as text
	tag    uint64 // a salted 32-bit hash
}

func (s *keyScan) runRowSample(ctx context.Context) (*rowSample, error) {
	stride := max(8, sampleRowCount*len(s.key.tableColumns)/sampleValueCount)
	compressor, canCompress := s.session.(Compressor)
	sql := s.key.buildRowSampleSQL(sampleRowCount, stride, s.session.GetSaltSQL(), canCompress)
	query := s.session.Query
	if canCompress {
		query = compressor.QueryAndCompress
	}
	rows, err := s.countResultBytes(query(ctx, sql))
	if err != nil {
		return nil, err
	}
	var p resultParser
	sample := &rowSample{keyCounts: map[string][2]int{}}
	if canCompress && len(rows) > 0 {
		sample.compressed = p.parseCompressedSample(rows[len(rows)-1])
		rows = rows[:len(rows)-1]
	}
	sample.rowCount = len(rows)
	for i, row := range rows {
		fields := strings.Fields(strings.Join(row, " "))
		if len(fields) != 2 && len(fields) != 2+len(s.key.tableColumns) {
			return nil, newMalformedError("sample row field count is %d, expected 2 or %d", len(fields), 2+len(s.key.tableColumns))
		}
		if !strings.HasPrefix(fields[0], "-") {
			sample.addKey(fields[0], i)
		}
		keyHash := p.parseHex(strings.TrimLeft(fields[0], "-!"))
		sample.keyHashes = append(sample.keyHashes, keyHash)
		sample.textBytes = append(sample.textBytes, float64(p.parseCount(fields[1])))
		if len(fields) > 2 {
			sample.measuredRows = append(sample.measuredRows, p.parseValueDescriptors(fields[2:]))
			sample.measuredKeyHashes = append(sample.measuredKeyHashes, keyHash)
		}
	}
	return sample, p.err
}

func (p *resultParser) parseValueDescriptors(fields []string) []valueDescriptor {
	descriptors := make([]valueDescriptor, len(fields))
	for i, field := range fields {
		if field == "-" {
			descriptors[i].null = true
			continue
		}
		length, tag, _ := strings.Cut(field, ":")
		descriptors[i] = valueDescriptor{length: min(p.parseCount(length), math.MaxInt32), tag: p.parseHex(tag)}
	}
	return descriptors
}

// describeRows sets profile.RowSize and profile.Sample. info describes the table, and keyColumns
// contains its key columns with their declared types.
func (s *rowSample) describeRows(profile *stats.Profile, info *source.Info, keyColumns []schema.Column) {
	sizer := profiler.NewRowSizer(info, s.synthesizeRows(info.Columns))
	profile.RowSize = sizer.EstimateRowSize(keyColumns)
	result := &profile.Sample
	result.ColumnBytes = sizer.MeasureColumnBytes()
	s.compressed.correctRowSize(profile)

	rowBytes := slices.Clone(s.textBytes)
	for row := range rowBytes {
		rowBytes[row] += float64(spark.ComputeFixedRowBytes(len(info.Columns)))
	}
	result.WideKeys = profiler.FindWideKeys(s.keyHashes, rowBytes)

	var columns []profiler.TaggedColumn
	for i, column := range info.Columns {
		if column.Type.Kind == schema.Other {
			continue
		}
		tagged := profiler.TaggedColumn{Name: column.Name, ValueBytes: result.ColumnBytes[column.Name]}
		for _, row := range s.measuredRows {
			tagged.Tags = append(tagged.Tags, row[i].tag)
		}
		columns = append(columns, tagged)
	}
	result.SaltColumns, result.DistinctRows = profiler.RankSaltCandidates(columns).ChooseSaltColumns(s.measuredKeyHashes, len(columns) == len(info.Columns))
}

// synthesizeRows returns pseudorandom rows with the schema columns, whose values have the same
// lengths and duplicates as s.measuredRows. Their memory size and compression ratio therefore
// approximate those of the table's rows.
func (s *rowSample) synthesizeRows(columns []schema.Column) source.Sample {
	sample := source.Sample{RowCount: len(s.measuredRows), Columns: map[string]schema.Vector{}}
	remainingBytes := int64(maxSyntheticBytes)
	for i, column := range columns {
		var totalBytes int64
		for _, row := range s.measuredRows {
			totalBytes += row[i].length
		}
		if column.Type.Kind == schema.Other || totalBytes > remainingBytes {
			sample.OtherBytes += float64(totalBytes) / float64(max(sample.RowCount, 1))
			continue
		}
		remainingBytes -= totalBytes
		values := schema.Vector{Type: column.Type}
		for _, row := range s.measuredRows {
			row[i].appendSyntheticValue(&values, i)
		}
		sample.Columns[column.Name] = values
	}
	return sample
}

// appendSyntheticValue appends a pseudorandom value to vector. The generator is seeded with
// d.tag and the column index column, so equal values in one column remain equal.
func (d valueDescriptor) appendSyntheticValue(vector *schema.Vector, column int) {
	random := rand.New(rand.NewPCG(d.tag, uint64(column)))
	digits := d.length
	switch vector.Type.Kind {
	case schema.Text, schema.Binary:
		var text []byte
		for int64(len(text)) < d.length {
			text = binary.LittleEndian.AppendUint64(text, random.Uint64())
		}
		vector.Append(schema.Value{Text: string(text[:d.length]), Null: d.null})
		return
	case schema.Bool:
		digits = 1
	case schema.Date:
		digits = 4
	}
	vector.Int64s = append(vector.Int64s, random.Int64N(int64(math.Pow10(int(min(digits, 18))))))
	vector.Null = append(vector.Null, d.null)
}

// rowIndexSQL is the SQL expression for the index of a row in its partition.
const rowIndexSQL = "(monotonically_increasing_id() & 4294967295)"

// buildRowSampleSQL returns a query for the first rowCount rows. Each result row is one string
// of space-separated fields, followed by formatShuffledRow if withShuffledRow is true.
//
// The first field is the key hash, with the prefix "-" if a key column is NULL, or else "!" if
// formatSlowHashPredicate is true. The second is the total length of the row's text and binary
// values. In every stride-th row, LENGTH:TAG follows for each column, or "-" for NULL. TAG is a
// 32-bit hash that is salted with the SQL expression salt, so it discloses only whether two
// values are equal.
func (k relationKey) buildRowSampleSQL(rowCount, stride int, salt string, withShuffledRow bool) string {
	descriptors := makeNumberedNames("c", len(k.tableColumns))
	texts := []string{"''"}
	for i, column := range descriptors {
		text := "CAST(" + column + " AS STRING)"
		descriptors[i] = fmt.Sprintf("coalesce(concat(octet_length(%[1]s), ':', hex(xxhash64(salt, %[1]s) & 4294967295)), '-')", text)
		if spark.IsVariableLength(k.tableColumns[i].Type) {
			texts = append(texts, text)
		}
	}
	values := k.formatKeyValues()
	isInteger := make([]string, len(values))
	for i, value := range values {
		isInteger[i] = formatIntegerPredicate(value, k.keyTypes[i])
	}
	selectList := fmt.Sprintf(`concat_ws(' ', concat(IF(%s, '-', IF(%s, '!', '')), hex(%s)), octet_length(concat_ws('', %s)),
  IF(%s %% %d = 0, concat_ws(' ', %s), NULL))`, formatAnyNullPredicate(values), formatSlowHashPredicate(values, k.keyTypes),
		formatKeyHash(values, isInteger, k.keyTypes), strings.Join(texts, ", "), rowIndexSQL, stride, strings.Join(descriptors, ", "))
	if withShuffledRow {
		selectList += ",\n  " + k.formatShuffledRow()
	}
	return fmt.Sprintf("SELECT %s\nFROM (SELECT *, %s AS salt FROM %s) AS t LIMIT %d", selectList, salt, k.formatRelation(), rowCount)
}
