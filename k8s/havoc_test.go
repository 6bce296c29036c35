package k8s

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/store"
)

// havoc causes one fault at a time. Several work on a trial at once, each with its own random numbers.
type havoc struct {
	*trial
	random *rand.Rand
}

// A faultKind causes a fault, and mends it again. It reports false if there was nothing to strike.
type faultKind struct {
	name  string
	cause func(havoc) (struck bool)
}

var faultKinds = []faultKind{
	{"killed service", havoc.killService},
	{"killed NATS leader", havoc.killLeader},
	{"frozen owner", havoc.freezeOwner},
	{"killed store", havoc.killStore},
	{"wrong store", havoc.giveWrongStore},
	{"damaged snapshot", havoc.damageSnapshot},
	{"rolling restart", havoc.restartInTurn},
	{"full disk", havoc.fillDisk},
	{"killed client", havoc.killClient},
	{"command", havoc.command},
}

func (h havoc) pause(most time.Duration) { time.Sleep(time.Duration(h.random.Int64N(int64(most)))) }

func pick[T any](h havoc, choices ...T) T { return choices[h.random.IntN(len(choices))] }

// restart kills a service, and starts it again after some action.
func (h havoc) restart(name string, meanwhile func()) {
	r := h.replicas[name]
	r.Lock()
	defer r.Unlock()
	r.kill()
	meanwhile()
	r.process = h.startService(name)
}

func (h havoc) killService() bool {
	h.restart(pick(h, services...), func() { h.pause(time.Second) })
	return true
}

func (h havoc) someLeader() *process {
	run := bus.Run{Name: pick(h, followerName, h.replayName())}
	return h.leaderOf(run.Account(pick(h, bus.Bars, bus.Features, bus.Forecasts, bus.Calibrated, bus.Ledger)).Stream)
}

func (h havoc) killLeader() bool {
	h.natsLock.Lock()
	defer h.natsLock.Unlock()
	leader := h.someLeader()
	leader.kill()
	h.pause(6 * time.Second)
	leader.start()
	h.awaitNATS()
	return true
}

var replicaCount = regexp.MustCompile(`"replicas":(\d+)`)

// isAlone reports whether a service last logged that it has no other replica.
func isAlone(p *process) bool {
	counts := replicaCount.FindAllStringSubmatch(p.logged(), -1)
	return len(counts) > 0 && counts[len(counts)-1][1] == "1"
}

// freezeOwner stops a service until a new replica has taken all its work, and then lets the two run together.
func (h havoc) freezeOwner() bool {
	name := pick(h, "ingest", "features", "inferencer", "calibrator", "executor")
	h.replace(name, func(old, young *process) {
		h.pause(time.Second)
		old.signal(syscall.SIGSTOP)
		await(h, "the takeover", func() bool { return isAlone(young) })
		h.pause(time.Second)
		old.signal(syscall.SIGCONT)
		h.pause(2 * time.Second)
	})
	return true
}

// replace starts a second replica of a service, and ends the first after some action.
func (h havoc) replace(name string, meanwhile func(old, young *process)) {
	r := h.replicas[name]
	r.Lock()
	defer r.Unlock()
	young := h.startService(name)
	await(h, "the new replica", func() bool { return strings.Contains(young.logged(), `"msg":"serving"`) })
	meanwhile(r.process, young)
	r.signal(syscall.SIGTERM)
	Check(h, r.running.Wait())
	r.process = young
}

func (h havoc) restartInTurn() bool {
	for _, name := range services {
		h.replace(name, func(_, _ *process) { h.pause(400 * time.Millisecond) })
	}
	return true
}

func (h havoc) killStore() bool {
	h.minioLock.Lock()
	defer h.minioLock.Unlock()
	h.minio.kill()
	h.pause(3 * time.Second)
	h.minio.start()
	h.awaitStore()
	return true
}

func (h havoc) awaitStore() {
	await(h, "the store", func() bool { return h.store.Put(h.Context(), "awaited", nil) == nil })
}

// giveWrongStore starts a service again with an empty store, which it must refuse and leave empty.
func (h havoc) giveWrongStore() bool {
	name := pick(h, services...)
	h.restart(name, func() {
		folder := store.Directory(h.TempDir())
		wrong := start(h.T, h.env, "barcast", "serve", name, "--store", string(folder))
		await(h, "the refusal", func() bool { return strings.Contains(wrong.logged(), "barcast: ") })
		Fails(h, wrong.running.Wait(), "exit status 1")
		Contains(h, wrong.logged(), bus.ErrWrongStore.Error())
		Equal(h, Must(folder.List(h.Context(), "."))(h), nil)
	})
	return true
}

var writers = map[bus.Kind]string{
	bus.Features: "features", bus.Forecasts: "inferencer", bus.Calibrated: "calibrator",
	bus.Ledger: "executor", bus.Orders: "executor",
}

// damageSnapshot cuts a stage's latest snapshot short. It leaves alone a stage that has not got over the last damage.
func (h havoc) damageSnapshot() (struck bool) {
	kind := pick(h, bus.Features, bus.Forecasts, bus.Calibrated, bus.Ledger, bus.Orders)
	run := bus.Run{Name: pick(h, followerName, h.replayName())}
	topic := run.Account(kind)
	if writers[kind] != "executor" {
		topic = run.Topic(kind, pick(h, seriesOf(run.Name)...))
	}
	h.restart(writers[kind], func() {
		h.minioLock.Lock()
		defer h.minioLock.Unlock()
		var data []byte
		keys := Must(h.store.List(h.Context(), topic.Folder("snapshots")))(h)
		for _, key := range keys {
			data, _ = h.store.Get(h.Context(), key) // One that has just been deleted counts as damaged.
			if _, err := store.Unseal[struct{ Output bus.Cursor }](key, data); err != nil {
				return
			}
		}
		if len(keys) > 0 {
			Check(h, h.store.Put(h.Context(), keys[len(keys)-1], data[:h.random.IntN(len(data))]))
			struck = true
		}
	})
	return struck
}

// fillDisk makes the system refuse every write to a file, by the store or by a NATS server, as a full disk does.
// Either takes its disk out of use then, so it is restarted once there is room.
func (h havoc) fillDisk() bool {
	fill := func(p *process) {
		do(h.T, nil, "prlimit", "--fsize=0", fmt.Sprint("--pid=", p.running.Process.Pid))
		time.Sleep(time.Second)
		h.pause(3 * time.Second)
		p.kill()
		p.start()
	}
	if h.random.IntN(2) == 0 {
		h.minioLock.Lock()
		defer h.minioLock.Unlock()
		fill(h.minio)
		h.awaitStore()
		return true
	}
	h.natsLock.Lock()
	defer h.natsLock.Unlock()
	fill(h.someLeader())
	h.awaitNATS()
	return true
}

func (h havoc) killClient() bool {
	client := h.client.Swap(nil)
	return client != nil && client.Kill() == nil
}

// command halts, closes or resumes the follower, or has its stages start again. Other faults may keep the command
// from being logged, or its client from seeing it obeyed. The ledger shows which were.
func (h havoc) command() bool {
	args := pick(h, []string{"halt"}, []string{"halt", "--close"}, []string{"resume"}, []string{"resume"},
		[]string{"runs", "retry"})
	_, err := try(h.env, "", slices.Concat([]string{"barcast"}, args, []string{followerName})...)
	if args[0] != "runs" && (err == nil || strings.Contains(err.Error(), "stands")) {
		h.commandsLogged.Add(1)
	}
	return true
}
