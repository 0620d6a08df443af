package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

func TestCommandsUseRemoteServer(t *testing.T) {
	s := newSession(t)
	s.writeFile("data/orders.csv", buildOrdersCSV("acme"))
	s.writeFile("local.csv", buildOrdersCSV("globex"))
	c := startServer(t, "--db", "store.db", "--data-root", "data", "--token", "s3cret")
	s.assertCommandFails(7, "--server", "profile", "local.csv", "--db", "store.db")

	s.env["UNSKEW_SERVER"] = c.addresses.GRPC
	s.mustRunCommand("health")
	s.assertCommandFails(5, "--token", "tables")
	s.env["UNSKEW_TOKEN"] = "s3cret"
	s.mustRunCommand("profile", "data/orders.csv", "--key", "customer")
	s.mustRunCommand("profile", "orders.csv", "--key", "customer")
	s.assertCommandFails(5, "--upload", "profile", "local.csv", "--key", "customer")
	s.mustRunCommand("profile", "local.csv", "--key", "customer", "--upload", "--name", "orders")
	if out := s.mustRunCommand("diff", "orders") + s.mustRunCommand("jobs"); !strings.Contains(out, "globex") || strings.Count(out, "succeeded") != 2 {
		t.Errorf("unexpected output: %s", out)
	}

	c.stdin.Close()
	if err := c.cmd.Wait(); err != nil {
		t.Errorf("closing its input ended the server with %v", err)
	}
	s.assertCommandFails(7, "cannot reach the server", "tables")
}

// buildNumberedTable returns JSON Lines in which the hot key "write-<n>" has 2 + n%7 rows,
// so that a stored revision identifies the write number n.
func buildNumberedTable(n int) io.Reader {
	var rows strings.Builder
	for i := range 2 + n%7 {
		fmt.Fprintf(&rows, "{\"k\": \"write-%d\"}\n{\"k\": \"%d\"}\n", n, i)
	}
	// Append a key of up to 48,000 bytes, so that some writes span many bbolt pages.
	return strings.NewReader(rows.String() + fmt.Sprintf("{\"k\": %q}\n", strings.Repeat("x", n%5*12000)))
}

func (c *serverProcess) uploadNumberedTable(t *testing.T, table string, n int) (revision uint64, err error) {
	reply, err := c.Upload(t.Context(), &pb.StreamHeader{Table: table, Keys: []*pb.Key{{Columns: []string{"k"}}}}, buildNumberedTable(n))
	if err != nil {
		return 0, err
	}
	return reply.Profiles[0].Revision, nil
}

type revisionID struct {
	table  string
	number uint64
}

// assertRevisionsPersisted checks that CheckStore reports no problems, and that each revision in
// acknowledged, which maps it to a write number n, matches buildNumberedTable(n).
func (c *serverProcess) assertRevisionsPersisted(t *testing.T, acknowledged map[revisionID]int) {
	t.Helper()
	if report, err := c.CheckStore(t.Context(), new(pb.CheckStoreRequest)); err != nil || len(report.Problems) > 0 {
		t.Fatalf("CheckStore returned %v, %v", report, err)
	}
	for id, n := range acknowledged {
		p, err := c.GetHotKeys(t.Context(), &pb.GetHotKeysRequest{Table: id.table, Revision: id.number})
		if rows := int64(2 + n%7); err != nil || p.Rows != 2*rows+1 || p.HotKeys[0].Key[0] != fmt.Sprint("write-", n) || p.HotKeys[0].Rows != rows {
			t.Fatalf("%v: expected write %d, actual %v, %v", id, n, p, err)
		}
	}
}

// The environment variable UNSKEW_TEST_KILLS sets the number of times that this test kills
// the server process (default 20).
func TestAcknowledgedWritesSurviveKill(t *testing.T) {
	kills, err := strconv.Atoi(os.Getenv("UNSKEW_TEST_KILLS"))
	if err != nil {
		kills = 20
	}
	newSession(t).writeFile("keep-all.yaml", "retention: {revisions: 1000000}")
	var mu sync.Mutex
	all, latest := map[revisionID]int{}, map[revisionID]int{}
	next := 0
	for range kills {
		c := startServer(t, "--db", "store.db", "--config", "keep-all.yaml")
		c.assertRevisionsPersisted(t, latest)
		clear(latest)
		var writers sync.WaitGroup
		firstWriteDone := make(chan struct{})
		signalFirstWrite := sync.OnceFunc(func() { close(firstWriteDone) })
		for writer := range 6 {
			writers.Go(func() {
				defer signalFirstWrite()
				for {
					mu.Lock()
					n := next
					table := fmt.Sprint("t", writer%3)
					next++
					mu.Unlock()
					revision, err := c.uploadNumberedTable(t, table, n)
					if err != nil {
						return
					}
					mu.Lock()
					id := revisionID{table, revision}
					if _, reused := all[id]; reused {
						t.Errorf("%v was assigned twice", id)
					}
					all[id], latest[id] = n, n
					mu.Unlock()
					signalFirstWrite()
				}
			})
		}
		<-firstWriteDone
		time.Sleep(rand.N(30 * time.Millisecond)) // a random delay varies the stage of the write that SIGKILL interrupts
		c.kill()
		writers.Wait()
		if len(latest) == 0 {
			t.Fatal("no write succeeded")
		}
	}
	startServer(t, "--db", "store.db").assertRevisionsPersisted(t, all)
	t.Logf("%d kills, %d acknowledged revisions", kills, len(all))
}
