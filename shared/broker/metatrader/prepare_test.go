package metatrader

import (
	"testing"

	"github.com/barcast/barcast/internal/terminaltest"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// proposal is a run that is about to be prepared, and its terminal.
type proposal struct {
	*terminaltest.State
	access settings.Brokers
	run    bus.Run
	adds   bool
}

func (p *proposal) add(symbol string, digits int, price float64) {
	series := market.Series{Symbol: symbol, Timeframe: market.Hour}
	listing := market.Listing{Series: series, Zone: "mt5", Digits: digits, FirstPrice: price}
	p.run.Series = append(p.run.Series, archive.History{Listing: listing})
}

func (p *proposal) offer(symbol string, digits int, price, contract float64) {
	p.add(symbol, digits, price)
	p.Symbols[symbol] = &terminaltest.Symbol{
		Bid: price, Ask: price, Digits: digits, Contract: contract, LeastLots: 0.1, MostLots: 20,
	}
}

func prepared(t *testing.T, arrange func(*proposal)) (proposal, error) {
	terminal := terminaltest.Start(t)
	p := proposal{run: bus.Run{Name: "test", Settings: settings.Defaults[settings.Spec]()}}
	p.access.TerminalFolder = terminal.Folder
	p.access.Demo = true
	p.run.Settings.MetaTraderAccount = terminaltest.Account
	p.add("EURUSD", 5, 1.1)
	terminal.Do(func(s *terminaltest.State) {
		p.State = s
		arrange(&p)
	})
	terminal.Restart()
	requests := p.Requests
	err := prepare(t.Context(), p.access, &p.run, p.adds)
	terminal.Crash()
	Equal(t, p.Requests, requests)
	return p, err
}

var byHand = terminaltest.Position{Symbol: "EURUSD", Type: "buy", Lots: 1}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	for saying, arrange := range map[string]func(*proposal){
		"--metatrader-account go together":   func(p *proposal) { p.run.Settings.MetaTraderAccount = 0 },
		"cannot tell a demo account":         func(p *proposal) { p.access.Demo = false },
		"and not both":                       func(p *proposal) { p.access.RealMoney = true },
		"account 1234568, and not to 123456": func(p *proposal) { p.Number++ },
		"--metatrader-mode hedging or net":   func(p *proposal) { p.adds = true },
		"has a balance of 0":                 func(p *proposal) { p.Balance = 0 },
		"has a position in EURUSD":           func(p *proposal) { p.OpenByHand(byHand) },
		"only one series of EURUSD":          func(p *proposal) { p.add("EURUSD", 5, 1.1) },
		"has no symbol GBPUSD":               func(p *proposal) { p.add("GBPUSD", 5, 1.3) },
		"ticks of 1e-08":                     func(p *proposal) { p.offer("SHIBUSD", 8, 0.00002, 1e7) },
		"raise the input MaximumLotSize":     func(p *proposal) { p.offer("US500", 1, 5000, 1) },
		"worth 0.01 a lot at the terminal":   func(p *proposal) { p.Symbols["EURUSD"].Contract = 1000 },
		"{US500: {contract_size: SIZE":       func(p *proposal) { p.offer("US500", 1, 5000, 10) },
		"MaximumOrders": func(p *proposal) {
			p.run.Settings.MetaTraderMode = hedging
			p.OpenByHand(byHand)
		},
		"prints only two decimals": func(p *proposal) {
			p.run.Settings.Instruments = map[string]settings.Instrument{"EURUSD": {LotStep: new(0.001)}}
		},
	} {
		t.Run(saying, func(t *testing.T) {
			_, err := prepared(t, arrange)
			Fails(t, err, saying)
		})
	}
}

func TestARunTakesTheTerminalsTerms(t *testing.T) {
	p, err := prepared(t, func(p *proposal) {
		p.Balance = 2500.5
		p.MaximumLots = 5
		p.OpenByHand(byHand)
		p.CloseByHand(p.Positions[0], 1)
		p.offer("US500", 1, 5000, 10)
		p.offer("XAUUSD", 2, 2600, 100)
		p.offer("USDJPY", 3, 150, 100000.0/150) // The fake counts a contract in the account's currency.
		p.offer("EURJPY", 3, 165, 100000.0/150)
		p.run.Settings.Leverage = 500
		p.run.Settings.Instruments = map[string]settings.Instrument{"US500": {ContractSize: new(10.0)}}
	})
	Check(t, err)
	s := p.run.Settings
	Equal(t, []float64{s.Deposit, s.Leverage, float64(p.run.FirstTransaction)}, []float64{2490, 100, 1003})
	sizes := func(in settings.Instrument) []float64 { return []float64{*in.MinLots, *in.LotStep, *in.MaxLots} }
	Equal(t, sizes(s.Instruments["EURUSD"]), []float64{0.01, 0.01, 5})
	Equal(t, sizes(s.Instruments["US500"]), []float64{0.1, 0.1, 5})
}

func TestTheExecutorNeedsItsOwnConsentToRealMoney(t *testing.T) {
	var access settings.Brokers
	Must(connectToTrade(access, bus.Run{Demo: true}, nil))(t)
	_, err := connectToTrade(access, bus.Run{}, nil)
	Fails(t, err, "needs --real-money too")
	access.RealMoney = true
	Must(connectToTrade(access, bus.Run{}, nil))(t)
	access.Demo = true
	_, err = connectToTrade(access, bus.Run{}, nil)
	Fails(t, err, "was given --metatrader-demo")
}
