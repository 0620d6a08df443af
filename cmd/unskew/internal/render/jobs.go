package render

import (
	"fmt"
	"io"
	"strings"
	"time"

	pb "github.com/unskew/unskew/proto/unskew/v1"
)

// WriteJobs writes a table to w with the ID, title, creation time, state, duration, and
// error or progress of each of jobs.
func WriteJobs(w io.Writer, jobs ...*pb.Job) {
	if len(jobs) == 0 {
		fmt.Fprintln(w, "No jobs. Only a server keeps a history of them.")
		return
	}
	t := newTable("llllrl", "id", "job", "created", "state", "took", "")
	for _, job := range jobs {
		var elapsed string
		detail := job.Error.GetMessage()
		if job.StartTime != nil && job.EndTime != nil {
			elapsed = job.EndTime.AsTime().Sub(job.StartTime.AsTime()).Round(time.Millisecond).String()
		}
		if p := job.Progress; job.State == pb.JobState_JOB_STATE_RUNNING {
			detail = p.GetStage()
			if p.GetTotal() > 0 {
				detail += " " + formatPercent(float64(p.Done)/float64(p.Total))
			}
		}
		t.addRow(job.Id, escapeText(job.Title), formatTime(job.CreateTime), formatEnum(job.State, "JOB_STATE_"), elapsed, escapeText(detail))
	}
	t.writeTo(w)
}

// WriteSchedules writes a table to w with the cron expression, run times and state of each of
// schedules, followed by their export paths.
func WriteSchedules(w io.Writer, schedules ...*pb.Schedule) {
	if len(schedules) == 0 {
		fmt.Fprintln(w, "No schedules. Make one with `unskew schedule set`.")
		return
	}
	t := newTable("llllll", "schedule", "table", "when", "last run", "next run", "")
	for _, s := range schedules {
		var state string
		switch {
		case s.Status.Running:
			state = "running"
		case s.Paused:
			state = "paused"
		case s.Status.LastError != nil:
			state = "failed: " + escapeText(s.Status.LastError.Message)
		}
		t.addRow(escapeText(s.Name), escapeText(s.Profile.Table), escapeText(strings.TrimSpace(s.Cron+" "+s.TimeZone)),
			formatTime(s.Status.LastRunTime), formatTime(s.Status.NextRunTime), state)
	}
	t.writeTo(w)
	for _, s := range schedules {
		if s.ExportPath != "" {
			fmt.Fprintf(w, "Schedule %s exports to %s\n", escapeText(s.Name), escapeText(s.ExportPath))
		}
	}
}

// WriteDeletedSchedule writes a confirmation to w that the schedule called name was deleted.
func WriteDeletedSchedule(w io.Writer, name string) {
	fmt.Fprintf(w, "Deleted schedule %s.\n", escapeText(name))
}
