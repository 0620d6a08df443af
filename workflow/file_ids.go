package workflow

import (
	"crypto/sha256"
	"slices"

	"github.com/unskew/unskew/source"
)

// fileIDBytes is the length in bytes of a file ID, a truncated SHA-256 digest. With 96 bits,
// the collision probability among a billion files is below 1e-11.
const fileIDBytes = 12

// computeFileID returns a hash of file.Path and file.Version, of length fileIDBytes. The
// registry stores these IDs, so the hash is part of its format.
func computeFileID(file source.File) string {
	sum := sha256.Sum256([]byte(file.Path + "\x00" + file.Version))
	return string(sum[:fileIDBytes])
}

// encodeFileIDs returns the concatenation of computeFileID for each of files.
func encodeFileIDs(files []source.File) []byte {
	var ids []byte
	for _, file := range files {
		ids = append(ids, computeFileID(file)...)
	}
	return ids
}

// parseFileIDs returns the set of file IDs in ids, a result of encodeFileIDs.
func parseFileIDs(ids []byte) map[string]bool {
	set := make(map[string]bool, len(ids)/fileIDBytes)
	for id := range slices.Chunk(ids, fileIDBytes) {
		set[string(id)] = true
	}
	return set
}
