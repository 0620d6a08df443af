package registry

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/stats"
)

// counts maps a key value to its row count. The string "NULL" represents a NULL key.
type counts = map[string]int64

var testKey = []string{"k"}

func assertError(t *testing.T, err error, code errcode.Code, text string) {
	t.Helper()
	if err == nil || errcode.ClassifyError(err) != code || !strings.Contains(err.Error(), text) {
		t.Fatalf("error = %v with code %d, expected code %d with %q", err, errcode.ClassifyError(err), code, text)
	}
}

func newTypedProfile(t schema.Type, rows counts) *stats.Profile {
	batch := &schema.Batch{RowCount: len(rows), Columns: []schema.Vector{{Type: t}}}
	for _, value := range slices.Sorted(maps.Keys(rows)) {
		batch.Columns[0].Append(schema.Value{Text: value, Null: value == "NULL"})
		batch.Weights = append(batch.Weights, rows[value])
	}
	p := &stats.Profile{Key: []schema.Column{{Name: "k", Type: t}}, Summary: new(sketch.Summary)}
	testutil.Must(0, p.Summary.Add(batch))
	return p
}

func newProfile(rows counts) *stats.Profile {
	return newTypedProfile(schema.Type{Kind: schema.Text}, rows)
}

// addRareKeys adds 20,000 single-row keys to rows and returns it, so that a sketch of rows is
// approximate instead of exact.
func addRareKeys(rows counts) counts {
	for i := range 20000 {
		rows[fmt.Sprint("rare", i)] = 1
	}
	return rows
}

func openTestStore(t *testing.T, opts Options) *Registry {
	return openTestStoreAt(t, filepath.Join(t.TempDir(), "store.db"), opts)
}

func openTestStoreAt(t *testing.T, path string, opts Options) *Registry {
	t.Helper()
	r, err := Open(path, opts)
	testutil.RequireNoError(t, err)
	t.Cleanup(func() { r.Close() })
	return r
}

func newWrite(table, part string, p *stats.Profile) Write {
	return Write{Table: table, Changes: []Change{{Key: testKey, Put: []*PendingPart{NewPendingPart(part, p)}}}}
}

func publishPart(t *testing.T, r *Registry, table, part string, rows counts) *Revision {
	t.Helper()
	published, err := r.Publish(newWrite(table, part, newProfile(rows)))
	testutil.RequireNoError(t, err)
	return published[0]
}

func assertHotKeys(t *testing.T, rev *Revision, expected string) {
	t.Helper()
	var actual []string
	for _, hot := range rev.HotKeys {
		actual = append(actual, fmt.Sprintf("%s:%d", hot.Values[0], hot.EstimateRows()))
	}
	if strings.Join(actual, " ") != expected {
		t.Fatalf("hot keys are %q, expected %q", actual, expected)
	}
}

func assertValidStore(t *testing.T, r *Registry, sketches int64) {
	t.Helper()
	report, err := r.Check()
	if err != nil || len(report.Problems) > 0 || report.Sketches != sketches {
		t.Fatalf("Check = %+v, %v; expected no problems and %d sketches", report, err, sketches)
	}
}
