package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/spark"
)

// These constants limit Plan.HotKeys, which bounds the size of the generated code and the time
// to predict its shuffle.
const (
	MaxHotKeys   = 10_000
	MaxSalts     = 100_000 // the maximum sum of len(HotKey.Salts) over all hot keys
	MaxSaltCount = 1 << 24 // the maximum sum of HotKey.SaltCount over all hot keys
)

// Validate returns an error if p exceeds spark.MaxPartitions or a limit on its hot keys, or
// could return different rows from the plain join.
func (p Plan) Validate() error {
	if err := cmp.Or(
		errcode.CheckAllowedValue("join type", p.Type, JoinTypes...),
		errcode.CheckAllowedValue("strategy", p.Strategy, Strategies...),
		errcode.CheckAllowedValue("NULL strategy", p.Nulls, NullsSplit, NullsSalted, NullsKept),
	); err != nil {
		return err
	}
	for _, side := range Sides {
		if p.Broadcast[side] && p.Type.PreservesSide(side) {
			return errcode.Invalid.Errorf("the %s side cannot be broadcast: %s", side, p.Type.ExplainBroadcastRestriction())
		}
	}
	switch {
	case len(p.On) == 0:
		return errcode.Invalid.Errorf("the plan has no key")
	case p.NullSafe && p.Nulls != NullsKept:
		return errcode.Invalid.Errorf("a null-safe join matches NULLs, so the plan cannot have the NULL strategy %q", p.Nulls)
	case p.DistinctRight && !p.Type.IsExistenceJoin():
		return errcode.Invalid.Errorf("only a semi or anti join may deduplicate its right side, not a %s join", p.Type)
	case p.Partitions > spark.MaxPartitions || p.Repartition && p.Partitions < 1:
		return errcode.Invalid.Errorf("the plan has %d partitions; it may have 1 to %d", p.Partitions, spark.MaxPartitions)
	case len(p.HotKeys) > MaxHotKeys:
		return errcode.Limit.Errorf("the plan has %d hot keys; the limit is %d", len(p.HotKeys), MaxHotKeys)
	}
	return p.validateHotKeys()
}

// validateHotKeys checks the values and salts of p.HotKeys. Its errors identify a hot key by
// its 1-based position, because key values are customer data.
func (p Plan) validateHotKeys() error {
	types := p.ListKeyTypes()
	positions := map[uint64]int{} // maps a key's hash to its 1-based position in p.HotKeys
	listedSalts, consecutiveSalts := 0, 0
	for i, hotKey := range p.HotKeys {
		position := i + 1
		if len(hotKey.Key) != len(types) {
			return errcode.Invalid.Errorf("hot key %d of the plan has %d values, and the key has %d columns", position, len(hotKey.Key), len(types))
		}
		for column, value := range hotKey.Key {
			if !value.Null && !IsValidLiteral(types[column], value.Text) {
				return errcode.Invalid.Errorf("hot key %d of the plan is not a %s in canonical form", position, types[column])
			}
		}
		hash := hotKey.Key.Hash(types)
		if earlier, ok := positions[hash]; ok {
			return errcode.Invalid.Errorf("hot key %d of the plan repeats hot key %d", position, earlier)
		}
		positions[hash] = position
		listedSalts += len(hotKey.Salts)
		consecutiveSalts += hotKey.SaltCount
		switch {
		case hotKey.Side == Right && p.Type.IsExistenceJoin():
			return errcode.Invalid.Errorf("hot key %d of the plan is on the right side of a %s join", position, p.Type)
		case listedSalts > MaxSalts:
			return errcode.Limit.Errorf("the plan has more salts than the limit of %d", MaxSalts)
		case consecutiveSalts > MaxSaltCount:
			return errcode.Limit.Errorf("the salt counts of the plan exceed the limit of %d in total", MaxSaltCount)
		case hotKey.SaltCount < 0 || hotKey.SaltCount > 0 && len(hotKey.Salts) > 0:
			return errcode.Invalid.Errorf("hot key %d of the plan may have a positive salt count or a list of salts, but not both", position)
		}
		distinctSalts := slices.Compact(slices.Sorted(slices.Values(hotKey.Salts)))
		if len(distinctSalts) < len(hotKey.Salts) {
			return errcode.Invalid.Errorf("the salts of hot key %d of the plan must be all different", position)
		}
		if len(distinctSalts) > 0 && distinctSalts[0] < 1 {
			return errcode.Invalid.Errorf("the salts of hot key %d of the plan must be positive, and one is %d", position, distinctSalts[0])
		}
	}
	return nil
}

// IsValidLiteral reports whether text is the canonical form of a value of type t that a SQL
// literal can represent exactly. Spark's date and timestamp literals are limited to the
// years 1 to 9999 and to microsecond precision.
func IsValidLiteral(t schema.Type, text string) bool {
	if t.Kind == schema.Date || t.Kind == schema.Timestamp {
		parsed, err := schema.ParseTime(text)
		if err != nil || parsed.Year() < 1 || parsed.Year() > 9999 || parsed.Nanosecond()%1000 != 0 {
			return false
		}
		if t.Kind == schema.Date {
			return parsed.Format(time.DateOnly) == text
		}
	}
	canonical, err := schema.CanonicalizeText(t, text)
	return err == nil && canonical == text
}
