package sparksql_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
)

// queryKind identifies one of the queries that the package sends.
type queryKind string

const (
	schemaQuery     queryKind = "schema"
	rowSample       queryKind = "row sample"
	explainQuery    queryKind = "explain"
	exactCount      queryKind = "exact count"
	bucketHistogram queryKind = "bucket histogram"
	bucketFilter    queryKind = "bucket filter"
	aggregated      queryKind = "aggregated counts"
	nonInteger      queryKind = "non-integer example"
)

// queryMarkers maps each queryKind to a SQL substring that occurs only in queries of that
// kind.
var queryMarkers = map[queryKind]string{
	schemaQuery: "DESCRIBE QUERY", rowSample: "AS salt", explainQuery: "EXPLAIN ", exactCount: "max(octet_length(entry))",
	bucketHistogram: "GROUP BY 1))", bucketFilter: "getbit(", aggregated: "WITH counted", nonInteger: "SELECT base64(substr(",
}

const (
	parquetScanPlan = "== Physical Plan ==\n*(1) ColumnarToRow\n+- FileScan parquet [c0#1]\n"
	csvScanPlan     = "== Physical Plan ==\nFileScan csv [c0#1]\n"
)

// fakeSession computes in Go the result that Spark would return for each query, on a table
// whose columns form one key. It extracts only thresholds, hashes and bitmaps from the SQL.
// The tests in test/cluster execute the SQL on Spark.
type fakeSession struct {
	types []schema.Type
	rows  []sketch.Key
	// physicalPlan is the result of EXPLAIN.
	physicalPlan string
	// overrides maps a queryKind to the rows to return instead of the computed result.
	overrides map[queryKind][][]string
	// afterQuery, if set, is called once each result has been computed.
	afterQuery func(queryKind)

	// fullScans records the queryKind of each full table scan. statements records the SQL of
	// every query.
	fullScans  []queryKind
	statements []string
}

func (s *fakeSession) runQuery(_ context.Context, sql string) ([][]string, error) {
	kind := classifyQuery(sql)
	s.statements = append(s.statements, sql)
	if slices.Contains([]queryKind{exactCount, bucketHistogram, bucketFilter, aggregated}, kind) {
		s.fullScans = append(s.fullScans, kind)
	}
	if s.afterQuery != nil {
		defer s.afterQuery(kind)
	}
	if rows, ok := s.overrides[kind]; ok {
		return rows, nil
	}
	switch kind {
	case schemaQuery:
		return s.describeColumns(), nil
	case rowSample:
		return s.sampleRows(), nil
	case explainQuery:
		return [][]string{{s.physicalPlan}}, nil
	case exactCount:
		return [][]string{s.computeExactCount()}, nil
	case bucketHistogram:
		return [][]string{s.computeBucketHistogram()}, nil
	case bucketFilter:
		return [][]string{s.computeBucketFilter(sql)}, nil
	case aggregated:
		return [][]string{s.computeAggregatedCounts(sql)}, nil
	}
	return nil, fmt.Errorf("no result for the query %.80q", sql)
}

func classifyQuery(sql string) queryKind {
	for kind, marker := range queryMarkers {
		if strings.Contains(sql, marker) {
			return kind
		}
	}
	return ""
}

func (s *fakeSession) listColumnNames() []string {
	return []string{"a", "b"}[:len(s.types)]
}

func (s *fakeSession) describeColumns() (rows [][]string) {
	for i, name := range s.listColumnNames() {
		rows = append(rows, []string{name, s.types[i].String(), ""})
	}
	return rows
}

func (s *fakeSession) sampleRows() (rows [][]string) {
	const sampleRowCount, stride = 8192, 8
	for i, key := range s.rows[:min(len(s.rows), sampleRowCount)] {
		fields := []string{strconv.FormatUint(key.Hash(s.types), 16), "0"}
		if key.HasNull() {
			fields[0] = "-" + fields[0]
		}
		for _, value := range key {
			switch {
			case i%stride != 0:
			case value.Null:
				fields = append(fields, "-")
			default:
				fields = append(fields, fmt.Sprintf("%d:%X", len(value.Text), uint16(key.Hash(s.types))))
			}
		}
		rows = append(rows, []string{strings.Join(fields, " ")})
	}
	return rows
}

// keyCount is a distinct key and its exact row count.
type keyCount struct {
	key      sketch.Key
	hash     uint64
	rowCount int64
}

// countKeys returns each distinct key whose HasNull result equals hasNull, with its row count,
// and the sum of those row counts.
func (s *fakeSession) countKeys(hasNull bool) (counts []keyCount, totalRows int64) {
	indexes := map[uint64]int{}
	for _, key := range s.rows {
		if key.HasNull() != hasNull {
			continue
		}
		hash := key.Hash(s.types)
		if _, ok := indexes[hash]; !ok {
			indexes[hash] = len(counts)
			counts = append(counts, keyCount{key: key, hash: hash})
		}
		counts[indexes[hash]].rowCount++
		totalRows++
	}
	return counts, totalRows
}

func (s *fakeSession) computeExactCount() []string {
	var entries []string
	for _, hasNull := range []bool{false, true} {
		counts, _ := s.countKeys(hasNull)
		for _, c := range counts {
			entries = append(entries, fmt.Sprintf("%d:%s", c.rowCount, encodeValues(c.key)))
		}
	}
	return []string{strings.Join(entries, " ")}
}

func (s *fakeSession) computeBucketHistogram() []string {
	counts, totalRows := s.countKeys(false)
	var entries []string
	for _, bucket := range groupByBucket(counts) {
		entries = append(entries, fmt.Sprintf("%s:%d", encodeRegister(bucket.hash), bucket.rowCount))
	}
	return []string{fmt.Sprint(int64(len(s.rows)) - totalRows), s.computeNonIntegerMask(), strings.Join(entries, " ")}
}

func (s *fakeSession) computeBucketFilter(sql string) []string {
	bitmap := findIntegers(sql, `split\('([\d ]+)'`)
	counts, _ := s.countKeys(false)
	var selected []keyCount
	var selectedRows int64
	for _, c := range counts {
		if bucket := c.hash >> 48; bitmap[bucket/32]>>(bucket%32)&1 == 1 {
			selected = append(selected, c)
			selectedRows += c.rowCount
		}
	}
	heavyThreshold := findIntegers(sql, `WHEN n > (\d+)L`)[0]
	sampleThreshold := findIntegers(sql, `\(h, 16\) < (\d+)L`)[0]
	list, unlisted := encodeKeyList(sql, selected, heavyThreshold, uint64(sampleThreshold))
	return []string{fmt.Sprint(selectedRows), list, fmt.Sprint(findMaxRowCount(unlisted))}
}

func (s *fakeSession) computeAggregatedCounts(sql string) []string {
	const targetSampleSize = sketch.SampleSize * 17 / 16
	hasNull := strings.Contains(sql, "false AS other")
	counts, totalRows := s.countKeys(hasNull)
	excludedRows := int64(len(s.rows)) - totalRows
	if hasNull {
		excludedRows = 0
	}
	sampleThreshold := uint64(float64(1<<48) * targetSampleSize / float64(max(len(counts), targetSampleSize)))
	list, unlisted := encodeKeyList(sql, counts, totalRows/int64(sketch.HeavyDivisor), sampleThreshold)
	result := []string{fmt.Sprint(totalRows), fmt.Sprint(excludedRows), s.computeNonIntegerMask(), list}
	if len(unlisted) == 0 {
		return append(result, "", "", "")
	}
	var registers []string
	minHash := uint64(math.MaxUint64)
	for _, bucket := range groupByBucket(unlisted) {
		registers = append(registers, encodeRegister(bucket.hash))
		minHash = min(minHash, bucket.hash)
	}
	return append(result, fmt.Sprint(findMaxRowCount(unlisted)), fmt.Sprintf("%X", minHash), strings.Join(registers, " "))
}

func (s *fakeSession) computeNonIntegerMask() string {
	mask := 0
	for _, key := range s.rows {
		for i, value := range key {
			if _, err := strconv.ParseInt(value.Text, 10, 64); err != nil && !value.Null {
				mask |= 1 << i
			}
		}
	}
	return strconv.Itoa(mask)
}

// groupByBucket groups counts by the top 16 bits of the hash, and returns the smallest hash
// and the total row count of each bucket.
func groupByBucket(counts []keyCount) map[uint64]keyCount {
	buckets := map[uint64]keyCount{}
	for _, c := range counts {
		if previous, ok := buckets[c.hash>>48]; ok {
			c = keyCount{hash: min(c.hash, previous.hash), rowCount: c.rowCount + previous.rowCount}
		}
		buckets[c.hash>>48] = c
	}
	return buckets
}

func findMaxRowCount(counts []keyCount) (maxRowCount int64) {
	for _, c := range counts {
		maxRowCount = max(maxRowCount, c.rowCount)
	}
	return maxRowCount
}

// encodeKeyList encodes the keys in counts that exceed heavyThreshold, hash below
// sampleThreshold or are in the IN list of sql. It returns the remaining keys as unlisted.
func encodeKeyList(sql string, counts []keyCount, heavyThreshold int64, sampleThreshold uint64) (list string, unlisted []keyCount) {
	exactCountKeys := findIntegers(sql, `h IN \(([^)]+)\)`)
	var entries []string
	for _, c := range counts {
		switch {
		case c.rowCount > heavyThreshold:
			entries = append(entries, fmt.Sprintf("%X:%d:%s", c.hash, c.rowCount, encodeValues(c.key)))
		case c.hash>>16 < sampleThreshold || slices.Contains(exactCountKeys, int64(c.hash)):
			entries = append(entries, fmt.Sprintf("%X:%d", c.hash, c.rowCount))
		default:
			unlisted = append(unlisted, c)
		}
	}
	return strings.Join(entries, " "), unlisted
}

func encodeValues(key sketch.Key) string {
	fields := make([]string, len(key))
	for i, value := range key {
		fields[i] = base64.StdEncoding.EncodeToString([]byte(value.Text))
		if value.Null {
			fields[i] = "-"
		}
	}
	return strings.Join(fields, ":")
}

func encodeRegister(hash uint64) string {
	return fmt.Sprintf("%X", 64*(hash>>48)+uint64(bits.Len64(hash&(1<<48-1))))
}

var integerPattern = regexp.MustCompile(`-?\d+`)

// findIntegers returns the integers in the first group of pattern's first match in sql.
func findIntegers(sql, pattern string) (integers []int64) {
	match := regexp.MustCompile(pattern).FindStringSubmatch(sql)
	if match == nil {
		return nil
	}
	for _, text := range integerPattern.FindAllString(match[1], -1) {
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			panic(err)
		}
		integers = append(integers, n)
	}
	return integers
}
