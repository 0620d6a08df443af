package joins

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/unskew/unskew/advisor/wording"
	"github.com/unskew/unskew/internal/utf8safe"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/workflow"
)

// NewJoinReply converts advice to a pb.Advice, including its plan and generated code. It
// adds the AQE settings if req.AqeSettings is set.
func NewJoinReply(advice *workflow.Advice, req *pb.AdviseJoinRequest) *pb.Advice {
	reply := NewAdviceReply(advice)
	reply.Plan = newPlanMessage(advice.Plan, advice.Code)
	reply.Plan.ExtraCondition = req.ExtraCondition
	if req.AqeSettings {
		addAQESettings(reply, advice.Advice, req.Serverless)
	}
	return reply
}

// NewAdviceReply converts advice to a pb.Advice with the fields that AdviseJoin and
// AdviseGrouping share. It leaves Plan unset.
func NewAdviceReply(advice *workflow.Advice) *pb.Advice {
	reply := newAdviceMessage(advice.Advice, len(advice.Inputs))
	reply.Notes = utf8safe.EscapeTexts(advice.Notes)
	reply.SparkSql = utf8safe.EscapeText(advice.Code.SparkSQL)
	reply.Pyspark = utf8safe.EscapeText(advice.Code.PySpark)
	reply.PlainSql = utf8safe.EscapeText(advice.Code.Grouping.Plain)
	reply.ComparedColumns = utf8safe.EscapeTexts(advice.Code.Grouping.ComparedColumns)
	reply.SkewHintSql = utf8safe.EscapeText(advice.Code.SkewHintSQL)
	for side, input := range advice.Inputs {
		message := reply.Inputs[side]
		message.Name = utf8safe.EscapeText(input.Name)
		message.KeyColumns = utf8safe.EscapeTexts(schema.ListColumnNames(input.Profile.Key))
		message.Stale = input.StaleReason != ""
		message.Stable = input.IsStable()
		message.Age = durationpb.New(0)
		if input.Stored != nil {
			message.Revision = input.Stored.Number
			message.Age = durationpb.New(time.Since(input.Stored.Checked).Truncate(time.Second))
		}
	}
	return reply
}

func newJoinReport(result *workflow.RunResult, req *pb.AdviseJoinRequest) *pb.JoinReport {
	advice := NewJoinReply(result.Advice, req)
	report := &pb.JoinReport{
		Verified:   true,
		Rows:       result.Rows,
		Checksum:   result.Checksum,
		Plan:       advice.Plan,
		Out:        utf8safe.EscapeText(result.Output),
		Engine:     result.Engine,
		Advice:     advice,
		JoinTime:   durationpb.New(result.JoinTime),
		VerifyTime: durationpb.New(result.VerifyTime),
	}
	advice.Plan = nil
	for _, salts := range result.SaltDistributions {
		report.Spread = append(report.Spread, &pb.KeySpread{
			Key: formatKeyValues(salts.Key), Side: salts.Side.String(), Rows: salts.Rows,
			Salts: uint32(salts.CountSalts()), SaltsUsed: uint32(salts.SaltsUsed), LargestSaltRows: salts.LargestSaltRows,
		})
		if salts.IsImbalanced() {
			message := utf8safe.EscapeText(wording.FormatImbalancedSalts(salts.Key, salts.LargestSaltRows, salts.Rows))
			report.Warnings = append(report.Warnings, message)
			report.CodedWarnings = append(report.CodedWarnings, &pb.Warning{Code: wording.CodeImbalancedSalts, Message: message})
		}
	}
	return report
}
