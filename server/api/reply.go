package api

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/unskew/unskew/internal/option"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// FormatReply applies FormatMessage, in place, to each error, warning, note and finding in
// reply. The server calls it on every reply, so handlers and stored jobs retain option
// references, and each client receives option names in the syntax of its Interface.
func (i Interface) FormatReply(reply any) {
	switch reply := reply.(type) {
	case *pb.Error:
		if reply != nil {
			reply.Message = i.FormatMessage(reply.Message)
		}
	case *pb.Profile:
		for _, finding := range reply.GetFindings() {
			finding.Message = i.FormatMessage(finding.Message)
		}
		i.FormatReply(reply.GetSchedule().GetLastError())
	case *pb.Advice:
		if reply != nil {
			i.formatMessages(reply.Notes)
			i.formatWarnings(reply.Warnings, reply.CodedWarnings)
		}
	case *pb.Diagnosis:
		i.formatMessages(reply.GetNotes())
		formatReplies(i, slices.Concat(reply.GetFindings(), reply.GetUnchecked())...)
	case *pb.StageFinding:
		i.formatMessages(reply.Notes)
		i.FormatReply(reply.Advice)
	case *pb.JoinReport:
		i.formatWarnings(reply.GetWarnings(), reply.GetCodedWarnings())
		i.FormatReply(reply.GetAdvice())
	case *pb.ProfileResponse:
		i.formatMessages(reply.GetNotes())
		formatReplies(i, reply.GetProfiles()...)
	case *pb.DeleteTableResponse:
		i.formatMessages(reply.GetNotes())
	case *pb.StoreReport:
		i.formatMessages(reply.GetProblems())
	case *pb.Job:
		i.FormatReply(reply.GetError())
		i.formatResult(reply)
	case *pb.Schedule:
		i.FormatReply(reply.GetStatus().GetLastError())
	case *pb.GetProfileResponse:
		i.FormatReply(reply.GetProfile())
	case *pb.DiffRevisionsResponse:
		formatReplies(i, reply.GetFrom(), reply.GetTo())
	case *pb.ProfileFrameResponse:
		i.FormatReply(reply.GetResult())
	case *pb.AdviseFramesResponse:
		i.FormatReply(reply.GetResult())
	case *pb.ListProfilesResponse:
		formatReplies(i, reply.GetProfiles()...)
	case *pb.ListJobsResponse:
		formatReplies(i, reply.GetJobs()...)
	case *pb.ListSchedulesResponse:
		formatReplies(i, reply.GetSchedules()...)
	}
}

func formatReplies[T proto.Message](i Interface, replies ...T) {
	for _, reply := range replies {
		i.FormatReply(reply)
	}
}

func (i Interface) formatMessages(messages []string) {
	for index, message := range messages {
		messages[index] = i.FormatMessage(message)
	}
}

func (i Interface) formatWarnings(messages []string, coded []*pb.Warning) {
	i.formatMessages(messages)
	for _, warning := range coded {
		warning.Message = i.FormatMessage(warning.Message)
	}
}

// formatResult applies FormatReply to job.Result. If the result cannot be decoded, it is
// left unchanged so that the client reports the error.
func (i Interface) formatResult(job *pb.Job) {
	if !option.HasReference(job.GetResult().GetValue()) {
		return
	}
	if result, err := job.Result.UnmarshalNew(); err == nil {
		i.FormatReply(result)
		_ = job.Result.MarshalFrom(result) // FormatMessage returns valid UTF-8, so this cannot fail
	}
}
