package trainer

import (
	"context"

	"github.com/barcast/barcast/kernels/backend"
	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/settings"
)

const (
	// roundSteps is the most steps in a round. The samples of a round are all drawn with the weights from its start.
	roundSteps = 20
	// headsRateShare is the rate of an encoder that only its heads train, as a share of the agent's.
	headsRateShare = 0.2
)

// trainOffline is the offline stage. It trains the agent of the job's given checkpoint further, or else a new one.
func (j *trainingJob) trainOffline(ctx context.Context, programs *programSet) error {
	s := j.run.Settings.Run
	manifest := j.latest.Manifest
	var err error
	manifest.Agent, err = describeAgent(s)
	if err != nil {
		return err
	}
	parent := j.parentAgent()
	if parent != nil {
		manifest.Agent.Decider = parent.Agent.Decider
	}
	env, err := newEnvironment(j.data, s, manifest.Networks())
	if err != nil {
		return err
	}
	stored, err := env.loadTrajectories(ctx, j.service.Store)
	if err != nil {
		return err
	}
	start := j.latest.Weights
	if parent != nil {
		start = merged(parent.Weights, start) // An encoder stage in between has left the agent's weights out.
	}
	learner, err := newOfflineLearner(programs, env, start, stored.steps)
	if err != nil {
		return err
	}
	l := &loop{learner: learner, steps: s.OfflineSteps, rateFlag: "offline-rate"}
	learntUntil := settings.Time(j.data.validFrom)
	// A parent has an unfair start on the bars that it has learnt. Where too few others are left to score it on, it
	// does not compete, and its child can be no better proven than it was.
	provable := true
	if parent != nil {
		learner.sampler.rewardUnit = parent.Agent.Unit // Its critics' values are in this unit.
		learntUntil = max(learntUntil, parent.AgentLearntUntil())
		l.scoresStart = learner.evaluator.leaveOutBefore(int64(learntUntil))
		provable = l.scoresStart || parent.Agent.BeatsFlat()
	}
	if err := j.runLoop(ctx, l); err != nil {
		return err
	}
	proof, err := learner.evaluator.prove(l.state.Weights, int64(j.latest.ValidFrom))
	if err != nil {
		return err
	}
	proof.Beaten = proof.Beaten && provable
	proof.LearntUntil = learntUntil
	manifest.Agent.Proof = &proof
	manifest.Agent.Unit = learner.sampler.rewardUnit
	manifest.Agent.Best = l.state.Best
	manifest.Agent.Curve = l.state.Curve
	return j.storeCheckpoint(ctx, manifest, l.state.Weights, stored.seenUntil)
}

// parentAgent is the checkpoint whose agent the job goes on with, or nil.
func (j *trainingJob) parentAgent() *checkpoint.Checkpoint {
	if j.given == nil || j.given.Agent == nil {
		return nil
	}
	return j.given
}

// describeAgent describes a new agent. One whose sizes are shares of equity has no use for the account's own size.
func describeAgent(s settings.Run) (*checkpoint.Agent, error) {
	decider, err := network.NewDecider(s.AgentSize)
	decider.PositionOnly = !agent.NewScale(s.Agent, s.Limits).Fixed
	return &checkpoint.Agent{Decider: decider, Settings: s.Agent, Seed: s.Seed}, fault.Permanent(err)
}

// checkOfflineMemory refuses a job at its start if the host could not hold its offline stage, so that the encoder is
// not trained in vain.
func checkOfflineMemory(spec network.Spec, s settings.Run) error {
	described, err := describeAgent(s)
	if err != nil {
		return err
	}
	networks := checkpoint.Manifest{Network: spec, Agent: described}.Networks()
	step := networks.Offline(s.DropInputs)
	host := memory.Host()
	return memory.Within(weightBytes(step)+roundBytes(step, spec, s.Batch), host.Size, host.Name)
}

// roundBytes is the host's memory for the samples of one round.
func roundBytes(step plan.Source, spec network.Spec, batch int) int {
	const accountBytes = 1 << 10
	// A latent is among the encoder's outputs, and in the actor's rows, which are copied as they grow.
	values := step.Graph.RowWidth + 3*graph.Count(spec.Latent()) + spec.Reach()*market.BarValues
	return roundSteps * batch * (4*values + accountBytes)
}

// offlineLearner is an agent in its offline stage, which goes in rounds. In each, the encoder gives the latents of the
// next bars, the sampler makes samples of them on the host, and the device then takes its steps on those samples.
type offlineLearner struct {
	env       *environment
	sampler   *sampler
	evaluator *evaluator
	// start is the weights that the stage began with. Those that none of its programs has are kept from there.
	start weights

	// step trains the agent, and also the encoder if their coupling is network.Joint.
	step backend.Program
	// encoder is a forward pass that gives the latents.
	encoder backend.Program
	// headsStep is the encoder's own training step if the coupling is network.HeadsOnly, and otherwise nil.
	headsStep backend.Program
	// rows is the space for a round's samples.
	rows []float32
}

func newOfflineLearner(
	programs *programSet, env *environment, start weights, stored storedSteps,
) (_ *offlineLearner, err error) {
	s := env.settings
	spec := env.data.spec
	source := env.networks.Offline(s.DropInputs)
	if err := programs.reserve(roundBytes(source, spec, s.Batch)); err != nil {
		return nil, err
	}
	o := &offlineLearner{env: env, start: start}
	o.sampler, err = newSampler(programs, env, stored)
	if err != nil {
		return nil, err
	}
	o.step, err = programs.compileTraining(source, stepConfig(s.Training, s.OfflineRate), start)
	if err != nil {
		return nil, err
	}
	o.encoder, err = programs.Compile(spec.Inference(true), backend.Config{Batch: s.Batch})
	if err != nil {
		return nil, err
	}
	if err := o.encoder.Load(o.sampler.route); err != nil {
		return nil, err
	}
	if spec.Coupling() == network.HeadsOnly {
		slower := s.Training
		slower.LearningRate = headsRateShare * s.OfflineRate
		o.headsStep, err = compileEncoderStep(programs, env.data, slower, start)
		if err != nil {
			return nil, err
		}
	}
	o.rows = make([]float32, 0, roundSteps*s.Batch*source.Graph.RowWidth)
	o.evaluator, err = newEvaluator(programs, env)
	return o, err
}

func (o *offlineLearner) programs() []backend.Program {
	if o.headsStep != nil {
		return []backend.Program{o.step, o.encoder, o.headsStep}
	}
	return []backend.Program{o.step, o.encoder}
}

func (o *offlineLearner) weights() (weights, error) {
	agentWeights, err := backend.GetWeights(o.step)
	if err != nil || o.headsStep == nil {
		return merged(o.start, agentWeights), err
	}
	encoderWeights, err := backend.GetWeights(o.headsStep)
	return merged(o.start, agentWeights, encoderWeights), err
}

func (o *offlineLearner) score(w weights) (float64, error) { return o.evaluator.score(w) }

// advance takes one round. Its length decides which weights draw each sample, so it does not follow the burst.
func (o *offlineLearner) advance(first, _, most int) ([]float64, error) {
	steps := min(roundSteps, most)
	if err := o.shareWeights(); err != nil {
		return nil, err
	}
	outputs, err := o.encoder.Run(first, steps)
	if err != nil {
		return nil, err
	}
	latent := func(sample int) []float32 { return latentOf(o.encoder, outputs, sample) }
	samples, err := o.sampler.drawRound(first, steps, latent)
	if err != nil {
		return nil, err
	}
	if err := o.step.Load(o.layOut(samples, first, latent)); err != nil {
		return nil, err
	}
	if o.headsStep != nil {
		if _, err := o.headsStep.Run(first, steps); err != nil {
			return nil, err
		}
	}
	return descend(o.step, first, steps)
}

// shareWeights gives the latest weights to every program that only reads them. The step is among those, since it has
// a frozen copy of the return head.
func (o *offlineLearner) shareWeights() error {
	w, err := o.weights()
	if err != nil {
		return err
	}
	for _, program := range []backend.Program{o.encoder, o.sampler.actor, o.step} {
		if err := backend.SetWeights(program, w); err != nil {
			return err
		}
	}
	return nil
}

// layOut makes a row of each sample of the round that starts at a step, and puts it where its stream will look for it.
func (o *offlineLearner) layOut(samples []sample, first int, latent func(sample int) []float32) backend.Data {
	batch := o.env.settings.Batch
	steps := len(samples) / batch
	data := backend.Data{Rows: o.rows[:0], Positions: make([]int32, len(samples)), Stride: steps}
	for i := range samples {
		s := &samples[i]
		data.Rows = o.env.networks.AppendSample(data.Rows, &s.Sample, o.env.data.table, int(s.row), latent(i))
		stream, step := i%batch, first+i/batch
		data.Positions[(stream*steps+step)%len(samples)] = int32(i) // This is the inverse of backend.Data.At.
	}
	return data
}
