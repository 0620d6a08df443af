package joins

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/utf8safe"
	"github.com/unskew/unskew/plan"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/workflow"
)

// planVersion is the pb.Plan.Version that newPlanMessage writes and parsePlan requires.
const planVersion = 1

// parsePlan converts message to a validated plan.Plan, or returns nil if message is nil. It
// ignores message.Steps, so the server never executes SQL that a caller supplied.
func parsePlan(message *pb.Plan) (*plan.Plan, error) {
	if message == nil {
		return nil, nil
	}
	if message.Version != planVersion {
		return nil, errcode.Invalid.Errorf("the plan has version %d, and this unskew reads version %d", message.Version, planVersion)
	}
	parsed := &plan.Plan{
		Join:          plan.Join{Type: plan.JoinType(message.Type), NullSafe: message.NullSafe},
		Strategy:      plan.Strategy(message.Strategy),
		Nulls:         plan.NullStrategy(message.Nulls),
		SaltBy:        [2][]string{message.LeftSaltBy, message.RightSaltBy},
		Partitions:    int(message.Partitions),
		Repartition:   message.Repartition,
		DistinctRight: message.DistinctRight,
	}
	var parser planParser
	if message.Broadcast != "" {
		parsed.Broadcast[parser.parseSide(message.Broadcast)] = true
	}
	if message.ShuffleHash != "" {
		parsed.ShuffleHash[parser.parseSide(message.ShuffleHash)] = true
	}
	parsed.On = api.ConvertSlice(message.On, parser.parseKeyPair)
	parsed.HotKeys = api.ConvertSlice(message.HotKeys, parser.parseHotKey)
	if err := errors.Join(parser.errs...); err != nil {
		return nil, errcode.Invalid.Errorf("the plan: %w", err)
	}
	// A plan may also express DistinctRight as hot keys on the right side of a semi or anti join.
	isRightKey := func(hotKey plan.HotKey) bool { return hotKey.Side == plan.Right }
	if parsed.Type.IsExistenceJoin() && slices.ContainsFunc(parsed.HotKeys, isRightKey) {
		parsed.DistinctRight = true
		parsed.HotKeys = slices.DeleteFunc(parsed.HotKeys, isRightKey)
	}
	return parsed, parsed.Validate()
}

// planParser parses the fields of a pb.Plan, and accumulates their parse errors in errs.
type planParser struct{ errs []error }

func (p *planParser) parseType(name string) schema.Type {
	parsed, err := schema.ParseType(name)
	p.errs = append(p.errs, err)
	return parsed
}

func (p *planParser) parseSide(name string) plan.Side {
	side, err := plan.ParseSide(name)
	p.errs = append(p.errs, err)
	return side
}

func (p *planParser) parseKeyPair(message *pb.KeyPair) plan.KeyPair {
	pair := plan.KeyPair{As: p.parseType(message.CompareAs)}
	for side, column := range []*pb.KeyColumn{message.Left, message.Right} {
		pair.Columns[side] = schema.Column{Name: strings.Join(column.GetPath(), "."), Path: column.GetPath(), Type: p.parseType(column.GetType())}
		if text := column.GetExpression(); text != "" {
			pair.Columns[side] = schema.Column{Name: text, Type: pair.Columns[side].Type, IsExpression: true}
			if expr.ParseKey(text) == nil {
				p.errs = append(p.errs, fmt.Errorf("the key %.80q is not a supported expression", text))
			}
		}
	}
	return pair
}

func (p *planParser) parseHotKey(message *pb.PlanKey) plan.HotKey {
	return plan.HotKey{
		Side: p.parseSide(message.Side),
		Key: api.ConvertSlice(message.Key, func(value *pb.PlanValue) schema.Value {
			return schema.Value{Text: value.GetText() + string(value.GetRaw()), Null: value.GetNull()}
		}),
		SaltCount: int(message.SaltCount),
		Salts:     api.ConvertSlice(message.Salts, func(salt uint32) int32 { return int32(min(salt, math.MaxInt32)) }),
	}
}

func newPlanMessage(joinPlan plan.Plan, code workflow.GeneratedCode) *pb.Plan {
	message := &pb.Plan{
		Version:       planVersion,
		Strategy:      string(joinPlan.Strategy),
		Type:          string(joinPlan.Type),
		On:            api.ConvertSlice(joinPlan.On, newKeyPairMessage),
		NullSafe:      joinPlan.NullSafe,
		Nulls:         string(joinPlan.Nulls),
		HotKeys:       api.ConvertSlice(joinPlan.HotKeys, newPlanKeyMessage),
		LeftSaltBy:    utf8safe.EscapeTexts(joinPlan.SaltBy[plan.Left]),
		RightSaltBy:   utf8safe.EscapeTexts(joinPlan.SaltBy[plan.Right]),
		Partitions:    uint32(joinPlan.Partitions),
		Repartition:   joinPlan.Repartition,
		DistinctRight: joinPlan.DistinctRight,
		HotKeysSql:    code.HotKeysSQL,
		Splice:        api.ConvertSlice(code.Splice, newSpliceMessage),
		Steps:         api.ConvertSlice(code.Steps, newStepMessage),
		FallbackSteps: api.ConvertSlice(code.FallbackSteps, newStepMessage),
	}
	fallback, _ := joinPlan.RemoveBroadcasts()
	for _, side := range plan.Sides {
		if joinPlan.Broadcast[side] {
			message.Broadcast = side.String()
		}
		if joinPlan.ShuffleHash[side] {
			message.ShuffleHash = side.String()
		}
		if joinPlan.ReadsSideTwice(side) {
			message.ReadsTwice = append(message.ReadsTwice, side.String())
		}
		if joinPlan.ReadsSideTwice(side) && !fallback.ReadsSideTwice(side) {
			message.FallbackReadsOnce = append(message.FallbackReadsOnce, side.String())
		}
	}
	return message
}

func newKeyPairMessage(pair plan.KeyPair) *pb.KeyPair {
	return &pb.KeyPair{Left: newKeyColumnMessage(pair.Columns[plan.Left]), Right: newKeyColumnMessage(pair.Columns[plan.Right]), CompareAs: pair.As.String()}
}

func newKeyColumnMessage(column schema.Column) *pb.KeyColumn {
	if column.IsExpression {
		return &pb.KeyColumn{Expression: column.Name, Type: column.Type.String()}
	}
	return &pb.KeyColumn{Path: utf8safe.EscapeTexts(column.GetFullPath()), Type: column.Type.String()}
}

func newPlanKeyMessage(hotKey plan.HotKey) *pb.PlanKey {
	return &pb.PlanKey{
		Key:       api.ConvertSlice(hotKey.Key, newValueMessage),
		Side:      hotKey.Side.String(),
		SaltCount: uint32(hotKey.SaltCount),
		Salts:     api.ConvertSlice(hotKey.Salts, func(salt int32) uint32 { return uint32(salt) }),
	}
}

func newValueMessage(value schema.Value) *pb.PlanValue {
	switch {
	case value.Null:
		return &pb.PlanValue{Value: &pb.PlanValue_Null{Null: true}}
	case utf8.ValidString(value.Text):
		return &pb.PlanValue{Value: &pb.PlanValue_Text{Text: value.Text}}
	}
	return &pb.PlanValue{Value: &pb.PlanValue_Raw{Raw: []byte(value.Text)}}
}
