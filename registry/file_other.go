//go:build !unix

package registry

import "os"

func unlockAndCloseFile(file *os.File) { file.Close() }

// syncParentDirectory does nothing, because this platform cannot sync a directory.
func syncParentDirectory(string) error { return nil }
