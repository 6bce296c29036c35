package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// findCheckpoint takes a run's --out, a checkpoint's folder or a file in it, or an id in the store, if there is one.
func findCheckpoint(ctx context.Context, s store.Store, name string) (*checkpoint.Checkpoint, error) {
	if _, err := os.Stat(name); err == nil {
		for _, folder := range []string{filepath.Join(name, CheckpointFolder), name, filepath.Dir(name)} {
			if _, err := os.Stat(filepath.Join(folder, checkpoint.ManifestName)); err == nil {
				return checkpoint.Load(ctx, store.Directory(folder), ".")
			}
		}
	}
	if s != nil {
		ids, err := checkpoint.List(ctx, s)
		if err != nil {
			return nil, err
		}
		if slices.Contains(ids, name) {
			return checkpoint.Load(ctx, s, checkpoint.Folder(name))
		}
	}
	return nil, fmt.Errorf("checkpoint %s: there is no such checkpoint, nor a folder that holds one", name)
}

// Checkpoints gives the manifests of the named checkpoints, or of all in the store. A name is an id or a folder. It
// returns those that load beside the errors of the others, and needs no bus.
func Checkpoints(ctx context.Context, s settings.Connection, names ...string) ([]checkpoint.Manifest, error) {
	from, err := store.Open(ctx, s.Store, s.S3Settings)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names, err = checkpoint.List(ctx, from)
		if err != nil {
			return nil, err
		}
	}
	manifests := []checkpoint.Manifest{}
	var refusals []error
	for _, name := range names {
		found, err := findCheckpoint(ctx, from, name)
		if err != nil {
			refusals = append(refusals, err)
			continue
		}
		manifests = append(manifests, found.Manifest)
	}
	return manifests, errors.Join(refusals...)
}

// InUse is the checkpoint that a series of a run uses from its next bar.
type InUse struct {
	Series     market.Series
	Checkpoint string
}

// Promote switches a run to a checkpoint, between two bars: one series such as EURUSD:H1, or all if that is empty.
func (c *Client) Promote(ctx context.Context, runName, series, checkpointName string) ([]InUse, error) {
	run, chosen, err := c.promotable(ctx, runName, series)
	if err != nil {
		return nil, err
	}
	edit, err := c.preparePromotion(ctx, run, checkpointName)
	if err != nil {
		return nil, err
	}
	return c.editAll(ctx, run, chosen, edit)
}

// RollBack undoes the last promotion of one series of a run, or of all if that is empty.
func (c *Client) RollBack(ctx context.Context, runName, series string) ([]InUse, error) {
	run, chosen, err := c.promotable(ctx, runName, series)
	if err != nil {
		return nil, err
	}
	return c.editAll(ctx, run, chosen, rollBack)
}

func (c *Client) editAll(ctx context.Context, run bus.Run, all []market.Series, edit promotionEdit) ([]InUse, error) {
	var inUse []InUse
	for _, series := range all {
		current, err := c.editPromotions(ctx, run, series, edit)
		if err != nil {
			return inUse, fmt.Errorf("%s: %w", series, err)
		}
		inUse = append(inUse, InUse{Series: series, Checkpoint: current})
	}
	return inUse, nil
}

// A promotionEdit changes the promotions of one series of a run.
type promotionEdit func(bus.Promotions) (bus.Promotions, error)

func rollBack(promotions bus.Promotions) (bus.Promotions, error) {
	if len(promotions) == 0 {
		return nil, errors.New("there is no promotion to roll back")
	}
	return promotions[:len(promotions)-1], nil
}

// preparePromotion checks that a run could use a checkpoint, and puts that in the store.
func (c *Client) preparePromotion(ctx context.Context, run bus.Run, name string) (promotionEdit, error) {
	promoted, err := findCheckpoint(ctx, c.store, name)
	if err != nil {
		return nil, err
	}
	if err := promoted.Serves(run.Settings.Run, run.Latent); err != nil {
		return nil, err
	}
	for _, history := range run.Series {
		if err := promoted.Reads(history.Listing); err != nil {
			return nil, err
		}
	}
	if err := promoted.Save(ctx, c.store, checkpoint.Folder(promoted.ID)); err != nil {
		return nil, err
	}
	return func(promotions bus.Promotions) (bus.Promotions, error) {
		if promotions.Current(run) == promoted.ID {
			return promotions, nil
		}
		return append(slices.Clip(promotions), promoted.ID), nil
	}, nil
}

// promotable finds a run whose checkpoint may be changed by hand, and all its series or only the one named.
func (c *Client) promotable(ctx context.Context, name, only string) (run bus.Run, series []market.Series, err error) {
	if name == "" {
		return run, nil, errors.New("name the run with --run")
	}
	run, err = c.bus.Find(ctx, name)
	if err != nil {
		return run, nil, err
	}
	if run.Settings.Checkpoint == "" || run.Trains || run.Planned {
		return run, nil, fmt.Errorf("there is no run %q that forecasts with a network", name)
	}
	if len(run.Schedule) > 0 {
		return run, nil, fmt.Errorf("run %s changes checkpoint by its own schedule", name)
	}
	if run.Settings.Joint && only != "" {
		return run, nil, fmt.Errorf("run %s has one network for all its series: name no series", name)
	}
	for _, history := range run.Series {
		if only == "" || only == history.String() {
			series = append(series, history.Series)
		}
	}
	if series == nil {
		return run, nil, fmt.Errorf("run %s has no series %q", name, only)
	}
	return run, series, nil
}

// editPromotions gives the checkpoint that the series uses afterwards.
func (c *Client) editPromotions(
	ctx context.Context, run bus.Run, series market.Series, edit promotionEdit,
) (current string, err error) {
	key := run.Topic(bus.Forecasts, series).Key()
	promotions, revision, err := c.bus.Promotions.Get(ctx, key)
	if err != nil {
		return "", err
	}
	promotions, err = edit(promotions)
	if err != nil {
		return "", err
	}
	return promotions.Current(run), c.bus.Promotions.Replace(ctx, key, revision, promotions)
}
