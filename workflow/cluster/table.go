package cluster

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/sqlgen"
	sparkjoin "github.com/unskew/unskew/join/spark"
	"github.com/unskew/unskew/profiler/sparksql"
	"github.com/unskew/unskew/rewrite"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/source/resolve"
	"github.com/unskew/unskew/spark/catalog"
	"github.com/unskew/unskew/stats"
)

// Table is a sparksql.Table from Session.OpenTable, with its resolved location and any local
// file listing.
type Table struct {
	*sparksql.Table
	location location
	// listed is the table as opened by the local reader, or nil if only Spark reads it.
	listed source.Table
}

// CheckFilesUnchanged returns an error if a file of t.listed has changed since it was listed. It
// returns nil if t.listed is nil.
func (t *Table) CheckFilesUnchanged() error {
	if t.listed == nil {
		return nil
	}
	return t.listed.CheckFilesUnchanged()
}

// ToJoinInput converts t to a sparkjoin.Input with its relation, columns, location and file
// listing.
func (t *Table) ToJoinInput() sparkjoin.Input {
	return sparkjoin.Input{
		Table:       rewrite.Table{Relation: t.Relation, Columns: t.Columns},
		CatalogName: t.location.catalogName,
		Location:    t.location.String(),
		Listed:      t.listed,
	}
}

// OpenTable opens the catalog table or path at text. Like resolve.Open, it ignores an
// option that the table's format does not use.
func (s *Session) OpenTable(ctx context.Context, text string, options source.Options) (*Table, error) {
	resolved, err := s.cluster.resolveLocation(s.caller, text)
	if err != nil {
		return nil, err
	}
	filter, err := formatFilter(options)
	if err != nil {
		return nil, err
	}
	options.Roots = s.caller.Roots
	if resolved.catalogName != nil {
		return s.openCatalogTable(ctx, resolved, filter, options)
	}
	return s.openPath(ctx, resolved, filter, options)
}

// openRelation opens relation as a sparksql.Table with origin, and resolves
// options.RequiredColumns. filter is a SQL predicate on its rows, or empty for all rows.
func (s *Session) openRelation(ctx context.Context, relation, filter string, origin stats.Origin, options source.Options) (*sparksql.Table, error) {
	if filter != "" {
		relation = "(SELECT * FROM " + relation + " WHERE " + filter + ")"
	}
	return sparksql.OpenTable(ctx, sparksql.Querier(s.Query), relation, origin, options.RequiredColumns)
}

func (s *Session) openCatalogTable(ctx context.Context, resolved location, filter string, options source.Options) (*Table, error) {
	origin := stats.Origin{Source: resolved.String(), Format: "spark"}
	table, err := s.openRelation(ctx, sqlgen.Spark.QuotePath(resolved.catalogName), filter, origin, options)
	if err != nil {
		return nil, err
	}
	description, err := catalog.DescribeTable(ctx, s, resolved.catalogName)
	if err != nil {
		return nil, err
	}
	// A query's schema reports CHAR(n) as a string although Spark still pads the values, so
	// CharLength comes from the table description.
	for i, column := range table.Columns {
		table.Columns[i].CharLength = schema.ParseCharLength(description.ColumnTypes[column.Name])
	}
	table.FileFormat = "table"
	return &Table{Table: table, location: resolved}, nil
}

func (s *Session) openPath(ctx context.Context, resolved location, filter string, options source.Options) (*Table, error) {
	// A directory that only the cluster can access may be a Delta table, which can contain data
	// files outside the current snapshot. The format therefore comes from options.Format or the
	// path's extension.
	extension := strings.TrimPrefix(path.Ext(strings.TrimSuffix(resolved.path, ".gz")), ".")
	info := &source.Info{Origin: stats.Origin{Format: cmp.Or(options.Format, extension)}}
	listed, err := listLocalFiles(ctx, resolved, info.Origin.Format, options)
	if err != nil {
		return nil, err
	}
	if listed != nil {
		s.listedTables = append(s.listedTables, listed)
		info = listed.Info()
	}

	view, err := s.createView(ctx, resolved, info, options.FilterByFormat(info.Origin.Format))
	if err != nil {
		return nil, err
	}
	origin := stats.Origin{Source: resolved.String(), Format: "spark", Version: info.Origin.Version, Fingerprint: info.Origin.Fingerprint}
	table, err := s.openRelation(ctx, view, filter, origin, options)
	if err != nil {
		return nil, err
	}
	sparkColumns := schema.ListColumnNames(table.Columns)
	if listed != nil && info.Origin.Format == "csv" && !slices.Equal(sparkColumns, schema.ListColumnNames(info.Columns)) {
		return nil, errcode.Invalid.Errorf("%s: Spark finds the columns %.500q in it, which are not its header's; pass %s, or read it without %s",
			resolved, sparkColumns, option.Delimiter, sparkEngineOption)
	}
	table.Files = info.Files
	table.PartitionBy = info.PartitionBy
	table.FileFormat = info.Origin.Format
	if info.Origin.Format != "delta" { // a Delta table's notes apply only to the local reader
		table.Notes = info.Notes
	}
	return &Table{Table: table, location: resolved, listed: listed}, nil
}

// listLocalFiles opens resolved.path with the local reader, which checks each file against
// options.Roots. It returns a nil table for a URL, and if format is orc or avro, for which
// it only rejects symbolic links.
func listLocalFiles(ctx context.Context, resolved location, format string, options source.Options) (source.Table, error) {
	switch {
	case !resolved.isLocal:
		return nil, nil
	case format == "orc", format == "avro":
		return nil, filepath.WalkDir(resolved.path, func(file string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type()&fs.ModeSymlink != 0 {
				return errcode.Invalid.Errorf("%s is a symbolic link, which is not followed in %s tables", file, format)
			}
			return err
		})
	case format == "delta":
		options.Format = ""
	}
	return resolve.Open(ctx, resolved.path, options)
}

// formatFilter returns options.Where and options.Filter as one Spark SQL predicate, or "" if both
// are empty. Spark casts each value in options.Where to its column's type.
func formatFilter(options source.Options) (string, error) {
	evaluation, err := options.ParseEvaluation()
	if err != nil {
		return "", err
	}
	predicates := make([]string, len(options.Where))
	if evaluation.Filter != nil {
		predicates = append(predicates, evaluation.Filter.FormatOperand(expr.QuoteColumn))
	}
	for i, condition := range options.Where {
		column, operator, value, err := source.ParseCondition(condition)
		if err != nil {
			return "", err
		}
		column = sqlgen.Spark.QuoteIdentifier(column)
		switch {
		case value != source.NullPartition:
			predicates[i] = column + " " + operator + " " + sqlgen.Spark.QuoteString(value)
		case operator == "=":
			predicates[i] = column + " IS NULL"
		case operator == "!=":
			predicates[i] = column + " IS NOT NULL"
		default:
			predicates[i] = "false"
		}
	}
	return strings.Join(predicates, " AND "), nil
}
