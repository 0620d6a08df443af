//go:build !unix

package join

import "io/fs"

func getGroupID(fs.FileInfo) int { return 0 }
