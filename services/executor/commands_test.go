package executor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/policy/policies"
	"github.com/barcast/barcast/shared/trading"
)

func TestResumeClearsADrawdownHalt(t *testing.T) {
	for name, c := range map[string]struct {
		// before and after are the commands before and after the loss.
		before, after, halts []string
	}{
		"alone":                      {nil, nil, []string{drawdown}},
		"under an operator's":        {nil, []string{bus.Halt}, []string{byOperator, drawdown}},
		"that came after operator's": {[]string{bus.Halt}, nil, []string{byOperator, drawdown}},
	} {
		t.Run(name, func(t *testing.T) {
			account := newClocked(t, newRun("EURUSD"))
			account.at(0, flat(0, 1.1, 0.001), 0)
			account.log(c.before...)
			account.at(0, flat(1, 1.1, 0.001), 0)
			account.at(0, flat(2, 1.03, 0.001), 0)
			account.log(c.after...)
			account.at(0, flat(3, 1.03, 0.001), 0)
			Equal(t, account.detail().Halts, c.halts)

			account.log(bus.Resume)
			account.at(0, flat(4, 1.03, 0.001), 0)
			Equal(t, orderHours(account.books.Ledger), []int64{0, 4})
			Equal(t, account.detail().Halts, nil)
			account.recovers()
		})
	}
}

func TestAnExecutorThatWasDownObeysEveryCommand(t *testing.T) {
	for _, last := range []string{bus.Halt, bus.Resume} {
		c := newClocked(t, newRun("EURUSD"))
		c.at(0, flat(0, 1.1, 0.001), 0)
		c.at(0, flat(1, 1.1, 0.001), 0)
		c.log(bus.CloseAll, last)
		c.work()
		Equal(t, only(c.books.Ledger, trading.Closed)[0].Reason, trading.ByOperator)
		Equal(t, c.detail().Serial, 2)
		c.recovers()
	}
}

func TestCommandsGivenAtOnceAreAllLogged(t *testing.T) {
	b := Must(bus.Embed(t.Context(), t.TempDir(), ""))(t)
	defer b.Close()
	serials := make([]int64, 8)
	var group fault.Group
	for i := range serials {
		group.Go(func() (err error) {
			serials[i], err = b.AppendCommand(t.Context(), "paper", bus.Halt)
			return err
		})
	}
	Check(t, group.Wait())
	slices.Sort(serials)
	Equal(t, serials, []int64{1, 2, 3, 4, 5, 6, 7, 8})
	log, _, err := b.Commands.Get(t.Context(), "paper")
	Check(t, err)
	Equal(t, log.Since(6), []bus.Command{{Serial: 7, Action: bus.Halt}, {Serial: 8, Action: bus.Halt}})
}

func TestClosingEverythingTakesBackAPublishedOrder(t *testing.T) {
	c := newClocked(t, newRun("AUDUSD", "EURUSD"))
	c.at(0, flat(0, 1.1, 0.001), 0)
	c.at(0, flat(0, 1.1, 0), 1)
	c.at(0, flat(1, 1.1, -0.001), 0, 1)
	Contains(t, c.detail().Describe(time.Now()), "AUDUSD:H1 buy 0.33 at", "EURUSD:H1 pending: sell 0.33 to open")
	Equal(t, mirrored(c.books.Ledger, "EURUSD").String(), "-0.33")

	c.log(bus.CloseAll)
	c.work()
	Omits(t, c.detail().Describe(time.Now()), "AUDUSD", "pending")
	Equal(t, mirrored(c.books.Ledger, "AUDUSD"), 0)
	Equal(t, mirrored(c.books.Ledger, "EURUSD"), 0)
	c.recovers()

	// A ledger of format 1 has no announcements, and is repeated without them.
	c.books.Ledger = slices.DeleteFunc(c.books.Ledger, isAnnouncement)
	c.recovers()
}

// brittle is a policy that buys, and fails for good at any bar that closes over 2.
type brittle struct{}

func (brittle) Decide(view *policy.View) (policy.Intent, error) {
	if view.Row.Close > 2 {
		return policy.Intent{}, fault.Permanent(errors.New("broken"))
	}
	order := view.Order(trading.Buy, 0.01, 5)
	order.Lots = view.Size(0.05)
	return policy.Intent{Open: order}, nil
}

func (brittle) Close() {}

func TestALedgerThatHasFailedStillClosesItsPositions(t *testing.T) {
	newBrittle := func(context.Context, policy.Setup) (policy.Policy, error) { return brittle{}, nil }
	policies.Table["brittle"] = policy.Kind{New: newBrittle}
	t.Cleanup(func() { delete(policies.Table, "brittle") })
	run := newRun("EURUSD")
	run.Follows = true
	run.Settings.Policy = "brittle"
	run.Series[0].Parts = []archive.Part{{Bars: 3}}
	s := serve(t, run)
	awaitAccount := func(text string) {
		servers.Eventually(t, text, func() bool {
			return strings.Contains(Must(ReadAccount(t.Context(), s.bus, run))(t).Describe(time.Now()), text)
		})
	}
	calibrator := s.claim(0)
	Check(t, calibrator.Append(t.Context(), flats(1.1, 1.1), bus.Header{}))
	awaitAccount("1 open")
	Check(t, calibrator.Append(t.Context(), []market.Calibrated{flat(2, 3, 0)}, bus.Header{}))
	awaitAccount("UNKNOWN: the ledger has failed\nlast known: EURUSD:H1 buy 0.05")

	Must(Operator{Bus: s.bus}.Command(t.Context(), run, bus.CloseAll))(t)
	ledger := s.written(bus.Ledger)
	Equal(t, only(ledger, trading.Closed)[0].Reason, trading.ByOperator)
	Equal(t, mirrored(ledger, "EURUSD"), 0)
}
