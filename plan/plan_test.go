package plan_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/plan"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/sketch"
	"github.com/unskew/unskew/spark"
)

func mustParseType(t *testing.T, name string) schema.Type {
	t.Helper()
	parsed, err := schema.ParseType(name)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestValidateRejectsInvalidPlans(t *testing.T) {
	key := sketch.Key{{Text: "1"}}
	setHotKeys := func(keys ...plan.HotKey) func(*plan.Plan) { return func(p *plan.Plan) { p.HotKeys = keys } }
	for _, c := range []struct {
		expected string
		code     errcode.Code
		mutate   func(*plan.Plan)
	}{
		{"unknown join type", errcode.Invalid, func(p *plan.Plan) { p.Type = "cross" }},
		{"unknown strategy", errcode.Invalid, func(p *plan.Plan) { p.Strategy = plan.Auto }},
		{"unknown NULL strategy", errcode.Invalid, func(p *plan.Plan) { p.Nulls = "drop" }},
		{"preserves it", errcode.Invalid, func(p *plan.Plan) { p.Broadcast[plan.Left] = true }},
		{"has no key", errcode.Invalid, func(p *plan.Plan) { p.On = nil }},
		{"matches NULLs", errcode.Invalid, func(p *plan.Plan) { p.NullSafe = true }},
		{"has 0 partitions", errcode.Invalid, func(p *plan.Plan) { p.Repartition = true }},
		{"has 100001 partitions", errcode.Invalid, func(p *plan.Plan) { p.Partitions = spark.MaxPartitions + 1 }},
		{"but not both", errcode.Invalid, setHotKeys(plan.HotKey{Key: key, SaltCount: 2, Salts: []int32{1}})},
		{"salt counts of the plan exceed", errcode.Limit, setHotKeys(plan.HotKey{Key: key, SaltCount: plan.MaxSaltCount + 1})},
		{"only a semi or anti join", errcode.Invalid, func(p *plan.Plan) { p.DistinctRight = true }},
		{"repeats hot key 1", errcode.Invalid, setHotKeys(plan.HotKey{Key: key}, plan.HotKey{Key: key, Side: plan.Right})},
		{"not a bigint", errcode.Invalid, setHotKeys(plan.HotKey{Key: sketch.Key{{Text: "1) OR (1"}}})},
		{"has 2 values", errcode.Invalid, setHotKeys(plan.HotKey{Key: slices.Concat(key, key)})},
		{"all different", errcode.Invalid, setHotKeys(plan.HotKey{Key: key, Salts: []int32{3, 3}})},
		{"be positive", errcode.Invalid, setHotKeys(plan.HotKey{Key: key, Salts: []int32{0, 1}})},
		{"has 10001 hot keys", errcode.Limit, setHotKeys(make([]plan.HotKey, plan.MaxHotKeys+1)...)},
		{"more salts than", errcode.Limit, setHotKeys(plan.HotKey{Key: key, Salts: make([]int32, plan.MaxSalts+1)})},
	} {
		joinPlan := plan.Plan{
			Join:     plan.Join{Type: plan.LeftOuter, On: []plan.KeyPair{{As: mustParseType(t, "bigint")}}},
			Strategy: plan.Salt, Nulls: plan.NullsSplit, HotKeys: []plan.HotKey{{Key: key, Salts: []int32{1, 2}}},
		}
		if err := joinPlan.Validate(); err != nil {
			t.Fatal(err)
		}
		c.mutate(&joinPlan)
		if err := joinPlan.Validate(); err == nil || !strings.Contains(err.Error(), c.expected) || errcode.ClassifyError(err) != c.code {
			t.Errorf("error is %v, expected code %d and the text %q", err, c.code, c.expected)
		}
	}
}

func TestValidateAllowsBroadcastOfUnpreservedSidesOnly(t *testing.T) {
	for joinType, expected := range map[plan.JoinType][2]bool{
		plan.Inner: {true, true}, plan.LeftOuter: {false, true}, plan.RightOuter: {true, false},
		plan.Full: {false, false}, plan.Semi: {false, true}, plan.Anti: {false, true},
	} {
		for _, side := range plan.Sides {
			joinPlan := plan.Plan{Join: plan.Join{Type: joinType, On: make([]plan.KeyPair, 1)}, Strategy: plan.Broadcast}
			joinPlan.Broadcast[side] = true
			if err := joinPlan.Validate(); (err == nil) != expected[side] {
				t.Errorf("broadcasting the %s side of a %s join: error is %v, expected valid=%v", side, joinType, err, expected[side])
			}
		}
	}
}

func TestIsValidLiteralRequiresCanonicalRepresentableValue(t *testing.T) {
	for _, c := range []struct {
		typeName, text string
		expected       bool
	}{
		{"int", "7", true},
		{"int", "007", false},
		{"date", "2024-02-29", true},
		{"date", "2024-02-29 00:00:00", false},
		{"date", "0000-01-01", false},
		{"timestamp", "2024-02-29 01:02:03.000004", true},
		{"timestamp", "2024-02-29 01:02:03.000000004", false},
		{"timestamp", "10000-01-01 00:00:00", false},
	} {
		if actual := plan.IsValidLiteral(mustParseType(t, c.typeName), c.text); actual != c.expected {
			t.Errorf("IsValidLiteral(%s, %q) = %v, expected %v", c.typeName, c.text, actual, c.expected)
		}
	}
}

func TestReadsSideTwiceDetectsRepeatedScans(t *testing.T) {
	split := func(side plan.Side) []plan.HotKey { return []plan.HotKey{{Side: side}} }
	salt := func(side plan.Side) []plan.HotKey { return []plan.HotKey{{Side: side, Salts: []int32{1, 2}}} }
	for name, c := range map[string]struct {
		joinType plan.JoinType
		nulls    plan.NullStrategy
		hotKeys  []plan.HotKey
		expected [2]bool
	}{
		"plain":                        {plan.Full, plan.NullsKept, nil, [2]bool{}},
		"salted NULLs":                 {plan.Full, plan.NullsSalted, nil, [2]bool{}},
		"split NULLs in left join":     {plan.LeftOuter, plan.NullsSplit, nil, [2]bool{true, false}},
		"split NULLs in full join":     {plan.Full, plan.NullsSplit, nil, [2]bool{true, true}},
		"split key":                    {plan.Inner, plan.NullsKept, split(plan.Left), [2]bool{true, true}},
		"salt on preserved side":       {plan.LeftOuter, plan.NullsKept, salt(plan.Left), [2]bool{}},
		"salt opposite preserved side": {plan.LeftOuter, plan.NullsKept, salt(plan.Right), [2]bool{false, true}},
		"salt count":                   {plan.Full, plan.NullsKept, []plan.HotKey{{SaltCount: 8}}, [2]bool{true, false}},
	} {
		joinPlan := plan.Plan{Join: plan.Join{Type: c.joinType}, Nulls: c.nulls, HotKeys: c.hotKeys}
		if actual := [2]bool{joinPlan.ReadsSideTwice(plan.Left), joinPlan.ReadsSideTwice(plan.Right)}; actual != c.expected {
			t.Errorf("%s: ReadsTwice is %v, expected %v", name, actual, c.expected)
		}
	}
}

func TestRemoveBroadcastsKeepsOnlySaltedKeys(t *testing.T) {
	splitKey := plan.HotKey{Key: sketch.Key{{Text: "split"}}}
	saltedKey := plan.HotKey{Key: sketch.Key{{Text: "salted"}}, Salts: []int32{1}}
	for i, c := range []struct {
		original        plan.Plan
		expectedChanged bool
	}{
		{plan.Plan{HotKeys: []plan.HotKey{saltedKey}}, false},
		{plan.Plan{HotKeys: []plan.HotKey{splitKey, saltedKey}}, true},
		{plan.Plan{HotKeys: []plan.HotKey{saltedKey}, Broadcast: [2]bool{false, true}}, true},
	} {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			firstKey := c.original.HotKeys[0].Key
			actual, changed := c.original.RemoveBroadcasts()
			if changed != c.expectedChanged || actual.Broadcast != [2]bool{} || len(actual.HotKeys) != 1 || actual.HotKeys[0].Key.Compare(saltedKey.Key) != 0 {
				t.Errorf("result is %+v with changed=%v, expected only the salted key with changed=%v", actual, changed, c.expectedChanged)
			}
			if c.original.HotKeys[0].Key.Compare(firstKey) != 0 {
				t.Errorf("the original plan was modified: %+v", c.original)
			}
		})
	}
}

func TestNormalizeJoinTypeResolvesAliases(t *testing.T) {
	for name, expected := range map[string]plan.JoinType{
		"": plan.Inner, "LEFT_OUTER": plan.LeftOuter, "right outer": plan.RightOuter, "outer": plan.Full,
		"left-semi": plan.Semi, "leftAnti": plan.Anti, "Cross": "cross",
	} {
		if actual := plan.NormalizeJoinType(name); actual != expected {
			t.Errorf("NormalizeJoinType(%q) = %q, expected %q", name, actual, expected)
		}
	}
	for _, joinType := range plan.JoinTypes {
		if actual := plan.JoinTypeAliases[string(joinType)]; actual != joinType {
			t.Errorf("the alias %q maps to %q, expected itself", joinType, actual)
		}
	}
}
