//go:build integration

package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	unskew "github.com/unskew/unskew/clients/go"
	"github.com/unskew/unskew/internal/duckdb"
	"github.com/unskew/unskew/internal/sqlgen"
	"github.com/unskew/unskew/internal/testutil"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/test/command"
)

// joinFixture contains an unskew server and the directory dir, which both the server and the
// cluster can access. dir contains the Parquet tables orders and customers.
type joinFixture struct {
	session
	dir, server string
	client      *unskew.Client
}

func newJoinFixture(t *testing.T, orderCount int) joinFixture {
	f := joinFixture{session: newSession(t), dir: t.TempDir()}
	f.writeParquet(f.getPath("orders"), fmt.Sprintf(`SELECT id, CASE WHEN id %% 10 < 7 THEN 1 WHEN id %% 10 < 9 THEN id %% 6007 END AS k,
		map('n', id) AS tags, array(id, NULL) AS list, named_struct('a', id %% 3) AS s FROM range(0, %d, 1, 4)`, orderCount))
	f.writeParquet(f.getPath("customers"), "SELECT id AS k, concat('name ', id) AS name FROM range(5000)")
	f.server = command.StartServer(t, "serve", "--spark", connectAddress, "--data-root", f.dir, "--spark-allow", "table:default.").GRPC
	f.client = testutil.Must(unskew.Dial(f.server, unskew.Options{}))
	t.Cleanup(func() { f.client.Close() })
	return f
}

func (f joinFixture) getPath(name string) string { return filepath.Join(f.dir, name) }

func (f joinFixture) runCommand(reply any, args ...string) error {
	return command.TryCommand(f.t, reply, append(args, "--engine", "spark", "--server", f.server)...)
}

// startJoin submits a salted left join of orders and customers, and returns its job once
// more than 2 but not all tasks of the "joining" stage are complete.
func (f joinFixture) startJoin() *pb.Job {
	job := testutil.Must(f.client.RunJoin(f.t.Context(), &pb.RunJoinRequest{Out: f.getPath("joined"), Join: &pb.AdviseJoinRequest{
		Left: &pb.Input{Table: f.getPath("orders")}, Right: &pb.Input{Table: f.getPath("customers")},
		On: []string{"k"}, Type: "left", Strategy: "salt", Engine: pb.Engine_ENGINE_SPARK,
		Conf: map[string]string{"spark.sql.files.minPartitionNum": "4", "spark.sql.adaptive.coalescePartitions.enabled": "false"},
	}}))
	isInProgress := func() bool {
		p := job.GetProgress()
		return p.GetStage() == "joining" && 2 < p.Done && p.Done < p.Total
	}
	err := waitUntil("the join", func() bool {
		job = testutil.Must(f.client.GetJob(f.t.Context(), &pb.GetJobRequest{Id: job.Id}))
		return isInProgress() || job.EndTime != nil
	})
	if !isInProgress() {
		f.t.Fatalf("the join was never observed in progress: %v %.500v", err, job)
	}
	return job
}

// assertOutputMatchesPlainJoin uses DuckDB to compare the Parquet files in the subdirectory
// name with the plain left join of orders and customers.
func (f joinFixture) assertOutputMatchesPlainJoin(name string) {
	db := testutil.Must(duckdb.Open(f.t.Context(), duckdb.Config{AllowedDirectories: []string{f.dir}}))
	defer db.Close()
	formatGlob := func(name string) string { return sqlgen.DuckDB.QuoteString(f.getPath(name) + "/*.parquet") }
	var differences int
	err := db.QueryRow(fmt.Sprintf(`WITH actual AS (FROM %s), expected AS (FROM %s AS l LEFT JOIN %s AS r USING (k))
		SELECT count(*) FROM ((FROM actual EXCEPT ALL FROM expected) UNION ALL (FROM expected EXCEPT ALL FROM actual))`,
		formatGlob(name), formatGlob("orders"), formatGlob("customers"))).Scan(&differences)
	if err != nil || differences > 0 {
		f.t.Errorf("%d rows differ from the plain join's: %v", differences, err)
	}
}

func (f joinFixture) listEntries() (names []string) {
	for _, entry := range testutil.Must(os.ReadDir(f.dir)) {
		names = append(names, entry.Name())
	}
	return names
}

func TestSaltedJoinOfPathsAndTables(t *testing.T) {
	f := newJoinFixture(t, 20_000)
	var report struct {
		Rows, Engine string
		Spread       []struct{ SaltsUsed int }
	}
	join := []string{"join", f.getPath("orders"), f.getPath("customers"), "--on", "k", "--type", "left", "--strategy", "salt", "--out", f.getPath("joined")}
	if err := f.runCommand(&report, join...); err != nil || report.Engine != "spark" || report.Spread[0].SaltsUsed < 2 {
		t.Fatalf("%+v, %v", report, err)
	}
	f.assertOutputMatchesPlainJoin("joined")
	if err := f.runCommand(&report, join...); err == nil || !strings.Contains(err.Error(), "--overwrite") {
		t.Errorf("existing output: error = %v, expected a mention of --overwrite", err)
	}

	f.runSQL("CREATE TABLE default.orders USING parquet LOCATION '%s'", f.getPath("orders"))
	err := f.runCommand(&report, "join", "table:default.orders", f.getPath("customers"), "--on", "k", "--type", "full", "--strategy", "salt", "--out", "table:default.joined")
	expected := f.runSQL("SELECT count(*) FROM default.orders FULL JOIN parquet.`%s` USING (k)", f.getPath("customers"))[0][0]
	if err != nil || report.Rows != expected || f.runSQL("SELECT count(*) FROM default.joined")[0][0] != expected {
		t.Errorf("%+v, %v; the plain join has %s rows", report, err, expected)
	}
	if tables := f.runSQL("SHOW TABLES IN default"); len(tables) != 2 {
		t.Errorf("tables = %v, expected no staged table", tables)
	}
	if err := f.runCommand(&report, "profile", "table:payroll.salaries", "--key", "k"); err == nil || !strings.Contains(err.Error(), "--spark-allow") {
		t.Errorf("a table that is not allowed: %v", err)
	}
}

func TestJoinOnExpressionWithFilterAndColumns(t *testing.T) {
	f := newJoinFixture(t, 20_000)
	var report struct{ Rows string }
	err := f.runCommand(&report, "join", f.getPath("orders"), f.getPath("customers"), "--on", "concat('name ', k)=lower(name)",
		"--left-filter", "s.a = 1", "--left-columns", "id", "--strategy", "salt", "--out", f.getPath("joined"))
	expected := f.runSQL("SELECT count(*) FROM parquet.`%s` WHERE s.a = 1 AND k < 5000", f.getPath("orders"))[0][0]
	if err != nil || report.Rows != expected {
		t.Fatalf("%+v, %v; the plain join has %s rows", report, err, expected)
	}
	if columns := f.runSQL("DESCRIBE QUERY SELECT * FROM parquet.`%s`", f.getPath("joined")); len(columns) != 4 {
		t.Errorf("the columns are %v, expected id, k, k_right and name", columns)
	}
}

func TestScheduleRunsOnCluster(t *testing.T) {
	f := newJoinFixture(t, 1000)
	if err := f.runCommand(new(any), "schedule", "set", "nightly", f.getPath("orders"), "--key", "k", "--every", "24h"); err != nil {
		t.Fatal(err)
	}
	var profile *pb.Profile
	err := waitUntil("the first run", func() bool {
		profile, _ = f.client.GetHotKeys(t.Context(), &pb.GetHotKeysRequest{Table: "orders"})
		return profile != nil
	})
	if err != nil || profile.NullRows != 100 || profile.HotKeys[0].Key[0] != "1" || profile.HotKeys[0].Rows != 700 {
		t.Errorf("%v, %v", profile, err)
	}
}

func TestCancelledJoinRemovesStagedOutput(t *testing.T) {
	f := newJoinFixture(t, 400_000)
	job := f.startJoin()
	testutil.Must(f.client.CancelJob(t.Context(), &pb.CancelJobRequest{Id: job.Id}))
	_ = f.client.Wait(t.Context(), job, nil, nil) // the error is ignored, because job.State is checked below
	job = testutil.Must(f.client.GetJob(t.Context(), &pb.GetJobRequest{Id: job.Id}))
	if job.State != pb.JobState_JOB_STATE_CANCELLED || !slices.Equal(f.listEntries(), []string{"customers", "orders"}) {
		t.Errorf("the job is %v, and the directory contains %v", job.State, f.listEntries())
	}
}

// The first query scans 10^15 rows on both cores of the cluster, so the second query can run
// only if cancellation interrupts the first.
func TestCancelInterruptsQuery(t *testing.T) {
	s := newSession(t)
	ctx, cancel := context.WithCancel(t.Context())
	s.Progress = func(int64, int64) { cancel() }
	if _, err := s.Query(ctx, "SELECT max(hash(id)) FROM range(0, 1000000000000000, 1, 2)"); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if rows := newSession(t).runSQL("SELECT sum(id) FROM range(0, 10, 1, 2)"); rows[0][0] != "45" {
		t.Error(rows)
	}
}

func TestJoinSurvivesExecutorLoss(t *testing.T) {
	f := newJoinFixture(t, 400_000)
	job := f.startJoin()
	processes := listExecutorPIDs()
	if len(processes) != 2 {
		t.Fatalf("the executors are %v", processes)
	}
	if err := syscall.Kill(processes[0], syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	report := new(pb.JoinReport)
	if err := f.client.Wait(t.Context(), job, report, nil); err != nil || report.Rows != 400_000 {
		t.Fatalf("%d rows: %v", report.Rows, err)
	}
	if !strings.Contains(string(testutil.Must(os.ReadFile(driverLogPath))), "Lost executor") {
		t.Error("the driver lost no executor")
	}
	f.assertOutputMatchesPlainJoin("joined")
}
