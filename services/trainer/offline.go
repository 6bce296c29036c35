package trainer

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/network"
)

const (
	// roundSteps is the most steps whose lessons are drawn together, with the weights from before the first.
	roundSteps = 20
	// headsPace is the rate of an encoder that only its heads train, beside the agent's.
	headsPace = 0.2
	// oracleShare of the critics' trials are the oracle's. It is small, since those always win, and a critic
	// that sees many learns to prize whatever looks like them.
	oracleShare = 0.05
)

// offline is the second stage. Streams walk the fitted bars, each with a sampled account or a stored step's.
// The host works out what actions earn there, and the device learns from that.
type offline struct {
	*practice
	examiner examiner
	// The observer gives the actor its latents. heads is the encoder's own step, where only that trains it.
	step, observer, heads backend.Program
	actor                 *agent.Actor
	start                 weights

	route   backend.Data
	stored  map[int32][]agent.Step
	oracles []atomic.Pointer[network.Action]
	unit    float64
	rows    []float32
}

func (p *practice) newOffline(k *kit, start weights, stored map[int32][]agent.Step) *offline {
	o := &offline{practice: p, start: start, stored: stored, oracles: make([]atomic.Pointer[network.Action], p.table.Rows())}
	positions := p.fitted
	if p.AgentWindow > 0 {
		positions = slices.DeleteFunc(slices.Clone(positions), func(row int32) bool {
			m, at := p.find(row)
			return m.Bars[at].Time < p.seenUntil-int64(p.AgentWindow)
		})
	}
	if len(positions) < minSamples {
		k.err = fault.Permanent(errors.New("--agent-window leaves too few bars before the validation span"))
		return o
	}
	if stored != nil {
		positions = slices.Sorted(maps.Keys(stored))
	}
	o.route, o.unit = p.walk(positions, p.Batch), o.typicalReward()
	o.step = k.learning(p.networks.Offline(p.DropInputs), backend.Config{
		Batch: p.Batch, Seed: p.Seed, Rounded: p.Rounded(), Optimiser: network.Optimiser(p.OfflineRate),
	}, start)
	o.observer, o.actor = k.compile(p.spec.Inference(true), backend.Config{Batch: p.Batch}), p.newActor(k, roundSteps*p.Batch)
	k.load(o.observer, o.route)
	if t := p.Training; p.spec.Coupling() == network.HeadsOnly {
		t.LearningRate = headsPace * p.OfflineRate
		o.heads = compileStep(k, p.dataset, t, start)
	}
	o.examiner = p.newExaminer(k)
	return o
}

func (o *offline) oracle(row int32) network.Action {
	if o.oracles[row].Load() == nil {
		m, at := o.find(row)
		o.oracles[row].Store(new(m.Blinded(m.Oracle(at), at)))
	}
	return *o.oracles[row].Load()
}

// typicalReward is half the root mean square of the oracle's, so that values are of order one on any scale.
func (o *offline) typicalReward() float64 {
	const samples = 256
	squares := 0.0
	for i := range samples {
		row := o.fitted[i*len(o.fitted)/samples]
		m, at := o.find(row)
		squares += math.Pow(m.Flat(at).Reward(o.oracle(row)), 2)
	}
	return cmp.Or(math.Sqrt(squares/samples)/2, 1)
}

func (o *offline) programs() []backend.Program {
	if o.heads != nil {
		return []backend.Program{o.step, o.observer, o.heads}
	}
	return []backend.Program{o.step, o.observer}
}

func (o *offline) weights() (weights, error) {
	all, err := backend.GetWeights(o.step)
	var encoder weights
	if err == nil && o.heads != nil {
		encoder, err = backend.GetWeights(o.heads)
	}
	return merged(o.start, all, encoder), err
}

func (o *offline) score(w weights) (float64, error) { return o.examiner.score(w) }

// A draw is one sample of a round.
type draw struct {
	network.Lesson
	row     int32
	random  *rand.Rand
	episode *agent.Episode // nil for a stored step
}

func (o *offline) advance(first, _, most int) ([]float64, error) {
	steps := min(roundSteps, most)
	w, err := o.weights()
	if err != nil {
		return nil, err
	}
	// The step has a frozen copy of the return head, for the outlook.
	for _, p := range []backend.Program{o.observer, o.actor, o.step} {
		if err := backend.SetWeights(p, w); err != nil {
			return nil, err
		}
	}
	outputs, err := o.observer.Run(first, steps)
	if err != nil {
		return nil, err
	}
	draws := make([]draw, steps*o.Batch)
	inParallel(len(draws), func(i int) { draws[i] = o.draw(first+i/o.Batch, i%o.Batch) })
	if o.stored == nil {
		for i := range draws {
			o.actor.Ask(draws[i].Account, latent(o.observer, outputs, i))
		}
		actions, err := o.actor.Answer()
		if err != nil {
			return nil, err
		}
		inParallel(len(draws), func(i int) { o.try(&draws[i], actions[i]) })
	}

	data := backend.Data{Rows: o.rows[:0], Positions: make([]int32, len(draws)), Stride: steps}
	for i := range draws {
		data.Rows = o.networks.AppendLesson(data.Rows, &draws[i].Lesson, o.table, int(draws[i].row), latent(o.observer, outputs, i))
		data.Positions[(i%o.Batch*steps+first+i/o.Batch)%len(draws)] = int32(i)
	}
	o.rows = data.Rows
	if err = o.step.Load(data); err == nil && o.heads != nil {
		_, err = o.heads.Run(first, steps)
	}
	if err != nil {
		return nil, err
	}
	return descend(o.step, first, steps)
}

// draw gives a sample its account and the action to imitate. A stored step brings the critics' trials too.
func (o *offline) draw(step, stream int) draw {
	d := draw{row: o.route.At(stream, step), random: rand.New(rand.NewPCG(uint64(o.Seed)<<32|uint64(stream), uint64(step)))}
	d.Shown = o.oracle(d.row)
	if stored := o.stored[d.row]; stored != nil {
		s := &stored[d.random.IntN(len(stored))]
		trial := network.Trial{Action: s.Action, Value: o.value(s.Reward, o.unit)}
		if d.Account, d.Trials = s.Account, [2]network.Trial{trial, trial}; s.Shown {
			d.Shown = s.Action
		}
	} else {
		m, at := o.find(d.row)
		d.episode = m.Sampled(at, d.random)
		d.Account = d.episode.Observe()
	}
	agent.Undate(&d.Account, d.random)
	d.Weight = agent.Telling(d.Shown)
	return d
}

// try gives each critic an action and its reward: the actor's with noise, or now and then the oracle's.
func (o *offline) try(d *draw, action network.Action) {
	for i := range d.Trials {
		tried := agent.Explore(action, o.Exploration, d.random)
		if d.random.Float64() < oracleShare {
			tried = d.Shown
		}
		d.Trials[i] = network.Trial{Action: tried, Value: o.value(d.episode.Reward(tried), o.unit)}
	}
}

func inParallel(count int, do func(i int)) {
	var group sync.WaitGroup
	parts := runtime.GOMAXPROCS(0)
	for part := range parts {
		group.Go(func() {
			for i := part * count / parts; i < (part+1)*count/parts; i++ {
				do(i)
			}
		})
	}
	group.Wait()
}
