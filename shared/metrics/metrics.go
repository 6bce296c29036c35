// Package metrics declares what the services tell Prometheus.
package metrics

import (
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

var (
	registry = prometheus.NewRegistry()
	// ofWork are those that describe a piece of work while this process owns it.
	ofWork []*prometheus.MetricVec
)

// workLabels are the parts of a status's key. The series is empty for an account or a job.
var workLabels = []string{"run", "stage", "series"}

func gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	g := prometheus.NewGaugeVec(prometheus.GaugeOpts{Namespace: "barcast", Name: name, Help: help}, append(workLabels[:3:3], labels...))
	registry.MustRegister(g)
	ofWork = append(ofWork, g.MetricVec)
	return g
}

func counter(name, help, label string) *prometheus.CounterVec {
	c := prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "barcast", Name: name, Help: help}, []string{label})
	registry.MustRegister(c)
	return c
}

// The metrics.
var (
	Rows     = gauge("rows", "Rows that a stage has read, or steps that a job has taken.")
	Lag      = gauge("lag_messages", "Messages that wait in a stage's inputs.")
	Trouble  = gauge("trouble", "1 while a stage tries again after an error, and 2 once it has failed for good.")
	Coverage = gauge("coverage_ratio", "Share of the outcomes so far that fell in a calibrated band.", "horizon", "band")
	Drifting = gauge("drifting", "1 while recent coverage is far from what the bands claim.", "horizon")
	Equity   = gauge("equity", "An account's equity, in its currency.")
	Halted   = gauge("halted", "1 while an account, or one of its series, may only reduce its positions.")

	Steps    = counter("training_steps_total", "Training steps taken.", "stage")
	LateBars = counter("late_bars_total",
		"Bars that were stored after a later bar of their series, so that runs which follow it never saw them.", "series")
	SetAside = counter("set_aside_total", "Malformed or oversized messages that were set aside.", "stream")

	Latency = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Namespace: "barcast", Name: "latency_seconds", Help: "From the storing of a lone row, as a live bar is, to the commit of what a stage made of it.",
		Buckets: prometheus.ExponentialBuckets(0.0005, 2.5, 13),
	}, []string{"stage"})
)

func init() {
	registry.MustRegister(Latency, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
}

// Labels gives the values of a work's labels, from the key of its status, and then any more.
func Labels(key string, more ...string) []string {
	return append(append(strings.SplitN(key, ".", len(workLabels)), "", "")[:len(workLabels)], more...)
}

// Forget drops what describes a piece of work.
func Forget(key string) {
	match := prometheus.Labels{}
	for i, value := range Labels(key) {
		match[workLabels[i]] = value
	}
	for _, vector := range ofWork {
		vector.DeletePartialMatch(match)
	}
}

// Flag is 1 for true.
func Flag(on bool) float64 { return map[bool]float64{true: 1}[on] }

// Handler serves them all.
func Handler() http.Handler { return promhttp.HandlerFor(registry, promhttp.HandlerOpts{}) }
