package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/store"
)

// mostKills is how many processes may die during one job before it has failed.
const mostKills = 3

// errUnwanted ends a job whose run has been cancelled or deleted.
var errUnwanted = errors.New("the job is no longer wanted")

// JobFolder is where a job keeps what it needs to go on after an interruption.
func JobFolder(run bus.Run) string { return run.Account(bus.Checkpoint).Folder("progress") }

// ErrCrowded marks the error of a job that might succeed if it had the process to itself.
var ErrCrowded = errors.New("other jobs are in the way")

// A Trainer does the jobs of the trainers' queue.
type Trainer struct {
	// SideBySide says how many jobs like one the process should have in hand at once.
	SideBySide func(bus.Run) int
	Do         func(context.Context, bus.Run, *Progress) error
}

// ServeJobs takes runs from the trainers' queue and does them, until the context ends.
//
// A job stops when its run is cancelled. It fails when a stage that feeds it does, or when three processes have died
// during it. A failed job keeps its streams and its folder, so that it can be tried again. Any other frees them.
func (h *Host) ServeJobs(ctx context.Context, trainer Trainer) error {
	var company sync.RWMutex
	return h.Retry(ctx, bus.Trainings.Name, func() error {
		take := func(ctx context.Context, run bus.Run) error {
			j := &job{host: h, run: run, do: trainer.Do, company: &company}
			return j.take(ctx)
		}
		return bus.Trainings.WorkSideBySide(ctx, h.Bus, trainer.SideBySide, take)
	})
}

type job struct {
	host *Host
	run  bus.Run
	do   func(context.Context, bus.Run, *Progress) error
	// company is held for reading by the jobs that work side by side, and for writing by one that works alone.
	company *sync.RWMutex
}

func (j *job) take(ctx context.Context) error {
	err := j.attemptWhileWanted(ctx)
	if errors.Is(err, errUnwanted) {
		return j.free(ctx)
	}
	if err != nil {
		return err
	}
	status, _, err := j.host.Bus.Statuses.Get(ctx, j.run.JobKey())
	if err != nil || !status.Done {
		return err
	}
	return j.free(ctx)
}

func (j *job) free(ctx context.Context) error {
	if err := store.DeleteAll(ctx, j.host.Store, JobFolder(j.run)); err != nil {
		return err
	}
	return j.host.Bus.DropStreams(ctx, j.run)
}

func (j *job) attemptWhileWanted(ctx context.Context) error {
	// The run is read before the job starts, since a job may kill its process sooner than a watch could stop it.
	if err := j.checkWanted(ctx); err != nil {
		return err
	}
	wanted, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	fault.Go(wanted, func() {
		_ = j.host.Retry(wanted, j.run.JobKey(), func() error { // It ends with the context.
			for change, err := range j.host.Bus.Runs.Changes(wanted, j.run.Name, true) {
				if err != nil {
					return err
				}
				if change.Deleted || change.Value.Cancelled {
					stop(errUnwanted)
				}
			}
			return nil
		})
	})
	err := j.host.Attempt(wanted, Work{Key: j.run.JobKey(), Do: j.workInCompany})
	if errors.Is(context.Cause(wanted), errUnwanted) {
		return errUnwanted
	}
	return err
}

func (j *job) checkWanted(ctx context.Context) error {
	run, revision, err := j.host.Bus.Runs.Get(ctx, j.run.Name)
	if err != nil {
		return err
	}
	if revision == 0 || run.Cancelled {
		return errUnwanted
	}
	return nil
}

// workInCompany does the job beside any others, and alone if they leave it no room. It also has its last chance alone,
// so that it does not fail for the processes that another job has killed.
func (j *job) workInCompany(ctx context.Context, progress *Progress) error {
	signedIn, _, err := j.signIns(ctx)
	if err != nil {
		return err
	}
	if len(signedIn) < mostKills-1 {
		err := j.workHolding(ctx, j.company.RLocker(), progress)
		if !errors.Is(err, ErrCrowded) {
			return err
		}
	}
	return j.workHolding(ctx, j.company, progress)
}

func (j *job) workHolding(ctx context.Context, lock sync.Locker, progress *Progress) error {
	lock.Lock()
	defer lock.Unlock()
	return j.work(ctx, progress)
}

// work does the job, unless a stage that feeds it fails first.
func (j *job) work(ctx context.Context, progress *Progress) error {
	// A strict host has no queue for a job to block, and its user may interrupt it as often as they like.
	if j.host.Strict {
		return j.do(ctx, j.run, progress)
	}
	if err := j.signIn(ctx); err != nil {
		return err
	}
	defer j.signOut(ctx)
	fed, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	feeder := j.run.Feeder()
	fault.Go(fed, func() {
		_ = j.host.Retry(fed, j.run.JobKey(), func() error { // It ends with the context.
			_, err := j.host.Bus.Await(fed, feeder.Name, bus.Keys(feeder.Topics()), func(bus.Status) {})
			if fault.IsPermanent(err) && j.checkWanted(fed) == nil {
				stop(err)
			}
			return err
		})
	})
	err := j.do(fed, j.run, progress)
	if err != nil && fault.IsPermanent(context.Cause(fed)) {
		return context.Cause(fed)
	}
	return err
}

// A process signs in before it begins a job, and signs out however its attempt ends: with a result, an error, a panic
// or a signal to stop. So a name that stays, and whose heartbeat has stopped, is that of a process that was killed.

func (j *job) signInKey() string { return j.run.Account("attempts").Key() }

// signIn fails the job if it has been the death of too many processes. That also clears the list, so a retry has as
// many chances again.
func (j *job) signIn(ctx context.Context) error {
	self, err := j.host.Bus.Owner(ctx)
	if err != nil {
		return err
	}
	for {
		var others []string
		err := j.updateSignIns(ctx, func(owners []string) []string {
			others = without(owners, self)
			if len(others) >= mostKills {
				return others
			}
			return append(others, self)
		})
		if err != nil || len(others) < mostKills {
			return err
		}
		// Any that still seems alive is about to sign out, or died only a moment ago.
		live, err := j.host.Bus.LiveOwners(ctx)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(others, func(owner string) bool { return live[owner] }) {
			return j.failForKills(ctx)
		}
		if err := retry.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
}

func (j *job) failForKills(ctx context.Context) error {
	if err := j.host.Bus.Statuses.Erase(ctx, j.signInKey()); err != nil {
		return err
	}
	const cause = "%d trainers died during %s, which may need more memory than they have"
	const advice = "ask for a smaller --size or --batch, or give them more and do `barcast runs retry %[2]s`"
	return fault.Permanent(fmt.Errorf(cause+": "+advice, mostKills, j.run.Name))
}

// signOut goes on for a moment after the context has ended, since a clean stop is no kill.
func (j *job) signOut(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	self, err := j.host.Bus.Owner(ctx)
	if err == nil {
		err = j.updateSignIns(ctx, func(owners []string) []string { return without(owners, self) })
	}
	if err != nil {
		j.host.Log.Warn("cannot record the end of an attempt", "work", j.run.JobKey(), "error", err)
	}
}

func without(owners []string, owner string) []string {
	return slices.DeleteFunc(slices.Clone(owners), func(other string) bool { return other == owner })
}

// signIns lists the processes that have signed in. The list is the detail of a status of its own.
func (j *job) signIns(ctx context.Context) (owners []string, revision uint64, _ error) {
	stored, revision, err := j.host.Bus.Statuses.Get(ctx, j.signInKey())
	if err != nil || revision == 0 {
		return nil, 0, err
	}
	err = json.Unmarshal(stored.Detail, &owners)
	return owners, revision, err
}

func (j *job) updateSignIns(ctx context.Context, change func(owners []string) []string) error {
	statuses := j.host.Bus.Statuses
	key := j.signInKey()
	for {
		owners, revision, err := j.signIns(ctx)
		if err != nil {
			return err
		}
		changed := change(owners)
		if slices.Equal(changed, owners) {
			return nil
		}
		detail, err := json.Marshal(changed)
		if err != nil {
			return err
		}
		err = statuses.Replace(ctx, key, revision, bus.Status{Key: key, Done: true, Detail: detail})
		if !errors.Is(err, bus.ErrConflict) {
			return err
		}
	}
}
