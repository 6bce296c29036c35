package inferencer

import (
	"context"
	"encoding/json"
	"slices"
	"sort"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
)

// retryRefused is how long a refused checkpoint is left alone. The store may only have been away.
const retryRefused = 10 * time.Second

// A change of checkpoint comes before the bar of some number. In a joint run, frames are counted in place of bars.
type change struct {
	Bar        int64  `json:"bar"`
	Checkpoint string `json:"checkpoint"`
}

// A promoter changes a series' checkpoint, when someone promotes one or when a walk-forward's schedule says so.
//
// A promotion comes from outside the stream of features, so a recovery could not work out at which bar it came. The
// recent changes are therefore written as the notes of every message, and a recovery makes them at the same bars.
type promoter struct {
	host    *runner.Host
	run     bus.Run
	network forecast.Checkpoints
	// promoted is the checkpoint that the series should use. A goroutine keeps it up to date.
	promoted atomic.Pointer[string]

	// changes are those that some stored snapshot may not have seen, in order.
	changes []change
	// These are the bars at which the last two snapshots were taken.
	olderSnapshot, lastSnapshot int64
	refusal                     refusal
}

// A refusal is the last promoted checkpoint that could not be used. It is zero if there is none.
type refusal struct {
	checkpoint, reason string
	at                 time.Time
}

// start recovers the changes from the last notes, and follows the series' promotions until the context ends.
func (p *promoter) start(ctx context.Context, series market.Series, notes string) error {
	if notes != "" {
		if err := json.Unmarshal([]byte(notes), &p.changes); err != nil {
			return fault.Permanent(err)
		}
	}
	key := p.run.Topic(bus.Forecasts, series).Key()
	promotions, _, err := p.host.Bus.Promotions.Get(ctx, key)
	if err != nil {
		return err
	}
	see := func(promotions bus.Promotions) { p.promoted.Store(new(promotions.Current(p.run))) }
	see(promotions)
	fault.Go(ctx, func() { p.host.Bus.Promotions.Follow(ctx, key, see) })
	return nil
}

func (p *promoter) detail() Detail {
	return Detail{Device: p.network.Device(), Checkpoint: p.network.Checkpoint(), Refused: p.refusal.reason}
}

// decide is called before each new message, whose first bar has some number. It gives the message's notes.
func (p *promoter) decide(ctx context.Context, bar int64) (notes string, err error) {
	// A change that was planned for this bar has not been made, so it may be planned afresh.
	p.changes = slices.DeleteFunc(p.changes, func(c change) bool { return c.Bar >= bar })
	p.considerPromotion(ctx, bar)
	if len(p.changes) == 0 {
		return "", nil
	}
	text, err := json.Marshal(p.changes)
	return string(text), err
}

// considerPromotion plans a change to the promoted checkpoint, if that can be used. Otherwise the one in use stays.
func (p *promoter) considerPromotion(ctx context.Context, bar int64) {
	promoted := *p.promoted.Load()
	if promoted == p.refusal.checkpoint && time.Since(p.refusal.at) < retryRefused {
		return
	}
	p.refusal = refusal{}
	if promoted == p.network.Checkpoint() || len(p.run.Schedule) > 0 {
		return
	}
	if err := p.network.Prepare(ctx, promoted); err != nil {
		p.refusal = refusal{checkpoint: promoted, reason: err.Error(), at: time.Now()}
		p.host.Log.Error("keeping the checkpoint in use",
			"run", p.run.Name, "checkpoint", p.network.Checkpoint(), "error", err)
		return
	}
	p.changes = append(p.changes, change{bar, promoted})
}

// advance makes any change that is due before the first of some rows, which is the bar of some number. It says how
// many of the rows come before the next change. opens gives each row's opening time.
func (p *promoter) advance(ctx context.Context, bar int64, rows int, opens func(row int) int64) (int, error) {
	count := p.followSchedule(bar, rows, opens)
	for _, c := range p.changes {
		if c.Bar > bar {
			return min(count, int(c.Bar-bar)), nil
		}
		if c.Bar == bar {
			if err := p.network.Switch(ctx, c.Checkpoint); err != nil {
				return 0, err
			}
		}
	}
	return count, nil
}

// followSchedule plans the change that a walk-forward has at the first row, and counts the rows before its next one.
func (p *promoter) followSchedule(bar int64, rows int, opens func(row int) int64) int {
	count := rows
	due := change{bar, p.network.Checkpoint()}
	for _, turn := range p.run.Schedule {
		reached := sort.Search(rows, func(row int) bool { return opens(row) >= int64(turn.From) })
		if reached > 0 {
			count = reached
			break
		}
		due.Checkpoint = turn.Checkpoint
	}
	if due.Checkpoint != p.network.Checkpoint() && !slices.Contains(p.changes, due) {
		p.changes = append(p.changes, due)
	}
	return count
}

// forgetChanges is called as a snapshot is taken at some bar. That one may never be stored, and the one before it may
// turn out to be damaged, so a recovery may start from the one before that.
func (p *promoter) forgetChanges(bar int64) {
	p.changes = slices.DeleteFunc(p.changes, func(c change) bool { return c.Bar < p.olderSnapshot })
	p.olderSnapshot = p.lastSnapshot
	p.lastSnapshot = bar
}
