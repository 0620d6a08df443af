//go:build integration

package spark_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/join/jointest"
	"github.com/unskew/unskew/plan"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

const adaptivePrefix = "spark.sql.adaptive."

// parseSettings returns defaults, overridden by the space-separated NAME=VALUE pairs in
// assignments.
func parseSettings(defaults map[string]string, assignments string) map[string]string {
	conf := maps.Clone(defaults)
	for assignment := range strings.FieldsSeq(assignments) {
		name, value, _ := strings.Cut(assignment, "=")
		conf[name] = value
	}
	return conf
}

// writeFactTable writes 60,000 rows, half of which have k = 2500, to fileCount Parquet files
// with rowGroupSize rows per row group, sorted by the SQL expression order. It creates a view
// called name, and returns the directory.
func writeFactTable(t *testing.T, w *jointest.Writer, name string, fileCount, rowGroupSize int, order string) string {
	dir := filepath.Join(w.Dir, name)
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	rows := 60_000 / fileCount
	for file := range fileCount {
		w.Exec(fmt.Sprintf(`COPY (SELECT * FROM (
			SELECT if(hash(range) %% 2 = 0, 2500, (hash(range, 1) %% 5000)::BIGINT) AS k, range AS id, md5(range::VARCHAR) AS note, 'the same on every row' AS kind
			FROM range(60000) ORDER BY %s) LIMIT %d OFFSET %d) TO %s (ROW_GROUP_SIZE %d)`,
			order, rows, file*rows, sqlgen.DuckDB.QuoteString(filepath.Join(dir, fmt.Sprint(file, ".parquet"))), rowGroupSize))
	}
	createView(t, name, dir)
	return dir
}

func TestAQEPredictionsMatchSpark(t *testing.T) {
	w := jointest.NewWriter(t)
	service := startJoinService(t)
	paths := map[string]string{
		"facts": writeFactTable(t, w, "facts", 4, 100_000, "id"), "one_group": writeFactTable(t, w, "one_group", 1, 100_000, "id"),
		"many_groups": writeFactTable(t, w, "many_groups", 1, 8192, "id"), "many_files": writeFactTable(t, w, "many_files", 20, 100_000, "id"),
		"sorted": writeFactTable(t, w, "sorted", 6, 100_000, "k, id"), "dimension": w.WriteParquet("SELECT range AS k, md5(range::VARCHAR) AS name FROM range(5000)"),
	}
	createView(t, "dimension", paths["dimension"])
	runSpark(t, request{Script: "spark.table('dimension').write.bucketBy(16, 'k').saveAsTable('bucketed')"})
	defaults := parseSettings(map[string]string{}, "spark.sql.shuffle.partitions=16 spark.sql.autoBroadcastJoinThreshold=-1 spark.sql.files.minPartitionNum=2 "+
		adaptivePrefix+"skewJoin.skewedPartitionThresholdInBytes=200k "+adaptivePrefix+"advisoryPartitionSizeInBytes=100k")

	// scenario specifies one join whose AQE prediction is compared with Spark's execution. A
	// non-empty relation is the SQL that replaces the dimension table, and also sets
	// Input.Bucketed.
	type scenario struct{ joinType, left, right, conf, then, relation string }
	var scenarios []scenario
	for _, joinType := range plan.JoinTypes {
		scenarios = append(scenarios, scenario{joinType: string(joinType)}, scenario{joinType: string(joinType), left: "dimension", right: "facts"})
	}
	for _, threshold := range []string{"100k", "400k", "800k", "1600k", "3200k", "6400k", "256m"} {
		scenarios = append(scenarios, scenario{conf: adaptivePrefix + "skewJoin.skewedPartitionThresholdInBytes=" + threshold})
	}
	for _, conf := range []string{
		adaptivePrefix + "enabled=false", adaptivePrefix + "skewJoin.enabled=false", adaptivePrefix + "advisoryPartitionSizeInBytes=64m",
		adaptivePrefix + "skewJoin.skewedPartitionFactor=2", adaptivePrefix + "skewJoin.skewedPartitionFactor=50",
		"spark.sql.shuffle.partitions=3", "spark.sql.shuffle.partitions=200", "spark.sql.shuffle.partitions=2001", "spark.sql.files.minPartitionNum=1",
	} {
		scenarios = append(scenarios, scenario{joinType: "left", conf: conf})
	}
	for _, then := range []string{"group-by", "window", "join"} {
		scenarios = append(scenarios, scenario{then: then}, scenario{joinType: "left", then: then},
			scenario{then: then, conf: adaptivePrefix + "forceOptimizeSkewedJoin=true"})
	}
	for _, relation := range []string{"bucketed", "(SELECT /*+ REPARTITION(16, k) */ * FROM dimension)", "(SELECT k, max(name) AS name FROM dimension GROUP BY k)"} {
		scenarios = append(scenarios, scenario{relation: relation})
	}
	for _, table := range []string{"one_group", "many_groups", "many_files", "sorted"} {
		scenarios = append(scenarios, scenario{left: table}, scenario{left: table, conf: "spark.sql.files.maxPartitionBytes=600k"})
	}

	outcomes := map[string]int{}
	for _, s := range scenarios {
		left, right := cmp.Or(s.left, "facts"), cmp.Or(s.right, "dimension")
		conf := parseSettings(defaults, s.conf)
		advice, err := service.AdviseJoin(t.Context(), &pb.AdviseJoinRequest{
			Left:  &pb.Input{Table: paths[left], Name: left},
			Right: &pb.Input{Table: paths[right], Name: right, Relation: s.relation, Bucketed: s.relation != ""},
			On:    []string{"k"}, Type: s.joinType, Strategy: "plain", Then: s.then, Conf: conf, BroadcastLimit: "1",
		})
		if err != nil {
			t.Fatal(err)
		}
		sql := fmt.Sprintf(map[string]string{
			"":         "%s",
			"group-by": "SELECT k, max(note), max(id), max(kind), max(name) FROM (%s) GROUP BY k",
			"window":   "SELECT *, row_number() OVER (PARTITION BY k ORDER BY id) FROM (%s)",
			"join":     "SELECT * FROM (%s) JOIN (SELECT id AS k FROM range(5000)) USING (k)",
		}[s.then], advice.SparkSql)
		split := runSpark(t, request{Script: makeQueryScript(sql), Conf: conf, Frame: "joined", Measure: true}).Run.SplitByAQE
		outcome := advice.Aqe.Outcome
		if outcome != "uncertain" && (outcome == "splits") != split {
			outcome = "wrong"
		}
		outcomes[outcome]++
		if outcome == "wrong" || outcome == "uncertain" {
			t.Logf("%s: %+v: split by Spark: %v; predicted %v", outcome, s, split, advice.Aqe)
		}
		if advice.Verdict == pb.Verdict_VERDICT_AQE && outcome != "splits" {
			t.Errorf("%+v: the verdict is AQE, and the prediction is %s", s, outcome)
		}
	}
	t.Logf("%d scenarios: %v", len(scenarios), outcomes)
	if float64(outcomes["splits"]+outcomes["declines"]) < 0.95*float64(len(scenarios)) {
		t.Error("under 95% of the predictions match")
	}
}

func TestHeaviestTaskPredictionsMatchSpark(t *testing.T) {
	w := jointest.NewWriter(t)
	service := startJoinService(t)
	// key is the SQL expression for approximately Zipf-distributed keys, with too many distinct
	// values for an exact profile.
	const key = "CASE WHEN range % 25 > 0 THEN floor(pow(1 - hash(range) / 2e19, -6))::BIGINT % 100000 END"
	paths := map[string]string{
		"zipf":      w.WriteParquet("SELECT range AS id, " + key + " AS k, 'c' || k AS code, range % 2 = 0 AS flag FROM range(300000)"),
		"dimension": w.WriteParquet("SELECT range AS k, 'c' || k AS code, range % 2 = 1 AS flag FROM range(100000)"),
	}
	for name, path := range paths {
		createView(t, name, path)
	}
	conf := parseSettings(map[string]string{}, "spark.sql.shuffle.partitions=24 spark.sql.autoBroadcastJoinThreshold=-1 "+
		adaptivePrefix+"coalescePartitions.enabled=false "+adaptivePrefix+"skewJoin.enabled=false")
	var maxError float64
	for _, c := range []struct {
		joinType, on, strategy string
		nullSafe               bool
	}{
		{"inner", "k", "plain", false}, {"left", "code,flag", "plain", false}, {"left", "code", "plain", true},
		{"left", "k", "split-nulls", false}, {"left", "k", "split-hot-keys", false},
		{"left", "k", "salt", false}, {"full", "code,flag", "salt", false}, {"inner", "k", "salt", true},
	} {
		advice, err := service.AdviseJoin(t.Context(), &pb.AdviseJoinRequest{
			Left: &pb.Input{Table: paths["zipf"], Name: "zipf"}, Right: &pb.Input{Table: paths["dimension"], Name: "dimension"},
			On: strings.Split(c.on, ","), Type: c.joinType, Strategy: c.strategy, NullSafe: c.nullSafe, Conf: conf,
		})
		if err != nil {
			t.Fatal(err)
		}
		run := runSpark(t, request{Script: advice.Pyspark, Conf: conf, Frame: "joined", Measure: true}).Run
		relativeError := math.Abs(float64(advice.HeaviestTaskRows.After)/float64(run.HeaviestTaskRows) - 1)
		maxError = max(maxError, relativeError)
		if relativeError > 0.05 || run.Rows < advice.OutputRows.Min || run.Rows > advice.OutputRows.Max {
			t.Errorf("%+v: measured %+v; predicted %v and %v", c, run, advice.HeaviestTaskRows, advice.OutputRows)
		}
	}
	t.Logf("the maximum prediction error is %.1f%%", 100*maxError)
}
