//go:build !unix

package scratch

import (
	"errors"
	"os"
)

func openLockFile(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
}

func tryLock(*os.File) error { return errors.ErrUnsupported }

// isOwnedByCurrentUser returns false, so that SweepDirectory removes nothing on platforms without
// file locks.
func isOwnedByCurrentUser(string) bool { return false }
