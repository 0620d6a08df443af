//go:build unix

package registry

import (
	"os"
	"path/filepath"
	"syscall"
)

// unlockAndCloseFile releases the lock on file and closes it, after bbolt.Open has panicked. The
// explicit unlock is required because the leaked memory mapping would retain the lock.
func unlockAndCloseFile(file *os.File) {
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
	file.Close()
}

// syncParentDirectory calls fsync on the parent directory of path, so that the directory
// entry is durable.
func syncParentDirectory(path string) error {
	directory, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer directory.Close()
	return directory.Sync()
}
