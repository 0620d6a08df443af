package resolve

import (
	"context"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/delta"
	"github.com/unskew/unskew/source/objstore"
)

// logFormat describes a table format in which a log, and not the directory listing,
// determines the table's files.
type logFormat struct {
	// description is the format's name in error messages, including the indefinite article, such
	// as "a Delta table".
	description string
	// directory is the name of the table subdirectory that contains the log.
	directory string
	// allowsAnyDepth is true if a data file can be in any subdirectory of the table. Otherwise a
	// data file's path can contain only partition directories and Iceberg's "data" directory.
	allowsAnyDepth bool
	// newTable returns the table in the directory root. newTable is nil if only the Spark engine
	// can read the format.
	newTable func(store *objstore.Store, root string) source.TableFormat
}

// logFormats lists every table format except the default, hiveTable. hiveTable rejects the
// data files of these formats, because the files can contain deleted rows.
var logFormats = []logFormat{
	{description: "a Delta table", directory: delta.LogDirectory, allowsAnyDepth: true, newTable: delta.NewTable},
	{description: "a Hudi table", directory: ".hoodie", allowsAnyDepth: true},
	{description: "an Iceberg table", directory: icebergDirectory},
}

// readSnapshot selects the source.TableFormat for location, and returns the result of its
// ReadSnapshot method for options.
func readSnapshot(ctx context.Context, store *objstore.Store, location string, options source.Options) (*source.Snapshot, error) {
	table, err := selectTableFormat(ctx, store, location)
	if err != nil {
		return nil, err
	}
	return table.ReadSnapshot(ctx, options)
}

// selectTableFormat returns the source.TableFormat for location. If location is a directory
// that contains the log of an entry of logFormats with newTable set, it uses that format.
// Otherwise it returns a hiveTable.
func selectTableFormat(ctx context.Context, store *objstore.Store, location string) (source.TableFormat, error) {
	if scheme, _, ok := strings.Cut(location, "://"); ok && !objstore.IsRemote(location) && !strings.Contains(scheme, "/") {
		return nil, errcode.Invalid.Errorf("%s: only paths and s3:// URLs are read here; use %s for %s://",
			location, option.Engine.With("spark"), scheme)
	}
	location, err := store.Roots.Resolve(location)
	if err != nil {
		return nil, err
	}
	file, isDirectory, err := store.Stat(ctx, location)
	switch {
	case errcode.ClassifyError(err) == errcode.NotFound && source.IsGlob(location):
		base, pattern := source.SplitGlob(location)
		return &hiveTable{store: store, location: location, base: base, pattern: pattern}, nil
	case err != nil:
		return nil, err
	case !isDirectory:
		return &hiveTable{store: store, location: location, base: location, files: []source.File{file}}, nil
	}
	root := strings.TrimSuffix(location, "/")
	for _, format := range logFormats {
		if format.newTable == nil {
			continue
		}
		hasLog, err := probeMarker(ctx, store, marker{table: root + "/", name: format.directory})
		if err != nil {
			return nil, err
		}
		if hasLog {
			return format.newTable(store, root), nil
		}
	}
	return &hiveTable{store: store, location: root, base: root + "/"}, nil
}
