package schedules

import (
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/unskew/unskew/internal/errcode"
	"github.com/unskew/unskew/internal/option"
	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// A failed run is retried with exponential backoff, from initialBackoff up to maxBackoff.
const (
	initialBackoff = 10 * time.Second
	maxBackoff     = time.Hour
)

func computeBackoff(failures uint32) time.Duration {
	return min(initialBackoff<<min(failures-1, 16), maxBackoff)
}

// computeNextTime returns the first run time of s.Cron in s.TimeZone that is later than
// after.
func computeNextTime(s *pb.Schedule, after time.Time) (time.Time, error) {
	zone, err := time.LoadLocation(s.TimeZone)
	if err != nil {
		return time.Time{}, errcode.Invalid.Errorf("unknown time zone %.80q; use a name such as Europe/Oslo", s.TimeZone)
	}
	if strings.Contains(s.Cron, "TZ=") {
		return time.Time{}, errcode.Invalid.Errorf("pass the time zone as %s, not in the cron expression", option.TimeZone)
	}
	if text, ok := strings.CutPrefix(s.Cron, "@every "); ok {
		interval, err := time.ParseDuration(text)
		if err != nil || interval < time.Second {
			return time.Time{}, errcode.Invalid.Errorf("%.80q is not an interval of 1s or more, such as 90m or 24h", text)
		}
		return after.Add(interval), nil
	}
	times, err := cron.ParseStandard(s.Cron)
	if err != nil {
		return time.Time{}, errcode.Invalid.Errorf("cron expression %.80q: %w", s.Cron, err)
	}
	next := times.Next(after.In(zone))
	if next.IsZero() {
		return next, errcode.Invalid.Errorf("cron expression %.80q names no time in the next five years", s.Cron)
	}
	// The cron library skips a wall-clock time in a daylight saving gap, which would omit that
	// day's run. Evaluating the expression in UTC recovers that time.
	if wall := reinterpretTimeInZone(times.Next(reinterpretTimeInZone(after.In(zone), time.UTC)), zone); wall.After(after) && wall.Before(next) {
		return wall, nil
	}
	return next, nil
}

// reinterpretTimeInZone returns the instant that has the wall-clock time of t in zone.
func reinterpretTimeInZone(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}
