package registry

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/testutil"
	"github.com/unskew/unskew/schema"
)

func TestGetRevisionResolvesQueries(t *testing.T) {
	r := openTestStore(t, Options{Sketches: 2})
	for i := range int64(3) {
		publishPart(t, r, "t", "", counts{"a": 900 + i, "b": 50, "c": 2, "NULL": 48 - i})
	}
	rev := testutil.Must(r.GetRevision(Query{Table: "t", Key: []string{"K"}}))
	if rev.Number != 3 || rev.Rows != 1000 || rev.NullRows != 46 || rev.Distinct != 3 || !rev.Exact || rev.TopShare != 0.902 {
		t.Errorf("unexpected result %+v", rev)
	}
	assertHotKeys(t, rev, "a:902 b:50")
	assertHotKeys(t, testutil.Must(r.GetRevision(Query{Table: "t", MinShare: 0.001})), "a:902 b:50 c:2")
	assertHotKeys(t, testutil.Must(r.GetRevision(Query{Table: "t", Revision: 1, MinShare: 0.1})), "a:900")

	_, err := r.GetRevision(Query{Table: "t", Revision: 1, MinShare: 0.001})
	assertError(t, err, errcode.NotFound, "too old")
	_, err = r.GetRevision(Query{Table: "t", Revision: 4})
	assertError(t, err, errcode.NotFound, "the newest is 3")
	_, err = r.GetRevision(Query{Table: "t", Key: []string{"x"}})
	assertError(t, err, errcode.NotFound, "it has: k")
	_, err = r.GetRevision(Query{Table: "u"})
	assertError(t, err, errcode.NotFound, `no table "u"`)

	other := newWrite("t", "", newProfile(counts{"z": 2}))
	other.Changes[0].Key = []string{"j"}
	testutil.Must(r.Publish(other))
	_, err = r.GetRevision(Query{Table: "t"})
	assertError(t, err, errcode.Invalid, option.Key.String()+": j; k")
}

func TestTopShareIsSetWithoutHotKeys(t *testing.T) {
	rev := publishPart(t, openTestStore(t, Options{}), "t", "", addRareKeys(counts{"a": 20}))
	if len(rev.HotKeys) > 0 || rev.TopShare != 20.0/20020 {
		t.Errorf("%d hot keys and top share %v, expected 0 and 20/20020", len(rev.HotKeys), rev.TopShare)
	}
}

func TestBinaryAndLongKeysRoundTrip(t *testing.T) {
	r := openTestStore(t, Options{})
	long := strings.Repeat("x", 40000)
	publishPart(t, r, "t", "", counts{"\xff\x00": 3, long: 2})
	assertHotKeys(t, testutil.Must(r.GetRevision(Query{Table: "t"})), "\xff\x00:3 "+long+":2")
}

func TestRepublishedPartReplacesPrevious(t *testing.T) {
	r := openTestStore(t, Options{})
	publishPart(t, r, "t", "day", counts{"a": 1000})
	publishPart(t, r, "t", "day", counts{"a": 1000})
	testutil.RequireNoError(t, r.Close())
	assertHotKeys(t, publishPart(t, openTestStoreAt(t, r.path, Options{}), "t", "day", counts{"a": 1000}), "a:1000")
}

func TestPublishIsIdempotentByRequestID(t *testing.T) {
	r := openTestStore(t, Options{})
	write := newWrite("t", "", newProfile(counts{"a": 2}))
	write.RequestID = "once"
	testutil.Must(r.Publish(write))
	publishPart(t, r, "t", "", counts{"b": 2})
	if again := testutil.Must(r.Publish(write))[0]; again.Number != 1 {
		t.Errorf("revision number of the duplicate request = %d, expected 1", again.Number)
	}
	assertHotKeys(t, testutil.Must(r.GetRevision(Query{Table: "t"})), "b:2")
}

func TestQueryLastMergesNewestParts(t *testing.T) {
	r := openTestStore(t, Options{})
	write := Write{Table: "t", Changes: []Change{{Key: testKey}}}
	for day := 1; day <= 400; day++ {
		rows := counts{"NULL": 70, "new": 30}
		if day <= 393 {
			rows = counts{"NULL": 70, "old": 30}
		}
		write.Changes[0].Put = append(write.Changes[0].Put, NewPendingPart(fmt.Sprint("day", day), newProfile(rows)))
	}
	assertHotKeys(t, testutil.Must(r.Publish(write))[0], "old:11790 new:210")
	week := testutil.Must(r.ReadSnapshot(Query{Table: "t", Last: 7}))
	assertHotKeys(t, week.Revision, "new:210")
	if week.Rows != 700 || week.Parts != 7 || !week.Partial || week.Profile.Summary.RowCount() != 700 {
		t.Errorf("unexpected result %+v", week.Revision)
	}
}

// This test compares the published row count with a reference model, a map from part name to
// row count, after each of 300 random writes.
func TestRandomPartWritesMatchModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	r := openTestStore(t, Options{Sketches: 3})
	r.db.NoSync = true
	model := map[string]int64{}
	for step := range 300 {
		name := fmt.Sprint(random.IntN(6))
		write := Write{Table: "t", Changes: []Change{{Key: testKey, Drop: func(p Part) bool { return p.Name == name }}}}
		delete(model, name)
		if random.IntN(3) > 0 {
			model[name] = 2 + random.Int64N(100)
			write = newWrite("t", name, newProfile(counts{"a": model[name]}))
			if random.IntN(2) == 0 {
				testutil.RequireNoError(t, r.StageParts(write.Changes[0].Put))
			}
		}
		var actual, expected int64
		for _, rev := range testutil.Must(r.Publish(write)) {
			actual = rev.Rows
		}
		for _, rows := range model {
			expected += rows
		}
		if actual != expected {
			t.Fatalf("step %d: %d rows, expected %d", step, actual, expected)
		}
		if report := testutil.Must(r.Check()); len(report.Problems) > 0 {
			t.Fatalf("step %d: %q", step, report.Problems)
		}
	}
	publishPart(t, r, "t", "x", counts{"a": 2})
	testutil.Must(r.DeleteTable("t"))
	assertValidStore(t, r, 0)
}

func TestOldestPartsAreCompacted(t *testing.T) {
	r := openTestStore(t, Options{Parts: 3, Sketches: 1})
	var written []Part
	for day := 8; day <= 13; day++ {
		written = append(written, Part{Name: fmt.Sprint(day)})
		publishPart(t, r, "t", fmt.Sprint(day), counts{"a": int64(day)})
	}
	rev, parts, err := r.ListParts(Query{Table: "t"})
	testutil.RequireNoError(t, err)
	assertHotKeys(t, rev, "a:63")
	if first := parts[0]; len(parts) != 3 || first.Name != "11" || first.CompactedCount != 4 || first.Rows != 38 ||
		first.Origin.Fingerprint != CombineFingerprints(written[:4]) {
		t.Errorf("parts are %+v", parts)
	}
	_, err = r.Publish(newWrite("t", "9", newProfile(counts{"a": 9})))
	assertError(t, err, errcode.Refused, "might count twice")
	assertHotKeys(t, publishPart(t, r, "t", "12", counts{"a": 2}), "a:53")
	assertValidStore(t, r, 4)
}

func TestIncompatiblePartRollsBackWrite(t *testing.T) {
	r := openTestStore(t, Options{})
	publishPart(t, r, "t", "1", counts{"a": 2})
	write := newWrite("t", "2", newTypedProfile(schema.Type{Kind: schema.Date}, counts{"2026-01-01": 2}))
	write.Changes = slices.Insert(write.Changes, 0, Change{Key: []string{"j"}, Put: []*PendingPart{NewPendingPart("2", newProfile(counts{"b": 2}))}})
	_, err := r.Publish(write)
	assertError(t, err, errcode.Invalid, "cannot be counted together")
	assertValidStore(t, r, 1)
}

func TestDiscardPartsKeepsPublishedParts(t *testing.T) {
	r := openTestStore(t, Options{})
	kept, dropped := newWrite("t", "", newProfile(counts{"a": 2})), NewPendingPart("", newProfile(counts{"b": 2}))
	parts := []*PendingPart{kept.Changes[0].Put[0], dropped}
	testutil.RequireNoError(t, r.StageParts(parts))
	testutil.Must(r.Publish(kept))
	testutil.RequireNoError(t, r.DiscardParts(parts))
	assertValidStore(t, r, 1)
}

func TestRevisionNumbersSurviveDeleteTable(t *testing.T) {
	r := openTestStore(t, Options{})
	publishPart(t, r, "t", "", counts{"a": 2})
	publishPart(t, r, "t2", "", counts{"b": 2})
	testutil.Must(r.DeleteTable("t"))
	if rev := publishPart(t, r, "t", "", counts{"a": 2}); rev.Number != 2 {
		t.Errorf("revision number = %d, expected 2", rev.Number)
	}
	assertHotKeys(t, testutil.Must(r.GetRevision(Query{Table: "t2"})), "b:2")
}

func TestRetentionBoundsStoreSize(t *testing.T) {
	t.Parallel()
	r := openTestStore(t, Options{})
	r.db.NoSync = true
	p := newProfile(counts{"a": 900, "b": 50, "c": 30, "NULL": 20})
	var halfway *Report
	for i := 1; i <= 10000; i++ {
		write := newWrite("t", "", p)
		write.RequestID = fmt.Sprint(100000 + i)
		testutil.Must(r.Publish(write))
		if i == 5000 {
			halfway = testutil.Must(r.Check())
		}
	}
	end := testutil.Must(r.Check())
	t.Logf("%d bytes in use after 5,000 revisions, %d after 10,000", halfway.Bytes, end.Bytes)
	if end.Revisions != DefaultRevisions || end.Sketches != DefaultSketches || end.Bytes > halfway.Bytes*101/100 {
		t.Errorf("halfway %+v, at the end %+v", halfway, end)
	}
}

func TestCompareNamesUsesNaturalOrder(t *testing.T) {
	expected := []string{"", nullPartition, "-", "02", "2", "2a", "9", "10", "2026-01-09", "2026-1-10", "a", "a2", "a10", "b"}
	for i, a := range expected {
		for j, b := range expected {
			if actual := CompareNames(a, b); (actual < 0) != (i < j) || (actual == 0) != (i == j) {
				t.Errorf("CompareNames(%q, %q) = %d", a, b, actual)
			}
		}
	}
}

func TestDiffIgnoresChangesWithinErrorBounds(t *testing.T) {
	newRevision := func(keys ...HotKey) *Revision { return &Revision{Rows: 10000, MinShare: 0.01, HotKeys: keys} }
	newHotKey := func(hash uint64, minRows, maxRows int64) HotKey {
		return HotKey{Hash: hash, Min: minRows, Max: maxRows}
	}
	const unchanged, moved, removed, borderlineOld, added, borderlineNew = 1, 2, 3, 4, 5, 6
	changes, _ := DiffRevisions(
		newRevision(newHotKey(unchanged, 500, 510), newHotKey(moved, 300, 310), newHotKey(removed, 900, 900), newHotKey(borderlineOld, 95, 105)),
		newRevision(newHotKey(unchanged, 508, 520), newHotKey(moved, 311, 320), newHotKey(added, 2000, 2000), newHotKey(borderlineNew, 99, 101)))
	if len(changes) != 3 || changes[0].From != nil || changes[0].To.Hash != added ||
		changes[1].To != nil || changes[1].From.Hash != removed || changes[2].To.Hash != moved {
		t.Errorf("unexpected result %+v", changes)
	}
}
