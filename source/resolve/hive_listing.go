package resolve

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/objstore"
)

// hiveTable is the source.TableFormat of files that have no log: one file, a glob, or a
// directory with optional COLUMN=VALUE subdirectories. It lists the files that Spark
// would read. ReadSnapshot may be called only once.
type hiveTable struct {
	store    *objstore.Store
	location string // an absolute path, URL or glob
	// base is the directory, with a trailing slash, below which path elements are parsed as
	// partition directories. For a single file, base equals location.
	base string
	// pattern is the glob relative to base, or empty if location is not a glob.
	pattern string
	// files lists the table's data files. Before ReadSnapshot it is empty, unless location is a
	// single file.
	files []source.File

	recursive bool
	notes     []string
	// markers lists the metadata directories found below base.
	markers []marker
	// skipped lists the excluded subdirectories, as paths relative to base.
	skipped []string
}

// ReadSnapshot implements source.TableFormat.
func (t *hiveTable) ReadSnapshot(ctx context.Context, options source.Options) (*source.Snapshot, error) {
	t.recursive = options.Recursive
	var err error
	if len(t.files) > 0 {
		err = t.checkSingleFile(ctx)
	} else {
		err = t.findFiles(ctx, t.pattern)
	}
	if err != nil {
		return nil, err
	}
	format, err := detectFileFormat(ctx, t.store, t.files, options.Format)
	if err != nil {
		return nil, cmp.Or(t.store.CheckFilesUnchanged(t.files), err)
	}
	partitionBy, err := parsePartitions(t.files, t.base)
	if err != nil {
		return nil, err
	}
	return &source.Snapshot{Location: t.location, Format: format, Files: t.files, PartitionBy: partitionBy, Notes: t.notes}, nil
}

// findFiles sets t.files to the files below t.base that match pattern or are in a directory
// that matches pattern. An empty pattern matches t.base itself.
func (t *hiveTable) findFiles(ctx context.Context, pattern string) error {
	if !doublestar.ValidatePattern(pattern) {
		return errcode.NotFound.Errorf("%s: no such file, and not a valid glob", t.location)
	}
	enclosing, err := t.findEnclosingMarkers(ctx, t.base, true)
	if err != nil {
		return err
	}
	if err := t.listMatchingFiles(ctx, pattern); err != nil {
		return err
	}
	if err := t.applyMarkers(ctx, enclosing); err != nil {
		return err
	}
	skipped := describeSkippedDirectories(t.skipped)
	switch {
	case len(t.files) == 0 && skipped != "":
		return errcode.Invalid.Errorf("%s has no data files of its own, and Spark would not read %s; pass %s to read subdirectories",
			t.location, skipped, option.Recursive)
	case len(t.files) == 0:
		return errcode.NotFound.Errorf("%s: no data files", t.location)
	case skipped != "":
		t.notes = append(t.notes, fmt.Sprintf("Skipped %s of %s, as Spark would; pass %s to read subdirectories.",
			skipped, t.location, option.Recursive))
	}
	return nil
}

func describeSkippedDirectories(directories []string) string {
	slices.Sort(directories)
	directories = slices.Compact(directories)
	switch len(directories) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("the subdirectory %q", directories[0])
	}
	return fmt.Sprintf("%q and %d more subdirectories", directories[0], len(directories)-1)
}

func (t *hiveTable) listMatchingFiles(ctx context.Context, pattern string) error {
	files, err := t.store.List(ctx, t.base, func(relative string) bool {
		name := path.Base(relative)
		if isHiddenMarker(name) {
			found := marker{table: t.base + strings.TrimSuffix(relative, name), name: name}
			if len(t.markers) == 0 || t.markers[len(t.markers)-1] != found { // an S3 listing repeats the callback for each object
				t.markers = append(t.markers, found)
			}
		}
		if objstore.IsHidden(name) {
			return false
		}
		if pattern == "" {
			return t.shouldEnterSubdirectory("", relative)
		}
		return canContainMatch(pattern, relative)
	})
	if err != nil {
		return err
	}
	for _, file := range files {
		if isIcebergMetadata(file) {
			table, _, _ := strings.CutLast(file.Path, icebergDirectory+"/")
			t.markers = append(t.markers, marker{table: table, name: icebergDirectory})
		}
		relative := strings.TrimPrefix(file.Path, t.base)
		if !objstore.IsHidden(path.Base(relative)) && (pattern == "" || t.matchesFile(pattern, relative)) {
			t.files = append(t.files, file)
		}
	}
	return nil
}

// shouldEnterSubdirectory reports whether the directory relative, whose path is relative to
// parent, is part of the table. Like Spark, it requires the first path element to be a
// partition directory, unless t.recursive is set. It adds excluded directories to t.skipped.
func (t *hiveTable) shouldEnterSubdirectory(parent, relative string) bool {
	first, _, _ := strings.Cut(relative, "/")
	if t.recursive || isPartitionDirectory(first) {
		return true
	}
	if skipped := path.Join(parent, first); len(t.skipped) == 0 || t.skipped[len(t.skipped)-1] != skipped {
		t.skipped = append(t.skipped, skipped)
	}
	return false
}

func isPartitionDirectory(name string) bool { return strings.IndexByte(name, '=') > 0 }

// matchesFile reports whether pattern matches the file path relative, or matches an ancestor
// directory whose table includes the file.
func (t *hiveTable) matchesFile(pattern, relative string) bool {
	if doublestar.MatchUnvalidated(pattern, relative) {
		return true
	}
	parent := path.Dir(relative)
	for directory := parent; directory != "."; directory = path.Dir(directory) {
		if doublestar.MatchUnvalidated(strings.TrimSuffix(pattern, "/"), directory) {
			return directory == parent || t.shouldEnterSubdirectory(directory, parent[len(directory)+1:])
		}
		if directory == "/" { // an object's key can start with a slash
			break
		}
	}
	return false
}

// canContainMatch reports whether directory can contain a path that matches pattern.
// listMatchingFiles does not descend into a directory for which it returns false.
func canContainMatch(pattern, directory string) bool {
	parts := strings.Split(pattern, "/")
	for i, name := range strings.Split(directory, "/") {
		if i == len(parts) || strings.Contains(parts[i], "**") || strings.Contains(parts[i], "{") {
			return true
		}
		if !doublestar.MatchUnvalidated(cmp.Or(parts[i], "*"), name) {
			return false
		}
	}
	return true
}
