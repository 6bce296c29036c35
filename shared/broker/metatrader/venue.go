// Package metatrader is the broker that trades an account through a MetaTrader 5 terminal. It translates between a
// remote.Gateway and the Expert Advisor DWX Connect.
//
// A run marks its orders with a magic number of its own, and names no position that has another. orders.go sends the
// orders, and reading.go and deals.go work out what has become of them.
package metatrader

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/broker/remote"
	"github.com/barcast/barcast/shared/bus"
	dwx "github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// Kind is MetaTrader's row in the table of brokers. Closing a run's trades adds no risk, so it needs no --real-money.
var Kind = broker.Kind{
	New:      remote.Connect(connectToTrade).NewGateway,
	CloseAll: remote.Connect(connectToClose).CloseAll,
	Prepare:  prepare,
}

// The values of the setting metatrader_mode that allow more than is safe on any account.
const (
	// hedging keeps each order's position apart.
	hedging = "hedging"
	// netting keeps one position in a symbol, to which every order in that symbol adds, or from which it takes.
	netting = "netting"
)

type venue struct {
	terminal    dwx.Terminal
	account     int64
	magic       int64
	mode        string
	instruments []trading.Instrument

	// sent counts the requests to open or close.
	sent atomic.Int64

	// The rest belongs to the goroutine that reads.
	reader
	// lastQuotes has each series' quote at the last call of Tradeable.
	lastQuotes map[int]sighting
}

// A sighting is a quote that was seen when some count of requests had been sent.
type sighting struct {
	dwx.Quote
	sent int64
}

func newVenue(access settings.Brokers, run bus.Run, instruments []trading.Instrument) *venue {
	// The advisor takes a magic number of 31 bits. A high one is unlikely to be any other program's.
	const highBit = 1 << 30
	return &venue{
		terminal:    dwx.Reach(access.MetaTrader),
		account:     run.Settings.MetaTraderAccount,
		magic:       highBit + int64(remote.Fingerprint(run))%highBit,
		mode:        run.Settings.MetaTraderMode,
		instruments: instruments,
		reader:      newReader(run),
		lastQuotes:  map[int]sighting{},
	}
}

func connectToTrade(access settings.Brokers, run bus.Run, instruments []trading.Instrument) (remote.Venue, error) {
	switch {
	case run.Demo:
	case access.Demo:
		return nil, fmt.Errorf("run %s trades real money, and this service was given --metatrader-demo", run.Name)
	case !access.RealMoney:
		return nil, fmt.Errorf("run %s trades real money, so the executor needs --real-money too", run.Name)
	}
	return newVenue(access, run, instruments), nil
}

// closer is the venue of a process that has no ledger. Its trades are simply the run's positions.
type closer struct{ *venue }

func connectToClose(access settings.Brokers, run bus.Run, instruments []trading.Instrument) (remote.Venue, error) {
	return closer{newVenue(access, run, instruments)}, nil
}

func (c closer) Trades(ctx context.Context) (trades []remote.Trade, _ int64, _ error) {
	s, err := c.look(ctx)
	for series, positions := range s.own {
		trades = append(trades, c.match(series, nil, positions).trades...)
	}
	return trades, 0, err
}

// A snapshot is the terminal's positions in the run's series.
type snapshot struct {
	profile dwx.Profile
	// names has the terminal's name for each series' symbol.
	names []string
	// own has each series' positions that bear the run's magic number, oldest first.
	own [][]dwx.Position
	// foreign marks the series in which anyone else has one.
	foreign []bool
}

func (v *venue) look(ctx context.Context) (snapshot, error) {
	profile, err := v.terminal.Profile(ctx)
	if err != nil {
		return snapshot{}, err
	}
	count := len(v.instruments)
	s := snapshot{profile: profile, own: make([][]dwx.Position, count), foreign: make([]bool, count)}
	for i := range v.instruments {
		name, err := profile.Name(v.instruments[i].Symbol)
		if err != nil {
			return snapshot{}, err
		}
		s.names = append(s.names, name)
	}
	account, err := v.terminal.Account(ctx, v.account)
	if err != nil {
		return snapshot{}, err
	}
	for _, p := range account.Positions {
		series := slices.Index(s.names, p.Symbol)
		switch {
		case series >= 0 && p.Magic == v.magic:
			s.own[series] = append(s.own[series], p)
		case series >= 0:
			s.foreign[series] = true
		case p.Magic == v.magic:
			return snapshot{}, fmt.Errorf("the run's position %d is in %s, which is not the terminal's name for "+
				"any of its series: check --metatrader-suffix and --metatrader-symbols", p.Ticket, p.Symbol)
		}
	}
	return s, nil
}

// lotsOn adds up a series' positions on one side.
func (v *venue) lotsOn(series int, positions []dwx.Position, side trading.Side) (lots trading.Lots) {
	for _, p := range positions {
		if p.Side() == side {
			lots += v.instruments[series].Lots(p.Lots)
		}
	}
	return lots
}

// Tradeable reports whether the series' price has moved since the last call, with no request between. The advisor
// tells neither whether the market is open, nor whether the terminal has its broker. A tick shows both, so any fill
// from before it is known.
func (v *venue) Tradeable(ctx context.Context, series int) (bool, error) {
	s, err := v.look(ctx)
	if err != nil {
		return false, err
	}
	quote, err := v.terminal.Quote(ctx, s.names[series])
	if err != nil {
		return false, err
	}
	last, known := v.lastQuotes[series]
	now := sighting{quote, v.sent.Load()}
	v.lastQuotes[series] = now
	return known && now.sent == last.sent && (now.Bid != last.Bid || now.Ask != last.Ask), nil
}

// watchPeriod is how often the file of positions is read, which asks nothing of the advisor.
const watchPeriod = 200 * time.Millisecond

func (v *venue) Watch(ctx context.Context, changed func()) error {
	var last []dwx.Position
	for retry.Sleep(ctx, watchPeriod) == nil {
		account, err := v.terminal.Account(ctx, v.account)
		if err != nil {
			return err
		}
		if !slices.Equal(account.Positions, last) {
			changed()
		}
		last = account.Positions
	}
	return ctx.Err()
}
