package oanda

import (
	"testing"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// prepared is a run of some symbols, whose stored bars have three digits, after prepare has seen it.
func prepared(t *testing.T, fake *servers.OANDA, adds bool, symbols ...string) (bus.Run, error) {
	run := bus.Run{Settings: settings.Defaults[settings.Spec]()}
	run.Settings.OANDAAccount = servers.OANDAAccount
	for _, symbol := range symbols {
		listing := market.Listing{Series: market.Series{Symbol: symbol, Timeframe: market.Hour}, Digits: 3}
		run.Series = append(run.Series, archive.History{Listing: listing})
	}
	err := prepare(t.Context(), settings.Brokers{OANDA: settings.OANDA{URL: fake.URL}}, &run, adds)
	return run, err
}

func TestAnAccountThatCannotWorkIsRefused(t *testing.T) {
	for cause, change := range map[string]func(*servers.OANDAState){
		"linked to MetaTrader 4":    func(s *servers.OANDAState) { s.MT4 = true },
		"requires guaranteed stops": func(s *servers.OANDAState) { s.GuaranteedStops = "REQUIRED" },
		"first in, first out":       func(s *servers.OANDAState) { s.FIFO = true },
		"has a balance of 0.5":      func(s *servers.OANDAState) { s.Balance = 0.5 },
		"has no instrument EURUSD":  func(s *servers.OANDAState) { s.Instruments = []string{"USD_THB"} },
	} {
		fake := servers.StartOANDA(t)
		fake.Do(change)
		_, err := prepared(t, fake, true, "EURUSD")
		Fails(t, err, cause)
	}
	_, err := prepared(t, servers.StartOANDA(t), false, "EURUSD", "EUR/USD")
	Fails(t, err, "only one series of EUR_USD")
}

func TestFirstInFirstOutAllowsOneTradeInAnInstrument(t *testing.T) {
	fake := servers.StartOANDA(t)
	fake.Do(func(s *servers.OANDAState) { s.FIFO = true })
	fake.Meddle(func([]*servers.OANDATrade) []*servers.OANDATrade {
		return []*servers.OANDATrade{{ID: "7", Instrument: "GBP_USD", Units: 100}}
	})
	Must(prepared(t, fake, false, "EURUSD"))(t)
	_, err := prepared(t, fake, false, "EURUSD", "GBPUSD")
	Fails(t, err, "close trade 7 first")
}

func TestARunTakesTheAccountsTerms(t *testing.T) {
	fake := servers.StartOANDA(t)
	fake.Do(func(s *servers.OANDAState) {
		s.Instruments = append(s.Instruments, "XAG_USD")
		s.GuaranteedStops = "ALLOWED"
		s.MarginRate = 0.1
		s.Balance = 800.5
	})
	run := Must(prepared(t, fake, true, "USDTHB", "XAGUSD"))(t)
	terms := Must(trading.NewTerms(run.Listings(), run.Settings.Account))(t)
	Equal(t, terms.Deposit, 800)
	baht := terms.Instruments[0]
	Equal(t, []string{baht.Base, baht.Quote}, []string{"USD", "THB"})
	Equal(t, baht.Margin, 0.1)
	Near(t, "the least size in units", baht.MinLots*baht.ContractSize, 1, 1e-9)

	// Silver's orders have the broker's five digits, and its stored spreads stay in points of three.
	silver := terms.Instruments[1]
	Equal(t, silver.PriceText(silver.Points(20)), "0.02")
	Equal(t, (&venue{instruments: terms.Instruments}).price(1, silver.Price(23.5)), "23.50000")
}
