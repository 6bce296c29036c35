// Package restore puts a run back on the bus from what the store has of it.
//
// Each stage takes its snapshots at rows of its own, and the rows between them were only on the bus. So the stages of
// a series all start over: they compute the same rows again, from the same bars. The executor cannot start over,
// since its ledger depends on the clock, on commands and on a broker. It goes on from its snapshot, and skips the rows
// that it has already taken.
package restore

import (
	"context"
	"fmt"
	"time"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

// Outcome says what became of the ledger of a run that follows its bars.
type Outcome struct {
	// Entries is how many the ledger has. Intact says that the bus had not lost them.
	Entries int64
	Intact  bool
	// SetAside is how many later entries were archived, but are in no snapshot. They are now in Folder.
	SetAside int64
	Folder   string
}

type restorer struct {
	bus   *bus.Bus
	store store.Store
	run   bus.Run
}

// Run restores a run that the table of runs lacks. One that follows its bars comes back halted, and an unfinished
// replay starts again. The run is announced last, so this can be done again if it fails.
func Run(ctx context.Context, b *bus.Bus, s store.Store, backup bus.Backup) (outcome Outcome, err error) {
	r := restorer{bus: b, store: s, run: backup.Run}
	if err := r.restoreTables(ctx, backup); err != nil {
		return outcome, err
	}
	switch {
	case r.run.IsFinished(backup.Statuses):
	case r.run.Cancelled:
		err = b.CreateStreams(ctx, r.run) // A report looks there for what the archive lacks.
	case r.run.Follows:
		outcome, err = r.restoreFollowing(ctx)
	default:
		err = r.restartReplay(ctx)
	}
	if err != nil {
		return outcome, err
	}
	return outcome, b.Runs.Replace(ctx, r.run.Name, 0, r.run)
}

func (r restorer) restoreTables(ctx context.Context, backup bus.Backup) error {
	if err := r.bus.Statuses.Erase(ctx, r.run.Name+".>"); err != nil {
		return err
	}
	for key, status := range backup.Statuses {
		if err := r.bus.Statuses.Put(ctx, key, status); err != nil {
			return err
		}
	}
	for key, promotions := range backup.Promotions {
		if err := r.bus.Promotions.Put(ctx, key, promotions); err != nil {
			return err
		}
	}
	return nil
}

// restartReplay keeps nothing of what a replay had made, since it will make all of it again.
func (r restorer) restartReplay(ctx context.Context) error {
	for _, topic := range r.run.Topics() {
		if err := store.DeleteAll(ctx, r.store, topic.Folder("")); err != nil {
			return err
		}
	}
	if err := r.bus.DropStreams(ctx, r.run); err != nil {
		return err
	}
	return r.bus.CreateStreams(ctx, r.run)
}

func (r restorer) restoreFollowing(ctx context.Context) (Outcome, error) {
	if err := r.bus.Reserve(ctx, r.run); err != nil {
		return Outcome{}, err
	}
	after, err := runner.HighestSequence(ctx, r.store, r.run.Account(bus.Ledger))
	if err != nil {
		return Outcome{}, err
	}
	reset := bus.StreamReset{After: after}
	outcome, err := r.restoreLedger(ctx, reset)
	if err != nil {
		return outcome, err
	}
	if err := r.restoreRelays(ctx, outcome.Entries); err != nil {
		return outcome, err
	}
	if err := r.restartSeries(ctx, reset); err != nil {
		return outcome, err
	}
	return outcome, r.bus.HaltRestored(ctx, r.run.Name)
}

// restoreLedger leaves alone a ledger that the bus still has. Any other goes on from its latest snapshot.
func (r restorer) restoreLedger(ctx context.Context, reset bus.StreamReset) (Outcome, error) {
	ledger := r.run.Account(bus.Ledger)
	intact, err := runner.IsIntact(ctx, r.store, r.bus, ledger, trading.LedgerSchema)
	if err != nil {
		return Outcome{}, err
	}
	if intact {
		tail, _, err := bus.Tail(ctx, r.bus, ledger, trading.LedgerSchema)
		return Outcome{Entries: tail.Next(), Intact: true}, err
	}

	archive := runner.Archive(r.store, ledger, trading.LedgerSchema)
	archived, err := archive.End(ctx)
	if err != nil {
		return Outcome{}, err
	}
	point, err := runner.KeepOnlyResumePoint(ctx, r.store, ledger, archived)
	if err != nil {
		return Outcome{}, err
	}
	outcome := Outcome{
		Entries:  point.Row,
		SetAside: archived - point.Row,
		Folder:   ledger.Folder(fmt.Sprint("set-aside-", time.Now().Unix())),
	}
	if err := archive.Truncate(ctx, point.Row, outcome.Folder); err != nil {
		return outcome, err
	}
	// The relays' places in the old ledger mean nothing in the new one.
	for _, kind := range relayKinds {
		if err := r.bus.ResetStream(ctx, r.run, kind, bus.StreamReset{}); err != nil {
			return outcome, err
		}
	}
	if err := r.bus.ResetStream(ctx, r.run, bus.Ledger, reset); err != nil {
		return outcome, err
	}
	return outcome, bus.BeginAt(ctx, r.bus, ledger, trading.LedgerSchema, point.Row, point.Position)
}

var relayKinds = []bus.Kind{bus.Orders, bus.Fills}

// restoreRelays starts a lost subject of orders or fills at the ledger's end, so that no order is published twice.
func (r restorer) restoreRelays(ctx context.Context, entries int64) error {
	for _, kind := range relayKinds {
		topic := r.run.Account(kind)
		intact, err := runner.IsIntact(ctx, r.store, r.bus, topic, trading.LedgerSchema)
		if err != nil {
			return err
		}
		if intact {
			continue
		}
		if err := r.bus.ResetStream(ctx, r.run, kind, bus.StreamReset{}); err != nil {
			return err
		}
		if err := runner.StartAt(ctx, r.store, r.bus, topic, entries); err != nil {
			return err
		}
	}
	return nil
}
