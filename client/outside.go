package client

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/external"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/policy/policies"
	"github.com/barcast/barcast/shared/settings"
)

// reading says how the client reads a file, which may lie in S3.
func (c *Client) reading(reading settings.Reading) barfile.Options {
	return barfile.Options{Reading: reading, S3: c.s3}
}

// resolveFiles reads any file of positions or of forecasts, and chooses the policy or the model that follows it.
func (r *spec) resolveFiles(ctx context.Context, reading barfile.Options) (err error) {
	switch {
	case r.Positions != "" && r.Forecasts != "":
		return errors.New("--positions leaves --forecasts nothing to decide: give one of them")
	case r.Positions != "":
		err = r.resolvePositions(ctx, reading)
	case r.Forecasts != "":
		err = r.resolveForecasts(ctx, reading)
	}
	if err != nil {
		return err
	}
	if err := r.CheckExternal(); err != nil {
		return err
	}
	switch {
	case r.Policy == policies.FromFile && r.Positions == "":
		return errors.New("--policy positions needs --positions FILE")
	case r.Name == forecast.FromFile && r.Forecasts == "":
		return errors.New("--model file needs --forecasts FILE")
	case r.Plugin == "" && (r.Policy == policies.FromPlugin || r.Name == forecast.FromPlugin):
		return errors.New("name the plug-in with --plugin COMMAND")
	case r.Plugin != "" && r.Policy != policies.FromPlugin && r.Name != forecast.FromPlugin:
		return errors.New("--plugin works only with run, replay and trade")
	case r.VolTarget > 0 && !policies.Table[r.Policy].TargetsVolatility:
		return fmt.Errorf("--policy %s does not size its trades by --vol-target", r.Policy)
	}
	return nil
}

// usePolicy has a policy from outside take the default's place. It needs no model, so the cheapest is the default.
func usePolicy(s *settings.Run, name, flag string) error {
	if s.Policy != name && s.Policy != policies.Default {
		return fmt.Errorf("%s takes the place of --policy %s: give one of them", flag, s.Policy)
	}
	s.Policy = name
	if s.Name == "" && s.Checkpoint == "" && s.Forecasts == "" {
		s.Name = market.Naive
	}
	return nil
}

// useModel has forecasts from outside take a model's place.
func useModel(s *settings.Run, name, flag string) error {
	if s.Name != name && s.Name != "" || s.Checkpoint != "" {
		return fmt.Errorf("%s takes the place of --model and --checkpoint: give one of them", flag)
	}
	s.Name = name
	return nil
}

func (r *spec) resolvePositions(ctx context.Context, reading barfile.Options) (err error) {
	if err := usePolicy(&r.Run, policies.FromFile, "--positions"); err != nil {
		return err
	}
	r.signals, err = readSignals(ctx, &r.Positions, reading)
	return err
}

func (r *spec) resolveForecasts(ctx context.Context, reading barfile.Options) (err error) {
	if err := useModel(&r.Run, forecast.FromFile, "--forecasts"); err != nil {
		return err
	}
	r.signals, err = readSignals(ctx, &r.Forecasts, reading)
	if err != nil {
		return err
	}
	if r.signals.IsCalibrated() {
		r.Calibrate = false
	}
	r.Levels = r.signals.LevelCount()
	has, err := r.signals.Horizons()
	switch {
	case err != nil:
		return err
	case has == nil && len(r.Horizons) > 1:
		return fmt.Errorf("%s has no column horizon, so --horizons must name just one", r.signals.Name)
	case has == nil:
		return nil
	case len(r.Horizons) == 0:
		r.Horizons = has
	}
	for _, horizon := range r.Horizons {
		if !slices.Contains(has, horizon) {
			return fmt.Errorf("%s has the horizons %v, and not %d", r.signals.Name, has, horizon)
		}
	}
	return nil
}

// readSignals reads the file that a setting names, as bars are read, and adds its hash to the setting.
func readSignals(ctx context.Context, setting *string, reading barfile.Options) (*external.File, error) {
	location, _ := settings.SplitHash(*setting)
	file, err := readTable(ctx, location, reading)
	if err != nil {
		return nil, err
	}
	// The reader overrules a label of UTC by --timezone mt5, but that of these rows may well be true. barcast's own is.
	if reading.Timezone == "mt5" && !reading.Relabel || reading.Timezone != "" && file.IsOwn() {
		reading.Timezone = ""
		reading.Relabel = false
		labelled, err := readTable(ctx, location, reading)
		if err != nil {
			return nil, err
		}
		if labelled.Zone != "" && !file.IsOwn() && !slices.Equal(file.Times, labelled.Times) {
			labelled.Relabelled = file.Times
		}
		if labelled.Zone != "" {
			file = labelled
		}
	}
	file.Seal()
	*setting = settings.WithHash(location, file.Hash)
	return file, nil
}

func readTable(ctx context.Context, location string, reading barfile.Options) (*external.File, error) {
	table, err := barfile.ReadTable(ctx, location, reading)
	if err != nil {
		return nil, err
	}
	file := &external.File{Name: location, Header: table.Columns, Times: table.Times, Lines: table.Lines, Cells: table}
	file.DatesOnly = table.DatesOnly
	file.Zone = table.Zone
	return file, nil
}

// resolveOutside stores a run's file for the services, and fixes the cut-off of a plug-in that fits. An outside
// strategy's account begins where the strategy does, so that idle days before then do not count in its verdict.
func (c *Client) resolveOutside(ctx context.Context, series []archive.History, r *spec) (err error) {
	if r.Plugin != "" && !r.plugin.fits && !r.trains() && r.RetrainEvery > 0 {
		return fault.Permanent(errors.New("--retrain-every needs a plug-in that fits"))
	}
	if r.plugin.fits && r.TrainUntil == 0 {
		r.TrainUntil, err = twoThirds(ctx, c.store, series)
		if err != nil {
			return err
		}
	}
	if r.plugin.fits && r.Policy == policies.FromPlugin {
		r.TradeFrom = max(r.TradeFrom, r.TrainUntil)
	}
	if r.signals == nil {
		return nil
	}
	bars, err := external.LoadBars(ctx, c.store, series)
	if err != nil {
		return err
	}
	if r.Forecasts != "" {
		_, err = r.signals.StoreForecasts(ctx, c.store, bars, r.Horizons)
		return fault.Permanent(err)
	}
	audit, err := r.signals.StorePositions(ctx, c.store, bars, r.PositionColumn)
	if r.TradeFrom == 0 {
		r.TradeFrom = settings.Time(audit.From)
	}
	return fault.Permanent(err)
}
