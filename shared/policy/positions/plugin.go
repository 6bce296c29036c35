package positions

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/barcast/barcast/shared/external"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/plugin"
	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/store"
)

// FromPlugin is the row, in the table of policies, of the one that follows a --plugin.
var FromPlugin = policy.Kind{New: fromPlugin, Adds: true, OwnSignals: true, TargetsVolatility: true}

// asker is a holder whose tracks grow by a plug-in's answers.
type asker struct {
	holder
	*plugin.Link
	sessions []*plugin.Session
	// unanswered has, for each series, the opening times of the latest bars on which the plug-in failed.
	unanswered [][]int64
	// tradedIndex is the place of the horizon whose forecast the plug-in is shown.
	tradedIndex int
	shown       []plugin.Row
}

// askerState is what a snapshot holds of an asker, for each series.
type askerState struct {
	Tapes      []plugin.Tape
	Tracks     []external.Track
	Unanswered [][]int64
}

func fromPlugin(_ context.Context, setup policy.Setup) (policy.Policy, error) {
	link, err := plugin.NewLink(setup.Bus, setup.Store, setup.Run)
	if err != nil {
		return nil, err
	}
	count := len(setup.Run.Series)
	a := &asker{Link: link, unanswered: make([][]int64, count), tradedIndex: setup.Run.Settings.TradedIndex()}
	a.holder = holder{tracks: make([]external.Track, count), volTarget: setup.Run.Settings.VolTarget}
	for series := range count {
		a.sessions = append(a.sessions, link.Session(plugin.Policy, series))
	}
	return a, nil
}

func (a *asker) Preview(ctx context.Context, series int, rows []market.Calibrated) (ready int, _ error) {
	session := a.sessions[series]
	if seen := session.Rows; len(seen) > 0 {
		ready = sort.Search(len(rows), func(i int) bool { return rows[i].Time > seen[len(seen)-1].Time })
	}
	if ready > 0 {
		return ready, nil
	}
	a.tracks[series] = a.tracks[series].From(rows[0].Time)
	a.unanswered[series] = nil
	a.shown = a.shown[:0]
	for i := range rows {
		shown := plugin.Row{Bar: rows[i].Bar, Mean: math.NaN(), Variance: math.NaN()}
		if rows[i].Usable() {
			shown.Mean = rows[i].Horizons[a.tradedIndex].Mean
			shown.Variance = rows[i].Horizons[a.tradedIndex].Variance
		}
		a.shown = append(a.shown, shown)
	}
	for left := a.shown; len(left) > 0; {
		answer, err := session.Ask(ctx, left, func(answer *plugin.Answer) error { return a.extend(series, answer) })
		if err != nil {
			return 0, err
		}
		for i := 0; answer.Failed && i < len(answer.Rows); i++ {
			a.unanswered[series] = append(a.unanswered[series], answer.Rows[i].Time)
		}
		left = left[len(answer.Rows):]
	}
	return len(rows), nil
}

// extend adds an answer to a series' track, unless any of it is nonsense.
func (a *asker) extend(series int, answer *plugin.Answer) error {
	shares := answer.Column("position")
	if shares == nil {
		return fmt.Errorf("its answer has no column of numbers called position: it has %q", answer.Names)
	}
	stops := answer.Column("stop")
	targets := answer.Column("target")
	track := a.tracks[series]
	for i, row := range answer.Rows {
		stop := valueAt(stops, i)
		target := valueAt(targets, i)
		if err := external.CheckPosition(shares[i], stop, target, row.Close); err != nil {
			return fmt.Errorf("at the bar %s, %w", market.Stamp(row.Time), err)
		}
		track.Add(row.Time, shares[i], stop, target)
	}
	a.tracks[series] = track
	return nil
}

func valueAt(column []float64, row int) float64 {
	if column == nil {
		return math.NaN()
	}
	return column[row]
}

func (a *asker) Decide(view *policy.View) (policy.Intent, error) {
	if _, failed := slices.BinarySearch(a.unanswered[view.Series], view.Row.Time); failed {
		return policy.Intent{Refusal: policy.NoAnswer}, nil
	}
	return a.holder.Decide(view)
}

func (a *asker) Save() ([]byte, error) {
	state := askerState{Tracks: a.tracks, Unanswered: a.unanswered}
	for _, session := range a.sessions {
		state.Tapes = append(state.Tapes, session.Tape)
	}
	return store.Seal(&state)
}

func (a *asker) Restore(saved []byte) error {
	state, err := store.Unseal[askerState]("the policy's state", saved)
	if err != nil {
		return err
	}
	a.tracks = state.Tracks
	a.unanswered = state.Unanswered
	for series, tape := range state.Tapes {
		a.sessions[series].Tape = tape
	}
	return nil
}
