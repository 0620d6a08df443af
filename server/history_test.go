package server_test

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/durationpb"

	unskew "github.com/unskew/unskew/clients/go"
	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server"
)

func TestDerivedTableNameRejectsSecondSource(t *testing.T) {
	s := startServer(t, server.Config{})
	prod, sample := newSourceRequest(s.writeDataFile("prod/orders.csv", buildCSV("a", 9))), newSourceRequest(s.writeDataFile("sample/orders.csv", buildCSV("b", 2)))
	testutil.Must(s.Profile(t.Context(), prod))
	testutil.Must(s.Profile(t.Context(), prod))
	assertError(t, dropValue(s.Profile(t.Context(), sample)), "EXISTS", "another name with")
	schedule := &pb.Schedule{Name: "s", Cron: "@daily", Profile: sample}
	assertError(t, dropValue(s.PutSchedule(t.Context(), &pb.PutScheduleRequest{Schedule: schedule})), "EXISTS", "another name with")
	assertHotKeys(t, s.getHotKeys("orders"), "a:9")

	sample.Table = "orders"
	assertHotKeys(t, testutil.Must(s.Profile(t.Context(), sample)).Profiles[0], "b:2")
}

func TestAPIReplacesSelectsAndDropsParts(t *testing.T) {
	s := startServer(t, server.Config{})
	for _, day := range []struct{ part, key string }{{"d9", "old"}, {"d10", "wrong"}, {"d10", "new"}} {
		s.assertHTTP(200, "", "POST", "/v1/tables/t:upload?key=k&part="+day.part, buildCSV(day.key, 5), "Content-Type", "text/csv")
	}
	assertHotKeys(t, s.getHotKeys("t"), "new:5 old:5")
	assertHotKeys(t, testutil.Must(s.GetHotKeys(t.Context(), &pb.GetHotKeysRequest{Table: "t", Last: 1})), "new:5")
	assertHotKeys(t, testutil.Must(s.GetHotKeys(t.Context(), &pb.GetHotKeysRequest{Table: "t", Last: 1, Revision: 2})), "wrong:5")

	dropPart := func(part string) (*pb.ProfileResponse, error) {
		return s.DropPart(t.Context(), &pb.DropPartRequest{Table: "t", Part: part})
	}
	assertHotKeys(t, testutil.Must(dropPart("d10")).Profiles[0], "old:5")
	assertError(t, dropValue(dropPart("d10")), "NOT_FOUND", "no part")
	assertError(t, dropValue(dropPart("d9")), "REFUSED", "DeleteTable")
}

func TestGetHotKeysHonorsETagAndMaxAge(t *testing.T) {
	s := startServer(t, server.Config{})
	s.uploadCSV("t", buildCSV("a", 2))
	const path = "/v1/tables/t/hot-keys?key=k"
	first, _ := s.sendHTTP("GET", path, "")
	tag := first.Header.Get("ETag")
	if body := s.assertHTTP(http.StatusNotModified, "", "GET", path, "", "If-None-Match", tag); body != "" {
		t.Errorf("304 came with %q", body)
	}
	s.uploadCSV("t", buildCSV("b", 2))
	s.assertHTTP(200, `"b"`, "GET", path, "", "If-None-Match", tag)
	s.assertHTTP(200, `"nullRows":"0"`, "GET", path+"&max_age=60s", "")
	s.assertHTTP(400, "ERROR_REASON_STALE", "GET", path+"&maxAge=0.000000001s", "")
}

func TestGatewayRejectsUnknownFields(t *testing.T) {
	s := startServer(t, server.Config{})
	s.uploadCSV("t", buildCSV("a", 2))
	s.assertHTTP(400, "minShar", "GET", "/v1/tables/t/hot-keys?minShar=0.1", "")
	s.assertHTTP(400, "options.nul", "POST", "/v1/tables/t:upload?options.nul=NA", buildCSV("a", 2), "Content-Type", "text/csv")
	s.assertHTTP(400, "tabel", "POST", "/v1/sources:profile", `{"source": {"location": "x.csv"}, "tabel": "t"}`)
	s.assertHTTP(400, "partBi", "PUT", "/v1/schedules/s", `{"cron": "@daily", "profile": {"partBi": "day"}}`)
}

func TestExportEscapesFormulasOnlyInCSV(t *testing.T) {
	s := startServer(t, server.Config{})
	s.uploadCSV("t", buildCSV("=1+1", 4, "-1", 3, `""`, 2, `"a""b"`, 1))
	s.assertHTTP(200, `"k",hot_rows,hot_min_rows,hot_max_rows,hot_share,hot_revision
"'=1+1",4,4,4,0.4,1
"-1",3,3,3,0.3,1
"",2,2,2,0.2,1
`, "GET", "/v1/tables/t/hot-keys:export", "")
	s.assertHTTP(200, "\n\"=1+1\",4", "GET", "/v1/tables/t/hot-keys:export?format=raw-csv", "")
	s.assertHTTP(200, `"k": "=1+1"`, "GET", "/v1/tables/t/hot-keys:export?format=json", "")
}

func TestWatchSendsEachRevision(t *testing.T) {
	s := startServer(t, server.Config{})
	early := testutil.Must(s.WatchHotKeys(t.Context(), &pb.WatchHotKeysRequest{Table: "t"}))
	for rows := 2; rows <= 4; rows++ {
		s.uploadCSV("t", buildCSV("a", rows))
		assertHotKeys(t, testutil.Must(early.Recv()), fmt.Sprint("a:", rows))
	}
	resumed := testutil.Must(s.WatchHotKeys(t.Context(), &pb.WatchHotKeysRequest{Table: "t", AfterRevision: 1}))
	assertHotKeys(t, testutil.Must(resumed.Recv()), "a:3")
	assertHotKeys(t, testutil.Must(resumed.Recv()), "a:4")
	testutil.Must(s.DeleteTable(t.Context(), &pb.DeleteTableRequest{Table: "t"}))
	assertError(t, dropValue(early.Recv()), "NOT_FOUND", "")

	s.uploadCSV("t", buildCSV("a", 2))
	last := testutil.Must(s.WatchHotKeys(t.Context(), &pb.WatchHotKeysRequest{Table: "t"}))
	testutil.Must(last.Recv())
	s.stop()
	assertError(t, dropValue(last.Recv()), "UNAVAILABLE", "stopping")
}

func TestSlowClientDoesNotBlockWriters(t *testing.T) {
	s := startServer(t, server.Config{})
	big := buildCSV(strings.Repeat("x", 60000), 2)
	s.uploadCSV("t", big)
	conn := testutil.Must(grpc.NewClient(s.addresses.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(64<<10)))
	defer conn.Close()
	slow := unskew.New(conn)
	watch := testutil.Must(slow.WatchHotKeys(t.Context(), &pb.WatchHotKeysRequest{Table: "t"}))
	testutil.Must(watch.Recv())
	for range 20 { // 20 replies of about 60 KB exceed the 64 KiB flow-control window
		s.uploadCSV("t", big)
	}
	testutil.Must(testutil.Must(slow.BackupStore(t.Context(), new(pb.BackupStoreRequest))).Recv())
	s.uploadCSV("t", big)
	testutil.Must(s.CompactStore(t.Context(), new(pb.CompactStoreRequest)))
	for expected := uint64(2); expected <= 22; expected++ {
		if actual := testutil.Must(watch.Recv()).Revision; actual != expected {
			t.Fatalf("the watch returned revision %d, expected %d", actual, expected)
		}
	}
}

// waitUntil calls done every 2 ms until it returns true, and fails the test after a
// one-minute timeout.
func waitUntil(t *testing.T, done func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for !done() {
		select {
		case <-ctx.Done():
			t.Fatal("the condition was false after the timeout")
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func TestFollowerSurvivesServerRestart(t *testing.T) {
	s := startServer(t, server.Config{})
	s.uploadCSV("t", buildCSV("a", 2))
	follower := testutil.Must(s.Follow(t.Context(), &pb.GetHotKeysRequest{Table: "t", MaxAge: durationpb.New(time.Hour)}))
	defer follower.Close()
	var strict *unskew.Follower
	waitUntil(t, func() bool { // retry, because a slow disk can make the profile exceed MaxAge before Follow reads it
		s.uploadCSV("u", buildCSV("a", 2))
		strict, _ = s.Follow(t.Context(), &pb.GetHotKeysRequest{Table: "u", MaxAge: durationpb.New(time.Second)})
		return strict != nil
	})
	defer strict.Close()
	waitForRevision := func(revision uint64) {
		waitUntil(t, func() bool {
			p, _ := follower.HotKeys(t.Context())
			return p.GetRevision() == revision
		})
	}
	s.uploadCSV("t", buildCSV("b", 2))
	waitForRevision(2)

	s.stop()
	assertHotKeys(t, testutil.Must(follower.HotKeys(t.Context())), "b:2")
	assertError(t, dropValue(strict.HotKeys(t.Context())), "UNAVAILABLE", "")
	s = startServerOnNetwork(t, s.config, server.Network{GRPC: s.addresses.GRPC})
	s.uploadCSV("t", buildCSV("c", 2))
	waitForRevision(3)

	testutil.Must(s.DeleteTable(t.Context(), &pb.DeleteTableRequest{Table: "t"}))
	waitForRevision(0)
	assertError(t, dropValue(follower.HotKeys(t.Context())), "NOT_FOUND", "")
}

func TestRestoreUpdatesRunningServer(t *testing.T) {
	s := startServer(t, server.Config{})
	s.uploadCSV("t", buildCSV("a", 2))
	var backup bytes.Buffer
	testutil.RequireNoError(t, s.Backup(t.Context(), &backup))
	s.uploadCSV("t", buildCSV("b", 2))
	s.putSchedule("later", newSourceRequest(s.writeDataFile("u.csv", buildCSV("a", 2))))
	watch := testutil.Must(s.WatchHotKeys(t.Context(), &pb.WatchHotKeysRequest{Table: "t"}))
	assertHotKeys(t, testutil.Must(watch.Recv()), "b:2")

	testutil.Must(s.Restore(t.Context(), &backup, true))
	assertHotKeys(t, s.getHotKeys("t"), "a:2")
	assertHotKeys(t, testutil.Must(watch.Recv()), "a:2")
	assertError(t, dropValue(s.GetSchedule(t.Context(), &pb.GetScheduleRequest{Name: "later"})), "NOT_FOUND", "")
	if p := s.uploadCSV("t", buildCSV("c", 2)); p.Revision != 3 {
		t.Errorf("revision %d", p.Revision)
	}
}

func TestDeleteAndCompactEraseKeyBytes(t *testing.T) {
	s := startServer(t, server.Config{})
	testutil.Must(s.Profile(t.Context(), newSourceRequest(s.writeDataFile("people.csv", buildCSV("customer-17", 5)))))
	isKeyStored := func() bool { return strings.Contains(payrollFixture{testServer: s}.readRegistryFile(), "customer-17") }
	if !isKeyStored() {
		t.Fatal("the registry file does not contain the key")
	}
	testutil.Must(s.DeleteTable(t.Context(), &pb.DeleteTableRequest{Table: "people"}))
	testutil.Must(s.CompactStore(t.Context(), new(pb.CompactStoreRequest)))
	if isKeyStored() || strings.Contains(payrollFixture{testServer: s}.readRegistryFile(), "people") {
		t.Error("the key or its table is still in the file")
	}
}
