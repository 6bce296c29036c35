package bus

import (
	"fmt"
	"path"
	"regexp"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// Run is a passage of some series through the pipeline. It never changes, but it can be cancelled.
type Run struct {
	Name string `json:"name"`
	// Series are in order of symbol, then timeframe.
	Series []archive.History `json:"series"`
	// Settings are resolved: the model, its horizons and the checkpoint's id are filled in.
	Settings settings.Spec `json:"settings"`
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
	// FeaturesFrom names the run whose features this one reads, if it shares them. It then has no bars of its own.
	FeaturesFrom string `json:"features_from,omitempty"`
	// Sweep is set on the entry of a sweep, which stays Planned, and PartOf names the sweep that a run works for.
	Sweep  *Sweep `json:"sweep,omitempty"`
	PartOf string `json:"part_of,omitempty"`
	// Trial makes a training compare its result with a checkpoint.
	Trial *Trial `json:"trial,omitempty"`
	// Follows is set for a run that goes on with bars as they are ingested.
	Follows bool `json:"follows"`
	// Live is set for one of those that goes by the clock too, so that old bars cause no order.
	Live bool `json:"live,omitempty"`
	// FirstTransaction is the last in its broker account's history from before the run.
	FirstTransaction int64 `json:"first_transaction,omitempty"`
	// Demo is its user's statement that the account at its broker holds no real money.
	Demo      bool `json:"demo,omitempty"`
	Cancelled bool `json:"cancelled,omitempty"`
	// Plan is the hash of the run as its client asked for it, if the scheduler trains its networks. Planned is set
	// until it has. Meanwhile the run has no streams, and its Settings still name the checkpoint to start from.
	Plan    string `json:"plan,omitempty"`
	Planned bool   `json:"planned,omitempty"`

	// lacksParts is set on a large run that was read with no store. Its Series have only their listings, or are empty.
	lacksParts bool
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
	if len(r.Series) == 0 || horizons == 0 || horizons > market.MostHorizons || r.Settings.BatchRows < 1 {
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
	if r.Planned {
		return []string{r.ScheduleKey()}
	}
	keys := Keys(r.Topics())
	if r.Trains {
		keys = append(keys, r.JobKey())
	}
	if r.Retrains() {
		keys = append(keys, r.Account(Retraining).Key())
	}
	return keys
}

// Retrains reports whether the run trains its network again as its bars arrive.
func (r Run) Retrains() bool {
	onlyPlugin := r.Settings.Plugin != "" && len(r.Settings.Stages) == 0 // A plug-in's stage fits it again by itself.
	return r.Follows && r.Settings.RetrainEvery > 0 && !onlyPlugin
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
