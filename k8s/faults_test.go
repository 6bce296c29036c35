package k8s

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

var (
	faultCount = flag.Int("faults", len(faultKinds), "how many faults to cause")
	faultSeed  = flag.Uint64("seed", 1, "which faults to cause")
	faultLanes = flag.Int("overlap", 2, "how many faults may be under way at once")
	replayPace = flag.Int("pace", 40, "bars a second in a replay's series; the follower goes in proportion")
)

// A trial causes faults in a cluster while two runs go through it: a follower, and one replay after another, each of
// an agent that is trained first.
type trial struct {
	*faultyCluster
	round atomic.Int64
	// client is the process that waits for the replay.
	client atomic.Pointer[os.Process]
	// commandsLogged counts those of which the operator was told that they stand.
	commandsLogged atomic.Int64
	// pending has the faults that are yet to be caused, and caused counts those that are over.
	pending chan faultKind
	caused  atomic.Int64
}

func (tr *trial) replayName() string { return fmt.Sprint("replay", tr.round.Load()) }

func (tr *trial) isOver() bool { return tr.caused.Load() == int64(*faultCount) || tr.Failed() }

func TestFaultsLoseAndRepeatNothing(t *testing.T) {
	tr := &trial{faultyCluster: startFaultyCluster(t), pending: make(chan faultKind, *faultCount)}
	defer func() {
		if t.Failed() {
			status, err := try(tr.env, "", "barcast", "status")
			t.Log(status, err)
		}
	}()
	for _, i := range rand.New(rand.NewPCG(*faultSeed, 0)).Perm(*faultCount) {
		tr.pending <- faultKinds[i%len(faultKinds)]
	}
	broken := startFollower(&tr.deployment)
	tr.causeFaults(broken)
	if t.Failed() {
		return
	}

	// Bars that come after the last command show that it has been obeyed.
	broken.feedUntil(broken.fed + 400)
	broken.awaitFed()
	calm := startFollower(startCalm(t))
	calm.repeat(broken)
	AtLeast(t, "the commands in the ledger", int64(len(broken.commands())), tr.commandsLogged.Load())
	AtLeast(t, "the follower's fills", len(broken.entries(bus.Fills)), 10)
	for _, kind := range []bus.Kind{bus.Ledger, bus.Orders, bus.Fills} {
		sameEntries(t, broken.entries(kind), calm.entries(kind))
	}
	t.Logf("%d faults in all; the follower took %d bars and %d commands, and its ledger has %d entries",
		tr.caused.Load(), broken.fed, len(broken.commands()), len(broken.entries(bus.Ledger)))
}

// causeFaults keeps the runs going until every fault has been caused, and the last replay has been checked.
func (tr *trial) causeFaults(f *follower) {
	var workers sync.WaitGroup
	defer workers.Wait()
	f.feedUntil(600) // By then its forecasts are calibrated, and it trades.
	workers.Go(func() {
		random := rand.New(rand.NewPCG(*faultSeed, 1))
		for !tr.isOver() {
			f.feedUntil(f.fed + 1 + random.IntN(8))
			time.Sleep(10 * time.Second / time.Duration(*replayPace))
		}
	})
	tr.round.Store(1)
	for lane := range uint64(*faultLanes) {
		workers.Go(havoc{tr, rand.New(rand.NewPCG(*faultSeed, 2+lane))}.work)
	}
	files := []string{saveBars(tr.T, "EURUSD", 900, 1), saveBars(tr.T, "GBPUSD", 800, 2)}
	for !tr.isOver() {
		tr.checkReplay(files)
		tr.round.Add(1)
	}
}

func (h havoc) work() {
	for !h.Failed() {
		h.pause(4 * time.Second)
		select {
		case kind := <-h.pending:
			began := time.Now()
			if !kind.cause(h) {
				h.pending <- kind
				continue
			}
			h.Logf("fault %d: %s, from %s", h.caused.Add(1), kind.name, began.Format(time.TimeOnly))
		default:
			return
		}
	}
}

// checkReplay compares a replay on the cluster with the same in one process.
func (tr *trial) checkReplay(files []string) {
	name := tr.replayName()
	args := slices.Concat(files, []string{
		"--model", "ginar-tiny", "--steps", "600", "--batch", "16", "--learning-rate", "0.003",
		"--train-until", "2021-02-01", "--seed", fmt.Sprint(tr.round.Load()), "--calibrate=false", "--backlog", "16",
		"--policy", "agent", "--agent-size", "width=4,layers=1,hidden=8", "--offline-steps", "100",
		"--offline-rate", "0.01", "--online-steps", "20", "--min-size", "0.02", "--agent-proof", "off",
	})
	broken := tr.replay(slices.Concat(args, []string{"--name", name, "--pace", fmt.Sprint(*replayPace)}))
	unbroken := tr.TempDir()
	do(tr.T, nil, slices.Concat([]string{"barcast", "run", "--out", unbroken, "--device", "cpu"}, args)...)
	sameFiles(tr.T, broken, unbroken)
	want := tr.archivedLedger(store.Directory(filepath.Join(unbroken, ".barcast", "store")), "local")
	sameEntries(tr.T, tr.archivedLedger(tr.store, name), want)
	tr.Logf("%s has the same %d entries after %d faults", name, len(want), tr.caused.Load())
}

// asAUser tries again, until a run must be taken to be stuck.
var asAUser = retry.Policy{First: time.Second, Longest: 4 * time.Second, GiveUpAfter: stuckAfter}

// replay runs a client to its end, and again whenever it fails. It returns the folder of the results.
func (tr *trial) replay(args []string) (out string) {
	ctx, cancel := context.WithCancel(tr.Context())
	defer cancel()
	// Faults may keep a replay from getting far, so its time runs only once they are over.
	go func() {
		for !tr.isOver() && ctx.Err() == nil {
			time.Sleep(time.Second)
		}
		time.AfterFunc(stuckAfter, cancel)
	}()
	untilStuck := asAUser
	untilStuck.GiveUpAfter = 0
	Check(tr, untilStuck.Do(ctx, func() error {
		out = tr.TempDir()
		var stderr bytes.Buffer
		client := exec.CommandContext(ctx, "barcast", slices.Concat([]string{"replay", "--out", out}, args)...)
		client.Env = append(os.Environ(), tr.env...)
		client.Stderr = &stderr
		Check(tr, client.Start())
		tr.client.Store(client.Process)
		err := client.Wait()
		if err != nil {
			_, cause, _ := strings.Cut(stderr.String(), "barcast: ")
			tr.Logf("the client ended with %v: %.300s", err, cause)
			tr.retryKilledTrainings(ctx)
		}
		return err
	}))
	return out
}

// retryKilledTrainings clears the one failure that faults may rightly cause: that of a job whose trainer died thrice.
func (tr *trial) retryKilledTrainings(ctx context.Context) {
	statuses, _ := tr.bus.Latest(ctx, ">") // If NATS is away, the client fails again.
	for key, status := range statuses {
		run, stage, _ := strings.Cut(key, ".")
		if !status.Failed {
			continue
		}
		if stage != string(bus.Checkpoint) || !strings.Contains(status.Error, "trainers died") {
			tr.Fatalf("%s has failed: %s", key, status.Error)
		}
		_, _ = try(tr.env, "", "barcast", "runs", "retry", run) // The same holds here.
	}
}

func (tr *trial) archivedLedger(s store.Store, run string) (all []trading.Entry) {
	log := runner.Archive(s, bus.Run{Name: run}.Account(bus.Ledger), trading.LedgerSchema)
	Check(tr, asAUser.Do(tr.Context(), func() error {
		all = nil
		for rows, err := range log.Parts(tr.Context()) {
			if err != nil {
				return err
			}
			all = append(all, rows...)
		}
		return nil
	}))
	return all
}

// sameEntries shows the first entry that differs.
func sameEntries(t *testing.T, got, want []trading.Entry) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("entry %d is\n%+v\nand the unbroken run's is\n%+v", i, got[i], want[i])
		}
	}
	Equal(t, len(got), len(want))
}
