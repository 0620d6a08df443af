//go:build integration

package cluster_test

import (
	"context"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/profiler/sparksql"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
	"github.com/unskew/unskew/stats"
)

// profileFixture contains one Parquet table, which the local profiler reads from directory
// and Spark reads as relation.
type profileFixture struct {
	session
	directory, relation string
	// forcedMethod, if set, is the counting method that recordQuery forces on a small table:
	// "exact", "filter" or "aggregated".
	forcedMethod string
	// scans lists the queryMarkers key of each full scan in the last profileKeyOnSpark call, and
	// resultBytes is the total size of that call's query results.
	scans       []string
	resultBytes int
}

// queryMarkers maps the name of each full-scan query to a SQL substring that identifies it.
var queryMarkers = map[string]string{"exact": "max(octet_length(entry))", "aggregated": "WITH counted", "histogram": "GROUP BY 1))", "filter": "getbit("}

func newProfileFixture(t *testing.T, query string) *profileFixture {
	p := &profileFixture{session: newSession(t), directory: t.TempDir()}
	p.relation = p.writeParquet(p.directory, query)
	return p
}

func (p *profileFixture) profileKeyLocally(t *testing.T, key profiler.Key) *stats.Profile {
	table := testutil.Must(resolve.Open(t.Context(), p.directory, source.Options{RequiredColumns: key.Columns}))
	defer table.Close()
	return testutil.Must(profiler.ProfileTable(t.Context(), table, profiler.Request{Keys: []profiler.Key{key}})).Profiles[0]
}

func (p *profileFixture) profileKeyOnSpark(t *testing.T, key profiler.Key) (*stats.Profile, error) {
	p.scans = nil
	p.resultBytes = 0
	return testutil.Must(sparksql.OpenTable(t.Context(), sparksql.Querier(p.recordQuery), p.relation, stats.Origin{}, key.Columns)).Profile(t.Context(), key)
}

func (p *profileFixture) recordQuery(ctx context.Context, sql string) ([][]string, error) {
	for method, marker := range queryMarkers {
		if strings.Contains(sql, marker) {
			p.scans = append(p.scans, method)
		}
	}
	rows, err := p.Query(ctx, sql)
	p.resultBytes += len(fmt.Sprint(rows))
	if p.forcedMethod != "" && p.forcedMethod != "exact" && strings.Contains(sql, "AS salt") {
		// Pad the row sample to 8,192 rows to force p.forcedMethod. A single repeated hash selects
		// aggregated counts, and distinct hashes select the bucket filter.
		for i := len(rows); i < 8192; i++ {
			rows = append(rows, []string{map[string]string{"aggregated": "0", "filter": fmt.Sprintf("%x", i)}[p.forcedMethod] + " 0"})
		}
	}
	return rows, err
}

func (p *profileFixture) assertScans(t *testing.T, expected string) {
	t.Helper()
	if actual := strings.Join(p.scans, " "); actual != expected {
		t.Errorf("scans = %q, expected %q", actual, expected)
	}
}

// assertProfilesMatch profiles key locally and on Spark, and returns both profiles. It checks
// that their schemas, counts, KMV samples and hot keys are equal, and that their in-memory row
// sizes differ by at most 25%.
func (p *profileFixture) assertProfilesMatch(t *testing.T, key profiler.Key) (local, remote *stats.Profile) {
	t.Helper()
	local = p.profileKeyLocally(t, key)
	remote = testutil.Must(p.profileKeyOnSpark(t, key))
	assertEqual := func(description string, a, b any) {
		t.Helper()
		if !reflect.DeepEqual(a, b) {
			t.Errorf("%s:\n locally  %.600s\n on Spark %.600s", description, fmt.Sprint(a), fmt.Sprint(b))
		}
	}
	assertEqual("key", local.Key, remote.Key)
	assertEqual("columns", local.Columns, remote.Columns)
	for _, getSketch := range []func(*sketch.Summary) *sketch.FrequencySketch{(*sketch.Summary).NonNullKeys, (*sketch.Summary).NullKeys} {
		a, b := getSketch(local.Summary), getSketch(remote.Summary)
		assertEqual("rows", a.RowCount(), b.RowCount())
		assertEqual("exact", a.IsExact(), b.IsExact())
		assertEqual("distinct keys", a.EstimateDistinctCount(), b.EstimateDistinctCount())
		assertEqual("sample", a.BuildKMVSample(), b.BuildKMVSample())
		for _, hot := range a.ListHeavyHitters(sketch.ComputeHotThreshold(sketch.MinShare, a.RowCount())) {
			if actual := b.GetCount(hot.Hash); actual.Min > hot.Max || actual.Max < hot.Min {
				t.Errorf("key %v has %v rows locally and %v on Spark", hot.Key, hot.Count, actual)
			}
		}
		if a.IsExact() {
			assertEqual("heavy keys", a.ListHeavyHitters(a.RowCount()/10000), b.ListHeavyHitters(a.RowCount()/10000))
		}
	}
	listHotKeys := func(s *sketch.Summary) (keys []sketch.Key) {
		for _, hot := range s.ListHotKeys(stats.DefaultMinShare) {
			keys = append(keys, hot.Key)
		}
		return keys
	}
	assertEqual("hot keys", listHotKeys(local.Summary), listHotKeys(remote.Summary))
	for i := range local.Key {
		_, a := local.Summary.FindNonIntegerValue(i)
		_, b := remote.Summary.FindNonIntegerValue(i)
		assertEqual("has non-integer text", a, b)
	}
	for _, hash := range key.ExactCountKeys {
		assertEqual("exact count", fmt.Sprint(local.Summary.GetExactCount(hash)), fmt.Sprint(remote.Summary.GetExactCount(hash)))
	}
	if ratio := remote.RowSize.Memory / local.RowSize.Memory; math.Abs(ratio-1) > 0.25 {
		t.Errorf("a row has %+v bytes locally and %+v on Spark", local.RowSize, remote.RowSize)
	}
	if p.resultBytes > sparksql.MaxResultBytes {
		t.Errorf("result size = %d bytes, expected at most %d", p.resultBytes, sparksql.MaxResultBytes)
	}
	encoded := testutil.Must(remote.MarshalBinary())
	if err := new(stats.Profile).UnmarshalBinary(encoded); err != nil {
		t.Error(err)
	}
	return local, remote
}

// keyTypeCases lists a column name and SQL literals for each key type. The first literal is
// the column's hot key.
var keyTypeCases = []struct{ name, values string }{
	{"tiny", "1Y, -128Y, 0Y"},
	{"long", "9007199254740993L, -9223372036854775808L, 0L"},
	{"text", `'é', '7', '007', '-0', '-7', '+7', '7\n', ' 7', '', '9223372036854775808', '-9223372036854775808', repeat('long ', 30)`},
	{"digits", "'12', '0', '-3'"},
	{"edges", "'9223372036854775807', '-9223372036854775809', '-', '0', '00', '99999999999999999999', '1e3'"},
	{"bytes", "X'FF00', X'37', X''"},
	{"money", "12.50, 7.00, 0.00, -0.05, 100.00"},
	{"fine", "0.0000001200BD, -0.0000000001BD, 0.0000000000BD, 1234567890123456789012345678.5000000000BD, 7.0000000000BD, 1e20BD"},
	{"fraction", "CAST(0.5 AS DECIMAL(38,38)), CAST(0 AS DECIMAL(38,38)), CAST(1e-38BD AS DECIMAL(38,38))"},
	{"wide", "99999999999999999999999BD, 10BD, 9223372036854775807BD, 9223372036854775808BD, -9223372036854775808BD, -9223372036854775809BD"},
	{"day", "DATE'2024-02-29', DATE'0001-01-01', DATE'9999-12-31'"},
	{"instant", "TIMESTAMP'2024-11-03 05:30:00.25Z', TIMESTAMP'2024-11-03 06:30:00.25Z', TIMESTAMP'1969-12-31 23:59:59.999999Z'"},
	{"local", "TIMESTAMP_NTZ'2024-03-10 02:30:00', TIMESTAMP_NTZ'2024-03-10 03:30:00', TIMESTAMP_NTZ'1500-01-01 00:00:00'"},
	{"flag", "true, false"},
	{"double", "0.1D, 0D, -0.0D, double('NaN'), double('-Infinity'), 1e300D"},
	{"float", "0.1F, float('NaN'), -0.0F"},
}

func TestSparkProfileMatchesLocalForEveryKeyType(t *testing.T) {
	columns := []string{"named_struct('a b', CAST(id % 3 AS INT)) AS s", "map(id, 1) AS m"}
	var names []string
	for i, c := range keyTypeCases {
		columns = append(columns, fmt.Sprintf("get(array(%s), CAST(IF(id %% 2 = 0, 0, pmod(hash(id, %d), 14)) AS INT)) AS %s", c.values, i, c.name))
		names = append(names, c.name)
	}
	p := newProfileFixture(t, "SELECT 1")
	p.runSQL("SET spark.sql.parquet.datetimeRebaseModeInWrite = CORRECTED")
	p.runSQL("SET spark.sql.codegen.wholeStage = false")
	p.writeParquet(p.directory, "SELECT "+strings.Join(columns, ", ")+" FROM range(0, 3000, 1, 2)")
	otherSide := p.profileKeyLocally(t, profiler.Key{Columns: names})

	for method, expectedScans := range map[string]string{"exact": "exact", "filter": "histogram filter", "aggregated": "aggregated"} {
		p.forcedMethod = method
		p.runSQL("SET spark.sql.ansi.enabled = true")
		for _, name := range append(names, "s.a b") {
			t.Run(method+"/"+name, func(t *testing.T) {
				local, remote := p.assertProfilesMatch(t, profiler.Key{Columns: []string{name}, ExactCountKeys: []uint64{sketch.NullHash, 1}})
				p.assertScans(t, expectedScans)
				assertSameVerdicts(t, local, remote, local)
			})
		}
		p.runSQL("SET spark.sql.ansi.enabled = false")
		t.Run(method+"/all together, without ANSI", func(t *testing.T) {
			local, remote := p.assertProfilesMatch(t, profiler.Key{Columns: names})
			assertSameVerdicts(t, local, remote, otherSide)
		})
		t.Run(method+"/as another type", func(t *testing.T) {
			p.assertProfilesMatch(t, profiler.Key{Columns: []string{"digits", "money"}, As: []schema.Kind{schema.Int, schema.Text}})
			_, err := p.profileKeyOnSpark(t, profiler.Key{Columns: []string{"text"}, As: []schema.Kind{schema.Int}})
			if errcode.ClassifyError(err) != errcode.Invalid || !strings.Contains(err.Error(), "not an integer") {
				t.Errorf("error = %v, expected Invalid with \"not an integer\"", err)
			}
		})
	}
}

// assertSameVerdicts checks that local and remote produce the same verdict when joined to
// otherSide, for several scales and join types. It returns the verdicts that occurred.
func assertSameVerdicts(t *testing.T, local, remote, otherSide *stats.Profile) map[advisor.Verdict]bool {
	t.Helper()
	reached := map[advisor.Verdict]bool{}
	for _, scale := range []float64{1, 100, 10_000} {
		for _, joinType := range []plan.JoinType{plan.Inner, plan.LeftOuter, plan.Full} {
			getVerdict := func(p *stats.Profile) advisor.Verdict {
				on := testutil.Must(plan.PairKeyColumns([2][]schema.Column{p.Key, otherSide.Key}, [2]*sketch.Summary{p.Summary, otherSide.Summary}, schema.Other))
				return testutil.Must(advisor.AdviseJoin(t.Context(), advisor.Request{Join: plan.Join{Type: joinType, On: on}, Then: "group-by",
					Inputs: [2]advisor.Input{{Name: "a", Profile: p, Scale: scale}, {Name: "b", Profile: otherSide, Scale: scale}}})).Verdict
			}
			a, b := getVerdict(local), getVerdict(remote)
			reached[a] = true
			if a != b {
				t.Errorf("a %s join at %g times the rows: %v locally and %v on Spark", joinType, scale, a, b)
			}
		}
	}
	return reached
}

func TestSparkProfileMatchesLocalForLongTails(t *testing.T) {
	p := newProfileFixture(t, `SELECT *, CAST(zipf AS STRING) AS digits FROM (SELECT id,
		IF(id % 10 = 0, -1, id) AS early,
		concat('k', IF(id > 1000000 AND id % 100 = 0, -1, id)) AS late,
		CAST(id % 100000 AS STRING) AS few,
		IF(id % 50 = 0, NULL, CAST(pow(5e6, pmod(hash(id), 1000000) / 1e6) AS BIGINT)) AS zipf,
		IF(id % 7 = 0, NULL, id % 2) AS half,
		pmod(hash(id), 20000) AS pool,
		IF(id % 600000 < 10000, id % 5, id) AS masked
		FROM range(0, 1200000, 1, 2))`)
	otherSide := p.profileKeyLocally(t, profiler.Key{Columns: []string{"id"}})
	var exactCountKeys []uint64
	for _, text := range []string{"1", "11", "99999", "1199999", "5000001"} {
		exactCountKeys = append(exactCountKeys, sketch.Key{{Text: text}}.Hash(otherSide.ListKeyTypes()))
	}
	reached := map[advisor.Verdict]bool{}
	files := p.relation
	for _, c := range []struct{ name, key, relation, scans string }{
		{"a hot key in the row sample", "early", files, "histogram filter"},
		{"a hot key after the row sample", "late", files, "histogram filter"},
		{"repeated keys that are unique in the row sample", "few", files, "histogram filter"},
		{"a power law", "zipf", files, "histogram filter"},
		{"NULL tuples with a tail of their own", "half,zipf", files, "histogram filter aggregated"},
		{"more keys than are exact", "pool", files, "exact"},
		{"too many keys for an exact count", "masked", files, "exact aggregated"},
		{"a power law of digits", "digits", files, "aggregated"},
		{"a power law after a shuffle", "zipf", "(SELECT * FROM " + files + " DISTRIBUTE BY id % 2)", "aggregated"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p.relation = c.relation
			local, remote := p.assertProfilesMatch(t, profiler.Key{Columns: strings.Split(c.key, ","), ExactCountKeys: exactCountKeys})
			p.assertScans(t, c.scans)
			merged := testutil.Must(stats.MergeProfiles(local, remote)).Summary.NonNullKeys()
			for _, hot := range remote.Summary.ListHotKeys(2 * sketch.MinShare) {
				if actual := merged.GetCount(hot.Hash); actual.Min > 2*hot.Min || actual.Max < 2*hot.Min || actual.Min == 0 {
					t.Errorf("merged, key %v has %v rows, not twice %d", hot.Key, actual, hot.Min)
				}
			}
			if c.key == "early" || c.key == "zipf" {
				for verdict := range assertSameVerdicts(t, local, remote, otherSide) {
					reached[verdict] = true
				}
			}
		})
	}
	if len(reached) < 2 {
		t.Errorf("only these verdicts were compared: %v", reached)
	}
}

func TestScanCostSelectsCountingMethod(t *testing.T) {
	p := newProfileFixture(t, "SELECT id, CAST(pow(5e6, pmod(hash(id), 1000000) / 1e6) AS BIGINT) AS zipf FROM range(0, 20000, 1, 1)")
	files := p.relation
	text := t.TempDir()
	p.runSQL("INSERT OVERWRITE DIRECTORY '%s' USING json SELECT * FROM %s", text, files)
	orc := t.TempDir()
	p.runSQL("INSERT OVERWRITE DIRECTORY '%s' USING orc SELECT * FROM %s", orc, files)
	p.runSQL("CACHE LAZY TABLE kept AS SELECT * FROM %s DISTRIBUTE BY id %% 2", files)
	for _, c := range []struct{ name, relation, key, scans string }{
		{"a filter and a union", "(SELECT * FROM " + files + " WHERE id > 5 UNION ALL SELECT * FROM " + files + ")", "zipf", "histogram filter"},
		{"ORC", "orc.`" + orc + "`", "zipf", "histogram filter"},
		{"a cache", "kept", "zipf", "histogram filter"},
		{"text with a flat tail", "json.`" + text + "`", "id", "histogram filter"},
		{"text with a power law", "json.`" + text + "`", "zipf", "aggregated"},
		{"a join with a power law", "(SELECT a.* FROM " + files + " a JOIN " + files + " b USING (id))", "zipf", "aggregated"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p.relation = c.relation
			testutil.Must(p.profileKeyOnSpark(t, profiler.Key{Columns: []string{c.key}}))
			p.assertScans(t, c.scans)
		})
	}
}

func TestAggregatedCountsScanInputOnce(t *testing.T) {
	p := newProfileFixture(t, "SELECT id, CAST(id AS STRING) AS text FROM range(100)")
	p.forcedMethod = "aggregated"
	p.runSQL("SET spark.sql.adaptive.enabled = false") // with AQE, EXPLAIN does not show reused exchanges
	for _, key := range [][]string{{"id"}, {"text"}, {"id", "text"}} {
		var physicalPlan string
		explainQuery := func(ctx context.Context, sql string) ([][]string, error) {
			if strings.Contains(sql, queryMarkers["aggregated"]) {
				physicalPlan = p.runSQL("EXPLAIN %s", sql)[0][0]
			}
			return p.recordQuery(ctx, sql)
		}
		joined := fmt.Sprintf("(SELECT a.* FROM %[1]s a LEFT JOIN %[1]s b USING (%[2]s))", p.relation, key[0])
		table := testutil.Must(sparksql.OpenTable(t.Context(), sparksql.Querier(explainQuery), joined, stats.Origin{}, nil))
		testutil.Must(table.Profile(t.Context(), profiler.Key{Columns: key}))
		if joins := strings.Count(physicalPlan, "SortMergeJoin"); joins != 1 {
			t.Errorf("%v: the input is joined %d times:\n%.3000s", key, joins, physicalPlan)
		}
	}
}

func TestInconsistentScansFallBackToAggregatedCounts(t *testing.T) {
	p := newProfileFixture(t, "SELECT id FROM range(20000)")
	queryShrinkingInput := func(ctx context.Context, sql string) ([][]string, error) {
		if len(p.scans) > 0 {
			sql = strings.ReplaceAll(sql, p.relation, "(SELECT * FROM "+p.relation+" WHERE id >= 100)")
		}
		return p.recordQuery(ctx, sql)
	}
	table := testutil.Must(sparksql.OpenTable(t.Context(), sparksql.Querier(queryShrinkingInput), p.relation, stats.Origin{}, nil))
	if actual := testutil.Must(table.Profile(t.Context(), profiler.Key{Columns: []string{"id"}})).Summary.RowCount(); actual != 19900 {
		t.Errorf("row count = %d, expected 19900", actual)
	}
	p.assertScans(t, "histogram filter aggregated")
}

func TestSparkProfileMatchesLocalForEmptyTable(t *testing.T) {
	p := newProfileFixture(t, "SELECT id FROM range(0)")
	for _, p.forcedMethod = range []string{"exact", "aggregated"} {
		p.assertProfilesMatch(t, profiler.Key{Columns: []string{"id"}})
	}
}

func TestLongKeysExceedResultLimit(t *testing.T) {
	p := &profileFixture{session: newSession(t), relation: "(SELECT concat(id, repeat('x', 1000)) AS k FROM range(5000))"}
	if _, err := p.profileKeyOnSpark(t, profiler.Key{Columns: []string{"k"}}); errcode.ClassifyError(err) != errcode.Limit || p.resultBytes > sparksql.MaxResultBytes {
		t.Errorf("error = %v after %d result bytes, expected Limit", err, p.resultBytes)
	}
}
