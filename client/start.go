package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/shared/broker/brokers"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/policy/policies"
	"github.com/barcast/barcast/shared/schedule"
	"github.com/barcast/barcast/shared/settings"
)

// A Request asks for a run or a training.
type Request struct {
	// Name is the run's. Without one, a replay is named by its bars and settings, and a live run by its broker.
	Name string
	// Series are stored series such as EURUSD:H1, or files, which are ingested first.
	Series []string
	// Reading is how those files are read.
	Reading  settings.Reading
	Settings settings.Run
}

// NewRequest asks for some series with the default settings.
func NewRequest(series ...string) Request {
	return Request{
		Series:   series,
		Reading:  settings.Defaults[settings.Reading](),
		Settings: settings.Defaults[settings.Run](),
	}
}

// Train has a trainer fit one network to the series, and waits for it.
func (c *Client) Train(ctx context.Context, request Request) (bus.Job, error) {
	r, err := resolveSpec(ctx, c.store, request.Settings, c.reading(request.Reading))
	if err != nil {
		return bus.Job{}, err
	}
	if !r.trains() {
		return bus.Job{}, errors.New("train needs a network as --model, or a --checkpoint with --steps or --stages")
	}
	series, err := c.gather(ctx, request.Series, r, request.Reading)
	if err != nil {
		return bus.Job{}, err
	}
	r, err = c.resolveInputs(ctx, series, r)
	if err != nil {
		return bus.Job{}, err
	}
	meter := c.trainingMeter(r.Name)
	defer meter.close()
	return schedule.Train(ctx, c.bus, series, r.Run, meter.training)
}

// Start begins a replay, and returns once its networks are trained. With follow, it never ends, and goes on with bars
// as they are ingested. The same request finds the same run again.
func (c *Client) Start(ctx context.Context, request Request, follow bool) (bus.Run, error) {
	run, r, err := c.propose(ctx, request, follow, settings.Output{})
	if err != nil {
		return run, err
	}
	return c.start(ctx, run, r)
}

// Trade begins a live run. A network first trains on all the bars so far.
func (c *Client) Trade(ctx context.Context, request Request, access settings.Brokers) (bus.Run, error) {
	kind, err := brokers.Find(request.Settings.Broker)
	if err != nil {
		return bus.Run{}, err
	}
	request.Name = cmp.Or(request.Name, request.Settings.Broker)
	if _, err := c.bus.Find(ctx, request.Name); err == nil {
		return bus.Run{}, fmt.Errorf("there is already a run %s: choose another --name, or delete that one",
			request.Name)
	}
	run, r, err := c.propose(ctx, request, true, settings.Output{})
	if err != nil {
		return run, err
	}
	run.Live = true
	latest, err := latestClose(run)
	if err != nil {
		return run, err
	}
	if r.trains() && r.TrainUntil == 0 {
		r.TrainUntil = latest
	}
	if kind.Prepare != nil {
		access.Bridge = c.bus
		run.Settings = settings.Spec{Run: r.Run}
		if err := kind.Prepare(ctx, access, &run, policies.Table[r.Policy].Adds); err != nil {
			return run, err
		}
		r.Run = run.Settings.Run
	}
	return c.start(ctx, run, r)
}

// latestClose is when the last of a run's stored bars closed. It refuses a series that cannot go by the clock.
func latestClose(run bus.Run) (settings.Time, error) {
	var latest int64
	for _, history := range run.Series {
		if history.Zone == "" {
			return 0, fmt.Errorf("%s states no time zone, so nobody can tell whether a bar is late: "+
				"ingest it with --timezone", history.Series)
		}
		latest = max(latest, history.Closes(history.Last()))
	}
	return settings.Time(latest), nil
}

// propose checks a request's settings, and only then gathers its series.
func (c *Client) propose(
	ctx context.Context, request Request, follow bool, output settings.Output,
) (bus.Run, spec, error) {
	run := bus.Run{Name: request.Name, Follows: follow}
	r, err := c.resolveWithPlugin(ctx, request)
	if err != nil {
		return run, r, err
	}
	r.follows = follow
	if run.Name != "" {
		if err := bus.CheckName(run.Name); err != nil {
			return run, r, err
		}
	}
	if !follow {
		r.pinPlugin()
		if err := c.refuseEarlierPlugin(ctx, run.Name, r); err != nil {
			return run, r, err
		}
	}
	if follow && r.Until != 0 {
		return run, r, errors.New("a run that follows never ends, so it cannot have --until")
	}
	if err := checkOutput(output, r); err != nil {
		return run, r, err
	}
	run.Series, err = c.gather(ctx, request.Series, r, request.Reading)
	return run, r, err
}

// start submits a run, and gives it as it has started.
func (c *Client) start(ctx context.Context, run bus.Run, r spec) (bus.Run, error) {
	r, err := c.prepare(ctx, run, r)
	if err != nil {
		return run, err
	}
	return c.startPrepared(ctx, run, r)
}

// startPrepared is start for a run that has been checked, and whose inputs are resolved.
func (c *Client) startPrepared(ctx context.Context, run bus.Run, r spec) (bus.Run, error) {
	run, err := c.submit(ctx, run, r)
	if err != nil {
		return run, err
	}
	return c.awaitStart(ctx, run)
}

// prepare checks a run, and resolves what depends on its bars. None of that depends on the seed.
func (c *Client) prepare(ctx context.Context, run bus.Run, r spec) (spec, error) {
	if err := r.validate(run); err != nil {
		return r, fault.Permanent(err)
	}
	return c.resolveInputs(ctx, run.Series, r)
}

// specify gives a run its prepared settings.
func (r spec) specify(run bus.Run) bus.Run {
	run.Settings = settings.Spec{Run: r.Run}
	if policies.NeedsAgent(r.Policy) {
		run.Latent = graph.Count(r.network.Latent())
	}
	return run
}

// submit hands a prepared run to the services. A replay that trains is planned, and goes on without its client.
// A run that follows is trained from here, so that one which is interrupted never starts to trade unattended.
func (c *Client) submit(ctx context.Context, run bus.Run, r spec) (_ bus.Run, err error) {
	run = r.specify(run)
	if r.trains() && !run.Follows {
		return c.plan(ctx, run)
	}
	if r.trains() {
		meter := c.trainingMeter(r.Name)
		run, err = schedule.TrainFirst(ctx, c.bus, run, meter.training)
		meter.close()
		if err != nil {
			return run, err
		}
	}
	if err := c.warnOfUnproven(ctx, run); err != nil {
		return run, err
	}
	if run.Live {
		run.Settings.TradeFrom = max(r.TradeFrom, settings.Time(time.Now().Unix()))
	}
	run, err = run.Named("replay")
	if err != nil {
		return run, err
	}
	if r.Remote() {
		if err := c.bus.Reserve(ctx, run); err != nil {
			return run, err
		}
	}
	return run, c.bus.Start(ctx, run)
}

func (c *Client) plan(ctx context.Context, run bus.Run) (bus.Run, error) {
	if _, err := schedule.LaterTrainings(run); err != nil {
		return run, err
	}
	run, err := run.Named("replay")
	if err != nil {
		return run, err
	}
	if err := c.bus.Plan(ctx, run); err != nil {
		return run, err
	}
	return c.bus.Find(ctx, run.Name)
}

// awaitStart waits until the scheduler has started a run, if it is planned.
func (c *Client) awaitStart(ctx context.Context, run bus.Run) (bus.Run, error) {
	if !run.Planned {
		return run, nil
	}
	meter := c.trainingMeter(run.Settings.Name)
	defer meter.close()
	_, err := c.bus.Await(ctx, run.Name, []string{run.ScheduleKey()}, func(status bus.Status) {
		meter.trouble(status)
		var training schedule.Training
		if status.Key == run.ScheduleKey() && json.Unmarshal(status.Detail, &training) == nil {
			meter.training(status.Count, status.Total, training)
		}
	})
	if err != nil {
		return run, err
	}
	return c.bus.Find(ctx, run.Name)
}
