package sparksql_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/profiler/sparksql"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/stats"
)

var (
	bigintType = schema.NewIntType(64, true)
	stringType = schema.Type{Kind: schema.Text}
)

// generator returns the key value of the row at index row. A negative value represents NULL.
type generator func(row int) int

// newSession returns a fakeSession on a Parquet table of rowCount rows, with one BIGINT column
// for each of generators.
func newSession(rowCount int, generators ...generator) *fakeSession {
	s := &fakeSession{types: slices.Repeat([]schema.Type{bigintType}, len(generators)), physicalPlan: parquetScanPlan}
	for row := range rowCount {
		key := make(sketch.Key, len(generators))
		for i, generate := range generators {
			if n := generate(row); n < 0 {
				key[i].Null = true
			} else {
				key[i].Text = strconv.Itoa(n)
			}
		}
		s.rows = append(s.rows, key)
	}
	return s
}

// generateFewKeys is a generator that cycles through NULL and the keys 0 to 11.
func generateFewKeys(row int) int { return row%13 - 1 }

// generateUniformTail is a generator that returns NULL for 10% of the rows, the hot key 0 for
// 10%, and otherwise the unique key row.
func generateUniformTail(row int) int {
	if row%10 < 2 {
		return row%10 - 1
	}
	return row
}

// generateSortedPairKey is a generator that returns each key for two adjacent rows, so that the
// row sample is classified as unknownDistribution.
func generateSortedPairKey(row int) int { return row/2 - 1 }

func newZipfGenerator() generator {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 1e9)
	return func(int) int { return int(zipf.Uint64()) }
}

func (s *fakeSession) profileKey(t *testing.T, exactCountKeys ...uint64) (*stats.Profile, error) {
	t.Helper()
	table, err := sparksql.OpenTable(t.Context(), sparksql.Querier(s.runQuery), "`orders`", stats.Origin{}, nil)
	if err != nil {
		return nil, err
	}
	return table.Profile(t.Context(), profiler.Key{Columns: s.listColumnNames(), ExactCountKeys: exactCountKeys})
}

// assertProfile profiles the table of s and returns the profile. It checks that s.fullScans
// equals expectedScans, and that the profile's bounds contain the exact counts.
func assertProfile(t *testing.T, s *fakeSession, expectedScans ...queryKind) *stats.Profile {
	t.Helper()
	exactCountKeys := []uint64{1} // a hash that no key in the table has
	if len(s.rows) > 0 {
		exactCountKeys = append(exactCountKeys, s.rows[len(s.rows)-1].Hash(s.types))
	}
	profile, err := s.profileKey(t, exactCountKeys...)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(s.fullScans, expectedScans) {
		t.Errorf("scans = %q, expected %q", s.fullScans, expectedScans)
	}
	rowCounts := map[uint64]int64{}
	for hasNull, frequencies := range map[bool]*sketch.FrequencySketch{false: profile.Summary.NonNullKeys(), true: profile.Summary.NullKeys()} {
		counts, totalRows := s.countKeys(hasNull)
		assertFrequencies(t, frequencies, counts, totalRows)
		for _, c := range counts {
			rowCounts[c.hash] = c.rowCount
		}
	}
	for _, hash := range exactCountKeys {
		if actual, ok := profile.Summary.GetExactCount(hash); !ok || actual != rowCounts[hash] {
			t.Errorf("GetExactCount(%x) = %d, %t, expected %d", hash, actual, ok, rowCounts[hash])
		}
	}
	return profile
}

func assertFrequencies(t *testing.T, actual *sketch.FrequencySketch, expected []keyCount, totalRows int64) {
	t.Helper()
	if actual.RowCount() != totalRows {
		t.Errorf("RowCount = %d, expected %d", actual.RowCount(), totalRows)
	}
	if distinct := actual.EstimateDistinctCount(); math.Abs(float64(distinct)-float64(len(expected))) > 0.02*float64(len(expected)) {
		t.Errorf("EstimateDistinct = %d, expected %d within 2%%", distinct, len(expected))
	}
	for _, c := range expected {
		bounds := actual.GetCount(c.hash)
		if c.rowCount < bounds.Min || c.rowCount > bounds.Max {
			t.Fatalf("key %v has %d rows, outside the bounds %+v", c.key, c.rowCount, bounds)
		}
		isHot := float64(c.rowCount) >= sketch.MinShare*float64(totalRows)
		if isHot && (bounds.Min != bounds.Max || !slices.Equal(actual.GetValue(c.hash), c.key)) {
			t.Fatalf("hot key %v has the value %v and the bounds %+v, expected an exact count", c.key, actual.GetValue(c.hash), bounds)
		}
	}
}

func TestProfileSelectsMethodAndMatchesExactCounts(t *testing.T) {
	twoPasses := []queryKind{bucketHistogram, bucketFilter}
	for _, c := range []struct {
		name          string
		rowCount      int
		generators    []generator
		physicalPlan  string
		expectedScans []queryKind
	}{
		{"empty table", 0, []generator{generateFewKeys}, csvScanPlan, []queryKind{exactCount}},
		{"table smaller than the sample", 1000, []generator{generateUniformTail}, csvScanPlan, []queryKind{exactCount}},
		{"few keys", 50_000, []generator{generateFewKeys}, csvScanPlan, []queryKind{exactCount}},
		{"flat tail", 80_000, []generator{generateUniformTail}, csvScanPlan, twoPasses},
		{"flat tail with every key listed", 10_000, []generator{generateUniformTail}, csvScanPlan, twoPasses},
		{"long tail in Parquet", 100_000, []generator{newZipfGenerator()}, parquetScanPlan, twoPasses},
		{"long tail in CSV", 100_000, []generator{newZipfGenerator()}, csvScanPlan, []queryKind{aggregated}},
		{"unknown distribution", 80_000, []generator{generateSortedPairKey}, parquetScanPlan, []queryKind{aggregated}},
		{"composite key with NULLs", 80_000, []generator{generateUniformTail, generateFewKeys}, csvScanPlan, append(twoPasses, aggregated)},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSession(c.rowCount, c.generators...)
			s.physicalPlan = c.physicalPlan
			assertProfile(t, s, c.expectedScans...)
		})
	}
}

func TestOversizedExactCountFallsBackToAggregatedCounts(t *testing.T) {
	s := newSession(20_000, generateFewKeys)
	s.overrides = map[queryKind][][]string{exactCount: {{"too long"}}}
	assertProfile(t, s, exactCount, aggregated)
}

func TestInputChangeBetweenPassesFallsBackToAggregatedCounts(t *testing.T) {
	s := newSession(40_000, generateUniformTail)
	s.afterQuery = func(kind queryKind) {
		if kind == bucketHistogram {
			s.rows = s.rows[100:]
		}
	}
	assertProfile(t, s, bucketHistogram, bucketFilter, aggregated)
}

func TestProfileFindsNonIntegerExample(t *testing.T) {
	for name, c := range map[string]struct {
		rowCount  int
		overrides map[queryKind][][]string
	}{
		"heavy key requires no query": {rowCount: 100},
		"rare key requires a query":   {rowCount: 1, overrides: map[queryKind][][]string{nonInteger: {{"bi9h"}}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSession(80_000, generateSortedPairKey)
			s.types[0] = stringType
			s.rows = append(s.rows, slices.Repeat([]sketch.Key{{{Text: "n/a"}}}, c.rowCount)...)
			s.overrides = c.overrides
			if example, found := assertProfile(t, s, aggregated).Summary.FindNonIntegerValue(0); !found || example != "n/a" {
				t.Errorf(`FindNonInteger = %q, %t, expected "n/a"`, example, found)
			}
		})
	}
}

func TestProfileEstimatesRowSizeFromValueLengths(t *testing.T) {
	s := &fakeSession{types: []schema.Type{stringType}}
	for row := range 1000 {
		s.rows = append(s.rows, sketch.Key{{Text: fmt.Sprintf("k%035d", row)}})
	}
	// An UnsafeRow has an 8-byte NULL bitmap, an 8-byte slot for the column, and the 36-byte
	// string padded to 40 bytes.
	const expected = 8 + 8 + 40
	if actual := assertProfile(t, s, exactCount).RowSize.Memory; actual != expected {
		t.Errorf("row size = %g, expected %d", actual, expected)
	}
}

func TestProfileRejectsMalformedResults(t *testing.T) {
	sessions := map[queryKind]*fakeSession{
		schemaQuery: newSession(10, generateFewKeys), rowSample: newSession(10, generateFewKeys), exactCount: newSession(10, generateFewKeys),
		bucketHistogram: newSession(10_000, generateUniformTail), bucketFilter: newSession(10_000, generateUniformTail),
		aggregated: newSession(10_000, generateSortedPairKey),
	}
	hashOfSeven := fmt.Sprintf("%X", sketch.Key{{Text: "7"}}.Hash([]schema.Type{bigintType}))
	for _, c := range []struct {
		kind            queryKind
		row             []string
		expectedCode    errcode.Code
		expectedMessage string
	}{
		{schemaQuery, []string{"a"}, errcode.Invalid, "column count is 1, expected at least 2"},
		{rowSample, []string{"1 0 2:A 2:B"}, errcode.Invalid, "field count is 4, expected 2 or 3"},
		{rowSample, []string{"1 0 2:XYZ"}, errcode.Invalid, `"XYZ" is not a hexadecimal number`},
		{exactCount, nil, errcode.Invalid, "row count is 0, expected 1"},
		{exactCount, []string{"", ""}, errcode.Invalid, "column count is 2, expected 1"},
		{exactCount, []string{"-1:Nw=="}, errcode.Invalid, `"-1" is not a count`},
		{exactCount, []string{"1:Nw==:Nw=="}, errcode.Invalid, "key value count is 2, expected 1"},
		{exactCount, []string{"1:???"}, errcode.Invalid, "base64"},
		{exactCount, []string{"1:" + strings.Repeat("AAAA", sketch.MaxValueBytes)}, errcode.Limit, "bytes"},
		{bucketHistogram, []string{"0", "0", "40"}, errcode.Invalid, `"" is not a count`},
		{bucketHistogram, []string{"0", "0", "40:9223372036854775807 80:9223372036854775807"}, errcode.Invalid, "row total exceeds"},
		{bucketFilter, []string{"many", "", "0"}, errcode.Invalid, `"many" is not a count`},
		{aggregated, []string{"5", "0", "0", "ABC", "", "", ""}, errcode.Invalid, "field count is 1, expected at least 2"},
		{aggregated, []string{"5", "0", "0", "ABC:5:Nw==", "", "", ""}, errcode.Internal, "hash"},
		{aggregated, []string{"5", "0", "0", "too long", "", "", ""}, errcode.Limit, "too long"},
		{aggregated, []string{"5", "0", "0", hashOfSeven + ":6:Nw==", "", "", ""}, errcode.Refused, "cache the input"},
	} {
		t.Run(string(c.kind)+"/"+c.expectedMessage, func(t *testing.T) {
			s := sessions[c.kind]
			s.overrides = map[queryKind][][]string{c.kind: {c.row}}
			if c.row == nil {
				s.overrides[c.kind] = nil
			}
			_, err := s.profileKey(t)
			if err == nil || errcode.ClassifyError(err) != c.expectedCode || !strings.Contains(err.Error(), c.expectedMessage) {
				t.Errorf("error = %v with code %d, expected %q with code %d", err, errcode.ClassifyError(err), c.expectedMessage, c.expectedCode)
			}
		})
	}
}

func TestProfileReturnsSessionErrors(t *testing.T) {
	errLost := errors.New("connection lost")
	for _, kind := range []queryKind{rowSample, explainQuery, bucketHistogram, bucketFilter} {
		s := newSession(10_000, newZipfGenerator())
		runFailingQuery := func(ctx context.Context, sql string) ([][]string, error) {
			if classifyQuery(sql) == kind {
				return nil, errLost
			}
			return s.runQuery(ctx, sql)
		}
		table, err := sparksql.OpenTable(t.Context(), sparksql.Querier(runFailingQuery), "`orders`", stats.Origin{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := table.Profile(t.Context(), profiler.Key{Columns: []string{"a"}}); !errors.Is(err, errLost) {
			t.Errorf("%s: error = %v, expected %v", kind, err, errLost)
		}
	}
}

// The query sequence must be deterministic, because a client that runs the queries itself
// replays earlier results in each request.
func TestProfileSendsDeterministicQueries(t *testing.T) {
	var statements [2][]string
	for i, exactCountKeys := range [][]uint64{{1, 2}, {2, 1}} {
		s := newSession(30_000, generateUniformTail)
		if _, err := s.profileKey(t, exactCountKeys...); err != nil {
			t.Fatal(err)
		}
		statements[i] = s.statements
	}
	if !slices.Equal(statements[0], statements[1]) {
		t.Error("two profiles of one table sent different queries")
	}
}

func TestOpenTableDescribesOnlyRequiredStructs(t *testing.T) {
	results := map[string][][]string{
		"DESCRIBE QUERY SELECT * FROM `orders`": {
			{"tags", "map<string,int>"}, {"Customer", "struct<id:bigint>"}, {"wide", "struct<a:int,... 30 more fields>"},
		},
		"DESCRIBE QUERY SELECT s.* FROM (SELECT t.c1 AS s FROM `orders` AS t(c0, c1, c2))": {{"id", "bigint"}},
	}
	runQuery := func(_ context.Context, sql string) ([][]string, error) {
		if rows, ok := results[sql]; ok {
			return rows, nil
		}
		return nil, fmt.Errorf("unexpected query %q", sql)
	}
	table, err := sparksql.OpenTable(t.Context(), sparksql.Querier(runQuery), "`orders`", stats.Origin{}, []string{"customer.id"})
	if err != nil {
		t.Fatal(err)
	}
	expected := []schema.Column{
		{Name: "tags", Unhashable: true}, {Name: "Customer"}, {Name: "wide", Unhashable: true},
		{Name: "Customer.id", Path: []string{"Customer", "id"}, Type: bigintType},
	}
	if diff := cmp.Diff(expected, slices.Concat(table.Columns, table.Fields)); diff != "" {
		t.Errorf("columns differ (-expected +actual):\n%s", diff)
	}
}
