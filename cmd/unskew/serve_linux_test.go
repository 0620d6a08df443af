package main

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/unskew/unskew/internal/testutil"
)

// This test simulates a full disk by lowering RLIMIT_FSIZE on the server process.
func TestServerRecoversFromFullDisk(t *testing.T) {
	newSession(t)
	c := startServer(t, "--db", "store.db")
	setFileSizeLimit := func(bytes uint64) {
		testutil.Must(0, unix.Prlimit(c.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	acknowledged := map[revisionID]int{}
	uploadRevision := func(n int) error {
		revision, err := c.uploadNumberedTable(t, "t", n)
		if err == nil {
			acknowledged[revisionID{"t", revision}] = n
		}
		return err
	}
	testutil.Must(0, uploadRevision(1))

	setFileSizeLimit(uint64(testutil.Must(os.Stat("store.db")).Size()))
	var failure error
	for n := 2; failure == nil && n < 1000; n++ {
		failure = uploadRevision(n)
	}
	if failure == nil || !strings.Contains(failure.Error(), "store.db") || !strings.Contains(failure.Error(), unix.EFBIG.Error()) {
		t.Fatalf("write error is %v, expected EFBIG for store.db", failure)
	}
	c.assertRevisionsPersisted(t, acknowledged)

	setFileSizeLimit(unix.RLIM_INFINITY)
	for n := 1000; n < 1020; n++ {
		testutil.Must(0, uploadRevision(n))
	}
	c.kill()
	startServer(t, "--db", "store.db").assertRevisionsPersisted(t, acknowledged)
}
