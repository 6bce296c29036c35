// Package terminaltest is a fake MetaTrader 5 terminal that runs DWX Connect.
//
// The advisor's part follows mql/DWX_Server_MT5.mq5 of darwinex/dwxconnect at commit ca43c7b: the same checks in the
// same order, with the same texts and the same faults. Comments name the function there that each part stands for. It
// leaves out pending orders, charts, and the three commands that close many positions. The broker's part, in
// broker.go, follows MetaTrader's manual and its class CTrade.
package terminaltest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/trading"
)

// Account is the number of the account that a new terminal is logged in to.
const Account = 1234567

// Terminal works in a folder of its own until its test ends.
type Terminal struct {
	// Folder stands for MQL5/Files.
	Folder string

	mutex  sync.Mutex
	state  State
	random *rand.Rand
	// advisor is nil while the terminal is down.
	advisor *advisor
	workers sync.WaitGroup
}

// State is what a test may set or look at. It outlives a restart.
type State struct {
	Number        int64
	Name          string
	Balance       float64
	Zone          trading.Zone
	Symbols       map[string]*Symbol
	Positions     []*Position
	Deals         []Deal
	MaximumOrders int
	MaximumLots   float64
	// Bars are by a name such as EURUSD_H1, with their times in UTC. One that has not begun is not shown.
	Bars map[string][]market.Bar
	Broker
	// Torn writes each file in two halves, and Busy is the share of writes that fail because a reader has the file.
	Torn bool
	Busy float64
	// At, if set, is called at each step of a command, with its text. It may block, and may call any method. If it
	// returns true, the terminal dies there.
	At func(step Step, command string) (dies bool)

	lastTicket int64
	// lagging is what the terminal lists in place of the positions, up to a time.
	lagging      []Position
	laggingUntil time.Time
}

// Step is a moment in the life of a command.
type Step string

// The steps, in order. Only a command that reaches the broker has Sent.
const (
	Found    Step = "found"
	Read     Step = "read"
	Deleted  Step = "deleted"
	Sent     Step = "sent"
	Answered Step = "answered"
)

// Steps lists them all.
var Steps = []Step{Found, Read, Deleted, Sent, Answered}

// Start runs a terminal with the advisor's default inputs, on a hedging account of 50,000 USD that has EURUSD.
func Start(t testing.TB) *Terminal {
	terminal := &Terminal{Folder: t.TempDir(), random: rand.New(rand.NewPCG(1, 2))}
	terminal.state = State{
		Number:        Account,
		Name:          "Demo",
		Balance:       50000,
		Zone:          testkit.Must(trading.ParseZone("mt5"))(t),
		Symbols:       map[string]*Symbol{"EURUSD": Currencies(1.1, 1.1001)},
		MaximumOrders: 1,
		MaximumLots:   0.01,
		Bars:          map[string][]market.Bar{},
		lastTicket:    1000,
	}
	terminal.Restart()
	t.Cleanup(func() {
		terminal.Crash()
		terminal.workers.Wait()
		terminal.removeFolder(t)
	})
	return terminal
}

// removeFolder outlasts a client that has been told to stop, but is still writing one last file.
func (t *Terminal) removeFolder(test testing.TB) {
	patiently := retry.Policy{First: time.Millisecond, Longest: 50 * time.Millisecond, GiveUpAfter: 5 * time.Second}
	testkit.Check(test, patiently.Do(context.Background(), func() error { return os.RemoveAll(t.Folder) }))
}

// Do gives a test the state, between two of the advisor's steps.
func (t *Terminal) Do(act func(*State)) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	act(&t.state)
}

// RaiseCaps sets the two inputs as the manual advises.
func (t *Terminal) RaiseCaps() {
	t.Do(func(s *State) {
		s.MaximumOrders = 20
		s.MaximumLots = 50
	})
}

// Crash ends the advisor without its OnDeinit, so its files stay.
func (t *Terminal) Crash() { t.Do(func(*State) { t.advisor = nil }) }

// Stop is OnDeinit.
func (t *Terminal) Stop() {
	t.Do(func(*State) {
		t.advisor = nil
		t.resetFolder()
	})
}

// Restart is a crash, if the terminal was running, and then OnInit and a first tick.
func (t *Terminal) Restart() {
	t.Do(func(*State) {
		a := &advisor{Terminal: t, State: &t.state}
		t.advisor = a
		t.resetFolder()
		a.checkOpenOrders()
		a.checkMarketData()
		t.workers.Go(a.run)
	})
}

const commandFiles = 50

func commandFile(i int) string { return fmt.Sprintf("Commands_%d", i) }

func (t *Terminal) path(file string) string {
	return filepath.Join(t.Folder, "DWX", "DWX_"+file+".txt")
}

// resetFolder is ResetFolder, which leaves the file of deals. Like it, this ignores every failure.
func (t *Terminal) resetFolder() {
	_ = os.Mkdir(filepath.Join(t.Folder, "DWX"), 0o777)
	for _, file := range []string{"Market_Data", "Bar_Data", "Historic_Data", "Orders", "Messages"} {
		_ = os.Remove(t.path(file))
	}
	for i := range commandFiles {
		_ = os.Remove(t.path(commandFile(i)))
	}
}

// advisor is one life of the Expert Advisor, with all that a restart makes it forget. It holds the mutex as it works.
type advisor struct {
	*Terminal
	*State

	commandIDs []int32
	// magic is that of its CTrade, which only an order to open sets.
	magic     int64
	lastError int
	// command is the text of the one being carried out.
	command string

	messages      []string
	lastMillis    int64
	quoted        []string
	barSeries     []barSubscription
	lastOrders    string
	lastOrdersAt  time.Time
	lastQuoteText string
}

// run is OnTimer and OnTick. Its timer is quicker than the default of 25 ms.
func (a *advisor) run() {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for {
		a.yield(func() { time.Sleep(8 * time.Millisecond) })
		a.checkCommands()
		a.checkOpenOrders()
		a.checkMarketData()
		a.checkBarData()
	}
}

// yield lets go of the mutex during a wait. It ends the goroutine if the advisor has died meanwhile.
func (a *advisor) yield(wait func()) {
	a.mutex.Unlock()
	wait()
	a.mutex.Lock()
	if a.advisor != a {
		runtime.Goexit()
	}
}

func (a *advisor) step(step Step) {
	at := a.At
	if at == nil {
		return
	}
	a.yield(func() {
		if at(step, a.command) {
			a.Crash()
		}
	})
}

// write is WriteToFile, which empties the file first, and ends it with a line break.
func (a *advisor) write(file, text string) bool {
	if a.random.Float64() < a.Busy {
		return false
	}
	if a.Torn {
		_ = os.WriteFile(a.path(file), []byte(text[:a.random.IntN(len(text))]), 0o666) // The next write tells.
		time.Sleep(time.Millisecond)
	}
	return os.WriteFile(a.path(file), []byte(text+"\r\n"), 0o666) == nil
}

// writeOrRetry is the loop around WriteToFile for bars and deals.
func (a *advisor) writeOrRetry(file, text string) {
	for tries := 0; tries < 5 && !a.write(file, text); tries++ {
		a.yield(func() { time.Sleep(100 * time.Millisecond) })
	}
}
