package resolve

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/delta"
	"github.com/unskew/unskew/source/objstore"
)

// marker is a metadata directory that contains a table's log. The log, instead of the
// directory listing, determines the table's files. A marker belongs to one of logFormats or
// to a Structured Streaming file sink.
type marker struct {
	// table is the path of the marker's parent directory, with a trailing slash.
	table string
	name  string
}

// icebergDirectory is the name of Iceberg's metadata directory. The name is common, so such
// a directory is a marker only if isIcebergMetadata is true for one of its files.
const icebergDirectory = "metadata"

// maxConcurrentProbes is the maximum number of concurrent probeMarker calls for a remote
// location.
const maxConcurrentProbes = 16

// isHiddenMarker reports whether the directory name is sinkLogDirectory, or is the log
// directory of an entry of logFormats and satisfies objstore.IsHidden. Such a directory is a
// marker regardless of its content.
func isHiddenMarker(name string) bool {
	isLog := slices.ContainsFunc(logFormats, func(format logFormat) bool { return format.directory == name })
	return name == sinkLogDirectory || isLog && objstore.IsHidden(name)
}

func isIcebergMetadata(file source.File) bool {
	return strings.HasSuffix(file.Path, ".metadata.json") && strings.HasSuffix(path.Dir(file.Path), "/"+icebergDirectory)
}

// listCandidateMarkers returns the possible markers of tables that could contain directory,
// nearest ancestor first. For a streaming sink, or a format without allowsAnyDepth, only
// partition directories and "data" may be between the table root and directory.
func listCandidateMarkers(directory string) []marker {
	var candidates []marker
	onlyPartitions := true
	for {
		for _, format := range logFormats {
			if format.allowsAnyDepth || onlyPartitions {
				candidates = append(candidates, marker{table: directory, name: format.directory})
			}
		}
		if onlyPartitions {
			candidates = append(candidates, marker{table: directory, name: sinkLogDirectory})
		}
		parent, name := path.Split(strings.TrimSuffix(directory, "/"))
		if parent == "" || parent == "s3://" || objstore.IsHidden(name) { // a table never includes a directory for which objstore.IsHidden is true
			return candidates
		}
		onlyPartitions = onlyPartitions && (name == "data" || isPartitionDirectory(name))
		directory = parent
	}
}

// findEnclosingMarkers returns the markers in directory and its ancestors. A failed probe is
// an error, because the files of an undetected table could include deleted rows.
// errcode.Denied is an exception, because access policies often allow only one prefix: it is
// ignored for an ancestor. For directory itself, errcode.Denied is an error if mustList is
// true, and otherwise adds a note.
func (t *hiveTable) findEnclosingMarkers(ctx context.Context, directory string, mustList bool) ([]marker, error) {
	candidates := listCandidateMarkers(directory)
	if resolved, err := filepath.EvalSymlinks(directory); err == nil && resolved+"/" != directory {
		isSink := func(m marker) bool { return m.name == sinkLogDirectory }
		candidates = append(candidates, slices.DeleteFunc(listCandidateMarkers(resolved+"/"), isSink)...)
	}
	exists := make([]bool, len(candidates))
	failures := make([]error, len(candidates))
	workers := 1
	if objstore.IsRemote(directory) {
		workers = maxConcurrentProbes
	}
	err := source.RunTasksInParallel(ctx, workers, len(candidates), func(ctx context.Context, _, i int) error {
		exists[i], failures[i] = probeMarker(ctx, t.store, candidates[i])
		return nil
	})
	if err != nil {
		return nil, err
	}
	var found []marker
	for i, candidate := range candidates {
		isOwn := candidate.table == directory
		switch err := failures[i]; {
		case exists[i]:
			found = append(found, candidate)
		case err == nil:
		case errcode.ClassifyError(err) != errcode.Denied || isOwn && mustList:
			return nil, fmt.Errorf("cannot determine whether %s is part of a Delta, Iceberg or Hudi table: %w", t.location, err)
		case isOwn && candidate.name == delta.LogDirectory:
			t.notes = append(t.notes, fmt.Sprintf("Listing %s is denied, so %s was not checked for being one file of a Delta table.", directory, t.location))
		}
	}
	return found, nil
}

// probeMarker reports whether the metadata directory m exists in store. An Iceberg marker
// must also contain a file for which isIcebergMetadata is true.
func probeMarker(ctx context.Context, store *objstore.Store, m marker) (bool, error) {
	exists, err := store.HasDirectory(ctx, m.table+m.name)
	if !exists || m.name != icebergDirectory {
		return exists, err
	}
	files, err := store.List(ctx, m.table+m.name, func(string) bool { return false })
	return slices.ContainsFunc(files, isIcebergMetadata), err
}

// mayBeTableData reports whether the extension of file.Path indicates Parquet or no known
// format, so that file could be a data file of a Delta, Iceberg or Hudi table.
func mayBeTableData(file source.File) bool {
	format := detectFormatByExtension(getFormatExtension(file.Path))
	return format == "" || format == "parquet"
}

// checkSingleFile returns an error if t.files[0] is a data file of a table in one of
// logFormats.
func (t *hiveTable) checkSingleFile(ctx context.Context) error {
	if !mayBeTableData(t.files[0]) {
		return nil
	}
	file := t.location
	if resolved, err := filepath.EvalSymlinks(file); err == nil {
		file = resolved
	}
	directory, name := path.Split(file)
	if objstore.IsHidden(name) {
		return nil
	}
	enclosing, err := t.findEnclosingMarkers(ctx, directory, false)
	for _, m := range enclosing {
		if m.name != sinkLogDirectory {
			return m.newDataFileError()
		}
	}
	return err
}

// applyMarkers processes the markers in enclosing and t.markers. It returns an error if
// t.files includes data files of a table in one of logFormats. It removes from t.files the
// files that a streaming sink has not committed.
func (t *hiveTable) applyMarkers(ctx context.Context, enclosing []marker) error {
	for _, m := range enclosing {
		if m.name != sinkLogDirectory && (len(t.files) == 0 || slices.ContainsFunc(t.files, mayBeTableData)) {
			return m.newDataFileError()
		}
	}
	applied := map[marker]bool{}
	for _, m := range slices.Concat(enclosing, t.markers) {
		if applied[m] {
			continue
		}
		applied[m] = true
		isInside := func(f source.File) bool { return strings.HasPrefix(f.Path, m.table) }
		switch {
		case m.name != sinkLogDirectory:
			if slices.ContainsFunc(t.files, func(f source.File) bool { return isInside(f) && mayBeTableData(f) }) {
				return m.newDataFileError()
			}
		case slices.ContainsFunc(t.files, isInside):
			if err := t.filterCommittedFiles(ctx, m.table); err != nil {
				return source.WrapErrorWithPath(strings.TrimSuffix(m.table, "/"), err)
			}
		}
	}
	return nil
}

// newDataFileError returns the error for reading the data files of m's table without its
// log. m must belong to one of logFormats.
func (m marker) newDataFileError() error {
	format := logFormats[slices.IndexFunc(logFormats, func(format logFormat) bool { return format.directory == m.name })]
	advice := "read it with " + option.Engine.With("spark")
	if format.newTable != nil {
		advice = "pass that directory itself, and select partitions with " + option.Where.String()
	}
	return errcode.Invalid.Errorf("%s is %s, whose data files include deleted rows; %s",
		strings.TrimSuffix(m.table, "/"), format.description, advice)
}
