package trainer

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

func hourly(symbol int) market.Series {
	return market.Series{Symbol: string(rune('A' + symbol)), Timeframe: market.Hour}
}

func tinySpec(t *testing.T) network.Spec {
	return Must(network.Configure(settings.Model{Name: "ginar-tiny", Recipe: network.Quantiles}, nil))(t)
}

// factorData has series whose returns are each a common normal draw plus one of their own, which has half its size.
func factorData(t *testing.T, spec network.Spec, series, bars int, seed uint64) *dataset {
	d := newDataset(spec)
	t.Cleanup(d.release)
	for s := range series {
		common := rand.New(rand.NewPCG(seed, 0))
		own := rand.New(rand.NewPCG(seed, uint64(1+s)))
		rows := make([]market.Features, bars)
		price := 1.0
		for i := range rows {
			next := price * math.Exp(0.001*(common.NormFloat64()+own.NormFloat64()/2))
			rows[i].Bar = market.Bar{Open: price, High: max(price, next), Low: min(price, next), Close: next}
			rows[i].Time = int64(i) * int64(market.Hour)
			price = next
		}
		Check(t, d.beginSeries(market.Listing{Series: hourly(s)}))
		Check(t, d.add(rows))
	}
	Check(t, d.split())
	return d
}

func newPartLoop(t *testing.T, groups rotation, part network.Part, batch int, s store.Store) *loop {
	training := settings.Defaults[settings.Training]()
	training.Batch = batch
	learner := newPartLearner(newProgramSet(t.Context(), cpu.Best()), groups, part, training)
	t.Cleanup(learner.close)
	Check(t, learner.compile())
	Check(t, learner.begin(nil))
	l := &loop{learner: learner, store: s, key: "progress"}
	learner.pace.apply(l)
	return l
}

func TestAPartStopsWhenItStopsGainingWhereverItIsInterrupted(t *testing.T) {
	groups := rotation{first: factorData(t, tinySpec(t), 1, 1000, 1), count: 1}
	whole := newPartLoop(t, groups, network.Direction, 8, store.Directory(t.TempDir()))
	Check(t, runUntil(t, whole, math.MaxInt))
	Equal(t, whole.state.Step, whole.state.Best.Step+(whole.patience+1)*whole.interval)
	AtMost(t, "the steps taken on noise", whole.state.Step, whole.steps/2)

	s := store.Directory(t.TempDir())
	for _, stopAt := range []int{1, whole.state.Step - whole.interval} {
		Fails(t, runUntil(t, newPartLoop(t, groups, network.Direction, 8, s), stopAt), context.Canceled.Error())
	}
	last := newPartLoop(t, groups, network.Direction, 8, s)
	Check(t, runUntil(t, last, math.MaxInt))
	Equal(t, last.state, whole.state)
}

func TestGatesThatHaveLearntOnlyNoiseAreClosed(t *testing.T) {
	groups := rotation{first: factorData(t, tinySpec(t), 1, 2000, 1), count: 1}
	l := newPartLoop(t, groups, network.Direction, 8, store.Directory(t.TempDir()))
	Check(t, runUntil(t, l, math.MaxInt))
	w := l.state.Weights
	AtLeast(t, "the gates' norm at first", Norm(w["direction.gates.weight"].Values), 1e-3)
	Check(t, l.learner.(*partLearner).closeUnprovenGates(w))
	Equal(t, Norm(w["direction.gates.weight"].Values), 0)
	AtLeast(t, "the linear map's norm", Norm(w["direction.skip.weight"].Values), 1e-3)
}

func TestGroupsAreReadInTurnAndResumeExactly(t *testing.T) {
	var read []int
	groups := rotation{first: factorData(t, tinySpec(t), 1, 500, 0), count: 3}
	groups.read = func(group int) (*dataset, error) {
		read = append(read, group)
		return factorData(t, tinySpec(t), 1, 500, uint64(group)), nil
	}
	newLoop := func(s store.Store) *loop {
		l := newPartLoop(t, groups, network.Direction, 1, s)
		pace{steps: 5 * groupSteps, interval: 300}.apply(l)
		return l
	}
	whole := newLoop(store.Directory(t.TempDir()))
	Check(t, runUntil(t, whole, math.MaxInt))
	Equal(t, read, []int{1, 2, 1})

	s := store.Directory(t.TempDir())
	Fails(t, runUntil(t, newLoop(s), groupSteps+1), context.Canceled.Error())
	last := newLoop(s)
	Check(t, runUntil(t, last, math.MaxInt))
	Equal(t, last.state, whole.state)
}

func TestEverySeriesIsInOneGroupOfAboutTheRightSize(t *testing.T) {
	var series []archive.History
	for i := range 1000 {
		part := archive.Part{Bars: 100 + i, First: 0, Last: 1000}
		series = append(series, archive.History{Listing: market.Listing{Digits: i}, Parts: []archive.Part{part}})
	}
	Near(t, "the split", float64(estimateSplit(series)), 850, 1)

	groups := shuffleIntoGroups(series, 850, 60000, 1)
	Equal(t, len(groups), 10)
	for _, group := range groups {
		Near(t, "the bars of a group", float64(countBars(group)), 60000, 1200)
	}
	all := slices.Concat(groups...)
	slices.SortFunc(all, func(a, b archive.History) int { return a.Digits - b.Digits })
	Equal(t, all, series)
}

func TestOnlyTheBarsOfTheTrainingSpanDecideTheGroups(t *testing.T) {
	const hour = int64(market.Hour)
	s := store.Directory(t.TempDir())
	job := trainingJob{service: &Service{Host: &runner.Host{Store: s}}}
	// The last series begins after the cut-off.
	for i, first := range []int64{0, 0, 0, 0, 0, 600} {
		bars := make([]market.Bar, 1000)
		for b := range bars {
			bars[b] = market.Bar{Time: (first + int64(b)) * hour, Open: 1, High: 1, Low: 1, Close: 1}
		}
		all := func(yield func([]market.Bar, error) bool) { yield(bars, nil) }
		Must(archive.Merge(t.Context(), s, market.Listing{Series: hourly(i)}, all))(t)
		job.run.Series = append(job.run.Series, Must(archive.ReadHistory(t.Context(), s, hourly(i)))(t))
	}
	job.run.Settings.TrainUntil = settings.Time(500 * hour)
	job.run.Settings.TrainWindow = settings.Period(400 * hour)
	job.data = newDataset(tinySpec(t))

	Check(t, job.groupSeries(t.Context(), 1000))
	Equal(t, len(job.groups), 1)

	Check(t, job.groupSeries(t.Context(), 700))
	Equal(t, len(job.groups), 3)
	Near(t, "the split in hours", float64(job.data.validFrom/hour), 440, 1)
	spans, until := job.seen()
	Equal(t, []int{spans[0].Bars, spans[5].Bars}, []int{400, 0})
	Equal(t, []int64{int64(spans[0].First), until}, []int64{100 * hour, 500 * hour})
}

func jointFactorData(t *testing.T, nodes int) rotation {
	spec := tinySpec(t)
	for i := range nodes {
		spec.Nodes = append(spec.Nodes, hourly(i))
	}
	return rotation{first: factorData(t, spec, nodes, 8000, 1), count: 1}
}

func TestAJointDirectionLearnsHowMuchOfEachMissIsShared(t *testing.T) {
	const nodes = 4
	l := newPartLoop(t, jointFactorData(t, nodes), network.Direction, 64, store.Directory(t.TempDir()))
	pace{steps: 600, interval: 600}.apply(l)
	Check(t, runUntil(t, l, math.MaxInt))

	// The common draw has four times the variance of a node's own. The weights are the coefficients over a gain.
	const coefficient, gain = 4.0 / (1 + 4*(nodes-1)), 10
	for i, weight := range l.state.Weights["direction.shared_misses"].Values {
		if i/nodes != i%nodes {
			Near(t, "a coefficient", gain*float64(weight), coefficient, 0.06)
		}
	}
	Equal(t, l.state.Weights["direction.shared_misses"].Shape, []int{nodes, nodes})
}

func TestInterpolationComesNearTheLeastPossibleError(t *testing.T) {
	const nodes = 6
	l := newPartLoop(t, jointFactorData(t, nodes), network.Interpolation, 64, store.Directory(t.TempDir()))
	l.steps = 600
	Check(t, runUntil(t, l, math.MaxInt))

	// Every count of visible nodes is equally likely. The common draw is 0.8 of a return's variance, and a hidden node
	// has the rest and whatever the visible ones leave of that.
	least := 0.0
	for visible := range nodes {
		hiddenShare := float64(nodes-visible) / nodes
		least += hiddenShare * (0.2 + 0.8/float64(1+4*visible)) / (nodes + 1)
	}
	Near(t, "the error over the least possible", l.state.Best.Validation/least, 1, 0.15)
}

func TestAJointTableHasEachBarAtItsClosingTime(t *testing.T) {
	spec := tinySpec(t)
	spec.Nodes = []market.Series{{Symbol: "B", Timeframe: 4 * market.Hour}, hourly(0)}
	d := newDataset(spec)
	defer d.release()
	for _, series := range slices.Backward(spec.Nodes) {
		rows := make([]market.Features, 2000*market.Hour/series.Timeframe)
		for i := range rows {
			rows[i].Bar = market.Bar{Time: int64(i) * int64(series.Timeframe), Open: 1, High: 2, Low: 1, Close: 2}
		}
		Check(t, d.beginSeries(market.Listing{Series: series}))
		Check(t, d.add(rows))
	}
	Check(t, d.split())
	Equal(t, spec.Rows(d.table), d.padding()+2000-market.WarmUp)
	for row := d.padding(); row < spec.Rows(d.table); row++ {
		closes := row - d.padding() + market.WarmUp + 1 // This is in hours.
		present := Norm(spec.Bar(d.table, row, 0)) > 0
		if present != (closes%4 == 0 && closes/4 > market.WarmUp) {
			t.Fatalf("at hour %d the longer bar's presence is %v", closes, present)
		}
	}
}
