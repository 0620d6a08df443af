package profiles

import (
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/unskew/unskew/internal/utf8safe"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/registry"
	"github.com/unskew/unskew/schema"
	"github.com/unskew/unskew/server/api"
	"github.com/unskew/unskew/stats"
	"github.com/unskew/unskew/workflow"
)

// NewProfileResponse converts result to a pb.ProfileResponse.
func NewProfileResponse(result *workflow.ProfileResult) *pb.ProfileResponse {
	return &pb.ProfileResponse{
		Profiles:  api.ConvertSlice(result.Revisions, NewProfileMessage),
		Notes:     utf8safe.EscapeTexts(result.Notes),
		FilesRead: int64(result.FilesRead),
	}
}

// NewProfileMessage converts revision to a pb.Profile.
func NewProfileMessage(revision *registry.Revision) *pb.Profile {
	return newProfileWithHotKeys(revision, newHotKeyMessages(revision))
}

// newProfileWithHotKeys converts revision to a pb.Profile whose HotKeys field aliases
// hotKeys.
func newProfileWithHotKeys(revision *registry.Revision, hotKeys []*pb.HotKey) *pb.Profile {
	message := &pb.Profile{
		Table:        revision.Table,
		Revision:     revision.Number,
		Parts:        uint32(revision.Parts),
		Source:       utf8safe.EscapeText(revision.Origin.Source),
		Rows:         revision.Rows,
		NullRows:     revision.NullRows,
		NullFraction: revision.ComputeShare(revision.NullRows),
		DistinctKeys: revision.Distinct,
		Exact:        revision.Exact,
		HotKeys:      hotKeys,
		MinShare:     revision.MinShare,
		TopShare:     revision.TopShare,
		Obsolete:     revision.Obsolete,
		CreateTime:   timestamppb.New(revision.Created),
		Age:          durationpb.New(max(time.Since(revision.Checked), 0).Truncate(time.Second)),
	}
	for _, column := range revision.Key {
		message.KeyColumns = append(message.KeyColumns, utf8safe.EscapeText(column.Name))
		message.KeyTypes = append(message.KeyTypes, column.Type.String())
	}
	for _, finding := range revision.Findings {
		message.Findings = append(message.Findings, &pb.Finding{Code: finding.Code, Message: utf8safe.EscapeText(finding.Message), Fix: utf8safe.EscapeText(finding.Fix)})
	}
	return message
}

func newHotKeyMessages(revision *registry.Revision) []*pb.HotKey {
	messages := make([]*pb.HotKey, len(revision.HotKeys))
	for i := range revision.HotKeys {
		messages[i] = newHotKeyMessage(revision, &revision.HotKeys[i])
	}
	return messages
}

// newHotKeyMessage converts hotKey to a pb.HotKey, and sets Share to its fraction of
// revision's row count. It returns nil if hotKey is nil.
func newHotKeyMessage(revision *registry.Revision, hotKey *registry.HotKey) *pb.HotKey {
	if hotKey == nil {
		return nil
	}
	rowCount := hotKey.EstimateRows()
	message := &pb.HotKey{Rows: rowCount, MinRows: hotKey.Min, MaxRows: hotKey.Max, Share: revision.ComputeShare(rowCount)}
	for _, value := range hotKey.Values {
		message.Key = append(message.Key, utf8safe.EscapeText(string(value)))
		if !utf8.Valid(value) {
			message.RawKey = hotKey.Values
		}
	}
	return message
}

func newColumnMessage(column schema.Column) *pb.Column {
	return &pb.Column{Name: utf8safe.EscapeText(column.Name), Type: column.Type.String()}
}

func newPartMessage(part registry.Part) *pb.Part {
	return &pb.Part{Name: part.Name, Rows: part.Rows, CreateTime: timestamppb.New(part.Created), Folded: uint32(part.CompactedCount)}
}

func newLayoutMessage(layout stats.Layout) *pb.Layout {
	return &pb.Layout{
		Files:        newSpreadMessage(layout.Files),
		RowGroups:    newSpreadMessage(layout.RowGroups),
		Partitions:   newSpreadMessage(layout.Partitions),
		PartitionBy:  utf8safe.EscapeTexts(layout.PartitionBy),
		SmallFiles:   layout.SmallFiles,
		Unsplittable: layout.Unsplittable,
		Clustered:    layout.Clustered,
	}
}

func newSpreadMessage(sizes stats.SizeDistribution) *pb.Spread {
	return &pb.Spread{Count: sizes.Count, Total: sizes.Total, Min: sizes.Min, Median: sizes.Median, Max: sizes.Max}
}
