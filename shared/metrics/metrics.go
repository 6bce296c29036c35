// Package metrics declares what the services tell Prometheus.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

var registry = prometheus.NewRegistry()

func counter(name, help, label string) *prometheus.CounterVec {
	c := prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "barcast", Name: name, Help: help}, []string{label})
	registry.MustRegister(c)
	return c
}

// The metrics.
var (
	Rows     = gauge("rows", "Rows that a stage has read, or steps that a job has taken.")
	Lag      = gauge("lag_messages", "About how many messages wait in a stage's inputs.")
	Trouble  = gauge("trouble", "1 while a stage tries again after an error, and 2 once it has failed for good.")
	Coverage = gauge("coverage_ratio", "Share of the outcomes so far that fell in a band.", "horizon", "band")
	Drifting = gauge("drifting", "1 while recent coverage is far from what the bands claim.", "horizon")
	Equity   = gauge("equity", "An account's equity, in its currency.")
	Halted   = gauge("halted", "1 while an account, or one of its series, may only reduce its positions.")

	Steps    = counter("training_steps_total", "Training steps taken.", "stage")
	LateBars = counter("late_bars_total",
		"Bars that were stored after a later bar of their series, so that runs which follow it never saw them.",
		"series")
	SetAside = counter("set_aside_total", "Malformed or oversized messages that were set aside.", "stream")

	Latency = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Namespace: "barcast",
		Name:      "latency_seconds",
		Help:      "From the storing of a lone row, as a live bar is, to the commit of what a stage made of it.",
		Buckets:   prometheus.ExponentialBuckets(0.0005, 2.5, 13),
	}, []string{"stage"})
)

func init() {
	registry.MustRegister(Latency, shown)
	registry.MustRegister(collectors.NewGoCollector())
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
}

// Flag is 1 for true, and 0 for false.
func Flag(on bool) float64 {
	if on {
		return 1
	}
	return 0
}

// Handler serves them all.
func Handler() http.Handler { return promhttp.HandlerFor(registry, promhttp.HandlerOpts{}) }
