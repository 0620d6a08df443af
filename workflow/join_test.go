package workflow_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/workflow"
)

var (
	orderCounts    = map[string]int{"hot": 500, "a": 3, "unmatched": 4}
	customerCounts = map[string]int{"hot": 2, "a": 1, "b": 1}
)

// newJoinFixture returns a fixture with the files orders.csv and customers.csv, and a
// JoinRequest for their inner join on k.
func newJoinFixture(t *testing.T) (*fixture, workflow.JoinRequest) {
	f := newFixture(t)
	f.writeTable("orders.csv", orderCounts)
	f.writeTable("customers.csv", customerCounts)
	return f, workflow.JoinRequest{Inputs: [2]workflow.InputRequest{{Table: "orders.csv"}, {Table: "customers.csv"}}, On: []string{"k"}}
}

func countLeftJoinRows() (rowCount int64) {
	for key, count := range orderCounts {
		rowCount += int64(count * max(customerCounts[key], 1))
	}
	return rowCount
}

func TestAdviseJoinScansSourcesAndStoresNothing(t *testing.T) {
	f, request := newJoinFixture(t)
	request.Type = "Left_Outer"
	advice := testutil.Must(f.AdviseJoin(t.Context(), f.caller, request))
	if advice.Verdict != advisor.VerdictBroadcast || !advice.Plan.Broadcast[plan.Right] || advice.Output.Estimate != countLeftJoinRows() {
		t.Errorf("the verdict is %q, with the plan %+v and %d rows", advice.Verdict, advice.Plan, advice.Output.Estimate)
	}
	if code := advice.Code; !strings.Contains(code.SparkSQL, "LEFT JOIN `customers`") || len(code.FallbackSteps) == 0 {
		t.Errorf("the generated code is %+v", code)
	}
	if stored := testutil.Must(f.ListLatestRevisions(f.caller, "")); len(stored) > 0 {
		t.Errorf("the registry has %d revisions, expected none", len(stored))
	}
}

func TestAdviseJoinRejectsInvalidRequests(t *testing.T) {
	f, valid := newJoinFixture(t)
	saved := testutil.Must(f.AdviseJoin(t.Context(), f.caller, valid)).Plan
	for name, test := range map[string]struct {
		edit    func(*workflow.JoinRequest)
		options []option.Name
	}{
		"no key":          {func(r *workflow.JoinRequest) { r.On = nil }, []option.Name{option.On}},
		"half a key":      {func(r *workflow.JoinRequest) { r.On = []string{"k="} }, []option.Name{option.On}},
		"unknown type":    {func(r *workflow.JoinRequest) { r.Type = "sideways" }, nil},
		"malformed size":  {func(r *workflow.JoinRequest) { r.BroadcastLimit = "large" }, []option.Name{option.BroadcastLimit}},
		"parts of a file": {func(r *workflow.JoinRequest) { r.Inputs[plan.Left].Last = 1 }, []option.Name{option.Last}},
		"no salt column":  {func(r *workflow.JoinRequest) { r.Inputs[plan.Left].SaltBy = []string{"missing"} }, nil},
		"plan of other key": {func(r *workflow.JoinRequest) {
			r.SavedPlan = &saved
			r.On = []string{"id"}
		}, []option.Name{option.On, option.JoinType, option.NullSafe, option.Strategy}},
	} {
		t.Run(name, func(t *testing.T) {
			request := valid
			test.edit(&request)
			_, err := f.AdviseJoin(t.Context(), f.caller, request)
			assertError(t, err, errcode.Invalid, test.options...)
		})
	}
}

func TestAdviseGroupingNamesPlaceholderColumn(t *testing.T) {
	f, _ := newJoinFixture(t)
	request := workflow.GroupingRequest{Input: workflow.InputRequest{Table: "orders.csv"}, GroupBy: []string{"k"}, Aggregate: "COUNT_DISTINCT"}
	advice := testutil.Must(f.AdviseGrouping(t.Context(), f.caller, request))
	if !strings.Contains(advice.Code.SparkSQL, "`value`") || !slices.Equal(option.ListNames(strings.Join(advice.Notes, "")), []option.Name{option.Value}) {
		t.Errorf("the notes are %q, and the SQL is %s", advice.Notes, advice.Code.SparkSQL)
	}
}

// recordingJob is a workflow.Job that records the arguments of RecordInputs and
// RecordScratch.
type recordingJob struct {
	workflow.NoJob
	inputs       []workflow.JobInput
	scratchPaths []string
}

func (j *recordingJob) RecordInputs(inputs []workflow.JobInput) { j.inputs = inputs }

func (j *recordingJob) RecordScratch(path string) error {
	j.scratchPaths = append(j.scratchPaths, path)
	return nil
}

func TestRunJoinPublishesVerifiedOutput(t *testing.T) {
	f, joinRequest := newJoinFixture(t)
	f.assertProfile(workflow.ProfileRequest{Location: "orders.csv"}, 1, orderCounts)
	joinRequest.Inputs[plan.Left].Table = "orders"
	joinRequest.Type = "left"
	joinRequest.Strategy = "salt"
	request := workflow.RunRequest{Join: joinRequest, Output: "out.csv"}
	job := new(recordingJob)
	result := testutil.Must(f.RunJoin(t.Context(), f.caller, request, job))

	writtenRows := int64(bytes.Count(testutil.Must(os.ReadFile(result.Output)), []byte("\n")) - 1)
	if expected := countLeftJoinRows(); result.Rows != expected || writtenRows != expected || result.SaltDistributions[0].SaltsUsed < 2 {
		t.Errorf("%d rows were written, expected %d; the report is %+v", writtenRows, expected, result.Report)
	}
	expectedInputs := []workflow.JobInput{{Table: "orders"}, {Location: filepath.Join(f.root, "customers.csv")}}
	if !slices.Equal(job.inputs, expectedInputs) || len(job.scratchPaths) == 0 {
		t.Errorf("the job has the inputs %v and the scratch paths %q", job.inputs, job.scratchPaths)
	}
	for _, path := range job.scratchPaths {
		if _, err := os.Lstat(path); err == nil {
			t.Errorf("%s was not removed", path)
		}
	}
	_, err := f.ValidateRunRequest(f.caller, request)
	assertError(t, err, errcode.Exists, option.Overwrite)
}

// The stored profiles predict no join explosion, so RunJoin must detect it by profiling the
// current rows.
func TestRunJoinRejectsExplosionInChangedSources(t *testing.T) {
	f, joinRequest := newJoinFixture(t)
	for side, name := range []string{"orders", "customers"} {
		testutil.Must(f.profileSource(workflow.ProfileRequest{Location: name + ".csv"}))
		f.writeTable(name+".csv", map[string]int{"hot": 4000})
		joinRequest.Inputs[side].Table = name
	}
	_, err := f.RunJoin(t.Context(), f.caller, workflow.RunRequest{Join: joinRequest, Output: "out.csv"}, workflow.NoJob{})
	assertError(t, err, errcode.Refused, option.AllowExplosion)
}

func TestAdviseJoinExplainsOrOfEqualities(t *testing.T) {
	_, err := new(workflow.Workflow).AdviseJoin(t.Context(), nil, workflow.JoinRequest{On: []string{"email=address or id=account"}})
	if err == nil || !strings.Contains(err.Error(), "nested-loop join; write it as a union") {
		t.Errorf("error is %v, expected one that names the nested-loop join and the union", err)
	}
}
