package runner

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
)

// crashing does some work again and again, and stops each attempt but the last at a random moment.
func crashing(ctx context.Context, work Work, seed uint64) error {
	random := rand.New(rand.NewPCG(seed, 1))
	for range 2 {
		attempt, crash := context.WithTimeout(ctx, time.Duration(random.IntN(1000))*time.Millisecond)
		err := work.Do(attempt, &Progress{})
		crashed := attempt.Err() != nil
		crash()
		if !crashed && !errors.Is(err, bus.ErrReplaced) {
			return err
		}
	}
	return work.Do(ctx, &Progress{})
}

// There are more series than turns, and the subjects fill up. The merging machine needs a row of every series before
// it frees any, so one that kept its turn while it waited, or after a crash, would stop them all.
func TestSeriesThatTakeTurnsAllEndWithEveryRow(t *testing.T) {
	t.Parallel()
	const series, count = 80, 40
	wide := newRig(t, 1)
	run := runOf("wide", series)
	Check(t, wide.Bus.Start(t.Context(), run))
	flow := flowOf(3, backlog)
	flow.Frugal = true
	flow.PartRows = 16

	group, ctx := errgroup.WithContext(t.Context())
	var outputs []bus.Topic
	for i, history := range run.Series {
		r := wide
		r.flow = flow
		r.in = run.Topic(bus.Bars, history.Series)
		r.out = run.Topic(bus.Calibrated, history.Series)
		outputs = append(outputs, r.out)
		group.Go(func() error { return r.feed(ctx, count, new(atomic.Int64)) })
		group.Go(func() error { return crashing(ctx, r.sums(never), uint64(i)) })
	}
	ledger := run.Account(bus.Ledger)
	merging := Run(wide.Host, ledger, func(context.Context) (Machine[int64, int64, int], error) {
		m := takingTurns(outputs)
		m.Flow.Backlog = backlog
		m.Flow.Frugal = true
		return m, nil
	})
	group.Go(func() error { return crashing(ctx, merging, series) })
	Check(t, group.Wait())

	var want, merged, archived []int64
	for n := range int64(count) {
		for range series {
			want = append(want, n*(n+1)/2)
		}
	}
	for rows, err := range bus.Read(t.Context(), wide.Bus, ledger, numbers, bus.Cursor{}, 0) {
		merged = append(merged, Must(rows, err)(t)...)
	}
	Equal(t, merged, want)
	for _, output := range outputs {
		for rows, err := range Archive(wide.Store, output, numbers).Parts(t.Context()) {
			archived = append(archived, Must(rows, err)(t)...)
		}
	}
	Equal(t, len(archived), len(want))
}
