package schedules

import (
	"context"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/profiles"
)

// hasNewExportPath reports whether schedule.ExportPath is non-empty and differs from
// old.ExportPath. old may be nil.
func hasNewExportPath(old, schedule *pb.Schedule) bool {
	return schedule.ExportPath != "" && schedule.ExportPath != old.GetExportPath()
}

// resolveExportPath validates a non-empty schedule.ExportPath for the caller in ctx, and
// makes it absolute. It calls CheckReplaceable only if the path differs from that of old,
// which may be nil, so that an unreplaceable file blocks neither pausing the schedule nor
// restarting the server.
func resolveExportPath(ctx context.Context, old, schedule *pb.Schedule) error {
	if schedule.ExportPath == "" {
		return nil
	}
	file, err := profiles.ResolveExportFile(ctx, schedule.Profile, schedule.ExportPath)
	if err != nil {
		return err
	}
	schedule.ExportPath = file.Path
	if !hasNewExportPath(old, schedule) {
		return nil
	}
	return file.CheckReplaceable()
}

// checkExportConflict returns an Exists error if another schedule has the ExportPath of schedule.
func (s *Scheduler) checkExportConflict(schedule *pb.Schedule) error {
	if schedule.ExportPath == "" {
		return nil
	}
	for _, other := range s.schedules {
		if other.Name != schedule.Name && other.ExportPath == schedule.ExportPath {
			return errcode.Exists.Errorf("another schedule exports to %s; choose another %s", schedule.ExportPath, option.ExportPath)
		}
	}
	return nil
}
