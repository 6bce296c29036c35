package network

import (
	"slices"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
)

// The lengths of what an actor reads and gives.
const (
	AccountValues = 13
	ActionValues  = 6
)

type (
	// Account is how an actor sees its account and the calendar.
	Account [AccountValues]float32
	// Action is size, target and stop for the long side, then for the short side, each from 0 to 1.
	Action [ActionValues]float32
)

// These scopes start the names of an agent's weights. A target network is a slow copy of the actor or of a critic. Its
// weights have their originals' names after TargetPrefix.
const (
	actorScope    = "actor"
	criticsScope  = "critics"
	directorScope = "director"
	targetScope   = "target"
	TargetPrefix  = targetScope + "."
)

// Agent is some networks over an encoder's latent. The actor chooses an action, each of two critics says what an action
// will earn, and the optional director says whether it will gain at all. Its programs read a row for each sample,
// which holds all that the sample needs.
type Agent struct {
	Spec
	Decider
	Director bool
}

// A row hands out the columns of a sample's row in turn. Each part starts on a multiple of four.
type row struct {
	*graph.Graph
	column int
}

func padded(size int) int { return (size + 3) &^ 3 }

func newRow(sizes ...int) *row {
	width := 0
	for _, size := range sizes {
		width += padded(size)
	}
	return &row{Graph: graph.New(width)}
}

func (r *row) take(shape ...int) tensor {
	size := graph.Count(shape)
	part := r.Window(0, 1, r.column, size).Reshape(shape...)
	r.column += padded(size)
	return part
}

func appendRow(rows []float32, parts ...[]float32) []float32 {
	for _, part := range parts {
		rows = append(rows, part...)
		rows = append(rows, make([]float32, padded(len(part))-len(part))...)
	}
	return rows
}

// AppendActing adds a row for Acting.
func AppendActing(rows []float32, account *Account, latent []float32) []float32 {
	return appendRow(rows, account[:], latent)
}

// Acting is the actor's forward pass. Its one output is the action.
func (a Agent) Acting() plan.Source {
	r := newRow(AccountValues, graph.Count(a.Latent()))
	account := r.take(1, AccountValues)
	market := a.withOutlook(r.take(a.Latent()...))
	action := a.act(scope{Graph: r.Graph, path: actorScope}, account, market)
	return plan.Source{Graph: r.Graph, Outputs: []plan.Output{{Name: "action", Value: action}}}
}

// Attempt is an action that was tried, and the value that a critic should give it.
type Attempt struct {
	Action Action
	Value  float32
}

// Sample is what offline training knows of one bar beside the market.
type Sample struct {
	Account Account
	// Imitated is the action that the actor should come near, and Weight how much each of its values counts.
	Imitated, Weight Action
	// Attempts has one for each critic. The director learns from the first.
	Attempts [2]Attempt
}

// AppendSample adds a row for Offline. It takes the market from a row of the table where the encoder
// learns with the agent, and otherwise from the latent.
func (a Agent) AppendSample(rows []float32, s *Sample, table Table, at int, latent []float32) []float32 {
	market := latent
	if a.Coupling() == Joint {
		market = a.around(table, at)
	}
	first := &s.Attempts[0]
	second := &s.Attempts[1]
	values := []float32{first.Value, second.Value}
	return appendRow(rows, s.Account[:], s.Imitated[:], s.Weight[:], first.Action[:], second.Action[:], values, market)
}

// These say how much the actor's climb up the critic and the director counts, beside its imitation.
const (
	criticClimb   = 2
	directorClimb = 0.05
	// Online, the critics learn from a few bars at a time. Without a firm anchor their noise becomes an opinion.
	anchorWeight = 10
)

// actorLoss is low where the actor imitates some action, and where the first critic and the director approve of it.
// Those two are frozen in it, or they would learn to flatter.
func (a Agent) actorLoss(s scope, account tensor, market view, imitated, weight tensor) tensor {
	action := a.act(s.in(actorScope), account, market)
	s.frozen = true
	market.latent = market.latent.Detach()
	imitation := action.Sub(imitated).Square().Mul(weight).Sum()
	value := a.evaluate(s.in(criticsScope).at(0), account, action, market)
	loss := imitation.Sub(value.Scale(criticClimb))
	if a.Director {
		logit := a.evaluate(s.in(directorScope), account, action, market)
		loss = loss.Add(logit.Scale(-1).Softplus().Scale(directorClimb))
	}
	return loss
}

// Offline is the program of a step on Samples.
func (a Agent) Offline(dropInputs float64) plan.Source {
	shape := a.Latent()
	if a.Coupling() == Joint {
		shape = []int{a.History() + a.Reach(), a.RowWidth()}
	}
	r := newRow(AccountValues, ActionValues, ActionValues, ActionValues, ActionValues, 2, graph.Count(shape))
	account := r.take(1, AccountValues)
	imitated := r.take(1, ActionValues)
	weight := r.take(1, ActionValues)
	tried := []tensor{r.take(1, ActionValues), r.take(1, ActionValues)}
	values := r.take(1, 2)
	latent := r.take(shape...)

	s := scope{Graph: r.Graph}
	loss := r.Literal(0)
	if a.Coupling() == Joint {
		latent, loss = a.encode(r.Graph, latent, dropInputs)
	}
	market := a.withOutlook(latent)
	for i, action := range tried {
		value := a.evaluate(s.in(criticsScope).at(i), account, action, market)
		loss = loss.Add(value.Sub(values.Slice(1, i, 1)).Square().Scale(0.5))
	}
	if a.Director {
		// This is the cross-entropy of whether the first attempt gained.
		logit := a.evaluate(s.in(directorScope), account, tried[0], view{latent.Detach(), market.outlook})
		loss = loss.Add(logit.Softplus().Sub(logit.Gate(values.Slice(1, 0, 1))))
	}
	return descent(loss.Add(a.actorLoss(s, account, market, imitated, weight)))
}

// encode runs the encoder on the rows of a Table that lie around a sample. It gives the latent and the heads' loss.
func (a Agent) encode(g *graph.Graph, table tensor, dropInputs float64) (latent, loss tensor) {
	batch := a.window(func(firstRow, rows, firstColumn, columns int) tensor {
		return table.Slice(0, firstRow+a.History()-1, rows).Slice(1, firstColumn, columns)
	})
	batch.disturb(g, dropInputs)
	heads := a.Forecast(g, batch)
	return heads.Latent, heads.Loss(batch)
}

// Transition is one bar of a running account.
type Transition struct {
	Account, Next      Account
	Latent, NextLatent []float32
	// Anchor is the action from before the stage, which the actor is held near. Taken is its own, with noise.
	Anchor, Taken Action
	Reward        float32
}

// Append adds a row for Online.
func (t *Transition) Append(rows []float32) []float32 {
	reward := []float32{t.Reward}
	return appendRow(rows, t.Account[:], t.Next[:], t.Anchor[:], t.Taken[:], reward, t.Latent, t.NextLatent)
}

// Online is the program of a step on Transitions. As in TD3, both critics fit the reward plus the lower of their
// target networks' values for the target actor's next action.
func (a Agent) Online(discount float64) plan.Source {
	shape := a.Latent()
	r := newRow(AccountValues, AccountValues, ActionValues, ActionValues, 1, graph.Count(shape), graph.Count(shape))
	account := r.take(1, AccountValues)
	next := r.take(1, AccountValues)
	anchor := r.take(1, ActionValues)
	taken := r.take(1, ActionValues)
	reward := r.take(1, 1)
	market := a.withOutlook(r.take(shape...))
	nextMarket := a.withOutlook(r.take(shape...))

	target := scope{Graph: r.Graph, path: targetScope, frozen: true}
	nextAction := a.act(target.in(actorScope), next, nextMarket)
	first := a.evaluate(target.in(criticsScope).at(0), next, nextAction, nextMarket)
	second := a.evaluate(target.in(criticsScope).at(1), next, nextAction, nextMarket)
	lower := first.Sub(first.Sub(second).ReLU())
	wanted := reward.Add(lower.Scale(discount))

	s := scope{Graph: r.Graph}
	loss := a.actorLoss(s, account, market, anchor, r.Literal(anchorWeight))
	for i := range 2 {
		value := a.evaluate(s.in(criticsScope).at(i), account, taken, market)
		loss = loss.Add(value.Sub(wanted).Square().Scale(0.5))
	}
	return descent(loss)
}

// Parameters lists the weights that forecasting and acting need.
func (a Agent) Parameters() []*graph.Tensor {
	return slices.Concat(a.Spec.Parameters(), a.Acting().Graph.Leaves(graph.Parameter))
}
