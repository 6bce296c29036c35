package trainer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"sync"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/metrics"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/prefetch"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// A trainingJob is one attempt at a job.
type trainingJob struct {
	service *Service
	run     bus.Run
	// data has the first of the groups of series. Only a very large training has more than one (corpus.go).
	data   *dataset
	groups [][]archive.History
	// given is the checkpoint that the job starts from, and latest is the one that its next stage starts from. Both
	// are nil in a job that starts from random weights, until its first stage is done.
	given, latest *checkpoint.Checkpoint

	// The job reports its status, and the step of the current stage, to progress. The loops of an ensemble take turns
	// at that.
	reporting   sync.Mutex
	progress    *runner.Progress
	status      bus.Job
	step, steps int
	// device is the current stage's.
	device backend.Device
}

// A stage is one part of a job.
type stage struct {
	run func(*trainingJob, context.Context, *programSet) error
	// samples is how many it can work on side by side. That decides whether a GPU is worth using.
	samples int
}

const manySamples = math.MaxInt

var stages = map[string]stage{
	settings.Encoder: {(*trainingJob).trainEncoder, manySamples},
	settings.Offline: {(*trainingJob).trainOffline, manySamples},
	settings.Online:  {(*trainingJob).trainOnline, 1},
	settings.Collect: {(*trainingJob).collectRollouts, 1},
}

func (j *trainingJob) train(ctx context.Context) error {
	s := j.run.Settings.Run
	if err := j.startFrom(ctx, s.Checkpoint); err != nil {
		return err
	}
	j.given = j.latest
	spec, err := j.network()
	if err != nil {
		return fault.Permanent(err)
	}
	j.data = j.newDataset(spec)
	defer j.data.release()
	if j.run.Trial != nil {
		j.data.until = int64(j.run.Trial.From)
	}
	if err := j.groupSeries(ctx, groupBytes/(4*spec.BarWidth())); err != nil {
		return err
	}
	if spec.Recipe == network.Quantiles {
		j.data.coming = spec.NewComingFit()
	}
	// The features are read in the background, while the device opens and the encoder's step compiles.
	j.data.wait = prefetch.Start(func() error {
		if err := j.readSeries(ctx, j.data, j.groups[0]); err != nil {
			return err
		}
		return j.data.split()
	})
	err = j.runStages(ctx)
	// However the job ends, the run's streams may then be dropped, so their writers must have finished.
	readErr := j.data.wait()
	if err != nil {
		return err
	}
	return readErr
}

// network is the given checkpoint's, or else the one that the settings describe.
func (j *trainingJob) network() (network.Spec, error) {
	if j.given != nil {
		return j.given.Network, nil
	}
	s := j.run.Settings.Run
	spec, err := network.Configure(s.Model, s.Channels())
	if err != nil || !s.Joint {
		return spec, err
	}
	var nodes []market.Series
	for _, history := range j.run.Series {
		nodes = append(nodes, history.Series)
	}
	return spec.Over(nodes)
}

func (j *trainingJob) newDataset(spec network.Spec) *dataset {
	d := newDataset(spec)
	d.forecastsOnly = !j.run.Settings.NeedsAgent()
	return d
}

func (j *trainingJob) runStages(ctx context.Context) error {
	s := j.run.Settings.Run
	if s.Has(settings.Offline) {
		if err := checkOfflineMemory(j.data.spec, s); err != nil {
			return err
		}
	}
	for _, name := range s.Stages {
		if err := j.runStage(ctx, name); err != nil {
			return err
		}
	}
	if j.run.Trial != nil {
		if err := j.runTrial(ctx); err != nil {
			return err
		}
	}
	return runner.Report(j.progress, int64(j.steps), int64(j.steps), j.status)
}

// startFrom makes a stored checkpoint the latest. The empty id names none.
func (j *trainingJob) startFrom(ctx context.Context, id string) (err error) {
	j.status.Checkpoint = id
	if id != "" {
		j.latest, err = checkpoint.Load(ctx, j.service.Store, checkpoint.Folder(id))
	}
	return err
}

// runStage does a stage and records its result, or takes the result that an earlier attempt has recorded.
func (j *trainingJob) runStage(ctx context.Context, name string) error {
	doneKey := path.Join(runner.JobFolder(j.run), name+".done")
	done, err := store.GetSealed[bus.Job](ctx, j.service.Store, doneKey)
	if err == nil {
		j.status = done
		return j.startFrom(ctx, done.Checkpoint)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	stage, known := stages[name]
	if !known {
		return fault.Permanent(fmt.Errorf("there is no stage %q", name))
	}
	j.device, err = j.service.Device(stage.samples)
	if err != nil {
		return err
	}
	programs := newProgramSet(ctx, j.device)
	defer programs.close()
	j.status.Stage = name
	if err := stage.run(j, ctx, programs); err != nil {
		return err
	}
	return store.PutSealed(ctx, j.service.Store, doneKey, &j.status)
}

// report publishes how far the current stage has come.
func (j *trainingJob) report(step, steps int) error {
	if j.step > 0 && step > j.step { // A stage's first report may count steps from before a restart.
		metrics.Steps.WithLabelValues(j.status.Stage).Add(float64(step - j.step))
	}
	j.step = step
	j.steps = steps
	j.status.Device = j.device.Name()
	return runner.Report(j.progress, int64(step), int64(steps), j.status)
}

// runLoop gives a loop its place in the store and its reports, and runs it.
func (j *trainingJob) runLoop(ctx context.Context, l *loop) error {
	l.store = j.service.Store
	l.key = path.Join(runner.JobFolder(j.run), j.status.Stage+l.keySuffix)
	l.report = func(step int, best checkpoint.Score) error {
		j.reporting.Lock()
		defer j.reporting.Unlock()
		j.status.Best = bus.Score(l.named(best))
		j.status.Curve = nil
		for _, score := range l.state.Curve {
			j.status.Curve = append(j.status.Curve, bus.Score(l.named(score)))
		}
		return j.report(step, l.steps)
	}
	return l.run(ctx)
}

// storeCheckpoint stores a stage's result, and makes it the latest. It counts as having seen all that the checkpoints
// before it saw, so that no forecast from those bars is ever reported.
func (j *trainingJob) storeCheckpoint(ctx context.Context, m checkpoint.Manifest, w weights, alsoSeen int64) error {
	spans, seenUntil := j.seen()
	m.Series = spans
	m.ValidFrom = settings.Time(j.data.validFrom)
	m.SeenUntil = settings.Time(max(seenUntil, alsoSeen))
	for _, parent := range []*checkpoint.Checkpoint{j.given, j.latest} {
		if parent != nil {
			m.Parent = parent.ID
			m.ValidFrom = max(m.ValidFrom, parent.ValidFrom)
			m.SeenUntil = max(m.SeenUntil, parent.SeenUntil)
		}
	}
	j.latest = &checkpoint.Checkpoint{Manifest: m, Weights: w}
	if err := j.latest.Seal(); err != nil {
		return err
	}
	j.status.Checkpoint = j.latest.ID
	return j.latest.Save(ctx, j.service.Store, checkpoint.Folder(j.latest.ID))
}
