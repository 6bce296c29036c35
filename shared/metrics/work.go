package metrics

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// workLabels are the parts of a status's key. The series is empty for an account or a job.
var workLabels = []string{"run", "stage", "series"}

// Labels gives the values of a work's labels, from the key of its status.
func Labels(key string) []string {
	values := make([]string, len(workLabels))
	copy(values, strings.SplitN(key, ".", len(workLabels)))
	return values
}

// Gauge describes pieces of work while this process owns them.
type Gauge struct{ description *prometheus.Desc }

func gauge(name, help string, labels ...string) Gauge {
	return Gauge{prometheus.NewDesc("barcast_"+name, help, slices.Concat(workLabels, labels), nil)}
}

// A reading is one value of a gauge. Its labels are those that the gauge has beside the work's.
type reading struct {
	gauge  Gauge
	labels []string
	value  float64
}

type workReadings struct {
	readings []reading
	// expiry is set while ForgetUnlessSet waits.
	expiry *time.Timer
}

// board holds the readings of each piece of work, by its key, and makes metrics of them only when it is scraped.
// Prometheus's own gauges take dozens of objects each, which is too many for thousands of series.
type board struct {
	mutex  sync.Mutex
	byWork map[string]*workReadings
}

var shown = &board{byWork: map[string]*workReadings{}}

// Set gives the gauge a value for a piece of work, which lasts until that is forgotten.
func (g Gauge) Set(key string, value float64, labels ...string) {
	shown.mutex.Lock()
	defer shown.mutex.Unlock()
	work := shown.byWork[key]
	if work == nil {
		work = &workReadings{}
		shown.byWork[key] = work
	}
	work.expiry = nil
	for i := range work.readings {
		if r := &work.readings[i]; r.gauge == g && slices.Equal(r.labels, labels) {
			r.value = value
			return
		}
	}
	work.readings = append(work.readings, reading{gauge: g, labels: slices.Clone(labels), value: value})
}

// Forget drops what describes a piece of work.
func Forget(key string) {
	shown.mutex.Lock()
	defer shown.mutex.Unlock()
	delete(shown.byWork, key)
}

// ForgetUnlessSet forgets a piece of work after a while, unless any of its gauges is set before then.
func ForgetUnlessSet(key string, after time.Duration) {
	shown.mutex.Lock()
	defer shown.mutex.Unlock()
	work := shown.byWork[key]
	if work == nil {
		return
	}
	var expiry *time.Timer
	expiry = time.AfterFunc(after, func() {
		shown.mutex.Lock()
		defer shown.mutex.Unlock()
		if shown.byWork[key] == work && work.expiry == expiry {
			delete(shown.byWork, key)
		}
	})
	work.expiry = expiry
}

// Describe implements prometheus.Collector. It names no metric, which leaves the collector free to give any.
func (*board) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (b *board) Collect(to chan<- prometheus.Metric) {
	for key, readings := range b.copied() {
		for _, r := range readings {
			labels := append(Labels(key), r.labels...)
			metric, err := prometheus.NewConstMetric(r.gauge.description, prometheus.GaugeValue, r.value, labels...)
			if err != nil {
				metric = prometheus.NewInvalidMetric(r.gauge.description, err)
			}
			to <- metric
		}
	}
}

// copied lets a scrape take its time, while live bars go on setting gauges.
func (b *board) copied() map[string][]reading {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	byWork := make(map[string][]reading, len(b.byWork))
	for key, work := range b.byWork {
		byWork[key] = slices.Clone(work.readings)
	}
	return byWork
}
