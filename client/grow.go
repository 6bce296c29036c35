package client

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/schedule"
	"github.com/barcast/barcast/shared/store"
)

// A run has "grown" when its files have gained later bars, and nothing else has changed. It keeps its cut-off and the
// networks that it has trained, so its earlier forecasts stay as they were.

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

func (w *workspace) noteStarted(ctx context.Context, run bus.Run) error {
	return store.PutJSON(ctx, w.files(w.state), startedName, startedRun{Format: store.Format, Run: run})
}

// A shorterRun is the one that a grown run goes on from.
type shorterRun struct {
	run   bus.Run
	store store.Store
}

// shorter gives the run that this one has grown from, or nil if there is none to go on from.
func (w *workspace) shorter(ctx context.Context) (*shorterRun, error) {
	if !w.grown {
		return nil, nil
	}
	state := store.Directory(filepath.Join(w.replacedPath(), StateFolder))
	trusted, err := isTrusted(ctx, state)
	if err != nil || !trusted {
		return nil, err
	}
	started, err := store.GetJSON[startedRun](ctx, state, startedName)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return &shorterRun{run: started.Run, store: store.Directory(filepath.Join(string(state), storeName))}, err
}

// startGrown is start for a run that has grown. It trains only at the cut-offs that the new bars have reached.
func (c *Client) startGrown(ctx context.Context, run bus.Run, r spec, shorter *shorterRun) (bus.Run, error) {
	if !r.trains() {
		return c.start(ctx, run, r)
	}
	r.TrainUntil = shorter.run.Settings.TrainUntil
	r, err := c.prepare(ctx, run, r)
	if err != nil {
		return run, err
	}
	if err := shorter.copyTrained(ctx, c.store); err != nil {
		return run, err
	}
	grown := shorter.run
	grown.Series = run.Series
	grown.Plan = ""
	meter := c.trainingMeter(r.Name)
	grown, err = schedule.Extend(ctx, c.bus, grown, meter.training)
	meter.close()
	if err != nil {
		return grown, err
	}
	return grown, c.bus.Start(ctx, grown)
}

func (s *shorterRun) copyTrained(ctx context.Context, to store.Store) error {
	folders := []string{checkpoint.Folder(s.run.Settings.Checkpoint)}
	for _, turn := range s.run.Schedule {
		folders = append(folders, checkpoint.Folder(turn.Checkpoint))
	}
	for _, folder := range folders {
		trained, err := checkpoint.Load(ctx, s.store, folder)
		if err != nil {
			return err
		}
		if err := trained.Save(ctx, to, folder); err != nil {
			return err
		}
	}
	if s.run.Rollouts == "" {
		return nil
	}
	rollouts, err := s.store.Get(ctx, agent.Key(s.run.Rollouts))
	if err != nil {
		return err
	}
	return to.Put(ctx, agent.Key(s.run.Rollouts), rollouts)
}
