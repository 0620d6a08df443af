package profiles

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"google.golang.org/genproto/googleapis/api/httpbody"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/utf8safe"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/server/auth"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/workflow"
	"github.com/unskew/unskew/workflow/access"
)

// ExportHotKeys handles the ProfileService.ExportHotKeys RPC. It returns the hot keys of
// req.Table as an HTTP body in req.Format: csv (the default), raw-csv or json.
func (s *Service) ExportHotKeys(ctx context.Context, req *pb.ExportHotKeysRequest) (*httpbody.HttpBody, error) {
	query := registry.Query{Table: req.Table, Key: req.Key, Revision: req.Revision, Last: int(req.Last), MinShare: req.MinShare}
	revision, keys, err := s.workflow.ListExportKeys(auth.GetCaller(ctx), query, req.IncludeNulls)
	if err != nil {
		return nil, err
	}
	if err := workflow.CheckAge(revision, req.MaxAge.AsDuration()); err != nil {
		return nil, err
	}
	switch req.Format {
	case "", "csv", "raw-csv":
		return &httpbody.HttpBody{ContentType: "text/csv; charset=utf-8", Data: exportCSV(revision, keys, req.Format == "raw-csv")}, nil
	case "json":
		data, err := exportJSON(revision, keys)
		return &httpbody.HttpBody{ContentType: "application/json", Data: data}, err
	}
	return nil, errcode.Invalid.Errorf("unknown export format %.40q; the formats are csv, raw-csv and json", req.Format)
}

// ResolveExportFile calls workflow.ResolveExportFile with req, location and the caller in ctx.
func ResolveExportFile(ctx context.Context, req *pb.ProfileSourceRequest, location string) (*workflow.ExportFile, error) {
	return workflow.ResolveExportFile(auth.GetCaller(ctx), convertSourceRequest(req), location)
}

// writeExportFile writes the hot keys of published, including those that contain a NULL, to
// location in the raw-csv format. published is the revision that request produced.
func (s *Service) writeExportFile(caller *access.Caller, request workflow.ProfileRequest, published *registry.Revision, location string) error {
	file, err := workflow.ResolveExportFile(caller, request, location)
	if err != nil {
		return err
	}
	query := registry.Query{Table: published.Table, Key: published.ListKeyColumns(), Revision: published.Number}
	revision, keys, err := s.workflow.ListExportKeys(caller, query, true)
	if err != nil {
		return err
	}
	return file.WriteContent(exportCSV(revision, keys, true))
}

// exportCSV returns keys, the hot keys of revision, as CSV. It quotes every text field, which
// encoding/csv cannot do, because unskew and Spark read an unquoted empty field as NULL.
// Unless raw is set, it escapes spreadsheet formulas and bytes that are not UTF-8.
func exportCSV(revision *registry.Revision, keys []sketch.HeavyHitter, raw bool) []byte {
	var out bytes.Buffer
	writeText := func(cell string) {
		if !raw && isFormula(cell) {
			cell = "'" + cell
		}
		out.WriteString(`"` + strings.ReplaceAll(cell, `"`, `""`) + `",`)
	}
	for _, name := range revision.ListKeyColumns() {
		writeText(utf8safe.EscapeText(name))
	}
	out.WriteString(workflow.ExportCountColumns + "\n")
	for _, key := range keys {
		for _, value := range key.Key {
			switch {
			case value.Null:
				out.WriteByte(',')
			case raw:
				writeText(value.Text)
			default:
				writeText(utf8safe.EscapeText(value.Text))
			}
		}
		share := strconv.FormatFloat(revision.ComputeShare(key.Estimate()), 'f', -1, 64)
		fmt.Fprintf(&out, "%d,%d,%d,%s,%d\n", key.Estimate(), key.Min, key.Max, share, revision.Number)
	}
	return out.Bytes()
}

// isFormula reports whether a spreadsheet might evaluate cell: its first non-whitespace
// character is =, +, - or @. It returns false for a negative number such as -1.
func isFormula(cell string) bool {
	trimmed := strings.TrimLeft(cell, " \t\r\n")
	if trimmed == "" || !strings.ContainsAny(trimmed[:1], "=+-@") {
		return false
	}
	return trimmed[0] != '-' || strings.Trim(trimmed[1:], "0123456789.") != ""
}

// exportJSON returns keys, the hot keys of revision, as a JSON array.
func exportJSON(revision *registry.Revision, keys []sketch.HeavyHitter) ([]byte, error) {
	type row struct {
		Table    string             `json:"table"`
		Key      map[string]*string `json:"key"`
		RawKey   []*[]byte          `json:"rawKey,omitempty"`
		Rows     int64              `json:"rows"`
		MinRows  int64              `json:"minRows"`
		MaxRows  int64              `json:"maxRows"`
		Share    float64            `json:"share"`
		Revision uint64             `json:"revision"`
	}
	rows := make([]row, len(keys))
	for i, key := range keys {
		rows[i] = row{
			Table: revision.Table, Key: make(map[string]*string), Revision: revision.Number,
			Rows: key.Estimate(), MinRows: key.Min, MaxRows: key.Max, Share: revision.ComputeShare(key.Estimate()),
		}
		rawKey := make([]*[]byte, len(key.Key))
		for j, value := range key.Key {
			var text *string
			if !value.Null {
				text = new(utf8safe.EscapeText(value.Text))
				rawKey[j] = new([]byte(value.Text))
			}
			rows[i].Key[utf8safe.EscapeText(revision.Key[j].Name)] = text
			if !utf8.ValidString(value.Text) {
				rows[i].RawKey = rawKey
			}
		}
	}
	data, err := json.Marshal(rows, jsontext.WithIndent("  "), json.Deterministic(true))
	return append(data, '\n'), err
}
