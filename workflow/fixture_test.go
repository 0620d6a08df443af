package workflow_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/workflow"
	"github.com/unskew/unskew/workflow/access"
)

// fixture contains a Workflow on an empty registry, and a caller whose only data root is the
// temporary directory root.
type fixture struct {
	*workflow.Workflow
	t      *testing.T
	root   string
	caller *access.Caller
}

func newFixture(t *testing.T) *fixture {
	reg := testutil.Must(registry.Open(filepath.Join(t.TempDir(), "registry.db"), registry.Options{}))
	t.Cleanup(func() { reg.Close() })
	root := testutil.Must(filepath.EvalSymlinks(t.TempDir()))
	caller := &access.Caller{Roots: testutil.Must(source.NewRoots([]string{root}, nil)), LocalRoot: root}
	return &fixture{Workflow: workflow.New(workflow.Config{Registry: reg}), t: t, root: root, caller: caller}
}

// buildCSV returns CSV text with the key column k, which has counts[key] rows of each key,
// and a unique column id.
func buildCSV(counts map[string]int) string {
	lines := []string{"k,id"}
	for _, key := range slices.Sorted(maps.Keys(counts)) {
		for range counts[key] {
			lines = append(lines, fmt.Sprintf("%s,%d", key, len(lines)))
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func (f *fixture) writeTable(name string, counts map[string]int) {
	path := filepath.Join(f.root, name)
	testutil.RequireNoError(f.t, os.MkdirAll(filepath.Dir(path), 0o700))
	testutil.RequireNoError(f.t, os.WriteFile(path, []byte(buildCSV(counts)), 0o600))
}

var keyK = workflow.KeySet{Keys: [][]string{{"k"}}}

func (f *fixture) profileSource(request workflow.ProfileRequest) (*workflow.ProfileResult, error) {
	if request.Keys.Keys == nil {
		request.Keys = keyK
	}
	return f.ProfileSource(f.t.Context(), f.caller, request, workflow.NoJob{})
}

// assertProfile runs request, and asserts that it reads filesRead files and that the first
// revision has hotKeys. It returns that revision.
func (f *fixture) assertProfile(request workflow.ProfileRequest, filesRead int, hotKeys map[string]int) *registry.Revision {
	f.t.Helper()
	result, err := f.profileSource(request)
	testutil.RequireNoError(f.t, err)
	if result.FilesRead != filesRead {
		f.t.Errorf("read %d files, expected %d", result.FilesRead, filesRead)
	}
	assertHotKeys(f.t, result.Revisions[0], hotKeys)
	return result.Revisions[0]
}

func assertHotKeys(t *testing.T, revision *registry.Revision, expected map[string]int) {
	t.Helper()
	actual := map[string]int{}
	for _, hotKey := range revision.HotKeys {
		actual[string(hotKey.Values[0])] = int(hotKey.EstimateRows())
	}
	if !maps.Equal(actual, expected) {
		t.Errorf("the hot keys are %v, expected %v", actual, expected)
	}
}

// assertError asserts that err has code, and that its message references exactly options.
func assertError(t *testing.T, err error, code errcode.Code, options ...option.Name) {
	t.Helper()
	if err == nil || errcode.ClassifyError(err) != code || !slices.Equal(option.ListNames(err.Error()), options) {
		t.Errorf("the error is %q, expected code %d with the options %q", fmt.Sprint(err), code, options)
	}
}
