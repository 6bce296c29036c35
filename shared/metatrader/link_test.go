package metatrader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"github.com/barcast/barcast/internal/servers"
	"github.com/barcast/barcast/internal/terminaltest"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/settings"
)

type state = terminaltest.State

const account = terminaltest.Account

func inFolder(fake *terminaltest.Terminal) settings.MetaTrader {
	return settings.MetaTrader{TerminalFolder: fake.Folder, TerminalZone: "mt5"}
}

func startBridge(t *testing.T, fake *terminaltest.Terminal, servers settings.Bus) {
	ready := make(chan error, 2)
	go func() { ready <- RunBridge(t.Context(), inFolder(fake), servers, func() { ready <- nil }) }()
	Check(t, <-ready)
}

func dial(t *testing.T, servers settings.Bus) *bus.Bus {
	b := Must(bus.Dial(t.Context(), servers))(t)
	t.Cleanup(b.Close)
	return b
}

// onEachLink runs a test in a terminal's folder, and over a bridge.
func onEachLink(t *testing.T, test func(*testing.T, *terminaltest.Terminal, Terminal)) {
	t.Run("folder", func(t *testing.T) {
		fake := terminaltest.Start(t)
		test(t, fake, Reach(inFolder(fake)))
	})
	t.Run("bridge", func(t *testing.T) {
		fake := terminaltest.Start(t)
		nats := settings.Bus{NATS: servers.StartNATS(t, 1).URLs}
		startBridge(t, fake, nats)
		test(t, fake, Reach(settings.MetaTrader{Bridge: dial(t, nats)}))
	})
}

func buy(lots float64) Order {
	return Order{Holding: Holding{Symbol: "EURUSD", Type: "buy", Lots: lots, Magic: 5}}
}

func deals(fake *terminaltest.Terminal) (count int) {
	fake.Do(func(s *state) { count = len(s.Deals) })
	return count
}

func TestEachOfManySendersGetsItsOwnAnswer(t *testing.T) {
	onEachLink(t, func(t *testing.T, fake *terminaltest.Terminal, first Terminal) {
		fake.Do(func(s *state) {
			s.MaximumOrders = 100
			s.Torn = true
			s.Busy = 0.1
		})
		var senders sync.WaitGroup
		for i, terminal := range []Terminal{first, first, Reach(inFolder(fake))} {
			senders.Go(func() {
				for range 5 {
					tooMany := float64(i + 1)
					Fails(t, terminal.Open(t.Context(), account, buy(tooMany)), fmt.Sprintf("Lot size (%.2f)", tooMany))
					if err := terminal.Open(t.Context(), account, buy(0.01)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		senders.Wait()
		Equal(t, len(Must(first.Deals(t.Context(), account, 1))(t)), 15)
	})
}

func TestACommandThatIsGivenUpIsNeverCarriedOutLater(t *testing.T) {
	onEachLink(t, func(t *testing.T, fake *terminaltest.Terminal, terminal Terminal) {
		thaw := make(chan bool)
		fake.Do(func(s *state) {
			s.At = func(step terminaltest.Step, command string) bool {
				if step == terminaltest.Found && strings.Contains(command, openOrder) {
					<-thaw
				}
				return false
			}
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		Fails(t, terminal.Open(ctx, account, buy(0.01)), "does not answer")
		servers.Eventually(t, "the command to be withdrawn", func() bool {
			_, err := os.Stat(filepath.Join(fake.Folder, "DWX", commandFile))
			return err != nil
		})
		close(thaw)
		Equal(t, Must(terminal.Deals(t.Context(), account, 1))(t), nil)
	})
}

func TestOnlyWhatWasSurelyNotSentIsCalledThat(t *testing.T) {
	onEachLink(t, func(t *testing.T, fake *terminaltest.Terminal, terminal Terminal) {
		check := func(err error, saying string, notSent bool) {
			t.Helper()
			Fails(t, err, saying)
			if errors.Is(err, ErrNotSent) != notSent {
				t.Errorf("%v: want ErrNotSent to be %v", err, notSent)
			}
		}
		check(terminal.Open(t.Context(), 99, buy(0.01)), "logged in to the account 1234567, and not to 99", true)
		fake.Stop()
		check(terminal.Open(t.Context(), account, buy(0.01)), "attach DWX Connect to a chart", true)
		Equal(t, deals(fake), 0)

		fake.Restart()
		var struck atomic.Bool
		fake.Do(func(s *state) {
			s.At = func(step terminaltest.Step, _ string) bool {
				if step == terminaltest.Sent && !struck.Swap(true) {
					fake.Restart()
				}
				return false
			}
		})
		check(terminal.Open(t.Context(), account, buy(0.01)), "it has restarted", false)
		Equal(t, deals(fake), 1)
	})
}

func TestTheLimitsAreFoundWithNoOrder(t *testing.T) {
	onEachLink(t, func(t *testing.T, fake *terminaltest.Terminal, terminal Terminal) {
		for _, limit := range []float64{0.01, 2.5, 500} {
			fake.Do(func(s *state) { s.MaximumLots = limit })
			least, most, err := terminal.LotRange(t.Context(), account, "EURUSD")
			Check(t, err)
			Equal(t, []float64{least, most}, []float64{0.01, min(limit, 100)})
		}
		fake.Do(func(s *state) { Equal(t, s.Requests, 0) })
	})
}

func TestALongAccountNumberMatches(t *testing.T) {
	fake := terminaltest.Start(t)
	fake.Do(func(s *state) { s.Number = 5_012_345_678 })
	fake.Restart()
	Equal(t, Must(Reach(inFolder(fake)).Account(t.Context(), 5_012_345_678))(t).Balance, 50000)
}

func TestTheRestOfAnOrderIsNoPosition(t *testing.T) {
	positions := Must(readPositions([]byte(`{"9": {"type": "buy", "lots": 0.06}, "3": {"type": "sell", "lots": 1}, ` +
		`"9": {"type": "buy", "lots": 0.04}, "12": {"type": "buylimit", "lots": 2}}`)))(t)
	Equal(t, positions, []Position{
		{Holding: Holding{Ticket: 3, Type: "sell", Lots: 1}}, {Holding: Holding{Ticket: 9, Type: "buy", Lots: 0.06}},
	})
}

func TestAnyCommentIsReadAndNoPartOfAFileIs(t *testing.T) {
	Property(t, func(t *rapid.T) {
		comment := rapid.StringOfN(rapid.RuneFrom([]rune(`"\{}:, 1a`)), 0, 31, 31)
		comments := rapid.SliceOfN(comment, 2, 2).Draw(t, "comments")
		text := fmt.Appendf(nil, `{"2": {"magic": 0, "symbol": "A", "comment": "%s"}, `+
			`"1": {"magic": 0, "symbol": "A", "comment": "%s"}}`+"\r\n", comments[0], comments[1])
		var read map[int64]Deal
		if err := json.Unmarshal(escapeFreeText(text), &read); err != nil {
			t.Fatal(err)
		}
		if read[2].Comment != comments[0] || read[1].Comment != comments[1] {
			t.Fatalf("read %+v from %s", read, text)
		}
		torn := text[:rapid.IntRange(0, len(text)-1).Draw(t, "length")]
		if _, whole := wholeJSON(torn); whole {
			t.Fatalf("took %s for a whole file", torn)
		}
	})
}

func TestTheBridgeCarriesOnlyWhatBarcastAsks(t *testing.T) {
	fake := terminaltest.Start(t)
	nats := settings.Bus{NATS: servers.StartNATS(t, 1).URLs}
	b := dial(t, nats)
	Fails(t, Reach(settings.MetaTrader{Bridge: b}).Open(t.Context(), account, buy(0.01)), "barcast bridge")
	startBridge(t, fake, nats)
	Fails(t, RunBridge(t.Context(), inFolder(fake), nats, nil), "a system has only one")

	soon := time.Now().Add(time.Minute)
	order := &Command{Name: openOrder, Content: "EURUSD,buy,0.01,0,0,0,5,,0", Account: account}
	closeAll := &Command{Name: "CLOSE_ALL_ORDERS", Account: account}
	for _, c := range []struct {
		subject string
		request request
		refusal string
	}{
		{readSubject, request{Expires: soon, Command: order}, "no such request"},
		{closeSubject, request{Expires: soon, Command: order}, "no such request"},
		{tradeSubject, request{Expires: time.Now(), Command: order}, "too late"},
		{tradeSubject, request{Expires: soon, Command: closeAll}, "no such request"},
		{readSubject, request{Expires: soon, File: "../notes.txt"}, "no such request"},
		{drawSubject, request{Expires: soon, File: "../DWX/" + commandFile, Text: []byte("x")}, "not the name of"},
	} {
		_, err := decodeReply(Must(b.AskTerminal(t.Context(), c.subject, Must(json.Marshal(c.request))(t)))(t))
		Fails(t, err, c.refusal)
	}
	Equal(t, deals(fake), 0)
}

func TestTheBridgeNeedsNoMoreThanTheChartAllowsIt(t *testing.T) {
	var permissions struct{ Bridge map[string]any }
	Check(t, yaml.Unmarshal(Must(os.ReadFile("../../k8s/barcast/files/permissions.yaml"))(t), &permissions))
	var rights strings.Builder
	encoder := json.NewEncoder(&rights)
	encoder.SetEscapeHTML(false)
	Check(t, encoder.Encode(permissions.Bridge))
	urls := servers.StartConfiguredNATS(t, `authorization { users: [
		{ user: bridge, password: secret, permissions: `+rights.String()+` }
		{ user: client, password: secret, permissions: { publish: [barcast-metatrader.read] } }
	] }`).URLs
	t.Setenv("BARCAST_NATS_PASSWORD", "secret")
	fake := terminaltest.Start(t)
	startBridge(t, fake, settings.Bus{NATS: urls, User: "bridge"})

	reader := Reach(settings.MetaTrader{Bridge: dial(t, settings.Bus{NATS: urls, User: "client"})})
	_, most, err := reader.LotRange(t.Context(), account, "EURUSD")
	Check(t, err)
	Equal(t, most, 0.01)
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	Fails(t, reader.Open(ctx, account, buy(0.01)), "does not answer")
	Equal(t, deals(fake), 0)
}

func TestAQuoteComesThoughTheAdvisorHasDeletedItsFile(t *testing.T) {
	fake := terminaltest.Start(t)
	quotes := filepath.Join(fake.Folder, "DWX", quotesFile)
	servers.Eventually(t, "the file of quotes", func() bool { return os.Remove(quotes) == nil })
	quote := Must(Reach(inFolder(fake)).Quote(t.Context(), "EURUSD"))(t)
	AtLeast(t, "the bid", quote.Bid, 1)
}
