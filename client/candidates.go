package client

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// manifestsAtOnce is how many are read at a time.
const manifestsAtOnce = 16

// Candidates are the checkpoints in the store that a run uses, or could.
type Candidates struct {
	// Checkpoints has those in use first, and then those that have seen the latest bars.
	Checkpoints []Candidate `json:"checkpoints"`
	// Promotable says that the run's checkpoint may be changed by hand. Promoted names the series on which it has been.
	Promotable bool     `json:"promotable"`
	Promoted   []string `json:"promoted"`
}

// A Candidate is a checkpoint, in short.
type Candidate struct {
	ID        string             `json:"id"`
	SeenUntil settings.Time      `json:"seen_until"`
	Best      checkpoint.Score   `json:"best"`
	Curve     []checkpoint.Score `json:"curve"`
	// InUse counts the series that use it from their next bar.
	InUse int `json:"in_use"`
}

// Candidates lists a run's. One with no network has none.
func (c *Client) Candidates(ctx context.Context, runName string) (Candidates, error) {
	all := Candidates{Checkpoints: []Candidate{}, Promoted: []string{}}
	run, err := c.bus.Find(ctx, runName)
	if err != nil || run.Settings.Checkpoint == "" || !hasAccount(run) {
		return all, err
	}
	all.Promotable = run.Follows && !run.Cancelled && len(run.Schedule) == 0
	promotions := map[string]bus.Promotions{}
	for change, err := range c.bus.Promotions.Changes(ctx, run.Name+".>", false) {
		if err != nil {
			return all, err
		}
		promotions[change.Key] = change.Value
	}
	inUse := map[string]int{}
	for _, history := range run.Series {
		own := promotions[run.Topic(bus.Forecasts, history.Series).Key()]
		inUse[own.Current(run)]++
		if len(own) > 0 {
			all.Promoted = append(all.Promoted, history.String())
		}
	}
	manifests, err := c.storedManifests(ctx)
	for _, m := range manifests {
		if inUse[m.ID] > 0 || all.Promotable && suits(m, run) {
			all.Checkpoints = append(all.Checkpoints, Candidate{m.ID, m.SeenUntil, m.Best, m.Curve, inUse[m.ID]})
		}
	}
	slices.SortStableFunc(all.Checkpoints, func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(b.InUse, a.InUse), cmp.Compare(b.SeenUntil, a.SeenUntil))
	})
	return all, err
}

func suits(m checkpoint.Manifest, run bus.Run) bool {
	cannotRead := func(history archive.History) bool { return m.Reads(history.Listing) != nil }
	if slices.ContainsFunc(run.Series, cannotRead) {
		return false
	}
	return m.Fits(forecast.Describe(run.Settings.Model, run.Latent)) == nil
}

// storedManifests reads no weights, and so checks none. It leaves out a manifest that is damaged.
func (c *Client) storedManifests(ctx context.Context) ([]checkpoint.Manifest, error) {
	ids, err := checkpoint.List(ctx, c.store)
	if err != nil {
		return nil, err
	}
	manifests := make([]checkpoint.Manifest, len(ids))
	group, ctx := fault.WithContext(ctx)
	group.SetLimit(manifestsAtOnce)
	for i, id := range ids {
		group.Go(func() (err error) {
			key := path.Join(checkpoint.Folder(id), checkpoint.ManifestName)
			manifests[i], err = store.GetJSON[checkpoint.Manifest](ctx, c.store, key)
			if fault.IsPermanent(err) {
				return nil
			}
			return err
		})
	}
	err = group.Wait()
	return slices.DeleteFunc(manifests, func(m checkpoint.Manifest) bool { return m.ID == "" }), err
}
