// Package delta implements source.TableFormat for Delta tables, following the Delta
// Transaction Log Protocol. It replays the log, and package parquet reads the data
// files.
//
//	snapshot, err := delta.NewTable(store, "/lake/orders").ReadSnapshot(ctx, options)
package delta

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/objstore"
)

// LogDirectory is the subdirectory that identifies a directory as a Delta table.
const LogDirectory = "_delta_log"

// supportedFeatures lists the Delta reader features that this package implements, or that do
// not affect how it reads a table.
var supportedFeatures = []string{
	"columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint", "vacuumProtocolCheck",
	"typeWidening", "typeWidening-preview", "variantType", "variantType-preview",
}

const maxReaderVersion = 3

// NewTable returns the Delta table in the directory root, which is an absolute path or a
// URL. All files are read through store.
func NewTable(store *objstore.Store, root string) source.TableFormat {
	return &table{store: store, root: root}
}

type table struct {
	store *objstore.Store
	root  string
}

// ReadSnapshot implements source.TableFormat.
func (t *table) ReadSnapshot(ctx context.Context, options source.Options) (_ *source.Snapshot, err error) {
	defer func() { err = source.WrapErrorWithPath(t.root, err) }()
	state, err := readLog(ctx, t.store, t.root)
	if err != nil {
		return nil, err
	}
	if err := state.protocol.checkProtocolSupport(); err != nil {
		return nil, err
	}
	result := &source.Snapshot{Location: t.root, Format: "delta", Version: &state.version}
	if err := state.parseSchema(result); err != nil {
		return nil, err
	}
	if err := t.addFiles(result, state, options); err != nil {
		return nil, err
	}
	return result, nil
}

// addFiles sets result.Files and result.ReadDeletedRows from state. result.Schema must
// already be set. options.TimeZone applies to partition timestamps without a UTC offset.
func (t *table) addFiles(result *source.Snapshot, state *logState, options source.Options) error {
	zone, err := options.LoadTimeZone()
	if err != nil {
		return err
	}
	partitions := partitionParser{table: result.Schema, columns: result.PartitionBy, zone: zone}
	vectors := map[string]*deletionVector{}
	for _, add := range state.files {
		file := source.File{Size: add.Size, Version: fmt.Sprint(add.ModificationTime, add.DeletionVector.formatID())}
		file.Path, err = resolvePath(t.root, add.Path)
		if err != nil {
			return err
		}
		file.Partition, err = partitions.parseKey(add.PartitionValues)
		if err != nil {
			return err
		}
		if _, ok := vectors[file.Path]; ok {
			return fmt.Errorf("the Delta log lists %s twice", add.Path)
		}
		result.Files = append(result.Files, file)
		vectors[file.Path] = add.DeletionVector
	}
	slices.SortFunc(result.Files, func(a, b source.File) int { return strings.Compare(a.Path, b.Path) })
	if partitions.zonelessColumn != "" && options.TimeZone == "" {
		result.Notes = append(result.Notes, fmt.Sprintf("The Delta log records no time zone for partition column %q, so its timestamps were read as UTC; "+
			"if the writer's session had another zone, pass %s.", partitions.zonelessColumn, option.SourceTimeZone))
	}
	result.ReadDeletedRows = func(ctx context.Context, file source.File) (source.RowSet, error) {
		if vector := vectors[file.Path]; vector.formatID() != "" {
			return vector.readDeletedRows(ctx, t.store, t.root)
		}
		return nil, nil
	}
	return nil
}

func (p *protocol) checkProtocolSupport() error {
	unknown := slices.DeleteFunc(slices.Clone(p.ReaderFeatures), func(f string) bool { return slices.Contains(supportedFeatures, f) })
	if len(unknown) > 0 {
		return fmt.Errorf("the Delta table requires unsupported reader features: %s; read it with %s",
			strings.Join(unknown, ", "), option.Engine.With("spark"))
	}
	if p.MinReaderVersion > maxReaderVersion {
		return fmt.Errorf("the Delta table requires reader version %d, and unskew supports %d; read it with %s",
			p.MinReaderVersion, maxReaderVersion, option.Engine.With("spark"))
	}
	return nil
}

// resolvePath converts uri, a percent-encoded path from the Delta log that is absolute or
// relative to directory, to a local path or an s3:// URL. objstore.Store checks the result
// against its Roots when the file is opened.
func resolvePath(directory, uri string) (string, error) {
	name, err := url.PathUnescape(uri)
	if err != nil {
		return "", fmt.Errorf("the Delta log has a malformed path: %w", err)
	}
	if remote, ok := source.ParseObjectURL(name); ok {
		return remote, nil
	}
	local := strings.TrimPrefix(strings.TrimPrefix(name, "file://localhost"), "file:")
	if strings.HasPrefix(local, "/") && objstore.IsRemote(directory) && local == name {
		bucket, _, _ := strings.Cut(strings.TrimPrefix(directory, "s3://"), "/")
		return "s3://" + bucket + local, nil
	}
	if strings.HasPrefix(local, "/") && !objstore.IsRemote(directory) {
		return path.Clean(local), nil
	}
	if strings.Contains(uri, ":/") {
		return "", fmt.Errorf("the Delta log refers to %s, which cannot be read here; use %s", name, option.Engine.With("spark"))
	}
	if objstore.IsRemote(directory) {
		return directory + "/" + name, nil
	}
	return path.Join(directory, name), nil
}
