package objstore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/scratch"
	"github.com/unskew/unskew/source"
)

// maxDepth is the maximum directory depth that listFiles traverses, so that it terminates on
// a symbolic link cycle.
const maxDepth = 32

// diskBackend is the backend for the local file system.
type diskBackend struct {
	roots *source.Roots
	// firstSeen maps each file's path to its fs.FileInfo at the time it was first listed or
	// opened. checkFilesUnchanged compares the current fs.FileInfo with this value.
	firstSeen *sync.Map
}

func (d diskBackend) statPath(_ context.Context, path string) (source.File, bool, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return source.File{}, false, errcode.NotFound.Errorf("%s: no such file or directory", path)
	}
	if err != nil {
		return source.File{}, false, source.WrapErrorWithPath(path, errors.Unwrap(err))
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return source.File{}, false, errcode.Invalid.Errorf("%s: not a regular file; to read a pipe, use the location - and send the data to standard input", path)
	}
	if !info.IsDir() {
		d.firstSeen.LoadOrStore(path, info)
	}
	version := strconv.FormatInt(info.ModTime().UnixNano(), 36)
	return source.File{Path: path, Size: info.Size(), Version: version}, info.IsDir(), nil
}

func (d diskBackend) listFiles(ctx context.Context, root string, shouldDescend func(string) bool) ([]source.File, error) {
	var files []source.File
	var walk func(relative string) error
	walk = func(relative string) error {
		if strings.Count(relative, "/") > maxDepth {
			return errcode.Limit.Errorf("%s: the directory nesting exceeds the depth limit of %d", root, maxDepth)
		}
		entries, err := os.ReadDir(root + relative)
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		for _, entry := range entries {
			name := relative + entry.Name()
			if entry.Type()&fs.ModeSymlink != 0 && !strings.HasPrefix(entry.Name(), scratch.Prefix) {
				if _, err := d.roots.Resolve(root + name); err != nil {
					return err
				}
			}
			file, directory, err := d.statPath(ctx, root+name)
			switch {
			case err != nil && IsHidden(entry.Name()): // the error is ignored, because table writers create and remove hidden files during the listing
			case err != nil:
				return err
			case !directory:
				files = append(files, file)
			case shouldDescend(name):
				if err := walk(name + "/"); err != nil {
					return err
				}
			}
		}
		return nil
	}
	err := walk("")
	return files, err
}

func (diskBackend) hasDirectory(_ context.Context, path string) (bool, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return false, nil
	}
	return err == nil && info.IsDir(), err
}

func (d diskBackend) openFile(_ context.Context, file source.File) (Object, error) {
	opened, err := d.roots.Open(file.Path)
	if err != nil {
		return nil, err
	}
	info, err := opened.Stat()
	if err == nil && !info.Mode().IsRegular() { // a Delta log can reference any path, such as a device
		err = errcode.Invalid.Errorf("%s: not a regular file", file.Path)
	}
	if err == nil {
		first, _ := d.firstSeen.LoadOrStore(file.Path, info)
		err = checkSameVersion(file.Path, first.(fs.FileInfo), info)
	}
	if err != nil {
		opened.Close()
		return nil, err
	}
	return opened, nil
}

func (d diskBackend) checkFilesUnchanged(path string) error {
	first, seen := d.firstSeen.Load(path)
	if !seen {
		return nil
	}
	current, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return errcode.Unavailable.Errorf("%s: the file was removed while being read", path)
	}
	if err != nil {
		return err
	}
	return checkSameVersion(path, first.(fs.FileInfo), current)
}

// checkSameVersion returns errcode.Unavailable for path if first and current differ in
// inode, size, modification time or change time. The change time detects a rewrite that
// preserves both the size and the modification time.
func checkSameVersion(path string, first, current fs.FileInfo) error {
	if os.SameFile(first, current) && first.Size() == current.Size() &&
		first.ModTime().Equal(current.ModTime()) && getChangeTime(first) == getChangeTime(current) {
		return nil
	}
	return errcode.Unavailable.Errorf("%s: the file changed while being read", path)
}

// IsHidden reports whether Spark excludes a file or directory called name from a table.
func IsHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && !strings.Contains(name, "=") ||
		strings.HasSuffix(name, "._COPYING_") || strings.HasSuffix(name, "_$folder$")
}
