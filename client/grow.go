package client

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"reflect"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/restore"
	"github.com/barcast/barcast/shared/schedule"
	"github.com/barcast/barcast/shared/store"
)

// A run has "grown" when its files have gained later bars, and nothing else has changed. It keeps its cut-off, the
// networks that it has trained, and the forecasts that it has made.

// startedName is the file in the state folder that has the run as it started, with its checkpoints.
const startedName = "started.json"

type startedRun struct {
	Format int     `json:"format"`
	Run    bus.Run `json:"run"`
}

// hasGrown reports whether some files begin with just the bars of an earlier run.
func hasGrown(files *barfile.Set, earlier storedIdentity) (bool, error) {
	if len(earlier.Counts) != len(files.Series) || len(earlier.Bars) != len(files.Series) {
		return false, nil
	}
	for i, series := range files.Series {
		digest, err := series.SHA256OfFirst(earlier.Counts[i])
		if err != nil || describeBars(series, digest) != earlier.Bars[i] {
			return false, err
		}
	}
	return true, nil
}

// noteStarted waits for the disk, so that the run's cut-off outlasts a power cut, as its trainings do.
func (w *workspace) noteStarted(ctx context.Context, run bus.Run) error {
	return store.PutJSON(ctx, store.Directory(w.state), startedName, startedRun{Format: store.Format, Run: run})
}

// A shorterRun is one that another has grown from.
type shorterRun struct {
	restore.Shorter
	// isWhole is false if a power cut may have damaged all of its store but the trainings.
	isWhole bool
}

// shorter gives the run that this one has grown from, or nil if there is none to go on from.
func (w *workspace) shorter(ctx context.Context) (*shorterRun, error) {
	if !w.grown {
		return nil, nil
	}
	state := store.Directory(filepath.Join(w.replacedPath(), StateFolder))
	trusted, err := isTrusted(ctx, state)
	if err != nil {
		return nil, err
	}
	started, err := store.GetJSON[startedRun](ctx, state, startedName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	files := store.Directory(filepath.Join(string(state), storeName))
	return &shorterRun{restore.Shorter{Run: started.Run, Store: files}, trusted}, err
}

// startGrown is start for a run that has grown. It trains only at the cut-offs that the new bars have reached.
func (c *Client) startGrown(ctx context.Context, run bus.Run, r spec, shorter *shorterRun) (bus.Run, error) {
	r.TrainUntil = shorter.Run.Settings.TrainUntil
	r, err := c.prepare(ctx, run, r)
	if err != nil {
		return run, err
	}
	grown := shorter.Run
	grown.Series = run.Series
	grown.Settings.Run = r.Run
	grown.Settings.Checkpoint = shorter.Run.Settings.Checkpoint
	grown.Plan = ""
	if r.trains() {
		if err := copyTrained(ctx, &shorter.Shorter, c.store); err != nil {
			return run, err
		}
		meter := c.trainingMeter(r.Name)
		grown, err = schedule.Extend(ctx, c.bus, grown, meter.training)
		meter.close()
		if err != nil {
			return run, err
		}
	}
	if shorter.isWhole && forecastsStandAlone(grown) {
		if err := restore.Extend(ctx, c.bus, c.store, grown, shorter.Shorter); err != nil {
			return run, err
		}
	}
	return grown, c.bus.Start(ctx, grown)
}

// forecastsStandAlone reports whether each series' forecasts come from its own bars and nothing else, and are archived
// whole. Any other run makes its earlier forecasts again.
func forecastsStandAlone(run bus.Run) bool {
	s := run.Settings
	return !s.Joint && run.Latent == 0 && reflect.ValueOf(s.Extra).IsZero() && reflect.ValueOf(s.External).IsZero()
}

func copyTrained(ctx context.Context, s *restore.Shorter, to store.Store) error {
	folders := []string{checkpoint.Folder(s.Run.Settings.Checkpoint)}
	for _, turn := range s.Run.Schedule {
		folders = append(folders, checkpoint.Folder(turn.Checkpoint))
	}
	for _, folder := range folders {
		trained, err := checkpoint.Load(ctx, s.Store, folder)
		if err != nil {
			return err
		}
		if err := trained.Save(ctx, to, folder); err != nil {
			return err
		}
	}
	if s.Run.Rollouts == "" {
		return nil
	}
	rollouts, err := s.Store.Get(ctx, agent.Key(s.Run.Rollouts))
	if err != nil {
		return err
	}
	return to.Put(ctx, agent.Key(s.Run.Rollouts), rollouts)
}
