package schedule

import (
	"context"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/sweep"
)

// A feeder is a training whose job is never queued. So it makes the features of the bars up to its cut-off, and they
// all stay on the bus, where any number of trainings or replays may read them.

// mostFedBars bounds the features that are kept for replays, and those for later trainings, to about a gigabyte each.
// Those of more bars are not shared.
const mostFedBars = 5_000_000

// feederOf gives the feeder of a run's features up to a time. Its name comes from the settings that decide those.
func (s *sweeper) feederOf(run bus.Run, until settings.Time) (bus.Run, error) {
	from := run.Settings
	feeder := bus.Run{Series: run.Series, Trains: true, PartOf: s.run.Name}
	feeder.Settings.Run = settings.Run{Extra: from.Extra, Flow: from.Flow}
	feeder.Settings.TrainUntil = until
	feeder.Settings.HideInputs = from.HideInputs
	if len(from.Sources) > 0 {
		feeder.Settings.Horizons = from.Horizons // A calendar is summed over them.
	}
	prefix := s.helperPrefix() + "-plain"
	if forecast.Describe(from.Model, 0).ReadsInputs {
		prefix = s.helperPrefix() + "-inputs"
	}
	feeder, err := feeder.Named(prefix)
	feeder.Settings.Name = from.Name
	feeder.Settings.Horizons = from.Horizons
	return feeder, err
}

// replayFeeder has all the run's bars.
func (s *sweeper) replayFeeder(run bus.Run) (bus.Run, error) {
	until := lastClose(run.Series[0])
	for _, history := range run.Series {
		until = max(until, lastClose(history))
	}
	return s.feederOf(run, until)
}

func (s *sweeper) countReaders() error {
	s.readers = map[string]int{}
	for place, source := range s.plan.Sources {
		if source.Forecaster != place || source.Run.Bars() > mostFedBars {
			continue
		}
		feeder, err := s.replayFeeder(source.Run)
		if err != nil {
			return err
		}
		s.readers[feeder.Name]++
	}
	return nil
}

// laterBars bounds what the feeders of a plan's later trainings would keep. There is one for each cut-off.
func laterBars(plan *sweep.Plan) (bars int) {
	counted := map[settings.Time]bool{}
	for _, source := range plan.Sources {
		later, _ := LaterTrainings(source.Run) // Too many fail their trials.
		for _, job := range later {
			if !counted[job.TrainUntil] {
				bars += source.Run.Bars()
			}
			counted[job.TrainUntil] = true
		}
	}
	return bars
}

// startFeeder does nothing if the feeder is there already.
func (s *sweeper) startFeeder(ctx context.Context, feeder bus.Run) error {
	s.feeders.Lock()
	defer s.feeders.Unlock()
	_, revision, err := s.Bus.Runs.Get(ctx, feeder.Name)
	if err != nil || revision != 0 {
		return err
	}
	return s.Bus.Start(ctx, feeder)
}

// feedTraining starts the feeder of a training, and names it.
func (s *sweeper) feedTraining(ctx context.Context, job bus.Run) (name string, _ error) {
	feeder, err := s.feederOf(job, job.Settings.TrainUntil)
	if err != nil {
		return "", err
	}
	return feeder.Name, s.startFeeder(ctx, feeder)
}

// feedReplay has the features of a replay made, and names their feeder. It names none if no other replay needs them.
func (s *sweeper) feedReplay(ctx context.Context, run bus.Run) (name string, _ error) {
	feeder, err := s.replayFeeder(run)
	if err != nil || s.readers[feeder.Name] < 2 {
		return "", err
	}
	if err := s.startFeeder(ctx, feeder); err != nil {
		return "", err
	}
	_, err = s.Bus.Await(ctx, feeder.Name, bus.Keys(feeder.Topics()), s.noteTrouble)
	return feeder.Name, err
}
