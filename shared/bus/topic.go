package bus

import (
	"fmt"
	"path"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/market"
)

// Kind is a kind of row. Each has its own stream in a run.
type Kind string

// The kinds, in the order of the flow. The last three belong to the account, not to a series.
const (
	Bars       Kind = "bars"
	Features   Kind = "features"
	Forecasts  Kind = "forecasts"
	Calibrated Kind = "calibrated"
	Ledger     Kind = "ledger"
	Orders     Kind = "orders"
	Fills      Kind = "fills"
	// Frames is the log of a joint run's closing times. It has one subject, as the account's kinds have.
	Frames Kind = "frames"
	// Checkpoint is what a training run ends in, Retraining the schedule of a run that follows, and Keeper the work of
	// backing a run up and freeing its streams. They have a status and no stream.
	Keeper     Kind = "keeper"
	Checkpoint Kind = "checkpoint"
	Retraining Kind = "retraining"
)

// Topic is one log: a subject, and the stream that holds it.
type Topic struct{ Stream, Subject string }

const (
	subjectRoot = "barcast."
	runsFolder  = "runs"
)

// Key names the topic's status.
func (t Topic) Key() string { return strings.TrimPrefix(t.Subject, subjectRoot) }

// Folder is where the topic's snapshots or its archive lie in the store.
func (t Topic) Folder(what string) string {
	return path.Join(runsFolder, strings.ReplaceAll(t.Key(), ".", "/"), what)
}

// Topic is the log of a series' rows of a kind.
func (r Run) Topic(kind Kind, series market.Series) Topic {
	t := r.Account(kind)
	t.Subject += "." + series.Key()
	return t
}

// Account is the log of the account's rows of a kind.
func (r Run) Account(kind Kind) Topic {
	return Topic{
		Stream:  fmt.Sprintf("barcast_%s_%s", r.Name, kind),
		Subject: fmt.Sprintf("%s%s.%s", subjectRoot, r.Name, kind),
	}
}

// Topics lists every log of the run.
func (r Run) Topics() (topics []Topic) {
	for _, kind := range r.seriesKinds() {
		for _, history := range r.Series {
			topics = append(topics, r.Topic(kind, history.Series))
		}
	}
	return append(topics, r.accountTopics()...)
}

func (r Run) accountTopics() []Topic {
	if r.Trains {
		return nil
	}
	topics := []Topic{r.Account(Ledger), r.Account(Orders), r.Account(Fills)}
	if r.Settings.Joint {
		topics = append(topics, r.Account(Frames))
	}
	return topics
}

func (r Run) seriesKinds() []Kind {
	var kinds []Kind
	if r.FeaturesFrom == "" {
		kinds = append(kinds, Bars, Features)
	}
	if !r.Trains {
		kinds = append(kinds, Forecasts, Calibrated)
	}
	return kinds
}

func (r Run) streams() (configs []jetstream.StreamConfig) {
	for _, kind := range r.seriesKinds() {
		t := r.Account(kind)
		config := jetstream.StreamConfig{Name: t.Stream, Subjects: []string{t.Subject + ".*.*"}}
		// A trainer reads its features again after an interruption, so they are all kept.
		kept := r.Trains && kind == Features
		// An account may wait for the first bar of a series that starts years after the others. Joint forecasts come
		// in order of time, so those of the others must have room until then.
		if !kept && (!r.Settings.Joint || kind != Forecasts) {
			config.MaxMsgsPerSubject = int64(r.Settings.Backlog)
			config.DiscardNewPerSubject = true
		}
		configs = append(configs, config)
	}
	for _, t := range r.accountTopics() {
		configs = append(configs, jetstream.StreamConfig{
			Name:                 t.Stream,
			Subjects:             []string{t.Subject},
			MaxMsgsPerSubject:    int64(r.Settings.Retention),
			DiscardNewPerSubject: true,
		})
	}
	if r.Follows {
		for i := range configs {
			configs[i].RePublish = republishing()
		}
	}
	return configs
}
