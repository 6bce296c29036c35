package runner

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
)

// takingTurns is a machine that copies one row of each input in turn. Its state counts the turns.
func takingTurns(inputs []bus.Topic) Machine[int64, int64, int] {
	turns := new(int)
	return Machine[int64, int64, int]{
		Inputs: inputs,
		In:     numbers,
		Out:    numbers,
		Flow:   flowOf(100, 32),
		State:  turns,
		Step: func(_ context.Context, _ int, rows, out []int64) (int, []int64, error) {
			*turns++
			return 1, append(out, rows[0]), nil
		},
		Merge: Merge[int64]{
			Next: func() int { return *turns % len(inputs) },
			End: func(_ int, out []int64) ([]int64, error) {
				*turns++
				return out, nil
			},
		},
	}
}

// startWide starts a run, and gives the logs of its bars and their writers.
func startWide(t *testing.T, b *bus.Bus, count int) (bus.Run, []bus.Topic, []*bus.Writer[int64]) {
	run := runOf("wide", count)
	run.Settings.Backlog = 32
	Check(t, b.Start(t.Context(), run))
	var topics []bus.Topic
	var writers []*bus.Writer[int64]
	for _, history := range run.Series {
		topic := run.Topic(bus.Bars, history.Series)
		topics = append(topics, topic)
		writers = append(writers, Must(bus.Claim(t.Context(), b, topic, numbers))(t))
	}
	return run, topics, writers
}

func TestAMachineWithHundredsOfInputsRecovers(t *testing.T) {
	t.Parallel()
	const count = 300
	r := newRig(t, 1)
	run, topics, writers := startWide(t, r.Bus, count)
	for i, w := range writers {
		Check(t, w.Append(t.Context(), []int64{int64(i), int64(count + i)}, bus.Header{End: true}))
	}
	errCrash := errors.New("crash")
	crashAt := func(turn int) error {
		return Run(r.Host, run.Account(bus.Ledger), func(context.Context) (Machine[int64, int64, int], error) {
			m := takingTurns(topics)
			m.Events.Poll = func(_ bool, _ func(int) bool, out []int64) ([]int64, error) {
				if *m.State == turn {
					return out, errCrash
				}
				return out, nil
			}
			return m, nil
		}).Do(t.Context(), &Progress{})
	}
	Equal(t, crashAt(count+50), errCrash)
	Equal(t, crashAt(2*count+150), errCrash)
	Check(t, crashAt(-1))

	var got, want []int64
	for n := range int64(2 * count) {
		want = append(want, n)
	}
	for rows, err := range bus.Read(t.Context(), r.Bus, run.Account(bus.Ledger), numbers, bus.Cursor{}, 0) {
		got = append(got, Must(rows, err)(t)...)
	}
	Equal(t, got, want)
}

func TestAnEpochRecordIsNoRowAtHand(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	run, topics, _ := startWide(t, r.Bus, 2)
	restarted := Must(bus.Claim(t.Context(), r.Bus, topics[1], numbers))(t)

	// The machine waits for its first input, and asks about its second.
	var hasRow atomic.Bool
	wake := make(chan struct{})
	work := Run(r.Host, run.Account(bus.Ledger), func(context.Context) (Machine[int64, int64, int], error) {
		m := takingTurns(topics)
		m.Events.Wake = wake
		m.Events.Poll = func(_ bool, has func(int) bool, out []int64) ([]int64, error) {
			hasRow.Store(has(1))
			return out, nil
		}
		return m, nil
	})
	ctx, stop := context.WithCancel(t.Context())
	var machine fault.Group
	machine.Go(func() error { return work.Do(ctx, &Progress{}) })
	for range 10 {
		wake <- struct{}{}
		time.Sleep(20 * time.Millisecond)
		if hasRow.Load() {
			t.Fatal("an input with only epoch records was said to have a row")
		}
	}
	Check(t, restarted.Append(t.Context(), []int64{1}, bus.Header{}))
	servers.Eventually(t, "the row behind the epoch records", func() bool {
		wake <- struct{}{}
		return hasRow.Load()
	})
	stop()
	Fails(t, machine.Wait(), "canceled")
}

// No input here has enough messages to call for a snapshot, and without one the ledger could never be trimmed.
func TestAMachineWithManyInputsTakesSnapshotsBeforeItsLogIsFull(t *testing.T) {
	t.Parallel()
	const count = 40
	r := newRig(t, 1)
	run, topics, writers := startWide(t, r.Bus, count)
	for i, w := range writers {
		Check(t, w.Append(t.Context(), []int64{int64(i)}, bus.Header{}))
	}
	ledger := run.Account(bus.Ledger)
	work := Run(r.Host, ledger, func(context.Context) (Machine[int64, int64, int], error) {
		m := takingTurns(topics)
		m.Flow.BatchRows = 1
		m.Flow.Retention = 100
		return m, nil
	})
	ctx, stop := context.WithCancel(t.Context())
	var working fault.Group
	working.Go(func() error { return work.Do(ctx, &Progress{}) })
	servers.Eventually(t, "half of the ledger to lie behind both snapshots", func() bool {
		_, earliest, err := Saved(t.Context(), r.Store, ledger)
		return Must(earliest, err)(t).Row >= count/2
	})
	stop()
	Fails(t, working.Wait(), "context canceled")
}
