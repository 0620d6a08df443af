// Package metrics exports the server's counters, and gauges of each profile and schedule, to
// Prometheus. No label contains a key's value. The server calls New, the Record methods and
// NewHandler.
package metrics

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/grpc/codes"

	pb "github.com/unskew/unskew/proto/unskew/v1"
	"github.com/unskew/unskew/server/api"
)

// Metrics contains one server's Prometheus counters. The Record methods are no-ops on a nil
// *Metrics.
type Metrics struct {
	registry *prometheus.Registry
	calls    *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	rows     prometheus.Counter
	jobs     *prometheus.CounterVec
}

// New returns a Metrics whose counters and histogram are registered in a new
// prometheus.Registry, with the Go runtime and process collectors.
func New() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	return &Metrics{
		registry: registry,
		calls: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "unskew_rpcs_total", Help: "Calls that have ended, over gRPC and REST.",
		}, []string{"method", "code"}),
		seconds: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "unskew_rpc_duration_seconds", Help: "How long calls took.", Buckets: prometheus.ExponentialBuckets(0.0005, 4, 11),
		}, []string{"method"}),
		rows: factory.NewCounter(prometheus.CounterOpts{Name: "unskew_rows_total", Help: "Rows profiled."}),
		jobs: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "unskew_jobs_total", Help: "Jobs that have ended.",
		}, []string{"kind", "state"}),
	}
}

// RecordRPC increments unskew_rpcs_total for method and code, and adds duration to the
// unskew_rpc_duration_seconds histogram.
func (m *Metrics) RecordRPC(method string, code codes.Code, duration time.Duration) {
	if m != nil {
		m.calls.WithLabelValues(method, code.String()).Inc()
		m.seconds.WithLabelValues(method).Observe(duration.Seconds())
	}
}

// RecordRows adds rowCount to unskew_rows_total, the counter of profiled rows.
func (m *Metrics) RecordRows(rowCount int64) {
	if m != nil {
		m.rows.Add(float64(rowCount))
	}
}

// RecordJob increments unskew_jobs_total for job.Kind and the terminal job.State.
func (m *Metrics) RecordJob(job *pb.Job) {
	if m != nil {
		m.jobs.WithLabelValues(job.Kind, formatJobState(job.State)).Inc()
	}
}

func formatJobState(state pb.JobState) string {
	return strings.ToLower(strings.TrimPrefix(state.String(), "JOB_STATE_"))
}

// State contains the inputs of the gauges for one scrape. Profiles and Schedules are limited
// to those that the caller can access; LiveJobs and StoreBytes are server-wide.
type State struct {
	Profiles   []*pb.Profile
	Schedules  []*pb.Schedule
	LiveJobs   []*pb.Job
	StoreBytes int64
}

// NewHandler returns the Prometheus scrape handler. For each request, it serves the counters
// of m, and gauges computed from the State that getState returns.
func (m *Metrics) NewHandler(getState func(context.Context) (State, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		state, err := getState(r.Context())
		if err != nil {
			http.Error(w, api.API.FormatMessage(err.Error()), http.StatusInternalServerError)
			return
		}
		promhttp.HandlerFor(prometheus.Gatherers{m.registry, state.gatherGauges()}, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
}

func (s State) gatherGauges() prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	newGauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{Name: "unskew_" + name, Help: help}, labels)
	}
	newGauge("store_bytes", "Size of the store's file.").WithLabelValues().Set(float64(s.StoreBytes))

	age := newGauge("profile_age_seconds", "Time since the rows were last read or found unchanged.", "table", "key")
	top := newGauge("profile_top_share", "Share of the rows that the largest key holds.", "table", "key")
	nulls := newGauge("profile_null_fraction", "Share of the rows with a NULL in the key.", "table", "key")
	rows := newGauge("profile_rows", "Rows in the newest revision.", "table", "key")
	for _, p := range s.Profiles {
		labels := []string{p.Table, strings.Join(p.KeyColumns, ",")}
		age.WithLabelValues(labels...).Set(p.Age.AsDuration().Seconds())
		top.WithLabelValues(labels...).Set(p.TopShare)
		nulls.WithLabelValues(labels...).Set(p.NullFraction)
		rows.WithLabelValues(labels...).Set(float64(p.Rows))
	}

	failures := newGauge("schedule_failures", "Failed runs since the last good one.", "schedule", "table")
	for _, schedule := range s.Schedules {
		failures.WithLabelValues(schedule.Name, schedule.Profile.Table).Set(float64(schedule.Status.Failures))
	}

	jobs := newGauge("jobs", "Jobs that have not ended.", "state")
	jobs.WithLabelValues(formatJobState(pb.JobState_JOB_STATE_QUEUED))
	jobs.WithLabelValues(formatJobState(pb.JobState_JOB_STATE_RUNNING))
	for _, job := range s.LiveJobs {
		if job.EndTime == nil {
			jobs.WithLabelValues(formatJobState(job.State)).Inc()
		}
	}
	return registry
}
