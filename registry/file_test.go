package registry

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"go.etcd.io/bbolt"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/testutil"
)

func createBackup(t *testing.T, r *Registry) []byte {
	t.Helper()
	var backup bytes.Buffer
	testutil.RequireNoError(t, r.Backup(&backup))
	return backup.Bytes()
}

func writeStoreFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "store.db")
	testutil.RequireNoError(t, os.WriteFile(path, content, 0o600))
	return path
}

var freeze = flag.Bool("freeze", false, "write the fixture of the current format, if it is missing")

// testdata/format-1.db.gz must not be regenerated, because it verifies that later releases
// can read store format version 1.
func TestReadsFrozenFixture(t *testing.T) {
	const fixture = "testdata/format-1.db.gz"
	if *freeze {
		r := openTestStore(t, Options{})
		publishPart(t, r, "orders", "2026-01-01", counts{"a": 900, "\xff": 50, "NULL": 50})
		publishPart(t, r, "orders", "2026-01-02", addRareKeys(counts{"b": 5000}))
		testutil.RequireNoError(t, r.SaveRecords(Record{Collection: Schedules, ID: "nightly", Value: []byte("opaque")}))
		file := testutil.Must(os.OpenFile(fixture, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644))
		compressed := gzip.NewWriter(file)
		testutil.RequireNoError(t, errors.Join(r.Backup(compressed), compressed.Close(), file.Close()))
	}
	content := testutil.Must(io.ReadAll(testutil.Must(gzip.NewReader(bytes.NewReader(testutil.Must(os.ReadFile(fixture)))))))
	r := openTestStoreAt(t, writeStoreFile(t, content), Options{})
	assertValidStore(t, r, 3)
	assertHotKeys(t, testutil.Must(r.GetRevision(Query{Table: "orders", Key: testKey})), "b:5000 a:900")
	assertHotKeys(t, testutil.Must(r.GetRevision(Query{Table: "orders", Revision: 1})), "a:900 \xff:50")
	assertHotKeys(t, testutil.Must(r.GetRevision(Query{Table: "orders", Last: 1})), "b:5000")
	if value := testutil.Must(r.LoadRecord(Schedules, "nightly")); string(value) != "opaque" {
		t.Errorf("schedule = %q, expected opaque", value)
	}
	next := publishPart(t, r, "orders", "2026-01-03", counts{"a": 100})
	assertHotKeys(t, next, "b:5000 a:1000")
	if next.Number != 3 || next.NullRows != 50 {
		t.Errorf("unexpected result %+v", next)
	}
}

func TestOpenRejectsForeignFilesUnmodified(t *testing.T) {
	newer := openTestStore(t, Options{})
	testutil.RequireNoError(t, newer.runWriteTransaction(func(t tx) error { return t.putRecord(metaBucket, []byte(formatKey), formatVersion+1) }))
	testutil.RequireNoError(t, newer.Close())
	foreign := testutil.Must(bbolt.Open(filepath.Join(t.TempDir(), "other.db"), 0o600, nil))
	testutil.RequireNoError(t, foreign.Update(func(t *bbolt.Tx) error { return dropValue(t.CreateBucket([]byte("theirs"))) }))
	foreignPath := foreign.Path()
	testutil.RequireNoError(t, foreign.Close())

	for path, expected := range map[string]struct {
		code errcode.Code
		text string
	}{
		newer.path:  {errcode.Invalid, "upgrade unskew"},
		foreignPath: {errcode.Invalid, "not an unskew store"},
		writeStoreFile(t, bytes.Repeat([]byte("a,b\n"), 5000)): {errcode.Internal, "not a store"},
		writeStoreFile(t, []byte("a,b\n")):                     {errcode.Internal, "not a store"},
	} {
		before := testutil.Must(os.ReadFile(path))
		_, err := Open(path, Options{})
		assertError(t, err, expected.code, expected.text)
		_, err = openTestStoreAt(t, path, Options{Shared: true}).Publish(newWrite("t", "", newProfile(counts{"a": 2})))
		assertError(t, err, expected.code, expected.text)
		if !bytes.Equal(before, testutil.Must(os.ReadFile(path))) {
			t.Errorf("the file was modified after the error %q", expected.text)
		}
	}
}

func dropValue[T any](_ T, err error) error { return err }

func TestCorruptRecordAffectsOnlyItsTable(t *testing.T) {
	r := openTestStore(t, Options{})
	publishPart(t, r, "bad", "", counts{"a": 987654})
	publishPart(t, r, "good", "", counts{"a": 2})
	corrupted := bytes.ReplaceAll(createBackup(t, r), []byte(`"min":987654`), []byte(`"min":987655`))

	_, err := r.Restore(bytes.NewReader(corrupted), true)
	assertError(t, err, errcode.Invalid, "checksum")
	r = openTestStoreAt(t, writeStoreFile(t, corrupted), Options{})
	if _, err := r.GetRevision(Query{Table: "bad"}); !errors.Is(err, ErrCorrupt) {
		t.Errorf("modified count: error = %v, expected ErrCorrupt", err)
	}
	assertHotKeys(t, testutil.Must(r.GetRevision(Query{Table: "good"})), "a:2")
	if problems := testutil.Must(r.Check()).Problems; len(problems) != 1 {
		t.Errorf("problems = %q, expected one", problems)
	}
	testutil.Must(r.DeleteTable("bad"))
	assertValidStore(t, r, 1)
}

func TestTruncatedStoreIsRejectedAndRestorable(t *testing.T) {
	r := openTestStore(t, Options{})
	publishPart(t, r, "t", "", addRareKeys(counts{"a": 5000}))
	backup := createBackup(t, r)
	for _, size := range []int{100, 4096, 8192, 20000, len(backup) / 2, len(backup) - 4096} {
		_, err := r.Restore(bytes.NewReader(backup[:size]), true)
		assertError(t, err, errcode.Invalid, "nothing was changed")

		truncated := openTestStoreAt(t, writeStoreFile(t, backup[:size]), Options{Shared: true})
		if _, err := truncated.Publish(newWrite("t", "", newProfile(counts{"a": 2}))); !errors.Is(err, ErrCorrupt) {
			t.Errorf("store truncated to %d bytes: error = %v, expected ErrCorrupt", size, err)
		}
		if _, err := truncated.Restore(bytes.NewReader(backup), false); !errors.Is(err, ErrCorrupt) {
			t.Errorf("Restore without replace: error = %v, expected ErrCorrupt", err)
		}
		testutil.RequireNoError(t, dropValue(truncated.Restore(bytes.NewReader(backup), true)))
		assertHotKeys(t, testutil.Must(truncated.GetRevision(Query{Table: "t"})), "a:5000")
	}
}

func TestRestoreNeverReusesRevisionNumbers(t *testing.T) {
	for _, shared := range []bool{false, true} {
		r := openTestStore(t, Options{Shared: shared})
		publishPart(t, r, "t", "", counts{"a": 2})
		testutil.RequireNoError(t, r.SaveRecords(Record{Collection: Scratch, ID: "/somewhere", Value: []byte{}}))
		backup := createBackup(t, r)
		publishPart(t, r, "t", "", counts{"b": 2})

		_, err := r.Restore(bytes.NewReader(backup), false)
		assertError(t, err, errcode.Exists, option.Replace.String())
		testutil.Must(r.Restore(bytes.NewReader(backup), true))
		assertHotKeys(t, testutil.Must(r.GetRevision(Query{Table: "t"})), "a:2")
		if rev := publishPart(t, r, "t", "", counts{"c": 2}); rev.Number != 3 {
			t.Errorf("revision number = %d, expected 3", rev.Number)
		}
		if scratch := testutil.Must(r.ListRecords(Scratch)); len(scratch) > 0 {
			t.Errorf("scratch records = %v, expected none", scratch)
		}
		if files := testutil.Must(os.ReadDir(filepath.Dir(r.path))); len(files) != 1 {
			t.Errorf("directory entries = %v, expected only the store", files)
		}
	}
}

func TestCompactErasesDeletedData(t *testing.T) {
	r := openTestStore(t, Options{})
	publishPart(t, r, "private-table", "", addRareKeys(counts{"private-key": 5000}))
	publishPart(t, r, "t", "", counts{"a": 2})
	testutil.Must(r.DeleteTable("private-table"))
	before, after, err := r.Compact()
	if err != nil || after >= before/4 || bytes.Contains(testutil.Must(os.ReadFile(r.path)), []byte("private")) {
		t.Errorf("compacted from %d to %d bytes: %v", before, after, err)
	}
	publishPart(t, r, "t", "", counts{"b": 2})
	assertValidStore(t, r, 2)
}

func TestCompactPreservesConcurrentWrites(t *testing.T) {
	held := openTestStore(t, Options{})
	path := filepath.Join(t.TempDir(), "shared.db")
	for _, openStore := range []func() *Registry{
		func() *Registry { return held },
		func() *Registry { return openTestStoreAt(t, path, Options{Shared: true}) }, // each Registry simulates a separate process
	} {
		var work sync.WaitGroup
		for _, table := range []string{"a", "b", "c"} {
			r := openStore()
			work.Go(func() {
				for range 10 {
					_, written := r.Publish(newWrite(table, "", newProfile(counts{"a": 2})))
					_, _, compacted := r.Compact()
					if err := errors.Join(written, compacted, dropValue(r.GetRevision(Query{Table: table}))); err != nil {
						t.Error(err)
					}
				}
			})
		}
		work.Wait()
		if report := testutil.Must(openStore().Check()); report.Revisions != 30 || len(report.Problems) > 0 {
			t.Errorf("unexpected result %+v", report)
		}
	}
}

func TestReadDoesNotCreateFile(t *testing.T) {
	r := openTestStore(t, Options{Shared: true})
	if keys := testutil.Must(r.ListLatestRevisions("")); len(keys) > 0 || !isMissingOrEmpty(r.path) {
		t.Errorf("keys = %v and file size = %d, expected no keys and no file", keys, r.Size())
	}
}

func TestTransactionPanicIsNotReportedAsCorruption(t *testing.T) {
	r := openTestStore(t, Options{})
	publishPart(t, r, "t", "", counts{"a": 2})
	err := r.runWriteTransaction(func(tx) error { panic("a bug") })
	if err == nil || errors.Is(err, ErrCorrupt) {
		t.Errorf("error = %v, expected an internal error", err)
	}
	assertValidStore(t, r, 1)
}
