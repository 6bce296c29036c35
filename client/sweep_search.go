package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/sweep"
)

// A search is a sweep's trials, before any bars are read.
type search struct {
	options SweepOptions
	s3      settings.S3Settings
	keys    []string
	// values has each trial's, one for each key.
	values [][]string
	varier *sweep.Varier
	// resolutions has one for each trial, and plugins the programs that they have started.
	resolutions []*resolution
	plugins     []runPlugin
}

func newSearch(ctx context.Context, o SweepOptions, s3 settings.S3Settings) (*search, error) {
	if o.Out == "" {
		return nil, errors.New("sweep needs --out DIR")
	}
	grid, err := sweep.ParseGrid(o.Grid)
	if err != nil {
		return nil, err
	}
	grid, err = withColumns(ctx, grid, o, s3)
	if err != nil {
		return nil, err
	}
	if o.Seeds > 1 && grid.Find("seed") != nil {
		return nil, errors.New("--seeds and --grid seed both name the seeds: give one of them")
	}
	s := &search{options: o, s3: s3}
	for _, axis := range grid {
		s.keys = append(s.keys, axis.Key)
	}
	s.values, err = grid.Combinations(o.Random, o.Seed)
	if err != nil {
		return nil, err
	}
	if err := s.addSeeds(); err != nil {
		return nil, err
	}
	if len(s.keys) == 0 {
		return nil, errors.New("sweep needs something to vary: give --grid KEY=VALUES, such as " +
			"--grid min_z=0.1:0.5:0.1, or --seeds N")
	}
	s.varier, err = sweep.NewVarier(s.keys)
	return s, err
}

// addSeeds tries every combination with each of the same seeds.
func (s *search) addSeeds() error {
	o := &s.options
	if o.Seeds <= 1 {
		return nil
	}
	if count := len(s.values) * o.Seeds; count > sweep.MostTrials {
		return fmt.Errorf("with --seeds there are %d trials, and a sweep takes at most %d", count, sweep.MostTrials)
	}
	var seeded [][]string
	for _, values := range s.values {
		for i := range uint32(o.Seeds) {
			seeded = append(seeded, append(slices.Clip(values), strconv.FormatUint(uint64(o.Seed+i), 10)))
		}
	}
	s.keys = append(s.keys, "seed")
	s.values = seeded
	return nil
}

// settingsOf gives the common settings with some of a trial's values.
func (s *search) settingsOf(trial int, wanted func(settings.Target) bool) (settings.Trial, error) {
	return s.varier.Vary(settings.Trial{Run: s.options.Run, Reading: s.options.Reading}, s.values[trial], wanted)
}

// decidesSource picks the settings that a source is made with.
func decidesSource(t settings.Target) bool { return !sweep.OfAccount(t) }

// decidesForecasts picks those that its forecasts are made with, before they are calibrated.
func decidesForecasts(t settings.Target) bool { return decidesSource(t) && t.Group != "Calibration" }

// sourceKey is equal for trials that have the same values of some settings.
func (s *search) sourceKey(trial int, wanted func(settings.Target) bool) (key string) {
	for i, target := range s.varier.Targets {
		if wanted(target) {
			key += strconv.Quote(s.values[trial][i])
		}
	}
	return key
}

// A resolution is what came of resolving the settings that some trials share.
type resolution struct {
	spec    spec
	reading settings.Reading
	// notes are about the bars, if they were read in this process.
	notes []string
	err   error
}

// readingKey is equal for trials that read the same bars from the files.
func (r *resolution) readingKey() string { return fmt.Sprintf("%#v %#v", r.reading, r.spec.Span) }

// rereadingKey names a swept setting that gives one series other bars, or is empty.
func (s *search) rereadingKey() string {
	for _, target := range s.varier.Targets {
		if target.Group == "Reading" && target.Key != "symbol" && target.Key != "timeframe" {
			return target.Key
		}
	}
	return ""
}

// resolve fills in the trials' resolutions. The bus and the store are a running system's, or nil. Settings that are
// refused fail their trials, and the sweep only if they leave it none.
func (s *search) resolve(ctx context.Context, b *bus.Bus, from store.Store, log io.Writer) error {
	byKey := map[string]*resolution{}
	for trial := range s.values {
		key := s.sourceKey(trial, decidesSource)
		if byKey[key] == nil {
			byKey[key] = &resolution{}
			byKey[key].err = s.resolveShared(ctx, trial, byKey[key], b, from, log)
		}
		s.resolutions = append(s.resolutions, byKey[key])
	}
	return s.checkResolutions(ctx)
}

func (s *search) checkResolutions(ctx context.Context) error {
	succeeded := func(r *resolution) bool { return r.err == nil }
	trains := func(r *resolution) bool { return succeeded(r) && r.spec.trains() }
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case !slices.ContainsFunc(s.resolutions, succeeded):
		return s.resolutions[0].err
	case s.options.Seeds > 1 && !slices.ContainsFunc(s.resolutions, trains):
		return errors.New("--seeds needs a network that trains")
	default:
		return nil
	}
}

func (s *search) resolveShared(
	ctx context.Context, trial int, into *resolution, b *bus.Bus, from store.Store, log io.Writer,
) error {
	shared, err := s.settingsOf(trial, decidesSource)
	if err != nil {
		return err
	}
	into.reading = shared.Reading
	plugin, err := findPlugin(ctx, b, &shared.Run, log)
	if err != nil {
		return err
	}
	s.keepPlugin(plugin, &shared.Run)
	into.spec, err = resolveSpec(ctx, from, shared.Run, barfile.Options{Reading: shared.Reading, S3: s.s3})
	if err != nil {
		return err
	}
	into.spec.plugin = plugin
	if b != nil {
		into.spec.pinPlugin()
	}
	return checkOutput(s.winnerOutput(1), into.spec)
}

// keepPlugin keeps one process for each command. Commands that differ only in their arguments have the same name, so
// each is numbered.
func (s *search) keepPlugin(p runPlugin, in *settings.Run) {
	if p.host == nil {
		return
	}
	at := slices.IndexFunc(s.plugins, func(kept runPlugin) bool { return kept.host.Command == p.host.Command })
	if at >= 0 {
		p.close()
	} else {
		at = len(s.plugins)
		s.plugins = append(s.plugins, p)
		if at > 0 {
			p.host.Name = fmt.Sprintf("%.56s-%d", p.host.Name, at+1)
		}
	}
	_, hash := settings.SplitHash(in.Plugin)
	in.Plugin = settings.WithHash(s.plugins[at].host.Name, hash)
}

// servePlugins lets the services on a bus call the plug-ins until the context ends.
func (s *search) servePlugins(ctx context.Context, b *bus.Bus) error {
	for _, p := range s.plugins {
		if err := p.serve(ctx, b); err != nil {
			return err
		}
	}
	return nil
}

func (s *search) close() {
	for _, p := range s.plugins {
		p.close()
	}
}

// specOf is a trial's resolved settings, with its own for the account.
func (s *search) specOf(trial int) (spec, error) {
	r := s.resolutions[trial].spec
	own, err := s.varier.Vary(settings.Trial{Run: r.Run}, s.values[trial], sweep.OfAccount)
	r.Run = own.Run
	return r, err
}
