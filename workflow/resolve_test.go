package workflow_test

import (
	"cmp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/workflow"
)

func TestResolveInputChoosesBetweenStoredProfileAndSource(t *testing.T) {
	for name, test := range map[string]struct {
		request       workflow.InputRequest
		options       workflow.ResolveOptions
		changesSource bool

		isStored, isStale bool
		note              string
	}{
		"unchanged source":        {isStored: true},
		"changed source":          {changesSource: true, isStored: true, isStale: true},
		"changed source not read": {changesSource: true, options: workflow.ResolveOptions{StoredOnly: true}, isStored: true},
		"other read options":      {request: workflow.InputRequest{Options: source.Options{Null: []string{"a"}}}, note: "other options"},
		"other key":               {options: workflow.ResolveOptions{KeyColumns: []string{"id"}}, note: "no stored profile"},
		"path":                    {request: workflow.InputRequest{Table: "./orders.csv"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.writeTable("orders.csv", map[string]int{"a": 2})
			f.assertProfile(workflow.ProfileRequest{Location: "orders.csv"}, 1, map[string]int{"a": 2})
			if test.changesSource {
				f.writeTable("orders.csv", map[string]int{"b": 3})
			}
			test.request.Table = cmp.Or(test.request.Table, "orders")
			if test.options.KeyColumns == nil {
				test.options.KeyColumns = []string{"K"}
			}
			input := testutil.Must(f.ResolveInput(t.Context(), f.caller, test.request, test.options))
			defer input.Close()
			notes := strings.Join(input.Notes, " ")
			if (input.Stored != nil) != test.isStored || (input.StaleReason != "") != test.isStale || input.Name != "orders" {
				t.Errorf("input %q has stored profile %t and stale reason %q", input.Name, input.Stored != nil, input.StaleReason)
			}
			if !strings.Contains(notes, test.note) || test.note == "" && notes != "" {
				t.Errorf("the notes are %q, expected %q", notes, test.note)
			}
		})
	}
}

func TestResolveInputRejectsProfileOlderThanMaxAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		request := workflow.StreamRequest{Keys: keyK, Destination: workflow.Destination{Table: "t"}, Options: source.Options{Format: "jsonl"}}
		testutil.Must(f.ProfileStream(t.Context(), f.caller, request, fileStream{strings.NewReader(`{"k": 1}`)}))
		resolveInput := func() error {
			options := workflow.ResolveOptions{KeyColumns: []string{"k"}, MaxAge: time.Hour}
			_, err := f.ResolveInput(t.Context(), f.caller, workflow.InputRequest{Table: "t"}, options)
			return err
		}
		time.Sleep(time.Hour)
		testutil.RequireNoError(t, resolveInput())
		time.Sleep(time.Second)
		assertError(t, resolveInput(), errcode.Stale)
	})
}
