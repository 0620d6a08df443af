//go:build !linux

package objstore

import "io/fs"

func getChangeTime(fs.FileInfo) int64 { return 0 }
