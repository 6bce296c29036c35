package trainer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"

	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/ahead"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/metrics"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

// course is a job. It takes its stages in turn, each from the checkpoint that the one before has stored.
type course struct {
	host *runner.Host
	run  bus.Run
	// folder holds the result of each stage that is done, and the progress of the current one.
	folder      string
	progress    *runner.Progress
	job         bus.Job
	step, steps int // of the current stage
	data        *dataset
	// given is the checkpoint that the job starts from, and latest the one that the next stage does. Either may be nil.
	given, latest *checkpoint.Checkpoint
}

func (c *course) take(ctx context.Context, progress *runner.Progress) (err error) {
	s := c.run.Settings
	spec, err := network.Named(s.Name, s.Size, s.Horizons)
	if err != nil {
		return fault.Permanent(err)
	}
	if c.data, c.progress = newDataset(spec), progress; c.run.Trial != nil {
		c.data.until = int64(c.run.Trial.From)
	}
	// The device opens, and the encoder's step compiles, while the features arrive.
	c.data.filled = ahead.Start(func() error { return c.gather(ctx, c.data) })
	defer func() { err = cmp.Or(c.data.filled(), err) }()
	if err := c.adopt(ctx, s.Checkpoint); err != nil {
		return err
	}
	c.given = c.latest
	for _, stage := range s.Stages {
		if err := c.stage(ctx, stage); err != nil {
			return err
		}
	}
	if c.run.Trial != nil {
		if err := c.trial(ctx); err != nil {
			return err
		}
	}
	return runner.Report(progress, int64(c.steps), int64(c.steps), c.job)
}

// gather reads the run's features from the bus. It first waits for their writers to finish, since the
// streams go when the job ends.
func (c *course) gather(ctx context.Context, data *dataset) error {
	b, run := c.host.Bus, c.run
	if _, err := b.Await(ctx, run.Name, bus.Keys(run.Topics()), func(bus.Status) {}); err != nil {
		return err
	}
	if s := run.Settings; s.TrainWindow > 0 {
		data.from = min(int64(s.TrainUntil), c.data.until) - int64(s.TrainWindow)
	}
	for _, history := range run.Series {
		data.begin(history.Listing)
		for rows, err := range bus.Read(ctx, b, run.Topic(bus.Features, history.Series), wire.Features(run.Model()), bus.Cursor{}, 0) {
			if err != nil {
				return fmt.Errorf("reading features: %w", err)
			}
			data.add(rows)
		}
	}
	return data.split()
}

func (c *course) adopt(ctx context.Context, id string) (err error) {
	if c.job.Checkpoint = id; id != "" {
		c.latest, err = checkpoint.Load(ctx, c.host.Store, checkpoint.Folder(id))
	}
	return err
}

func (c *course) report(step, steps int) error {
	if c.step > 0 && step > c.step { // a stage's first report may count steps from before a restart
		metrics.Steps.WithLabelValues(c.job.Stage).Add(float64(step - c.step))
	}
	c.step, c.steps = step, steps
	return runner.Report(c.progress, int64(step), int64(steps), c.job)
}

// newKit opens the device for work on some number of samples at a time.
func (c *course) newKit(samples int) *kit {
	k := &kit{}
	k.device, k.err = c.host.Device(samples)
	return k
}

// stage does one, unless an earlier attempt has.
func (c *course) stage(ctx context.Context, name string) error {
	key := path.Join(c.folder, name+".done")
	done, err := store.GetSealed[bus.Job](ctx, c.host.Store, key)
	if err == nil {
		c.job = done
		return c.adopt(ctx, done.Checkpoint)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	stage, known := map[string]struct {
		do      func(context.Context, *kit) error
		samples int
	}{
		settings.Encoder: {c.encoder, math.MaxInt}, settings.Offline: {c.offline, math.MaxInt}, settings.Online: {c.online, 1}, settings.Collect: {c.collect, 1},
	}[name]
	if !known {
		return fault.Permanent(fmt.Errorf("there is no stage %q", name))
	}
	k := c.newKit(stage.samples)
	if k.err != nil || name != settings.Encoder && !k.await(c.data) {
		return k.err
	}
	defer k.close()
	c.job.Stage, c.job.Device = name, k.device.Name()
	if err := stage.do(ctx, k); err != nil {
		return err
	}
	return store.PutSealed(ctx, c.host.Store, key, &c.job)
}

func (c *course) loop(ctx context.Context, k *kit, l loop) (progress, error) {
	if k.err != nil {
		return progress{}, k.err
	}
	l.store, l.key = c.host.Store, path.Join(c.folder, c.job.Stage)
	l.report = func(step int, best checkpoint.Score) error {
		c.job.Best = best
		return c.report(step, l.steps)
	}
	err := l.run(ctx)
	return l.progress, err
}

// keep stores a stage's result. What its parent saw, it has seen.
func (c *course) keep(ctx context.Context, m checkpoint.Manifest, w weights) error {
	m.Series, m.ValidFrom, m.SeenUntil = c.data.spans, settings.Time(c.data.validFrom), max(m.SeenUntil, settings.Time(c.data.seenUntil))
	for _, parent := range []*checkpoint.Checkpoint{c.given, c.latest} {
		if parent != nil {
			m.Parent, m.ValidFrom, m.SeenUntil = parent.ID, max(m.ValidFrom, parent.ValidFrom), max(m.SeenUntil, parent.SeenUntil)
		}
	}
	c.latest = &checkpoint.Checkpoint{Manifest: m, Weights: w}
	if err := c.latest.Seal(); err != nil {
		return err
	}
	c.job.Checkpoint = c.latest.ID
	return c.latest.Save(ctx, c.host.Store, checkpoint.Folder(c.latest.ID))
}

func (c *course) encoder(ctx context.Context, k *kit) error {
	s := c.run.Settings
	var start weights
	if c.latest != nil {
		start = c.latest.Weights
	}
	result, err := c.loop(ctx, k, loop{learner: newEncoder(k, c.data, s.Training, start), steps: s.Steps, trained: start != nil, rate: "learning-rate"})
	if err != nil {
		return err
	}
	return c.keep(ctx, checkpoint.Manifest{
		Model: s.Name, Network: c.data.spec, Training: s.Training, Device: c.job.Device, Best: result.Best, Curve: result.Curve,
	}, result.Weights)
}

func (c *course) offline(ctx context.Context, k *kit) error {
	s, m, start := c.run.Settings, c.latest.Manifest, c.latest.Weights
	decider, err := network.NewDecider(s.AgentSize)
	if err != nil {
		return fault.Permanent(err)
	}
	m.Agent = &checkpoint.Agent{Decider: decider, Settings: s.Agent, Seed: s.Seed}
	p, err := newPractice(c.data, s, m.Networks())
	if err != nil {
		return err
	}
	stored, seenUntil, err := p.recall(ctx, c.host.Store)
	if err != nil {
		return err
	}
	trained := c.given != nil && c.given.Agent != nil
	if trained {
		start = merged(c.given.Weights, start)
	}
	o := p.newOffline(k, start, stored)
	result, err := c.loop(ctx, k, loop{learner: o, steps: s.OfflineSteps, trained: trained, rate: "offline-rate"})
	if err != nil {
		return err
	}
	m.Agent.Unit, m.Agent.Best, m.Agent.Curve, m.SeenUntil = o.unit, result.Best, result.Curve, settings.Time(seenUntil)
	return c.keep(ctx, m, result.Weights)
}

func (c *course) online(ctx context.Context, k *kit) error {
	m, trained := c.latest.Manifest, *c.latest.Agent
	p, err := newPractice(c.data, c.run.Settings, m.Networks())
	if err != nil {
		return err
	}
	w, curve, err := p.tune(ctx, k, c.latest.Weights, trained.Unit, c.report)
	if err != nil {
		return err
	}
	trained.Online, trained.Settings.OnlineSteps, trained.Settings.OnlineRate, m.Agent = curve, p.OnlineSteps, p.OnlineRate, &trained
	return c.keep(ctx, m, w)
}

func (c *course) collect(ctx context.Context, k *kit) error {
	p, err := newPractice(c.data, c.run.Settings, c.latest.Networks())
	if err != nil {
		return err
	}
	steps, err := p.collect(ctx, k, c.latest.Weights, int64(c.latest.SeenUntil), c.report)
	if err != nil {
		return err
	}
	id, data, err := agent.Rollouts.Encode(steps)
	if err != nil {
		return err
	}
	c.job.Rollouts = id
	return c.host.Store.Put(ctx, agent.Key(id), data)
}
