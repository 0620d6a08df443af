package joins

import (
	"maps"
	"slices"
	"strings"

	"github.com/unskew/unskew/advisor"
	"github.com/unskew/unskew/advisor/wording"
	"github.com/unskew/unskew/internal/utf8safe"
	"github.com/unskew/unskew/plan"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/sketch"
)

// newAdviceMessage converts advice to protobuf, except for its plan and generated code.
// inputCount is 2 for a join and 1 for a grouping.
func newAdviceMessage(advice *advisor.Advice, inputCount int) *pb.Advice {
	message := &pb.Advice{
		Verdict:          convertVerdict(advice.Verdict),
		Summary:          utf8safe.EscapeText(wording.FormatSummary(advice)),
		Headline:         wording.FormatHeadline(advice),
		SummaryCode:      string(advice.Summary.GetCode()),
		HeaviestTaskRows: &pb.BeforeAfter{Before: findMaxRows(advice.RowsBefore), After: findMaxRows(advice.RowsAfter)},
		PartitionRows:    &pb.PartitionRows{Before: advice.RowsBefore, After: advice.RowsAfter},
		HotKeys:          newJoinKeyMessages(advice.HotKeys),
		ExplodingKeys:    newJoinKeyMessages(advice.ExplodingKeys),
		Settings:         map[string]string{},
	}
	maps.Copy(message.Settings, advice.Settings)
	if inputCount == 2 {
		output := advice.Output
		message.PlanSummary = utf8safe.EscapeText(wording.FormatPlan(advice))
		message.OutputRows = &pb.OutputRows{Estimate: output.Estimate, Min: output.Min, Max: output.Max, Low: output.Low, High: output.High}
		message.Aqe = NewAQEMessage(advice.AQE)
	}
	for _, step := range advice.Steps {
		message.Steps = append(message.Steps, &pb.Step{
			Verdict: convertVerdict(step.Verdict), Applies: step.Applies,
			Reason: utf8safe.EscapeText(wording.FormatMessage(step.Reason)), Code: string(step.Reason.GetCode()),
		})
	}
	for _, warning := range advice.Warnings {
		text := utf8safe.EscapeText(wording.FormatMessage(warning))
		message.Warnings = append(message.Warnings, text)
		message.CodedWarnings = append(message.CodedWarnings, &pb.Warning{Code: string(warning.GetCode()), Message: text})
	}
	for _, input := range advice.InputStats[:inputCount] {
		message.Inputs = append(message.Inputs, &pb.InputFacts{
			Rows: input.Rows, NullRows: input.NullRows, DistinctKeys: input.DistinctKeys, ExactKeys: input.ExactKeys, Bytes: input.Bytes,
			Unique: string(input.Unique), TypicalKeyRows: input.MedianKeyRows, SkewRatio: input.SkewRatio,
			UnmatchedKeyShare: input.UnmatchedKeyShare, UnmatchedRowShare: input.UnmatchedRowShare,
		})
	}
	return message
}

// NewAQEMessage converts prediction to protobuf, except for its settings.
func NewAQEMessage(prediction advisor.AQEPrediction) *pb.AqePrediction {
	return &pb.AqePrediction{
		Outcome: string(prediction.Outcome), Pieces: uint32(prediction.SplitCount),
		Reason: utf8safe.EscapeText(wording.FormatMessage(prediction.Reason)), Code: string(prediction.Reason.GetCode()),
	}
}

// addAQESettings copies advice.AQE.Settings, which would make AQE split the largest
// partition, into message.Settings, and appends an explanation to message.Notes.
func addAQESettings(message *pb.Advice, advice *advisor.Advice, serverless bool) {
	maps.Copy(message.Settings, advice.AQE.Settings)
	message.Notes = append(message.Notes, wording.FormatAQESettingsNote(advice.AQE, serverless))
}

// findMaxRows returns the maximum of partitionRows, or 0 if it is empty.
func findMaxRows(partitionRows []int64) int64 {
	if len(partitionRows) == 0 {
		return 0
	}
	return slices.Max(partitionRows)
}

func convertVerdict(verdict advisor.Verdict) pb.Verdict {
	return pb.Verdict(pb.Verdict_value["VERDICT_"+strings.ToUpper(strings.ReplaceAll(string(verdict), " ", "_"))])
}

func newJoinKeyMessages(reports []advisor.KeyReport) []*pb.JoinKey {
	messages := make([]*pb.JoinKey, len(reports))
	for i, report := range reports {
		messages[i] = &pb.JoinKey{
			Key: formatKeyValues(report.Key), HasNull: report.Key.HasNull(), Placeholder: advisor.IsPlaceholder(report.Key),
			LeftRows: report.Rows[plan.Left], RightRows: report.Rows[plan.Right], ExactPartners: report.ExactMatchCount,
			OutputRows: report.OutputRows, Salts: uint32(report.SaltCount), Split: report.IsSplit,
		}
	}
	return messages
}

// formatKeyValues returns each value of key as valid UTF-8, with "NULL" for a NULL.
func formatKeyValues(key sketch.Key) []string {
	texts := make([]string, len(key))
	for i, value := range key {
		texts[i] = "NULL"
		if !value.Null {
			texts[i] = utf8safe.EscapeText(value.Text)
		}
	}
	return texts
}
