package workflow

import (
	"slices"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	"github.com/unskew/unskew/internal/utf8safe"
	"github.com/unskew/unskew/profiler"
	"github.com/unskew/unskew/schema"
)

// MaxKeyColumns is the maximum number of columns in one key.
const MaxKeyColumns = 32

// KeySet lists the keys to profile in one scan.
type KeySet struct {
	// Keys contains the column names of each key. If it is empty, every column that is eligible
	// as a key is profiled.
	Keys [][]string
	// ReadAs is schema.Int or schema.Text to cast every key column to that kind, or schema.Other
	// to preserve the column types.
	ReadAs schema.Kind
}

func (s KeySet) validate() error {
	if len(s.Keys) > profiler.MaxKeys {
		return errcode.Limit.Errorf("%d keys exceed the limit of %d keys per scan", len(s.Keys), profiler.MaxKeys)
	}
	if len(s.Keys) == 0 && s.ReadAs != schema.Other {
		return errcode.Invalid.Errorf("%s requires %s", option.KeyType, option.Key)
	}
	for _, columns := range s.Keys {
		if err := validateKeyColumns(columns); err != nil {
			return err
		}
	}
	return nil
}

func validateKeyColumns(columns []string) error {
	if len(columns) == 0 {
		return errcode.Invalid.Errorf("a key has no columns")
	}
	if len(columns) > MaxKeyColumns {
		return errcode.Limit.Errorf("%d columns exceed the limit of %d columns per key", len(columns), MaxKeyColumns)
	}
	return nil
}

func (s KeySet) toProfilerKeys() []profiler.Key {
	keys := make([]profiler.Key, len(s.Keys))
	for i, columns := range s.Keys {
		keys[i] = profiler.Key{Columns: columns, As: repeatKind(s.ReadAs, len(columns))}
	}
	return keys
}

// repeatKind returns the profiler.Key.As that reads columnCount columns as kind.
func repeatKind(kind schema.Kind, columnCount int) []schema.Kind {
	if kind == schema.Other {
		return nil
	}
	return slices.Repeat([]schema.Kind{kind}, columnCount)
}

// listStoredNames returns the column names under which the registry stores a key.
func listStoredNames(keyColumns []schema.Column) []string {
	return utf8safe.EscapeTexts(schema.ListColumnNames(keyColumns))
}
