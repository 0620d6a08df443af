// Package csv reads the key columns of CSV files, including spreadsheet exports with
// title lines, other delimiters and trailing empty rows. Every column is text: no type
// is inferred. Package resolve calls it:
//
//	reader, err := csv.Open(ctx, files, info, options)
//	report, err := reader.Scan(ctx, info, scan)
//
// A block of regular CSV is indexed in place by structuralIndex. An irregular block is
// first normalized to strict CSV, as source.MaterializedTable defines it.
package csv

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/text"
)

// Reader is the source.FileReader for CSV files.
type Reader struct {
	files   *text.FileSet
	headers map[string]*header // headers maps each file path to its header, or to nil if the file is empty
}

// Open reads the header of each of info.Files, and sets info.Columns to the union of their
// columns. Unless options.Delimiter is set, the first non-empty file determines the
// delimiter. Empty files are skipped. Open returns an error if all files are empty.
func Open(ctx context.Context, files *text.FileSet, info *source.Info, options source.Options) (*Reader, error) {
	delimiter, err := ParseDelimiter(options.Delimiter)
	if err != nil {
		return nil, err
	}
	if options.Quote != "" && options.Quote != `"` && options.Quote != source.NoQuote {
		return nil, errcode.Invalid.Errorf(`%s %.20q: expected " or none`, option.Quote, options.Quote)
	}
	isPartition := func(name string) bool { return schema.IndexName(schema.ListColumnNames(info.PartitionBy), name) >= 0 }
	options.RequiredColumns = slices.DeleteFunc(slices.Clone(options.RequiredColumns), isPartition)

	headers := make([]*header, max(len(info.Files), 1))
	readHeaders := func(from, to int) error {
		subset := *info
		subset.Files = info.Files[min(from, len(info.Files)):min(to, len(info.Files))]
		return files.VisitHeads(ctx, &subset, func(i int, in *text.Input) (err error) {
			headers[from+i], err = readHeader(ctx, in, delimiter, options)
			if errors.Is(err, errEmpty) {
				return nil
			}
			return err
		})
	}
	first := 0
	for ; first < len(headers); first++ {
		if err := readHeaders(first, first+1); err != nil {
			return nil, err
		}
		if headers[first] != nil {
			break
		}
	}
	if first == len(headers) {
		return nil, source.WrapErrorWithPath(info.GetDisplayName(), errEmpty)
	}
	delimiter = string(headers[first].delimiter)
	if first+1 < len(headers) {
		if err := readHeaders(first+1, len(headers)); err != nil {
			return nil, err
		}
	}
	return mergeHeaders(files, info, headers)
}

// mergeHeaders adds the column names in headers to info.Columns, and returns a Reader for
// files. headers[i] is the header of info.Files[i], or nil if that file is empty.
func mergeHeaders(files *text.FileSet, info *source.Info, headers []*header) (*Reader, error) {
	reader := &Reader{files: files, headers: map[string]*header{}}
	var first *header
	for i, h := range headers {
		var path string
		if len(info.Files) > 0 {
			path = info.Files[i].Path
		}
		reader.headers[path] = h
		if h == nil {
			continue
		}
		// Schema evolution can add and remove columns. A file that shares no column with the first
		// header, however, has no header or a different delimiter. It is rejected because all its
		// values would be read as NULL.
		first = cmp.Or(first, h)
		if !slices.ContainsFunc(h.names, func(name string) bool { return first.containsColumns([]string{name}) }) {
			return nil, source.WrapErrorWithPath(path, fmt.Errorf("the first line shares no column with the preceding files; "+
				"pass %s if the files have no header", option.NoHeader))
		}
		columns := make([]schema.Column, len(h.names))
		for j, name := range h.names {
			columns[j] = schema.Column{Name: name, Type: schema.Type{Kind: schema.Text}}
		}
		var err error
		info.Columns, err = schema.MergeColumns(info.Columns, columns, nil)
		if err != nil {
			return nil, err
		}
	}
	return reader, nil
}
