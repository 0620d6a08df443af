package joins

import (
	"cmp"

	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/workflow"
)

// ConvertJoinRequest converts req, which may be nil, to a workflow.JoinRequest.
func ConvertJoinRequest(req *pb.AdviseJoinRequest) (workflow.JoinRequest, error) {
	req = cmp.Or(req, new(pb.AdviseJoinRequest))
	savedPlan, err := parsePlan(req.Plan)
	return workflow.JoinRequest{
		Inputs:                [2]workflow.InputRequest{convertInput(req.Left), convertInput(req.Right)},
		On:                    req.On,
		Type:                  req.Type,
		NullSafe:              req.NullSafe,
		KeyType:               api.ConvertKeyType(req.KeyType),
		HasExtraCondition:     req.ExtraCondition,
		Strategy:              req.Strategy,
		SavedPlan:             savedPlan,
		SparkSettings:         req.Conf,
		BroadcastLimit:        req.BroadcastLimit,
		NextOperator:          req.Then,
		Serverless:            req.Serverless,
		MaxAge:                req.MaxAge.AsDuration(),
		StoredOnly:            req.StoredOnly,
		OnSpark:               req.Engine == pb.Engine_ENGINE_SPARK,
		KeepBothKeys:          req.KeepBothKeys,
		AllowExplosion:        req.AllowExplosion,
		HotKeysTable:          req.HotKeysTable,
		OnlyIfSkewed:          req.OnlyIfSkewed,
		KeepsColumnReferences: req.KeepColumnReferences,
		Splice:                req.Splice,
		SkewHint:              req.SkewHint,
	}, err
}

// ConvertGroupingRequest converts req, which may be nil, to a workflow.GroupingRequest.
func ConvertGroupingRequest(req *pb.AdviseGroupingRequest) workflow.GroupingRequest {
	req = cmp.Or(req, new(pb.AdviseGroupingRequest))
	return workflow.GroupingRequest{
		Input:           convertInput(req.Input),
		GroupBy:         req.GroupBy,
		Window:          req.Window,
		RequiresColumns: req.RequiresColumns,
		WriteBy:         req.WriteBy,
		Aggregate:       req.Agg,
		Values:          req.Value,
		OrderBy:         req.OrderBy,
		SparkSettings:   req.Conf,
		MaxAge:          req.MaxAge.AsDuration(),
	}
}

func convertRunRequest(req *pb.RunJoinRequest) (workflow.RunRequest, error) {
	joinRequest, err := ConvertJoinRequest(req.Join)
	return workflow.RunRequest{
		Join:           joinRequest,
		Output:         req.Out,
		Overwrite:      req.Overwrite,
		AllowExplosion: req.AllowExplosion,
		MemoryLimit:    req.MemoryLimit,
	}, err
}

func convertInput(input *pb.Input) workflow.InputRequest {
	input = cmp.Or(input, new(pb.Input))
	return workflow.InputRequest{
		Table:           input.Table,
		PrefersStored:   input.PreferStored,
		EncodedProfile:  input.Profile,
		Options:         api.ConvertReadOptions(input.Options),
		Revision:        input.Revision,
		Last:            int(input.Last),
		Name:            input.Name,
		Relation:        input.Relation,
		Columns:         api.ConvertSlice(input.Columns, convertColumn),
		SelectedColumns: input.SelectedColumns,
		SaltBy:          input.SaltBy,
		Scale:           input.Scale,
		Bucketed:        input.Bucketed,
		Stable:          input.Stable,
		Unstable:        input.Unstable,
	}
}

func convertColumn(column *pb.InputColumn) schema.Column {
	columnType, _ := schema.ParseType(column.Type) // an unknown type has the kind schema.Other
	return schema.Column{Name: column.Name, Type: columnType, Unhashable: column.Unhashable}
}
