package workflow

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unskew/unskew/advisor/diagnosis"
	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/source"
	"github.com/unskew/unskew/spark/physical"
	"github.com/unskew/unskew/stats"
	"github.com/unskew/unskew/workflow/access"
)

// This file finds the profile of a key that was traced in an event log's plan.

// diagnoseTask contains the state of one DiagnoseApplication call, after its log has been read.
type diagnoseTask struct {
	*Workflow
	caller  *access.Caller
	request DiagnoseRequest
	// scans caches scanSource, because a job can run the same join many times.
	scans map[string]scanResult
}

type scanResult struct {
	input *Input
	err   error
}

// profileInput returns a closed Input with the profile of traced. It counts exactCountKeys exactly if
// it scans a single source. timeZone is that of the logged session.
func (t *diagnoseTask) profileInput(ctx context.Context, traced *diagnosis.Input, timeZone string, exactCountKeys []uint64) (*Input, error) {
	if traced.Lineages == nil {
		return nil, errcode.NotFound.Errorf("its key is computed by an aggregate or from several tables, or the plan does not show it")
	}
	var merged Input
	for i, lineage := range traced.Lineages {
		in, err := t.profileLineage(ctx, lineage, timeZone, exactCountKeys)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			merged = *in
			merged.Notes = slices.Clone(in.Notes)
		} else if err := merged.addUnionBranch(in); err != nil {
			return nil, err
		}
		merged.IsApproximate = merged.IsApproximate || in.IsApproximate || !lineage.IsExact && !lineage.IsDeduplicated
	}
	merged.Profile = new(*merged.Profile)
	if traced.Lineages[0].IsDeduplicated {
		merged.Profile.Summary = merged.Profile.Summary.Deduplicate()
		merged.Profile.Sample.WideKeys = nil
		if merged.ExactCounts != nil {
			merged.ExactCounts = merged.Profile.Summary
		}
	}
	return &merged, nil
}

// addUnionBranch adds the rows of branch to the profile of in.
func (in *Input) addUnionBranch(branch *Input) (err error) {
	renamed := *branch.Profile
	renamed.Key = slices.Clone(renamed.Key)
	for i := range renamed.Key {
		renamed.Key[i].Name = in.Profile.Key[i].Name
	}
	in.Profile, err = stats.MergeProfiles(&renamed, in.Profile)
	in.ExactCounts = nil
	in.Stored = nil
	in.StaleReason = cmp.Or(in.StaleReason, branch.StaleReason)
	in.addNotes(branch.Notes)
	return err
}

// profileLineage returns an Input with the profile of lineage. It uses a stored profile if that is
// current, or if the source cannot be scanned. The result must not be modified.
func (t *diagnoseTask) profileLineage(ctx context.Context, lineage physical.Lineage, timeZone string, exactCountKeys []uint64) (*Input, error) {
	if !physical.IsSupported(lineage.Expressions...) {
		return nil, errcode.Invalid.Errorf("its key is outside the supported expressions")
	}
	path := t.mapPath(lineage.Source.Path)
	stored, err := t.findStoredInput(ctx, lineage, path)
	if err != nil {
		return nil, err
	}
	cacheKey := fmt.Sprint(path, lineage.Source.Types, lineage.Expressions, lineage.Filters, timeZone, exactCountKeys)
	scanned, isCached := t.scans[cacheKey]
	if !isCached {
		scanned.input, scanned.err = t.scanSource(ctx, lineage, path, timeZone, exactCountKeys, stored)
		t.scans[cacheKey] = scanned
	}
	if scanned.err != nil && stored != nil && ctx.Err() == nil {
		return stored, nil
	}
	return scanned.input, scanned.err
}

// mapPath applies the longest prefix in t.request.PathMappings that ends at a path separator.
func (t *diagnoseTask) mapPath(path string) string {
	normalize := func(location string) string {
		if url, isURL := source.ParseObjectURL(location); isURL {
			return url
		}
		return strings.TrimPrefix(strings.TrimPrefix(location, "file://"), "file:")
	}
	path = normalize(path)
	compareLengths := func(a, b string) int { return cmp.Compare(len(normalize(b)), len(normalize(a))) }
	for _, prefix := range slices.SortedFunc(maps.Keys(t.request.PathMappings), compareLengths) {
		if rest, found := strings.CutPrefix(path+"/", strings.TrimSuffix(normalize(prefix), "/")+"/"); found && path != "" {
			return strings.TrimSuffix(strings.TrimSuffix(normalize(t.request.PathMappings[prefix]), "/")+"/"+rest, "/")
		}
	}
	return path
}

// localFormats maps the name of each Spark file format that the local reader supports to the value
// of source.Options.Format.
var localFormats = map[string]string{"parquet": "parquet", "delta": "", "csv": "csv", "json": "jsonl"}

// scanSource profiles lineage in the files at path. It returns stored instead, which may be nil, if
// that has the same rows.
func (t *diagnoseTask) scanSource(ctx context.Context, lineage physical.Lineage, path, timeZone string, exactCountKeys []uint64, stored *Input) (*Input, error) {
	format, isLocalFormat := localFormats[lineage.Source.Format]
	_, isObjectURL := source.ParseObjectURL(path)
	switch {
	case t.request.NoProfile:
		return nil, errcode.Refused.Errorf("%s forbids reading it, and the registry has no profile of its key", option.NoProfile)
	case path == "":
		return nil, errcode.NotFound.Errorf("the plan does not show its files, and the registry has no profile of its key")
	case !isLocalFormat:
		return nil, errcode.Invalid.Errorf("only Spark can read its format, %s", lineage.Source.Format)
	case !isObjectURL && strings.Contains(path, ":/"):
		return nil, errcode.NotFound.Errorf("only Spark can reach %s; if it has a copy or a mount, pass %s", path, option.MapPath)
	}
	location, err := t.caller.Roots.Resolve(path)
	if err != nil {
		return nil, err
	}
	if format == "csv" || format == "jsonl" {
		lineage = castTextColumns(lineage)
	}
	options := source.Options{Format: format, Filter: expr.FormatConjunction(lineage.Filters), HasLenientCasts: true}
	if _, err := (source.Options{TimeZone: timeZone}).LoadTimeZone(); err == nil {
		options.TimeZone = timeZone
	}
	in, err := t.ResolveInput(ctx, t.caller, InputRequest{Table: location, Options: options}, ResolveOptions{Role: "input", KeyColumns: ListKeyNames(lineage.Expressions)})
	if errcode.ClassifyError(err) == errcode.NotFound {
		return nil, fmt.Errorf("%w; if it has moved, pass %s", err, option.MapPath)
	}
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if stored != nil && !stored.IsApproximate && stored.Stored.Origin.Fingerprint == in.getSourceInfo().Origin.Fingerprint {
		stored.StaleReason = ""
		return stored, nil
	}
	return in, in.refreshProfile(ctx, nil, exactCountKeys)
}

// castTextColumns returns lineage with each column cast to its type in Spark's schema. The local
// reader returns the columns of a text file as strings.
func castTextColumns(lineage physical.Lineage) physical.Lineage {
	castColumn := func(node *expr.Node) *expr.Node {
		typeName := lineage.Source.Types[strings.Join(node.Path, ".")]
		if cast := expr.NewCast(node, typeName); node.Kind == expr.Column && typeName != "string" && cast.CheckSupport() == nil {
			return cast
		}
		return node
	}
	for _, nodes := range []*[]*expr.Node{&lineage.Expressions, &lineage.Filters} {
		*nodes = slices.Clone(*nodes)
		for i, node := range *nodes {
			(*nodes)[i] = node.Transform(castColumn)
		}
	}
	return lineage
}

// ListKeyNames returns each element of key as a key column's name: the name of a column, or the
// text of an expression.
func ListKeyNames(key []*expr.Node) []string {
	names := make([]string, len(key))
	for i, node := range key {
		names[i] = node.FormatOperand(expr.FormatPath)
		if node.Kind == expr.Column {
			names[i] = strings.Join(node.Path, ".")
		}
	}
	return names
}

// findStoredInput returns an Input with the stored profile of the key of lineage, or nil if there is
// none. The table must have been profiled from path, or else have the source's name.
func (t *diagnoseTask) findStoredInput(ctx context.Context, lineage physical.Lineage, path string) (*Input, error) {
	revisions, err := t.registry.ListLatestRevisions("")
	if err != nil {
		return nil, err
	}
	keyNames, table := ListKeyNames(lineage.Expressions), lineage.Source.Table
	rankRevision := func(revision *registry.Revision) int {
		return slices.Index([]bool{
			path != "" && revision.Origin.Source == path,
			table != "" && (schema.EqualNames(revision.Table, table) || schema.EqualNames(revision.Origin.Source, "table:"+table)),
			schema.EqualNames(revision.Table, lineage.Source.GetName()),
		}, true)
	}
	revisions = slices.DeleteFunc(revisions, func(revision *registry.Revision) bool {
		return !t.caller.CanAccess(revision.Table) || rankRevision(revision) < 0 || !slices.EqualFunc(revision.ListKeyColumns(), keyNames, schema.EqualKeyNames)
	})
	if len(revisions) == 0 {
		return nil, nil
	}
	revision := slices.MinFunc(revisions, func(a, b *registry.Revision) int { return cmp.Compare(rankRevision(a), rankRevision(b)) })
	snapshot, err := t.registry.ReadSnapshot(registry.Query{Table: revision.Table, Key: revision.ListKeyColumns()})
	if err != nil {
		return nil, err
	}
	stored, err := parseStoredOptions(revision.ReadOptions)
	if err != nil {
		return nil, err
	}
	resolver := inputResolver{Input: &Input{workflow: t.Workflow, keyColumns: keyNames, job: NoJob{}}}
	if err := resolver.useSnapshot(snapshot, false); err != nil {
		return nil, err
	}
	in := resolver.Input
	in.Name = revision.Table
	evaluation, _ := stored.ParseEvaluation() // the filter was valid when it was stored
	var storedFilters []*expr.Node
	if evaluation.Filter != nil {
		storedFilters = evaluation.Filter.ListConjuncts()
	}
	in.IsApproximate = len(stored.Where) > 0 || !slices.EqualFunc(storedFilters, lineage.Filters, (*expr.Node).IsEquivalent)
	in.addNotef("The key's profile is revision %d of %s in the registry", snapshot.Number, revision.Table)
	if in.IsApproximate {
		in.addNotef("That profile does not have the query's filter, so the query's hot keys may differ")
	}
	return in, ctx.Err()
}

// findTopKey returns the most frequent key of summary and its row count, or nil if no key is
// tracked. It ignores the keys that have a NULL unless includesNulls is true.
func findTopKey(summary *sketch.Summary, includesNulls bool) (key sketch.Key, rows int64) {
	candidates := summary.ListHotKeys(sketch.MinShare)
	if includesNulls {
		candidates = append(candidates, summary.NullKeys().ListHeavyHitters(2)...)
	}
	for _, candidate := range candidates {
		if candidate.Estimate() > rows {
			key, rows = candidate.Key, candidate.Estimate()
		}
	}
	return key, rows
}
