package diagnosis_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/unskew/unskew/advisor/diagnosis"
	"github.com/unskew/unskew/advisor/wording"
	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/spark/eventlog"
	"github.com/unskew/unskew/spark/eventlog/logtest"
)

func listFindings(t *testing.T, log eventlog.Log) []*diagnosis.Finding {
	analyzer := diagnosis.Analyzer{MinDuration: 5 * time.Second}
	return analyzer.ListFindings(testutil.Must(log.Read(t.Context(), analyzer.AnalyzeStage)))
}

func formatFindings(findings []*diagnosis.Finding) (text string) {
	for _, f := range findings {
		text += fmt.Sprintf("%s: %s %s ", f.Cause, wording.FormatFindingSummary(f), strings.Join(wording.ListFindingDetails(f), " "))
	}
	return text
}

const outOfMemory = `{"Reason":"ExceptionFailure","Class Name":"java.lang.OutOfMemoryError"}`

func TestCauseOfStage(t *testing.T) {
	const join = "the left join of orders and customers on k."
	for name, test := range map[string]struct {
		modifyTask func(task *logtest.Task)
		expected   string
	}{
		"even": {func(task *logtest.Task) { task.RunTime = 9000 }, ""},
		"skew below the minimum duration": {func(task *logtest.Task) {
			if task.Index == 0 {
				task.RunTime, task.ShuffleRows = 4900, 90_000
			}
		}, ""},
		"skew on the right": {func(task *logtest.Task) {
			if task.Index == 0 {
				task.RunTime, task.ShuffleRows, task.Metrics[logtest.RightBytes] = 801_000, 90_000, 900_000
			}
		}, "key skew: Stage 1 lost 12 min to one task: " + join + " AQE did not split it, because the skew is in customers"},
		"garbage collection": {func(task *logtest.Task) {
			if task.Index == 0 {
				task.RunTime, task.GCTime = 20_000, 15_000
			}
		}, "straggler: Stage 1 lost 17 s to one task: " + join + " The slowest task read no more data, but spent 75% of its time in garbage collection."},
		"slow host": {func(task *logtest.Task) {
			if task.Index < 2 {
				task.RunTime, task.Host = 20_000, "worker-7"
			}
		}, "straggler: Stage 1 lost 14 s to 2 tasks: " + join + " The slow tasks read no more data, and all ran on worker-7."},
		"every task runs out of memory": {func(task *logtest.Task) { task.Reason, task.Metrics = outOfMemory, nil }, "spill: Stage 1 ran out of memory in 8 tasks"},
		"small spill":                   {func(task *logtest.Task) { task.RunTime, task.SpilledBytes = 9000, 100 }, ""},
		"explosion": {func(task *logtest.Task) { task.RunTime, task.Metrics[logtest.JoinRows] = 10_000, 100_000 },
			"explosion: Stage 1 lost 9.9 s to an exploding join: " + join + " In the slowest task, 1,000 rows became 100,000"},
	} {
		tasks := logtest.NewEvenTasks(8)
		for i := range tasks {
			test.modifyTask(&tasks[i])
		}
		actual := formatFindings(listFindings(t, logtest.New().StartQuery(logtest.JoinPlan("file:/data")).RunStage(1, tasks...).End().Open()))
		if !strings.HasPrefix(actual, test.expected) || test.expected == "" && actual != "" {
			t.Errorf("%s:\n  actual %s\nexpected %s", name, actual, test.expected)
		}
	}
}

func TestFindingsAreRankedByRecoverableTime(t *testing.T) {
	longer := logtest.NewSkewedTasks(8)
	longer[0].RunTime *= 2
	findings := listFindings(t, logtest.New().RunStage(1, logtest.NewSkewedTasks(8)...).RunStage(2, longer...).End().Open())
	if len(findings) != 2 || findings[0].StageID != 2 || findings[1].Cause != diagnosis.KeySkew || findings[1].Operator != diagnosis.OtherOperator {
		t.Errorf("the findings are %s", formatFindings(findings))
	}
}

func TestRunningStageIsReportedOnce(t *testing.T) {
	tasks := logtest.NewEvenTasks(8)
	tasks[0].IsRunning = true
	tasks[7].Launch = 30_000
	findings := listFindings(t, logtest.New().StartQuery(logtest.JoinPlan("file:/data")).RunStage(1, tasks...).Open())
	if actual := formatFindings(findings); actual != ": Stage 1 waited 31 s for one task that did not finish: the left join of orders and customers on k.  " {
		t.Errorf("the findings are %q", actual)
	}
}

func newScan(location, filters string) logtest.Node {
	return logtest.Node{Name: "PhotonScan parquet ", Text: "PhotonScan parquet [k#1,api_key#2,note#3]", Metadata: map[string]string{
		"Format": "parquet", "Location": "PreparedDeltaFileIndex(1 paths)[" + location + "]", "DataFilters": filters,
		"ReadSchema": "struct<k:string,api_key:string,note:struct<k:int>>",
	}}
}

// buildPhotonPlan returns the plan of a self-join of scan, in the operators of Databricks' Photon.
func buildPhotonPlan(scan logtest.Node) logtest.Node {
	wrapNode := func(text string, child logtest.Node) logtest.Node {
		return logtest.Node{Text: text, Children: []logtest.Node{child}}
	}
	sink := wrapNode("PhotonShuffleExchangeSink hashpartitioning(key#4, 200)", wrapNode("PhotonProject [upper(k#1) AS key#4]", scan))
	shuffle := wrapNode("PhotonShuffleExchangeSource", wrapNode("ShuffleQueryStage 0", wrapNode("PhotonShuffleMapStage", sink)))
	reused := wrapNode("ReusedExchange [key#9], "+sink.Text, sink)
	return logtest.Node{Text: "PhotonShuffledHashJoin [key#4], [key#9], Inner, BuildRight", Children: []logtest.Node{shuffle, reused}}
}

func TestPhotonKeyIsTracedWithoutSecrets(t *testing.T) {
	scan := newScan("s3a://AKIA:hunter2/x@lake/orders?sig=hunter2", "[isnotnull(k#1), (k#1 > 007), (api_key#2 = hunter2), Contains(k#1, hunter2)]")
	findings := listFindings(t, logtest.New().StartQuery(buildPhotonPlan(scan)).Open())
	for _, input := range findings[0].Inputs {
		lineage := input.Lineages[0]
		actual := fmt.Sprint(input.ListKeyTexts(), " ", lineage.Source.Path, " ", lineage.Source.Format, " ", expr.FormatConjunction(lineage.Filters), " ", lineage.IsExact)
		if expected := "[upper(k)] s3a://lake/orders delta k > '007' false"; actual != expected {
			t.Errorf("the lineage is %s, expected %s", actual, expected)
		}
	}
}

// FuzzLog mutates the events and plans of a log, and formats every finding.
func FuzzLog(f *testing.F) {
	window := logtest.Node{Text: "Window [lag(k#1, -1, null) windowspecdefinition(k#1, specifiedwindowframe(RowFrame, -1, -1)) AS w#7], [k#1], [k#1 ASC NULLS FIRST]"}
	aggregate := logtest.Node{Text: "ObjectHashAggregate (keys=[k#1], functions=[collect_list(k#1, 0, 0)])"}
	join := logtest.JoinPlan("file:/data")
	union := logtest.Node{Text: "Union", Children: []logtest.Node{join.Children[0].Children[0], join.Children[1].Children[0]}}
	join.Children[0].Children[0] = logtest.Node{Text: "Filter ((k#1 IN (a,b) AND NOT (k#1 = )) AND isnotnull(k#1))", Children: []logtest.Node{union}}
	window.Children, aggregate.Children = join.Children[:1], join.Children[1:]
	for _, plan := range []logtest.Node{join, window, aggregate, buildPhotonPlan(newScan("s3://lake/t", "[(k#1 > 1)]"))} {
		f.Add(logtest.New().StartQuery(plan).String())
		f.Add(logtest.New().StartQuery(plan).RunStage(1, logtest.NewSkewedTasks(3)...).String())
	}
	f.Fuzz(func(t *testing.T, content string) {
		analyzer := diagnosis.Analyzer{}
		application, err := eventlog.Log{Files: []eventlog.File{logtest.NewFile("log", content)}}.Read(t.Context(), analyzer.AnalyzeStage)
		if err != nil {
			return
		}
		findings := analyzer.ListFindings(application)
		for _, finding := range findings {
			_, _, _ = wording.FormatRemedy(finding), finding.RecommendSettings(), finding.GenerateRemedyCode()
		}
		if text := formatFindings(findings); strings.Contains(text, "%!") && !strings.Contains(content, "!") && !strings.Contains(content, `\`) {
			t.Fatalf("a finding is formatted as %s", text)
		}
	})
}
