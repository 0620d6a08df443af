package workflow

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/scratch"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/workflow/access"
	"github.com/unskew/unskew/workflow/cluster"
)

// ExportCountColumns is the part of a CSV export's header that follows the key columns.
const ExportCountColumns = "hot_rows,hot_min_rows,hot_max_rows,hot_share,hot_revision"

// maxExportHeaderBytes limits how much of an existing file is searched for an export's header.
const maxExportHeaderBytes = 1 << 20

// ExportFile is a local file to which a caller may write the CSV export of one key.
type ExportFile struct {
	// Path is the absolute path of the file.
	Path  string
	roots *source.Roots
}

// ResolveExportFile returns the ExportFile at location. It returns an error unless request
// has exactly one key, and location is a local .csv path that caller may write and that is
// outside the source. It does not read the file. The result depends on symbolic links, so
// call it again before each write.
func ResolveExportFile(caller *access.Caller, request ProfileRequest, location string) (*ExportFile, error) {
	switch keyCount := len(request.Keys.Keys); {
	case keyCount != 1:
		return nil, errcode.Invalid.Errorf("%s requires exactly one %s, not %d", option.ExportPath, option.Key, keyCount)
	case strings.Contains(location, "://"):
		return nil, errcode.Invalid.Errorf("%s: %s must be the path of a local file", location, option.ExportPath)
	case !strings.HasSuffix(location, ".csv"):
		return nil, errcode.Invalid.Errorf("%s: %s must end in .csv", location, option.ExportPath)
	}
	path, err := caller.Roots.ResolveOutput(location)
	if err != nil {
		return nil, err
	}
	sourceLocation := request.Location
	if !request.OnSpark || cluster.IsLocalPath(sourceLocation) {
		sourceLocation, err = caller.Roots.Resolve(sourceLocation)
		if err != nil {
			return nil, err
		}
	}
	if source.ContainsLocation(sourceLocation, path) {
		return nil, errcode.Invalid.Errorf("%s: %s must be outside the source %s", location, option.ExportPath, request.Location)
	}
	return &ExportFile{Path: path, roots: caller.Roots}, nil
}

// CheckReplaceable returns an error unless f.Path is a regular file with an export's CSV
// header, or a nonexistent file in an existing directory.
func (f *ExportFile) CheckReplaceable() error {
	_, _, err := f.inspectExistingFile(nil)
	return err
}

// WriteContent atomically replaces the file at f.Path with content, unless the two are
// already equal. It performs the checks of CheckReplaceable first. A new file has mode 0600,
// and a replaced file keeps its mode.
func (f *ExportFile) WriteContent(content []byte) (err error) {
	mode, isEqual, err := f.inspectExistingFile(content)
	if err != nil || isEqual {
		return err
	}
	replacement, err := scratch.NewReplacement(f.Path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, replacement.Discard()) }()
	if _, err := replacement.Write(content); err != nil {
		return err
	}
	if err := replacement.Chmod(mode); err != nil {
		return err
	}
	return replacement.Commit()
}

// inspectExistingFile performs the checks of CheckReplaceable. It returns the permission
// bits for the replacement of f.Path, and whether the existing file's bytes equal content.
func (f *ExportFile) inspectExistingFile(content []byte) (mode fs.FileMode, isEqual bool, err error) {
	info, err := os.Lstat(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Dir(f.Path)); err != nil {
			return 0, false, fmt.Errorf("the directory of %s must exist: %w", option.ExportPath, err)
		}
		return 0o600, false, nil
	}
	if err != nil {
		return 0, false, errcode.Invalid.Errorf("%s: %w", option.ExportPath, err)
	}
	// A symbolic link is refused because the rename would replace the link, and the roots were
	// checked only for its target.
	if !info.Mode().IsRegular() {
		return 0, false, errcode.Exists.Errorf("%s exists and is not a regular file; choose another %s", f.Path, option.ExportPath)
	}
	file, err := f.roots.Open(f.Path)
	if err != nil {
		return 0, false, err
	}
	defer file.Close()
	existing, err := io.ReadAll(io.LimitReader(file, int64(max(len(content)+1, maxExportHeaderBytes))))
	if err != nil {
		return 0, false, err
	}
	if !hasExportHeader(existing) {
		return 0, false, errcode.Exists.Errorf("%s exists and is not an export of hot keys; remove it, or choose another %s", f.Path, option.ExportPath)
	}
	return info.Mode().Perm(), bytes.Equal(existing, content), nil
}

// hasExportHeader reports whether the first CSV record of content has at least one key column,
// followed by ExportCountColumns.
func hasExportHeader(content []byte) bool {
	header, err := csv.NewReader(bytes.NewReader(content)).Read()
	return err == nil && strings.HasSuffix(strings.Join(header, ","), ","+ExportCountColumns)
}
