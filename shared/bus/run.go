package bus

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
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
	// Checkpoint is what a training run ends in, and Retraining the schedule of a run that follows. They
	// have a status and no stream.
	Checkpoint Kind = "checkpoint"
	Retraining Kind = "retraining"
)

// Run is a passage of some series through the pipeline. It never changes.
type Run struct {
	Name string `json:"name"`
	// Series are in order of symbol, then timeframe.
	Series []archive.History `json:"series"`
	// Settings are resolved: the model, its horizons and the checkpoint's id are filled in.
	Settings settings.Run `json:"settings"`
	// Schedule is a walk-forward run's later checkpoints, in order. It is in bar time, so the results do
	// not depend on how fast the trainers were.
	Schedule []Turn `json:"schedule,omitempty"`
	// Origin is the checkpoint that its first training started from, if any.
	Origin string `json:"origin,omitempty"`
	// Latent is the size of the latent that travels to an agent, or 0.
	Latent int `json:"latent,omitempty"`
	// Rollouts names the trajectories that were collected when its network was trained, if any.
	Rollouts string `json:"rollouts,omitempty"`
	// Trains is set for a run that feeds the bars before TrainUntil to a trainer, and ends there.
	Trains bool `json:"trains"`
	// Trial makes a training compare its result with a checkpoint.
	Trial *Trial `json:"trial,omitempty"`
	// Follows is set for a run that goes on with bars as they are ingested.
	Follows bool `json:"follows"`
}

// Turn is a checkpoint that forecasts the bars that open at a time or later.
type Turn struct {
	From       settings.Time `json:"from"`
	Checkpoint string        `json:"checkpoint"`
}

var runName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

// CheckName refuses a run's name that could not stand in a subject or a path.
func CheckName(name string) error {
	if !runName.MatchString(name) {
		return fmt.Errorf("run name %q must be at most 64 letters, digits, - and _", name)
	}
	return nil
}

// Topic is one log: a subject, and the stream that holds it.
type Topic struct{ Stream, Subject string }

const subjectRoot = "barcast."

// Key names the topic's status.
func (t Topic) Key() string { return strings.TrimPrefix(t.Subject, subjectRoot) }

// Folder is where the topic's snapshots or its archive lie in the store.
func (t Topic) Folder(what string) string {
	return path.Join("runs", strings.ReplaceAll(t.Key(), ".", "/"), what)
}

// Topic is the log of a series' rows of a kind.
func (r Run) Topic(kind Kind, series market.Series) Topic {
	t := r.Account(kind)
	t.Subject += "." + series.Key()
	return t
}

// Account is the log of the account's rows of a kind.
func (r Run) Account(kind Kind) Topic {
	return Topic{fmt.Sprintf("barcast_%s_%s", r.Name, kind), fmt.Sprintf("%s%s.%s", subjectRoot, r.Name, kind)}
}

// Flow is the run's, with smaller messages for many series, so that all that is in flight takes about the same memory.
func (r Run) Flow() settings.Flow {
	const rowsInAll, fewestRows = 16384, 64
	flow := r.Settings.Flow
	flow.BatchRows = min(flow.BatchRows, max(rowsInAll/len(r.Series), fewestRows))
	return flow
}

// Retrains reports whether the run trains its network again as its bars arrive.
func (r Run) Retrains() bool { return r.Follows && r.Settings.RetrainEvery > 0 }

// Model is the run's forecaster as its messages have it. Archives leave the latent out.
func (r Run) Model() market.Model {
	model := r.Settings.Forecaster()
	model.Latent = r.Latent
	return model
}

// Bars counts those that the run's series had when it began.
func (r Run) Bars() (count int) {
	for _, history := range r.Series {
		count += history.Count()
	}
	return count
}

// Listings describes the run's series.
func (r Run) Listings() (listings []market.Listing) {
	for _, history := range r.Series {
		listings = append(listings, history.Listing)
	}
	return listings
}

// Topics lists every log of the run.
func (r Run) Topics() (topics []Topic) {
	for _, kind := range r.seriesKinds() {
		for _, history := range r.Series {
			topics = append(topics, r.Topic(kind, history.Series))
		}
	}
	if r.Trains {
		return topics
	}
	return append(topics, r.Account(Ledger), r.Account(Orders), r.Account(Fills))
}

func (r Run) seriesKinds() []Kind {
	if r.Trains {
		return []Kind{Bars, Features}
	}
	return []Kind{Bars, Features, Forecasts, Calibrated}
}

func (r Run) streams() (configs []jetstream.StreamConfig) {
	for _, kind := range r.seriesKinds() {
		t := r.Account(kind)
		config := jetstream.StreamConfig{Name: t.Stream, Subjects: []string{t.Subject + ".*.*"}}
		// A trainer reads its features again after an interruption, so they are all kept.
		if !r.Trains || kind != Features {
			config.MaxMsgsPerSubject, config.DiscardNewPerSubject = int64(r.Settings.Backlog), true
		}
		configs = append(configs, config)
	}
	for _, t := range r.Topics()[len(configs)*len(r.Series):] {
		configs = append(configs, jetstream.StreamConfig{Name: t.Stream, Subjects: []string{t.Subject}})
	}
	return configs
}

// Start creates a run's streams and announces it to the services. It succeeds if the very same run is already there.
func (b *Bus) Start(ctx context.Context, run Run) error {
	if err := CheckName(run.Name); err != nil {
		return err
	}
	earlier, revision, err := b.Runs.Get(ctx, run.Name)
	if err != nil {
		return err
	}
	if revision != 0 {
		was, _ := json.Marshal(earlier) // it came from JSON
		if is, err := json.Marshal(run); err != nil || !bytes.Equal(was, is) {
			return errors.Join(fmt.Errorf("run %s exists with other bars or settings: choose another name", run.Name), err)
		}
		return nil
	}
	for _, config := range run.streams() {
		if err := b.ensureStream(ctx, config); err != nil {
			return err
		}
	}
	return b.Runs.Replace(ctx, run.Name, 0, run)
}

// Find gives the run with a name.
func (b *Bus) Find(ctx context.Context, name string) (Run, error) {
	if err := CheckName(name); err != nil {
		return Run{}, err
	}
	run, revision, err := b.Runs.Get(ctx, name)
	if err == nil && revision == 0 {
		err = fmt.Errorf("there is no run %q", name)
	}
	return run, err
}

// DropStreams frees the streams of a run that has ended.
func (b *Bus) DropStreams(ctx context.Context, run Run) error {
	for _, config := range run.streams() {
		err := persist(ctx, func(ctx context.Context) error { return b.js.DeleteStream(ctx, config.Name) })
		if err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return err
		}
	}
	return nil
}

// Promotions are the checkpoints promoted for a series of a run, the one to use last. They are kept
// under the key of its Forecasts topic.
type Promotions []string

// Current is the checkpoint to use.
func (p Promotions) Current(run Run) string {
	if len(p) == 0 {
		return run.Settings.Checkpoint
	}
	return p[len(p)-1]
}
