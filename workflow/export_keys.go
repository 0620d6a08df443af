package workflow

import (
	"cmp"
	"slices"

	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/workflow/access"
)

// ListExportKeys returns the revision that query selects and its hot keys, by descending row
// count. If includeNulls is set, the list also has the hot keys that contain a NULL.
func (w *Workflow) ListExportKeys(caller *access.Caller, query registry.Query, includeNulls bool) (*registry.Revision, []sketch.HeavyHitter, error) {
	revision, err := w.GetRevision(caller, query)
	if err != nil {
		return nil, nil, err
	}
	keys := make([]sketch.HeavyHitter, len(revision.HotKeys))
	for i, hotKey := range revision.HotKeys {
		keys[i] = sketch.HeavyHitter{Hash: hotKey.Hash, Count: sketch.Count{Min: hotKey.Min, Max: hotKey.Max}}
		for _, value := range hotKey.Values {
			keys[i].Key = append(keys[i].Key, schema.Value{Text: string(value)})
		}
	}
	if !includeNulls {
		return revision, keys, nil
	}
	nullKeys, err := w.listHotNullKeys(revision, query)
	if err != nil {
		return nil, nil, err
	}
	keys = append(keys, nullKeys...)
	slices.SortStableFunc(keys, func(a, b sketch.HeavyHitter) int { return cmp.Compare(b.Estimate(), a.Estimate()) })
	return revision, keys, nil
}

// listHotNullKeys returns the keys of revision, the result of query, that contain a NULL and
// are hot by the rule of sketch.Summary.ListHotKeys. It reads the revision's sketches only for
// a key of several columns.
func (w *Workflow) listHotNullKeys(revision *registry.Revision, query registry.Query) ([]sketch.HeavyHitter, error) {
	threshold := sketch.ComputeHotThreshold(revision.MinShare, revision.Rows)
	if revision.NullRows < threshold {
		return nil, nil
	}
	if len(revision.Key) == 1 {
		key := sketch.Key{{Null: true}}
		count := sketch.Count{Min: revision.NullRows, Max: revision.NullRows}
		return []sketch.HeavyHitter{{Key: key, Hash: key.Hash([]schema.Type{revision.Key[0].Type}), Count: count}}, nil
	}
	// query is pinned to revision.Number, because a newer revision may have been published since
	// revision was read.
	query.Key = revision.ListKeyColumns()
	query.Revision = revision.Number
	snapshot, err := w.registry.ReadSnapshot(query)
	if err != nil {
		return nil, err
	}
	candidates := snapshot.Profile.Summary.NullKeys().ListHeavyHitters(threshold)
	return slices.DeleteFunc(candidates, func(key sketch.HeavyHitter) bool { return key.Min < 2 }), nil
}
