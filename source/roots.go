package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/scratch"
)

// Roots is the set of directories and object store prefixes that a server may read and
// write. A nil *Roots allows every location, and an empty one allows none.
type Roots struct {
	directories []string // absolute paths with symbolic links resolved
	prefixes    []string
	// protected lists the paths of the server's internal files, to which access is denied. It
	// contains both the configured path and the path with symbolic links resolved.
	protected []string
}

// allBuckets is the root that allows every S3 object.
const allBuckets = "s3://"

// NewRoots returns a Roots that allows locations, which are existing directories or s3://
// prefixes. Access to the files in protected, and to unskew's temporary files, is denied
// even inside a root.
func NewRoots(locations, protected []string) (*Roots, error) {
	roots := new(Roots)
	for _, file := range protected {
		file, err := filepath.Abs(file)
		if err != nil {
			return nil, err
		}
		roots.protected = append(roots.protected, listAliases(file)...)
	}
	for _, location := range locations {
		if url, ok := ParseObjectURL(location); ok || location == allBuckets {
			roots.prefixes = append(roots.prefixes, strings.TrimSuffix(url, "/")+"/")
			continue
		}
		directory, err := filepath.Abs(location)
		if err == nil {
			directory, err = filepath.EvalSymlinks(directory)
		}
		if err != nil {
			return nil, errcode.Invalid.Errorf("%s: %w", option.DataRoot, err)
		}
		roots.directories = append(roots.directories, directory)
	}
	return roots, nil
}

// ParseObjectURL reports whether location is in an object store. If so, it returns the
// URL with Hadoop's s3a:// normalized to s3://.
func ParseObjectURL(location string) (string, bool) {
	scheme, rest, _ := strings.Cut(location, "://")
	return "s3://" + rest, rest != "" && (scheme == "s3" || scheme == "s3a")
}

// Resolve returns location as an absolute path or a URL. It returns errcode.Denied if
// location is outside the roots, whether or not it exists. A relative path is resolved
// against the first root directory, or against the working directory if r is nil.
func (r *Roots) Resolve(location string) (string, error) {
	if url, ok := ParseObjectURL(location); ok {
		isInside := func(prefix string) bool { return strings.HasPrefix(url+"/", prefix) }
		if r != nil && (!slices.ContainsFunc(r.prefixes, isInside) || slices.Contains(strings.Split(url, "/"), "..")) {
			return "", r.newOutsideRootsError(location)
		}
		return url, nil
	}
	if r == nil {
		return filepath.Abs(location)
	}
	if len(r.directories) == 0 {
		return "", r.newOutsideRootsError(location)
	}
	path := filepath.Clean(location)
	if !filepath.IsAbs(path) {
		path = filepath.Join(r.directories[0], path)
	}
	if _, _, err := r.findRoot(location, path); err != nil {
		return "", err
	}
	return path, nil
}

// findRoot resolves the symbolic links in path, and returns the root directory that contains
// the target and the target's path relative to that root. location is used only in error
// messages.
func (r *Roots) findRoot(location, path string) (root, relative string, err error) {
	target, err := resolveSymlinks(path)
	if err != nil {
		return "", "", r.newOutsideRootsError(location)
	}
	for _, root := range r.directories {
		relative, err := filepath.Rel(root, target)
		if err != nil || !filepath.IsLocal(relative) {
			continue
		}
		if slices.Contains(r.protected, target) || strings.Contains("/"+relative, "/"+scratch.Prefix) {
			return "", "", newProtectedFileError(location)
		}
		return root, relative, nil
	}
	return "", "", r.newOutsideRootsError(location)
}

// ResolveOutput resolves location, an output path that will be replaced, as Resolve does. It
// also returns errcode.Denied if location contains a protected file.
func (r *Roots) ResolveOutput(location string) (string, error) {
	path, err := r.Resolve(location)
	if err == nil && r != nil && slices.ContainsFunc(r.protected, func(file string) bool { return ContainsLocation(path, file) }) {
		return "", newProtectedFileError(location)
	}
	return path, err
}

// Open opens the file at an absolute path for reading. It rejects a symbolic link that
// is created concurrently and points outside the roots, and a hard link to a protected
// file.
func (r *Roots) Open(path string) (*os.File, error) {
	if r == nil {
		return os.Open(path)
	}
	root, relative, err := r.findRoot(path, path)
	if err != nil {
		return nil, err
	}
	var file *os.File
	if root == "/" {
		file, err = os.Open(path) // no path is outside "/", and os.Root requires read permission on each ancestor
	} else {
		file, err = os.OpenInRoot(root, relative)
	}
	if err != nil {
		return nil, err
	}
	opened, _ := file.Stat()
	for _, protected := range r.protected {
		if info, err := os.Stat(protected); err == nil && os.SameFile(opened, info) {
			file.Close()
			return nil, newProtectedFileError(path)
		}
	}
	return file, nil
}

func newProtectedFileError(location string) error {
	return errcode.Denied.Errorf("%s: the server's registry, configuration, secrets and temporary files cannot be read or replaced", location)
}

func (r *Roots) newOutsideRootsError(location string) error {
	if len(r.directories)+len(r.prefixes) == 0 {
		return errcode.Denied.Errorf("%s: this server allows no file access, because it was started without %s", location, option.DataRoot)
	}
	return errcode.Denied.Errorf("%s: outside the server's %s", location, option.DataRoot)
}

// resolveSymlinks resolves the symbolic links in the longest existing prefix of path. A
// dangling link is an error, because a write to the link would create its target.
func resolveSymlinks(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return target, err
	}
	if _, statErr := os.Lstat(path); statErr == nil {
		return "", err
	}
	parent, err := resolveSymlinks(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}
