package metrics

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// workLabels are the parts of a status's key. The series is empty for an account or a job.
var workLabels = [...]string{"run", "stage", "series"}

// workID is the values of those labels.
type workID [len(workLabels)]string

// Labels gives the values of a work's labels, from the key of its status, and then any more.
func Labels(key string, more ...string) []string {
	values := make([]string, len(workLabels), len(workLabels)+len(more))
	copy(values, strings.SplitN(key, ".", len(workLabels)))
	return append(values, more...)
}

// Gauge describes pieces of work while this process owns them.
type Gauge struct{ *prometheus.GaugeVec }

func gauge(name, help string, labels ...string) Gauge {
	options := prometheus.GaugeOpts{Namespace: "barcast", Name: name, Help: help}
	vector := prometheus.NewGaugeVec(options, slices.Concat(workLabels[:], labels))
	registry.MustRegister(vector)
	return Gauge{vector}
}

// shown lists the values that each piece of work has. Prometheus's client could find them only by going through those
// of all work, which is too slow for thousands of series.
var shown = struct {
	sync.Mutex
	byWork map[workID]*workValues
}{byWork: map[workID]*workValues{}}

type workValues struct {
	// remove has the function that deletes each value.
	remove map[prometheus.Gauge]func()
	// expiring is set while ForgetUnlessSet waits.
	expiring bool
}

// WithLabelValues gives one value of the gauge, which lasts until its work is forgotten. The labels are those that
// Labels gives.
func (g Gauge) WithLabelValues(labels ...string) prometheus.Gauge {
	shown.Lock()
	defer shown.Unlock()
	value := g.GaugeVec.WithLabelValues(labels...)
	id := workID(labels)
	values := shown.byWork[id]
	if values == nil {
		values = &workValues{remove: map[prometheus.Gauge]func(){}}
	}
	if values.expiring {
		// The timer that waits holds the old list, and so finds that it has been superseded.
		values = &workValues{remove: values.remove}
	}
	shown.byWork[id] = values
	if values.remove[value] == nil {
		kept := slices.Clone(labels)
		values.remove[value] = func() { g.DeleteLabelValues(kept...) }
	}
	return value
}

// Forget drops what describes a piece of work.
func Forget(key string) {
	shown.Lock()
	defer shown.Unlock()
	forget(workID(Labels(key)))
}

func forget(id workID) {
	values := shown.byWork[id]
	if values == nil {
		return
	}
	for _, remove := range values.remove {
		remove()
	}
	delete(shown.byWork, id)
}

// ForgetUnlessSet forgets a piece of work after a while, unless any of its gauges is set before then.
func ForgetUnlessSet(key string, after time.Duration) {
	shown.Lock()
	defer shown.Unlock()
	id := workID(Labels(key))
	values := shown.byWork[id]
	if values == nil {
		return
	}
	values.expiring = true
	time.AfterFunc(after, func() {
		shown.Lock()
		defer shown.Unlock()
		if shown.byWork[id] == values {
			forget(id)
		}
	})
}
