package diagnoses

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/unskew/unskew/advisor/diagnosis"
	"github.com/unskew/unskew/advisor/wording"
	"github.com/unskew/unskew/internal/expr"
	"github.com/unskew/unskew/internal/utf8safe"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/server/joins"
	"github.com/unskew/unskew/server/profiles"
	"github.com/unskew/unskew/spark/eventlog"
	"github.com/unskew/unskew/workflow"
)

func newDiagnosisMessage(result *workflow.Diagnosis) *pb.Diagnosis {
	message := &pb.Diagnosis{Notes: utf8safe.EscapeTexts(result.Notes)}
	if result.Application == nil {
		message.Summary = fmt.Sprintf("The location has %d applications; name one of them.", len(result.Applications))
		message.Applications = api.ConvertSlice(result.Applications, newApplicationMessage)
		return message
	}
	message.ApplicationId = utf8safe.EscapeText(result.ID)
	message.ApplicationName = utf8safe.EscapeText(result.Name)
	message.SparkVersion = utf8safe.EscapeText(result.SparkVersion)
	message.Complete = result.IsComplete
	message.TaskCount = uint32(result.TaskCount)
	message.StageCount = uint32(result.StageCount)
	message.ExecutionCount = uint32(result.ExecutionCount)
	message.DurationSeconds = result.Duration.Seconds()
	message.Findings = api.ConvertSlice(result.Findings, newFindingMessage)
	message.FindingCount = uint32(result.FindingCount)
	message.Unchecked = api.ConvertSlice(result.Unchecked, newFindingMessage)
	message.Summary = wording.FormatNoFindings(len(result.Unchecked), result.IsComplete)
	if len(message.Findings) > 0 {
		message.Summary = message.Findings[0].Summary
	}
	return message
}

func newApplicationMessage(application workflow.LoggedApplication) *pb.LoggedApplication {
	message := &pb.LoggedApplication{
		Log: utf8safe.EscapeText(application.Log.Path), Id: utf8safe.EscapeText(application.ID), Name: utf8safe.EscapeText(application.Name),
		SparkVersion: utf8safe.EscapeText(application.SparkVersion), Bytes: application.Log.SumFileSizes(),
	}
	if start := timestamppb.New(application.Start); !application.Start.IsZero() && start.IsValid() {
		message.StartTime = start
	}
	return message
}

func formatEnumName(prefix, value string) string {
	return prefix + strings.ToUpper(strings.ReplaceAll(value, " ", "_"))
}

func newFindingMessage(finding *workflow.Finding) *pb.StageFinding {
	message := &pb.StageFinding{
		Cause:              pb.Cause(pb.Cause_value[formatEnumName("CAUSE_", string(finding.Cause))]),
		Operator:           pb.Operator(pb.Operator_value[formatEnumName("OPERATOR_", string(finding.Operator))]),
		CallSite:           finding.CallSite,
		RecoverableSeconds: finding.Recoverable.Round(time.Millisecond).Seconds(),
		Summary:            utf8safe.EscapeText(wording.FormatFindingSummary(finding.Finding)),
		Details:            utf8safe.EscapeTexts(wording.ListFindingDetails(finding.Finding)),
		Tasks:              newDistributionMessage(finding.Tasks),
		JoinType:           string(finding.JoinType),
		Notes:              utf8safe.EscapeTexts(finding.Notes),
	}
	if finding.StageID != diagnosis.NoID {
		message.StageId = new(uint32(finding.StageID))
	}
	if finding.ExecutionID != diagnosis.NoID {
		message.ExecutionId = new(uint32(finding.ExecutionID))
	}
	if finding.Operator == diagnosis.Join {
		message.Side = finding.Side.String()
	}
	if finding.AQE != nil {
		message.Aqe = joins.NewAQEMessage(*finding.AQE)
	}
	if input := finding.GetInput(); input != nil {
		message.KeyColumns = utf8safe.EscapeTexts(input.ListKeyTexts())
		for _, source := range input.Sources {
			message.Sources = append(message.Sources, utf8safe.EscapeText(cmp.Or(source.Table, source.Path)))
		}
		if input.Lineages != nil {
			message.Filter = utf8safe.EscapeText(expr.FormatConjunction(input.Lineages[0].Filters))
		}
	}
	if finding.Profile != nil {
		profile := profiles.NewProfileMessage(finding.Profile)
		message.Profiled = true
		message.KeyTypes = profile.KeyTypes
		message.HotKeys = profile.HotKeys
		message.NullRows = profile.NullRows
		message.Rows = profile.Rows
	}
	addFix(message, finding)
	return message
}

// addFix sets the advice, the remedy and the next step of message.
func addFix(message *pb.StageFinding, finding *workflow.Finding) {
	switch {
	case finding.Advice == nil:
	case finding.Operator == diagnosis.Join:
		message.Advice = joins.NewJoinReply(finding.Advice, &pb.AdviseJoinRequest{ExtraCondition: finding.HasExtraCondition})
	default:
		message.Advice = joins.NewAdviceReply(finding.Advice)
	}
	if finding.Advice == nil {
		message.Remedy = wording.FormatRemedy(finding.Finding)
		message.RemedyCode = utf8safe.EscapeText(finding.GenerateRemedyCode())
		message.Settings = finding.RecommendSettings()
	}
	if finding.IsUnreachable {
		message.NextCommand = utf8safe.EscapeText(formatNextCommand(finding))
		message.NextPython = utf8safe.EscapeText(formatNextPython(finding))
	}
}

func newDistributionMessage(tasks *diagnosis.TaskStats) *pb.TaskDistribution {
	if tasks == nil {
		return nil
	}
	return &pb.TaskDistribution{
		Count: uint32(tasks.Count), Succeeded: uint32(tasks.SucceededCount), OutOfMemory: uint32(tasks.OutOfMemoryCount),
		Seconds: api.ConvertSlice(tasks.SortedTimes, time.Duration.Seconds),
		Slowest: newTaskMessage(&tasks.Slowest), Median: newTaskMessage(&tasks.Median),
	}
}

func newTaskMessage(task *eventlog.Task) *pb.TaskMetrics {
	return &pb.TaskMetrics{Seconds: float64(task.RunTime) / 1000, Rows: task.SumRows(), Bytes: task.SumBytes(), SpilledBytes: task.SpilledBytes}
}
