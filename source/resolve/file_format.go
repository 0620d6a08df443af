package resolve

import (
	"bytes"
	"context"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/arrow"
	"github.com/unskew/unskew/source/csv"
	"github.com/unskew/unskew/source/jsonl"
	"github.com/unskew/unskew/source/objstore"
	"github.com/unskew/unskew/source/parquet"
	"github.com/unskew/unskew/source/text"
)

// fileFormat contains the name, file extensions, magic numbers and open functions of one
// file format, such as Parquet or CSV.
type fileFormat struct {
	// name is the format's identifier, as used in source.Options.Format.
	name string
	// extensions lists the format's file name extensions, in lower case with the leading dot.
	extensions []string
	// magicNumbers lists the file prefixes, of at most magicBytes bytes, that identify a binary
	// format. It is empty for a text format.
	magicNumbers []string
	// open returns the reader for info.Files, and sets info.Columns. The open function of a text
	// format must also support files.Stream. That of a binary format uses only files.Store.
	open func(ctx context.Context, files *text.FileSet, info *source.Info, options source.Options) (source.FileReader, error)
	// openStream returns the reader for a stream in a binary format, and sets info.Columns. If
	// openStream is nil, OpenStream copies the stream to a temporary file.
	openStream func(ctx context.Context, stream io.Reader, info *source.Info, options source.Options) (source.FileReader, error)
}

// fileFormats lists every supported file format. An option that is specific to some formats
// must also be listed in formatOptions, in package source.
var fileFormats = []fileFormat{
	{
		name:         "parquet",
		extensions:   []string{".parquet", ".parq", ".pq"},
		magicNumbers: []string{parquet.Magic},
		open: func(ctx context.Context, files *text.FileSet, info *source.Info, options source.Options) (source.FileReader, error) {
			return parquet.Open(ctx, files.Store, info, options)
		},
	},
	{
		name:       "csv",
		extensions: []string{".csv", ".tsv", ".psv", ".tab"},
		open: func(ctx context.Context, files *text.FileSet, info *source.Info, options source.Options) (source.FileReader, error) {
			return csv.Open(ctx, files, info, options)
		},
	},
	{
		name:       "jsonl",
		extensions: []string{".jsonl", ".ndjson", ".json"},
		open: func(ctx context.Context, files *text.FileSet, info *source.Info, options source.Options) (source.FileReader, error) {
			reader, err := jsonl.Open(ctx, files, info, options.RequiredColumns)
			return parquetAdapter{reader}, err
		},
	},
	{
		name:         "arrow",
		extensions:   []string{".arrow", ".arrows", ".feather", ".ipc"},
		magicNumbers: []string{arrow.FileMagic, arrow.StreamMarker},
		open: func(ctx context.Context, files *text.FileSet, info *source.Info, options source.Options) (source.FileReader, error) {
			reader, err := arrow.Open(ctx, files.Store, info, options)
			return parquetAdapter{reader}, err
		},
		openStream: func(ctx context.Context, stream io.Reader, info *source.Info, options source.Options) (source.FileReader, error) {
			reader, err := arrow.OpenStream(ctx, stream, info, options)
			return parquetAdapter{reader}, err
		},
	},
}

// magicBytes is the number of bytes at the start of a file that are compared with
// fileFormat.magicNumbers.
const magicBytes = 8

var (
	// neutralExtensions lists the extensions that do not identify a file format, such as
	// compression suffixes.
	neutralExtensions     = []string{".gz", ".gzip", ".zst", ".zstd", ".snappy", ".lz4", ".txt", ".dat", ".delta"}
	unsupportedExtensions = []string{".orc", ".avro", ".xlsx", ".xls", ".zip", ".bz2", ".xz"}
)

// parquetConverter is a reader that converts its files to Parquet for the join engine.
type parquetConverter interface {
	Scan(ctx context.Context, info *source.Info, scan source.Scan) (source.Report, error)
	WriteParquet(ctx context.Context, info *source.Info, scratchDirectory string) ([]source.MaterializedFile, error)
}

// parquetAdapter adapts a parquetConverter to source.FileReader.
type parquetAdapter struct{ parquetConverter }

func (a parquetAdapter) Materialize(ctx context.Context, info *source.Info, scratchDirectory string) (*source.MaterializedTable, error) {
	files, err := a.WriteParquet(ctx, info, scratchDirectory)
	if err != nil {
		return nil, err
	}
	return parquet.DescribeSpooledFiles(info, files)
}

// findFileFormat returns the entry of fileFormats with the given name, or an errcode.Invalid
// error that lists the valid names.
func findFileFormat(name string) (fileFormat, error) {
	var names []string
	for _, format := range fileFormats {
		if format.name == name {
			return format, nil
		}
		names = append(names, format.name)
	}
	last := len(names) - 1
	return fileFormat{}, errcode.Invalid.Errorf("unknown format %q; the formats are %s and %s", name, strings.Join(names[:last], ", "), names[last])
}

// detectFormatByExtension returns the name of the entry of fileFormats whose extensions
// include extension, or "" if there is none.
func detectFormatByExtension(extension string) string {
	for _, format := range fileFormats {
		if slices.Contains(format.extensions, extension) {
			return format.name
		}
	}
	return ""
}

func isTableExtension(extension string) bool {
	extension = strings.ToLower(extension)
	return detectFormatByExtension(extension) != "" || slices.Contains(neutralExtensions, extension)
}

// getFormatExtension returns, in lower case, the last extension of the file name that is not
// in neutralExtensions, such as ".csv" for orders.csv.gz.
func getFormatExtension(name string) string {
	name = strings.ToLower(path.Base(name))
	for slices.Contains(neutralExtensions, path.Ext(name)) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return path.Ext(name)
}

// detectFileFormat returns explicitFormat if it is not empty. Otherwise it detects the
// format from the extensions of files, which must all indicate the same format. If the
// extensions indicate no format, it reads the first bytes of the largest file from store.
func detectFileFormat(ctx context.Context, store *objstore.Store, files []source.File, explicitFormat string) (string, error) {
	if explicitFormat != "" {
		return explicitFormat, nil
	}
	format := detectFormatByExtension(getFormatExtension(files[0].Path))
	for _, file := range files {
		extension := getFormatExtension(file.Path)
		if slices.Contains(unsupportedExtensions, extension) {
			return "", errcode.Invalid.Errorf("%s: %s files are not read here; save the table as Parquet or CSV, or use %s",
				file.Path, extension, option.Engine.With("spark"))
		}
		if detectFormatByExtension(extension) != format {
			return "", errcode.Invalid.Errorf("%s and %s are not in one format; select the table's files with a glob, or pass %s",
				files[0].Path, file.Path, option.Format)
		}
	}
	if format != "" {
		return format, nil
	}
	largest := slices.MaxFunc(files, func(a, b source.File) int { return int(a.Size - b.Size) })
	object, err := store.Open(ctx, largest)
	if err != nil {
		return "", err
	}
	defer object.Close()
	in, err := text.NewInput(io.NewSectionReader(object, 0, largest.Size), "")
	if err != nil {
		return "", source.WrapErrorWithPath(largest.Path, err)
	}
	magic, err := in.Peek(magicBytes)
	format = detectFormatByMagic(magic)
	if format == "" {
		format = detectTextFormat(in)
	}
	return format, source.WrapErrorWithPath(largest.Path, err)
}

// detectFormatByMagic returns the name of the format whose magic number is a prefix of head, or an
// empty string if there is no such format.
func detectFormatByMagic(head []byte) string {
	for _, format := range fileFormats {
		for _, magic := range format.magicNumbers {
			if bytes.HasPrefix(head, []byte(magic)) {
				return format.name
			}
		}
	}
	return ""
}

// detectTextFormat returns "jsonl" if the first byte of in is '{', and otherwise "csv". It
// ignores read errors, which the format's reader reports later.
func detectTextFormat(in *text.Input) string {
	if head, _ := in.Peek(1); string(head) == "{" {
		return "jsonl"
	}
	return "csv"
}
