package scratch

import (
	"errors"
	"io"
)

// WriteFile atomically replaces the file at path with the output of write. The new
// file has mode 0600. On an error, or a crash, path keeps its previous content.
func WriteFile(path string, write func(io.Writer) error) (err error) {
	replacement, err := NewReplacement(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, replacement.Discard()) }()
	if err := write(replacement.File); err != nil {
		return err
	}
	return replacement.Commit()
}
