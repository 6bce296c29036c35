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

// Where an agent's weights are. A target copy has its original's name after TargetPrefix.
const (
	actorScope    = "actor"
	criticsScope  = "critics"
	directorScope = "director"
	TargetPrefix  = "target."
)

// Agent is an actor, twin critics and perhaps a director, over an encoder's latent. Its programs read a
// row for each sample, which holds all that the sample needs.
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
	r.column += padded(size)
	return r.Window(0, 1, r.column-padded(size), size).Reshape(shape...)
}

func appendRow(rows []float32, parts ...[]float32) []float32 {
	for _, part := range parts {
		rows = append(append(rows, part...), make([]float32, padded(len(part))-len(part))...)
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
	action := a.act(scope{Graph: r.Graph, path: actorScope}, r.take(1, AccountValues), look(r.Graph, r.take(a.Latent()...)))
	return plan.Source{Graph: r.Graph, Outputs: []plan.Output{{Name: "action", Value: action}}}
}

// Trial is an action and the value that a critic should give it.
type Trial struct {
	Action Action
	Value  float32
}

// Lesson is what offline training knows of one bar beside the market.
type Lesson struct {
	Account Account
	// Shown is the action to imitate, and Weight how much each of its values counts.
	Shown, Weight Action
	// Trials has one for each critic. The director learns from the first.
	Trials [2]Trial
}

// AppendLesson adds a row for Offline. It takes the market from a row of the table where the encoder
// learns with the agent, and otherwise from the latent.
func (a Agent) AppendLesson(rows []float32, l *Lesson, table Table, at int, latent []float32) []float32 {
	if a.Coupling() == Joint {
		latent = a.around(table, at)
	}
	first, second := &l.Trials[0], &l.Trials[1]
	return appendRow(rows, l.Account[:], l.Shown[:], l.Weight[:], first.Action[:], second.Action[:], []float32{first.Value, second.Value}, latent)
}

// How much the actor's climb up the critic and the director counts, beside its imitation.
const (
	criticClimb   = 2
	directorClimb = 0.05
	// Online, the critics learn from a few bars at a time. Without a firm anchor their noise becomes an opinion.
	anchorWeight = 10
)

// pursue is the actor's loss. The critic and the director are frozen in it, or they would learn to flatter.
func (a Agent) pursue(s scope, account tensor, market view, shown, weight tensor) tensor {
	action := a.act(s.in(actorScope), account, market)
	s.frozen, market.latent = true, market.latent.Detach()
	loss := action.Sub(shown).Square().Mul(weight).Sum().Sub(a.judge(s.in(criticsScope).at(0), account, action, market).Scale(criticClimb))
	if a.Director {
		loss = loss.Add(a.judge(s.in(directorScope), account, action, market).Scale(-1).Softplus().Scale(directorClimb))
	}
	return loss
}

// Offline is the program of a step on Lessons.
func (a Agent) Offline(dropInputs float64) plan.Source {
	shape := a.Latent()
	if a.Coupling() == Joint {
		shape = []int{a.History() + a.Reach(), rowWidth}
	}
	r := newRow(AccountValues, ActionValues, ActionValues, ActionValues, ActionValues, 2, graph.Count(shape))
	account, shown, weight := r.take(1, AccountValues), r.take(1, ActionValues), r.take(1, ActionValues)
	tried, values, latent := []tensor{r.take(1, ActionValues), r.take(1, ActionValues)}, r.take(1, 2), r.take(shape...)
	s, loss := scope{Graph: r.Graph}, r.Literal(0)
	if a.Coupling() == Joint {
		batch := a.window(func(firstRow, rows, firstColumn, columns int) tensor {
			return latent.Slice(0, firstRow+a.History()-1, rows).Slice(1, firstColumn, columns)
		})
		batch.disturb(r.Graph, dropInputs)
		heads := a.Forecast(r.Graph, batch)
		latent, loss = heads.Latent, heads.Loss(batch)
	}
	market := look(r.Graph, latent)
	for i, action := range tried {
		loss = loss.Add(a.judge(s.in(criticsScope).at(i), account, action, market).Sub(values.Slice(1, i, 1)).Square().Scale(0.5))
	}
	if a.Director {
		logit := a.judge(s.in(directorScope), account, tried[0], view{latent.Detach(), market.outlook})
		loss = loss.Add(logit.Softplus().Sub(logit.Gate(values.Slice(1, 0, 1))))
	}
	return descent(loss.Add(a.pursue(s, account, market, shown, weight)))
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
	return appendRow(rows, t.Account[:], t.Next[:], t.Anchor[:], t.Taken[:], []float32{t.Reward}, t.Latent, t.NextLatent)
}

// Online is the program of a step on Transitions. Both critics fit the reward plus the lower of their
// target copies' values for the target actor's next action.
func (a Agent) Online(discount float64) plan.Source {
	shape := a.Latent()
	r := newRow(AccountValues, AccountValues, ActionValues, ActionValues, 1, graph.Count(shape), graph.Count(shape))
	account, next, anchor, taken := r.take(1, AccountValues), r.take(1, AccountValues), r.take(1, ActionValues), r.take(1, ActionValues)
	reward, market, nextMarket := r.take(1, 1), look(r.Graph, r.take(shape...)), look(r.Graph, r.take(shape...))

	s := scope{Graph: r.Graph}
	target := scope{Graph: r.Graph, path: TargetPrefix[:len(TargetPrefix)-1], frozen: true}
	nextAction := a.act(target.in(actorScope), next, nextMarket)
	first, second := a.judge(target.in(criticsScope).at(0), next, nextAction, nextMarket), a.judge(target.in(criticsScope).at(1), next, nextAction, nextMarket)
	value := reward.Add(first.Sub(first.Sub(second).ReLU()).Scale(discount))

	loss := a.pursue(s, account, market, anchor, r.Literal(anchorWeight))
	for i := range 2 {
		loss = loss.Add(a.judge(s.in(criticsScope).at(i), account, taken, market).Sub(value).Square().Scale(0.5))
	}
	return descent(loss)
}

// Parameters lists the weights that forecasting and acting need.
func (a Agent) Parameters() []*graph.Tensor {
	return slices.Concat(a.Spec.Parameters(), a.Acting().Graph.Leaves(graph.Parameter))
}
