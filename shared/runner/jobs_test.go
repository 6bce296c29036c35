package runner

import (
	"context"
	"slices"
	"testing"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
)

// jobRig has trainers whose jobs begin, and then go on until they are stopped. A job named "quick" ends at once.
type jobRig struct {
	rig
	// begun and ended take the name of each job as it does so.
	begun, ended chan string
	sideBySide   int
}

func newJobRig(t *testing.T) jobRig {
	t.Parallel()
	return jobRig{rig: newRig(t, 1), begun: make(chan string, 100), ended: make(chan string, 100)}
}

func (r jobRig) submit(t *testing.T, name string) bus.Run {
	run := runOf(name, 1)
	run.Trains = true
	return Must(r.Bus.Submit(t.Context(), run))(t)
}

func (r jobRig) startTrainer(t *testing.T) (stop, kill func()) {
	h := newHost(t, r.nats, r.Store)
	stop = background(t, func(ctx context.Context) error {
		do := func(ctx context.Context, run bus.Run, _ *Progress) error {
			r.begun <- run.Name
			defer func() { r.ended <- run.Name }()
			if run.Name == "quick" {
				return nil
			}
			<-ctx.Done()
			return ctx.Err()
		}
		return h.ServeJobs(ctx, Trainer{SideBySide: func(bus.Run) int { return max(r.sideBySide, 1) }, Do: do})
	})
	// A process that is killed says nothing more.
	kill = func() {
		h.Bus.Close()
		stop()
	}
	return stop, kill
}

func (r jobRig) await(t *testing.T, run bus.Run) error {
	return awaitKey(t, r.Bus, run.Name, run.JobKey())
}

func TestAJobThatKillsThreeTrainersHasFailed(t *testing.T) {
	r := newJobRig(t)
	run := r.submit(t, "greedy")
	for range mostKills {
		_, kill := r.startTrainer(t)
		Equal(t, <-r.begun, "greedy")
		kill()
	}
	r.startTrainer(t)
	Fails(t, r.await(t, run), "3 trainers died during greedy")

	// The queue goes on, and a retry has its chances again.
	Check(t, r.await(t, r.submit(t, "quick")))
	Equal(t, <-r.begun, "quick")
	Equal(t, troubleOf(t, "greedy"), "")
	Equal(t, Must(r.Bus.Retry(t.Context(), run))(t), 1)
	Equal(t, <-r.begun, "greedy")
}

func TestACleanStopIsNoKill(t *testing.T) {
	r := newJobRig(t)
	r.submit(t, "long")
	for range mostKills + 2 {
		stop, kill := r.startTrainer(t)
		Equal(t, <-r.begun, "long")
		stop()
		kill()
	}
}

func TestCancellingStopsAJobWhetherQueuedOrRunning(t *testing.T) {
	r := newJobRig(t)
	Check(t, r.Bus.Cancel(t.Context(), r.submit(t, "queued")))
	running := r.submit(t, "running")
	r.startTrainer(t)
	Equal(t, <-r.begun, "running")
	Check(t, r.Bus.Cancel(t.Context(), running))
	Equal(t, <-r.ended, "running")
	Check(t, r.await(t, r.submit(t, "quick")))
	Equal(t, <-r.begun, "quick")

	_, _, err := bus.Tail(t.Context(), r.Bus, running.Topics()[0], numbers)
	Fails(t, err, "stream not found")
}

func TestAJobFailsWithAStageThatFeedsIt(t *testing.T) {
	r := newJobRig(t)
	run := r.submit(t, "starved")
	r.startTrainer(t)
	Equal(t, <-r.begun, "starved")
	key := run.Topics()[0].Key()
	Check(t, r.Bus.Statuses.Put(t.Context(), key, bus.Status{Key: key, Failed: true, Error: "a part is missing"}))
	servers.Eventually(t, "the job's failure", func() bool {
		return Must(r.Bus.Status(t.Context(), run.JobKey()))(t).Error == "a part is missing"
	})
}

func TestATrainerTakesOnlyAsManyJobsAsItHasRoomFor(t *testing.T) {
	r := newJobRig(t)
	r.sideBySide = 2
	first := r.submit(t, "first")
	r.submit(t, "second")
	r.submit(t, "third")
	r.startTrainer(t)
	begun := []string{<-r.begun, <-r.begun}
	slices.Sort(begun)
	Equal(t, begun, []string{"first", "second"})
	Check(t, r.Bus.Cancel(t.Context(), first))
	Equal(t, <-r.begun, "third")
	Equal(t, len(r.ended), 1)
}
