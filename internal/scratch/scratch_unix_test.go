//go:build unix

package scratch

import (
	"errors"
	"os"
	"testing"

	"github.com/unskew/unskew/internal/testutil"
)

func TestSweepRemovesOnlyAbandonedReservationsWithTheirLinks(t *testing.T) {
	directory, tempDirectory := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", tempDirectory)
	countEntries := func() int {
		return len(testutil.Must(os.ReadDir(directory))) + len(testutil.Must(os.ReadDir(tempDirectory)))
	}
	for _, swept := range []string{directory, tempDirectory} {
		file, reserved, err := CreateFile(directory)
		testutil.RequireNoError(t, errors.Join(err, file.Close()))
		SweepDirectory(swept, Prefix)
		if count := countEntries(); count != 3 {
			t.Errorf("%d entries remain while the reservation is held, expected the file, its lock and its link", count)
		}
		reserved.lock.Close() // releasing the lock simulates termination of the owning process
		SweepDirectory(swept, Prefix)
		if count := countEntries(); count != 0 {
			t.Errorf("%d entries remain after a sweep of %s, expected none", count, swept)
		}
	}
}
