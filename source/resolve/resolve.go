// Package resolve opens a table by its location, and selects its formats.
//
//	table, err := resolve.Open(ctx, "s3://lake/orders", source.Options{Where: []string{"day>=2026-01-01"}})
//	defer table.Close()
//
// Open selects a source.TableFormat and reads its snapshot, filters the partitions, and
// opens a source.FileReader on the remaining files. To add a table format, add an entry
// to logFormats in table_format.go. To add a file format, add an entry to fileFormats in
// file_format.go. All functions are safe for concurrent use.
package resolve

import (
	"cmp"
	"context"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/objstore"
	"github.com/unskew/unskew/source/parquet"
	"github.com/unskew/unskew/source/text"
	"github.com/unskew/unskew/stats"
)

// Open opens the table at location: a file, a directory, a glob or a Delta table, as a local
// path or an s3:// URL. It snapshots the file list and reads no rows. It ignores options
// that the table's format does not support, so the caller must validate user-supplied
// options with Options.CheckFormatSupport.
func Open(ctx context.Context, location string, options source.Options) (source.Table, error) {
	evaluation, err := options.ParseEvaluation()
	if err != nil {
		return nil, err
	}
	store := &objstore.Store{Roots: options.Roots}
	snapshot, err := readSnapshot(ctx, store, location, options)
	if err != nil {
		return nil, err
	}
	info := source.Info{
		Origin:        stats.Origin{Source: snapshot.Location, Format: snapshot.Format, Version: snapshot.Version},
		Files:         snapshot.Files,
		PartitionBy:   snapshot.PartitionBy,
		SchemaVersion: snapshot.SchemaVersion,
		Evaluation:    evaluation,
		Notes:         snapshot.Notes,
	}
	if err := info.FilterPartitions(options.Where); err != nil {
		return nil, err
	}
	info.PruneFiles()
	reader, err := openReader(ctx, store, snapshot, &info, options)
	if err != nil {
		// A concurrent modification error takes precedence over err, because a modification can
		// cause decoding errors in valid files.
		return nil, cmp.Or(store.CheckFilesUnchanged(info.Files), err)
	}
	return source.NewTable(info, reader, store.CheckFilesUnchanged), nil
}

// openReader returns the reader for info.Files. It sets info.Columns and info.Fields from
// snapshot.Schema, or from the files if snapshot.Schema is nil.
func openReader(ctx context.Context, store *objstore.Store, snapshot *source.Snapshot, info *source.Info, options source.Options) (source.FileReader, error) {
	if snapshot.Schema != nil {
		info.Columns, info.Fields = snapshot.Schema.ListColumns()
		table := parquet.Table{Schema: *snapshot.Schema, TimeZone: options.TimeZone, ReadDeletedRows: snapshot.ReadDeletedRows}
		return parquet.NewReader(store, table), nil
	}
	format, err := findFileFormat(snapshot.Format)
	if err != nil {
		return nil, err
	}
	reader, err := format.open(ctx, &text.FileSet{Store: store, Encoding: options.Encoding}, info, options)
	if err != nil {
		return nil, err
	}
	addPartitionColumns(info)
	return reader, nil
}

// LocationExists reports whether location is an existing path, or a glob that matches at
// least one file. It returns true for a URL inside options.Roots without sending a request.
func LocationExists(ctx context.Context, location string, options source.Options) bool {
	location, err := options.Roots.Resolve(location)
	if err != nil {
		return false
	}
	if objstore.IsRemote(location) {
		return true
	}
	if _, err := os.Stat(location); err == nil || !source.IsGlob(location) {
		return err == nil
	}
	_, err = readSnapshot(ctx, &objstore.Store{Roots: options.Roots}, location, options)
	return errcode.ClassifyError(err) != errcode.NotFound
}

// DeriveTableName returns the default name of the table at location: the base name of the
// file or directory, without format and compression extensions. For a glob, it uses the last
// path element that has no wildcard.
func DeriveTableName(location string) string {
	if absolute, err := (*source.Roots)(nil).Resolve(location); err == nil {
		location = absolute
	}
	parts := strings.Split(strings.TrimRight(location, "/"), "/")
	if _, err := os.Stat(location); err != nil {
		parts = slices.DeleteFunc(parts, source.IsGlob)
	}
	name := parts[len(parts)-1]
	for extension := path.Ext(name); extension != name && isTableExtension(extension); extension = path.Ext(name) {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}
