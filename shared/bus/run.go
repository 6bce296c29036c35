package bus

import (
	"fmt"
	"math"
	"path"
	"regexp"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/fault"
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

// Run is a passage of some series through the pipeline. It never changes, but it can be cancelled.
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
	// Live is set for one of those that goes by the clock too, so that old bars cause no order.
	Live bool `json:"live,omitempty"`
	// FirstTransaction is the last in its broker account's history from before the run.
	FirstTransaction int64 `json:"first_transaction,omitempty"`
	Cancelled        bool  `json:"cancelled,omitempty"`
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

// MostSeries bounds the series of a run. The account's position in all of them must fit in a message's headers.
const MostSeries = 10_000

// Check refuses a run that no client could have made, whose names might lead out of its subjects and its folder.
func (r Run) Check() error { return fault.Permanent(r.check()) }

func (r Run) check() error {
	if err := CheckName(r.Name); err != nil {
		return err
	}
	horizons := len(r.Settings.Horizons)
	if len(r.Series) == 0 || horizons == 0 || horizons > market.MaxHorizons || r.Settings.BatchRows < 1 {
		return fmt.Errorf("run %s lacks series or settings", r.Name)
	}
	if len(r.Series) > MostSeries {
		return fmt.Errorf("a run takes at most %d series, not %d: divide them among several", MostSeries, len(r.Series))
	}
	for _, history := range r.Series {
		if _, err := market.ParseSeries(history.String()); err != nil {
			return err
		}
	}
	return nil
}

// Folder holds all that the store has of the run.
func (r Run) Folder() string { return path.Join(runsFolder, r.Name) }

// Keys names the statuses of the run's stages.
func (r Run) Keys() []string {
	keys := Keys(r.Topics())
	if r.Trains {
		keys = append(keys, r.JobKey())
	}
	if r.Retrains() {
		keys = append(keys, r.Account(Retraining).Key())
	}
	return keys
}

// Topic is one log: a subject, and the stream that holds it.
type Topic struct{ Stream, Subject string }

const subjectRoot, runsFolder = "barcast.", "runs"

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
	return Topic{fmt.Sprintf("barcast_%s_%s", r.Name, kind), fmt.Sprintf("%s%s.%s", subjectRoot, r.Name, kind)}
}

// Flow is the run's, with smaller messages for many series. Large ones take memory, and small ones more syncs: both grow with the root of the count.
func (r Run) Flow() settings.Flow {
	const mostRows = 8192
	flow := r.Settings.Flow
	flow.BatchRows = min(flow.BatchRows, int(mostRows/math.Sqrt(float64(len(r.Series)))))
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
		configs = append(configs, jetstream.StreamConfig{
			Name: t.Stream, Subjects: []string{t.Subject}, MaxMsgsPerSubject: int64(r.Settings.Retention), DiscardNewPerSubject: true,
		})
	}
	return configs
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
