package join

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/source"
)

// CheckOverlap returns an error if writing output, an absolute path or a URL, would
// overwrite files of input or add files to input. It matches globs and follows symbolic
// links.
func CheckOverlap(output string, input *source.Info) error {
	location := input.Origin.Source
	switch {
	case source.ContainsLocation(output, location) || containsAnyFile(output, input.Files):
		return errcode.Invalid.Errorf("the output %s is or contains one of the inputs, %s, which a join never replaces", output, location)
	case source.ContainsLocation(location, output) || source.ContainsLocation(location, output+"/"+sparkFileName) && filepath.Ext(output) == "":
		return errcode.Invalid.Errorf("the output %s would become part of the input %s; write it elsewhere", output, location)
	}
	return nil
}

// sparkFileName is a representative Spark output file name. CheckOverlap uses it to test
// whether an input glob would match the files in the output directory.
const sparkFileName = "part-00000-c000.snappy.parquet"

// containsAnyFile reports whether the existing path output is one of files, or a directory
// that contains one of them or the target of its symbolic link.
func containsAnyFile(output string, files []source.File) bool {
	existing, err := os.Stat(strings.TrimPrefix(output, "file:"))
	return err == nil && slices.ContainsFunc(files, func(file source.File) bool {
		if existing.IsDir() {
			return source.ContainsLocation(output, file.Path)
		}
		info, err := os.Stat(file.Path)
		return err == nil && os.SameFile(info, existing)
	})
}

// NewExistsError returns an errcode.Exists error for the output called name. The message
// refers to option.Overwrite.
func NewExistsError(name string) error {
	return errcode.Exists.Errorf("%s exists; pass %s to replace it", name, option.Overwrite)
}

// CopyPermissions sets the mode and the group of staged to those of output, if output
// exists and both are files or both are directories. If the group cannot be set, it
// clears the group's permission bits.
func CopyPermissions(staged, output string) error {
	old, err := os.Stat(output)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	current, statErr := os.Stat(staged)
	if err := errors.Join(err, statErr); err != nil || old.IsDir() != current.IsDir() {
		return err
	}
	mode := old.Mode() & (fs.ModePerm | fs.ModeSetgid)
	if group := getGroupID(old); group != getGroupID(current) && os.Chown(staged, -1, group) != nil {
		mode &^= 0o070
	}
	if mode == current.Mode()&(fs.ModePerm|fs.ModeSetgid) {
		return nil // Chmod is skipped because it fails if staged is owned by the Spark process's user
	}
	return os.Chmod(staged, mode)
}
