package joins

import (
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/rewrite"
	"github.com/unskew/unskew/server/api"
)

func newStepMessage(step rewrite.Step) *pb.FrameStep {
	message := &pb.FrameStep{Name: step.Name, Start: &pb.FrameStep_Frame{Frame: step.Frame}, Calls: api.ConvertSlice(step.Calls, newCallMessage)}
	if step.SQL != "" {
		message.Start = &pb.FrameStep_Sql{Sql: step.SQL}
	}
	return message
}

func newCallMessage(call rewrite.Call) *pb.FrameCall {
	message := new(pb.FrameCall)
	switch call := call.(type) {
	case rewrite.Where:
		message.Call = &pb.FrameCall_Where{Where: string(call)}
	case rewrite.WithColumn:
		message.Call = &pb.FrameCall_WithColumn{WithColumn: &pb.FrameColumn{Name: call.Name, Expression: call.Expression, HashedColumns: call.HashedColumns}}
	case rewrite.Join:
		message.Call = &pb.FrameCall_Join{Join: &pb.FrameJoin{
			Frame: call.Frame, How: string(call.How), Using: call.Using, On: call.On, Broadcast: call.Broadcast, Main: call.Main,
		}}
	case rewrite.Drop:
		message.Call = &pb.FrameCall_Drop{Drop: &pb.FrameList{Values: call}}
	case rewrite.Distinct:
		message.Call = &pb.FrameCall_Distinct{Distinct: &pb.FrameList{Values: call}}
	case rewrite.Union:
		message.Call = &pb.FrameCall_Union{Union: string(call)}
	case rewrite.Repartition:
		message.Call = &pb.FrameCall_Repartition{Repartition: &pb.FrameRepartition{Partitions: uint32(call.Partitions), Columns: call.Columns}}
	case rewrite.Hint:
		message.Call = &pb.FrameCall_Hint{Hint: string(call)}
	}
	return message
}

func newSpliceMessage(side rewrite.SpliceSide) *pb.SpliceSide {
	return &pb.SpliceSide{CopyGenerator: side.CopyGenerator, Salt: side.Salt, Key: side.Key, IsHot: side.IsHot, HotKeys: side.HotKeys}
}
