package workflow_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/workflow"
	"github.com/unskew/unskew/workflow/access"
)

func TestProfileSourceRejectsInvalidRequests(t *testing.T) {
	f := newFixture(t)
	f.writeTable("orders.csv", map[string]int{"a": 2})
	for name, test := range map[string]struct {
		edit    func(*workflow.ProfileRequest)
		code    errcode.Code
		options []option.Name
	}{
		"outside the roots": {func(r *workflow.ProfileRequest) { r.Location = "../orders.csv" }, errcode.Denied, []option.Name{option.DataRoot}},
		"missing file":      {func(r *workflow.ProfileRequest) { r.Location = "other.csv" }, errcode.NotFound, nil},
		"small share":       {func(r *workflow.ProfileRequest) { r.Destination.MinShare = 1e-5 }, errcode.Invalid, []option.Name{option.MinShare}},
		"unused option":     {func(r *workflow.ProfileRequest) { r.Options.Weight = "id" }, errcode.Invalid, []option.Name{option.Weight}},
		"too many columns":  {func(r *workflow.ProfileRequest) { r.Keys.Keys = [][]string{make([]string, 33)} }, errcode.Limit, nil},
		"no cluster":        {func(r *workflow.ProfileRequest) { r.OnSpark = true }, errcode.Invalid, []option.Name{option.Engine, option.Spark, option.Server}},
	} {
		t.Run(name, func(t *testing.T) {
			request := workflow.ProfileRequest{Location: "orders.csv"}
			test.edit(&request)
			_, err := f.profileSource(request)
			assertError(t, err, test.code, test.options...)
		})
	}
	if stored := testutil.Must(f.ListLatestRevisions(f.caller, "")); len(stored) > 0 {
		t.Errorf("the registry has %d revisions, expected none", len(stored))
	}
}

func TestDerivedNameDoesNotReplaceAnotherSource(t *testing.T) {
	f := newFixture(t)
	f.writeTable("production/orders.csv", map[string]int{"a": 9})
	f.writeTable("sample/orders.csv", map[string]int{"b": 2})
	f.assertProfile(workflow.ProfileRequest{Location: "production/orders.csv"}, 1, map[string]int{"a": 9})

	request := workflow.ProfileRequest{Location: "sample/orders.csv"}
	_, err := f.profileSource(request)
	assertError(t, err, errcode.Exists, option.Table)
	request.Destination.Table = "orders"
	f.assertProfile(request, 1, map[string]int{"b": 2})
}

func TestIncrementalProfileReadsOnlyAddedFiles(t *testing.T) {
	f := newFixture(t)
	request := workflow.ProfileRequest{Location: "orders", Incremental: true}
	f.writeTable("orders/1.csv", map[string]int{"a": 2})
	f.writeTable("orders/2.csv", map[string]int{"a": 3})
	f.assertProfile(request, 2, map[string]int{"a": 5})
	if revision := f.assertProfile(request, 0, map[string]int{"a": 5}); revision.Number != 1 {
		t.Errorf("an unchanged source has revision %d, expected 1", revision.Number)
	}
	f.writeTable("orders/3.csv", map[string]int{"b": 4})
	f.assertProfile(request, 1, map[string]int{"a": 5, "b": 4})
	testutil.RequireNoError(t, os.Remove(filepath.Join(f.root, "orders/1.csv")))
	f.assertProfile(request, 2, map[string]int{"a": 3, "b": 4})
}

func TestPartitionedProfileReplacesOnlyChangedParts(t *testing.T) {
	f := newFixture(t)
	request := workflow.ProfileRequest{Location: "events", PartBy: "day", Incremental: true}
	f.writeTable("events/day=1/0.csv", map[string]int{"a": 2})
	f.writeTable("events/day=2/0.csv", map[string]int{"b": 3})
	f.assertProfile(request, 2, map[string]int{"a": 2, "b": 3})
	f.writeTable("events/day=2/0.csv", map[string]int{"c": 4})
	f.assertProfile(request, 1, map[string]int{"a": 2, "c": 4})

	// Adding a named part for the same files would double-count their rows.
	_, err := f.profileSource(workflow.ProfileRequest{Location: "events", Destination: workflow.Destination{Part: "copy"}})
	assertError(t, err, errcode.Refused, option.Table, option.DropPart, option.DeleteTable)

	assertHotKeys(t, testutil.Must(f.DropPart(f.caller, "events", nil, "1")).Revisions[0], map[string]int{"c": 4})
	_, err = f.DropPart(f.caller, "events", nil, "2")
	assertError(t, err, errcode.Refused, option.DeleteTable)
}

// Stored read options are compared as text with those of later requests, so their JSON
// encoding is part of the registry format and must not change.
func TestReadOptionsKeepStoredEncoding(t *testing.T) {
	f := newFixture(t)
	f.writeTable("events/day=1/0.csv", map[string]int{"7": 2})
	for kind, expected := range map[schema.Kind]string{
		schema.Int:  `{"where":["day\u003e0"],"keyType":1}`,
		schema.Text: `{"where":["day\u003e0"],"keyType":2}`,
	} {
		request := workflow.ProfileRequest{Location: "events", Options: source.Options{Where: []string{"day>0"}}, Keys: workflow.KeySet{Keys: keyK.Keys, ReadAs: kind}}
		if actual := f.assertProfile(request, 1, map[string]int{"7": 2}).ReadOptions; actual != expected {
			t.Errorf("the stored options are %s, expected %s", actual, expected)
		}
	}
}

// fileStream is a workflow.Stream that supplies a file's bytes through Read, and does not
// support NextBatch.
type fileStream struct{ io.Reader }

func (fileStream) NextBatch() (*schema.Batch, error) { return nil, errors.ErrUnsupported }

func TestFailedStreamStoresNothing(t *testing.T) {
	f := newFixture(t)
	sendErr := errors.New("the connection was reset")
	for _, keep := range []bool{false, true} {
		stream := fileStream{io.MultiReader(strings.NewReader(buildCSV(map[string]int{"a": 2})), iotest.ErrReader(sendErr))}
		request := workflow.StreamRequest{Keys: keyK, Destination: workflow.Destination{Table: "t"}, Keep: keep}
		if _, err := f.ProfileStream(t.Context(), f.caller, request, stream); !errors.Is(err, sendErr) {
			t.Errorf("with Keep %t the error is %v, expected %v", keep, err, sendErr)
		}
	}
	files := testutil.Must(filepath.Glob(filepath.Join(f.root, "*", "*", "*")))
	if stored := testutil.Must(f.ListLatestRevisions(f.caller, "")); len(stored)+len(files) > 0 {
		t.Errorf("%d revisions and the files %q remain", len(stored), files)
	}
}

func TestDeleteTableRemovesUploadAndMatchingJobs(t *testing.T) {
	f := newFixture(t)
	request := workflow.StreamRequest{Keys: keyK, Destination: workflow.Destination{Table: "t"}, Keep: true}
	stream := fileStream{strings.NewReader(buildCSV(map[string]int{"a": 2}))}
	upload := testutil.Must(f.ProfileStream(t.Context(), f.caller, request, stream)).Revisions[0].Origin.Source
	testutil.Must(os.Stat(upload))

	var matched []bool
	result := testutil.Must(f.DeleteTable(f.caller, "t", func(matches func([]string, []workflow.JobInput) bool) (int, error) {
		matched = []bool{
			matches([]string{"t"}, []workflow.JobInput{{Table: "t"}}),
			matches([]string{"by-path"}, []workflow.JobInput{{Location: upload}}),
			matches([]string{"other"}, []workflow.JobInput{{Table: "other"}}),
		}
		return 2, nil
	}))
	if _, err := os.Stat(upload); err == nil || result.KeyCount != 1 || !slices.Equal(matched, []bool{true, true, false}) {
		t.Errorf("Stat of the upload returned %v, %d keys were deleted, and the jobs matched as %v", err, result.KeyCount, matched)
	}
}

func TestTablePrefixHidesOtherTables(t *testing.T) {
	f := newFixture(t)
	f.writeTable("payroll.csv", map[string]int{"a": 2})
	f.assertProfile(workflow.ProfileRequest{Location: "payroll.csv"}, 1, map[string]int{"a": 2})
	team := &access.Caller{Name: "team", TablePrefix: "team.", Roots: testutil.Must(source.NewRoots(nil, nil))}

	if listed := testutil.Must(f.ListLatestRevisions(team, "")); len(listed) > 0 {
		t.Errorf("the team can list %q", listed[0].Table)
	}
	_, err := f.GetRevision(team, registry.Query{Table: "payroll"})
	assertError(t, err, errcode.Denied)
	_, err = f.ResolveInput(t.Context(), team, workflow.InputRequest{Table: "payroll"}, workflow.ResolveOptions{KeyColumns: []string{"k"}})
	assertError(t, err, errcode.NotFound)
}

func TestProfileFrameStopsAtFirstQueryWithoutResult(t *testing.T) {
	f := newFixture(t)
	session := &workflow.ReplaySession{Results: map[string][][]string{}}
	request := workflow.FrameRequest{Frame: workflow.Frame{View: "v", Session: session}, KeyColumns: []string{"k"}, Destination: workflow.Destination{Table: "t"}}
	var queries []string
	for range 2 {
		if _, err := f.ProfileFrame(t.Context(), f.caller, request); !errors.Is(err, workflow.ErrQueryPending) {
			t.Fatalf("the error is %v, expected %v", err, workflow.ErrQueryPending)
		}
		queries = append(queries, strings.Fields(session.Pending.SQL)[0])
		session.Results[session.Pending.ID] = [][]string{{"k", "string"}}
	}
	if expected := []string{"DESCRIBE", "SELECT"}; !slices.Equal(queries, expected) {
		t.Errorf("the queries start with %q, expected %q", queries, expected)
	}
}
