package profiler

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/source"
)

// keyState contains the resolved columns and per-worker counters of one Key during a scan.
type keyState struct {
	Key
	columns  []schema.Column
	counters []workerCounter
	// optional is set for a key from selectDefaultKeys. On sketch.ErrTooLong, an optional key is
	// marked as dropped instead of failing the scan.
	optional bool
	dropped  atomic.Bool
}

// workerCounter contains one worker's sketch.Counter for one key, and the buffers that
// castBatch reuses.
type workerCounter struct {
	*sketch.Counter
	castVectors []schema.Vector
	// evaluator is nil unless the key has an expression or the table has a filter.
	evaluator *keyEvaluator
}

// resolveKeys resolves requestedKeys against the columns of info, or calls selectDefaultKeys
// if requestedKeys is empty. notes describes the columns that were skipped.
func resolveKeys(info *source.Info, requestedKeys []Key) (keys []*keyState, notes []string, err error) {
	if len(requestedKeys) == 0 {
		return selectDefaultKeys(info)
	}
	if len(requestedKeys) > MaxKeys {
		return nil, nil, errcode.Limit.Errorf("key count %d exceeds the limit of %d per scan", len(requestedKeys), MaxKeys)
	}
	for _, requested := range requestedKeys {
		key, err := newKeyState(info, requested)
		if err != nil {
			return nil, nil, err
		}
		keys = append(keys, key)
	}
	return keys, nil, nil
}

func newKeyState(info *source.Info, key Key) (*keyState, error) {
	if len(key.Columns) == 0 {
		return nil, errcode.Invalid.Errorf("a key must have at least one column")
	}
	columns, err := info.FindKey(key.Columns)
	if err != nil {
		return nil, err
	}
	state := &keyState{Key: key, columns: columns}
	return state, state.validateCasts()
}

// selectDefaultKeys returns a single-column key for each scalar column or struct field of
// info, up to MaxKeys. It skips floating-point and collated columns, and notes reports
// collated columns and truncation.
func selectDefaultKeys(info *source.Info) (keys []*keyState, notes []string, err error) {
	for _, column := range slices.Concat(info.Columns, info.Fields) {
		if column.Collation != "" {
			notes = append(notes, fmt.Sprintf("Left out %q, which has the collation %s.", column.Name, column.Collation))
		} else if kind := column.Type.Kind; kind != schema.Other && kind != schema.Float {
			keys = append(keys, &keyState{columns: []schema.Column{column}, optional: true})
		}
	}
	if len(keys) == 0 {
		reasons := append([]string{fmt.Sprintf("no column is eligible as a default key; name one with %s", option.Key)}, notes...)
		return nil, nil, errcode.Invalid.Errorf("%s: %s", info.GetDisplayName(), strings.Join(reasons, ". "))
	}
	if len(keys) > MaxKeys {
		notes = append(notes, fmt.Sprintf("Scanned the first %d of %d columns; name others with %s.", MaxKeys, len(keys), option.Key))
	}
	return keys[:min(len(keys), MaxKeys)], notes, nil
}

func (k *keyState) formatName() string { return strings.Join(schema.ListColumnNames(k.columns), ",") }

// prepareWorkers sets k.counters for workerCount workers, and returns the columns of info that the
// scan must pass to addBatch.
func (k *keyState) prepareWorkers(info *source.Info, workerCount int) (inputs []schema.Column, err error) {
	k.counters = make([]workerCounter, workerCount)
	for i := range k.counters {
		k.counters[i].evaluator, err = newKeyEvaluator(info, k.columns)
		if err != nil || k.counters[i].evaluator == nil {
			return k.columns, err
		}
	}
	return k.counters[0].evaluator.compiler.Inputs, nil
}

func (k *keyState) addBatch(worker int, rows *schema.Batch) (err error) {
	if k.dropped.Load() {
		return nil
	}
	c := &k.counters[worker]
	if c.Counter == nil {
		c.Counter = k.newCounter()
	}
	if c.evaluator != nil {
		rows, err = c.evaluator.evaluateBatch(rows)
	}
	if err == nil && len(k.As) > 0 {
		rows, err = k.castBatch(c, rows)
	}
	if err == nil {
		err = c.Add(rows)
	}
	switch tooLong := errors.Is(err, sketch.ErrTooLong); {
	case tooLong && k.optional:
		k.dropped.Store(true)
	case tooLong:
		return errcode.Limit.Errorf("key %s: %w", k.formatName(), err)
	case err != nil:
		return errcode.Invalid.Errorf("key %s: %w", k.formatName(), err)
	}
	return nil
}

func (k *keyState) newCounter() *sketch.Counter {
	c := new(sketch.Counter)
	c.SetExactCountKeys(k.ExactCountKeys)
	return c
}

func (k *keyState) mergeCounters() (merged *sketch.Summary, err error) {
	for _, c := range k.counters {
		switch {
		case c.Counter == nil:
		case merged == nil:
			merged = c.BuildSummary()
		default:
			err = errors.Join(err, merged.Merge(c.BuildSummary()))
		}
	}
	if merged == nil { // no worker received a batch
		merged = k.newCounter().BuildSummary()
	}
	return merged, err
}

// ResolveKey looks up key.Columns in info. columns has their declared types, and castColumns
// has their types after the casts in key.As.
func ResolveKey(info *source.Info, key Key) (columns, castColumns []schema.Column, err error) {
	state, err := newKeyState(info, key)
	if err != nil {
		return nil, nil, err
	}
	return state.columns, state.getCastColumns(), nil
}
