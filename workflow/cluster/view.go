package cluster

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/csv"
	"github.com/unskew/unskew/spark/catalog"
)

var sparkEngineOption = option.Engine.With("spark")

// sparkFormats maps each supported file format to the name of its Spark data source.
var sparkFormats = map[string]string{
	"parquet": "parquet", "csv": "csv", "jsonl": "json", "delta": "delta", "orc": "orc", "avro": "avro",
}

// createView creates a temporary view that reads resolved.path with options, and returns the
// view's name. info supplies the format, the partition columns and the Delta version.
func (s *Session) createView(ctx context.Context, resolved location, info *source.Info, options source.Options) (string, error) {
	format, ok := sparkFormats[info.Origin.Format]
	switch {
	case !ok:
		return "", errcode.Invalid.Errorf("%s: on Spark, %s must be parquet, delta, orc, avro, csv or jsonl; "+
			"name any other table by its catalog, as table:SCHEMA.NAME", resolved, option.Format)
	case strings.Contains(resolved.path, "**"):
		return "", errcode.Invalid.Errorf("%s: Spark reads ** as *, so it would read other files; use %s", resolved, option.Recursive)
	case options.Recursive && len(info.PartitionBy) > 0:
		return "", errcode.Invalid.Errorf("%s: with %s, Spark would lose the partition columns", resolved, option.Recursive)
	}
	readerOptions, err := convertReadOptions(format, options)
	if err != nil {
		return "", err
	}
	readerOptions["path"] = resolved.path
	if resolved.isLocal {
		readerOptions["path"] = "file://" + resolved.path
	}
	if version := info.Origin.Version; version != nil {
		readerOptions["versionAsOf"] = strconv.FormatInt(*version, 10)
	}
	view := "unskew_files_" + strconv.Itoa(s.viewCount)
	s.viewCount++
	return view, catalog.CreateFileView(ctx, s, view, format, readerOptions)
}

// convertReadOptions returns the Spark data source options for format that match the local
// reader's parsing rules and make a malformed row an error.
func convertReadOptions(format string, options source.Options) (map[string]string, error) {
	if options.NoHeader || options.TimeZone != "" || len(options.Null) > 1 {
		return nil, errcode.Invalid.Errorf("%s accepts no %s, no %s and at most one %s", sparkEngineOption, option.NoHeader, option.SourceTimeZone, option.Null)
	}
	converted := map[string]string{}
	switch format {
	case "parquet", "orc":
		converted["mergeSchema"] = "true"
	case "json":
		// Spark preserves a JSON number's original digits only if no encoding option is set, so only
		// UTF-8 is supported.
		if options.Encoding != "" && !strings.EqualFold(options.Encoding, "utf-8") {
			return nil, errcode.Invalid.Errorf("%s reads JSON Lines only as UTF-8, not as %.40q", sparkEngineOption, options.Encoding)
		}
		converted = map[string]string{"mode": "FAILFAST", "primitivesAsString": "true"}
	case "csv":
		delimiter, err := csv.ParseDelimiter(options.Delimiter)
		if err != nil {
			return nil, err
		}
		// With Spark's default nullValue, a quoted empty field would be read as NULL. An unquoted
		// empty field is NULL for any nullValue.
		nullValue := "\x00"
		if len(options.Null) > 0 {
			nullValue = strings.Trim(options.Null[0], `"`)
		}
		converted = map[string]string{
			"mode": "FAILFAST", "header": "true", "enforceSchema": "false", "escape": `"`, "multiLine": "true",
			"nullValue": nullValue, "sep": cmp.Or(delimiter, ","), "encoding": cmp.Or(options.Encoding, "UTF-8"),
		}
		if options.Quote == source.NoQuote {
			converted["quote"] = ""
			converted["escape"] = ""
		}
	}
	if options.Recursive {
		converted["recursiveFileLookup"] = "true"
	}
	return converted, nil
}
