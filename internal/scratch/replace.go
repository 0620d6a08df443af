package scratch

import (
	"errors"
	"os"
	"path/filepath"
)

// Replacement is a temporary file, with mode 0600, that can atomically replace another
// file. Until Commit, and after a crash, the target keeps its previous content.
//
//	replacement, err := scratch.NewReplacement(path)
//	...
//	defer replacement.Discard()
//	_, err = replacement.Write(data)
//	...
//	err = replacement.Commit()
type Replacement struct {
	*os.File

	target   string
	reserved *Reservation
}

// NewReplacement creates an empty Replacement in the directory of target.
func NewReplacement(target string) (*Replacement, error) {
	file, reserved, err := CreateFile(filepath.Dir(target))
	if err != nil {
		return nil, err
	}
	return &Replacement{File: file, target: target, reserved: reserved}, nil
}

// Commit syncs and closes the temporary file, and renames it to r.target. If it returns an
// error, r.target is unchanged. It does not sync the parent directory.
func (r *Replacement) Commit() error {
	if err := errors.Join(r.Sync(), r.Close()); err != nil {
		return err
	}
	return os.Rename(r.reserved.Path, r.target)
}

// Discard releases the reservation, and removes the temporary file unless Commit succeeded.
// It must be called whether or not Commit was called.
func (r *Replacement) Discard() error {
	r.Close() // the error is ignored, because Commit may have closed the file
	return r.reserved.Remove()
}
