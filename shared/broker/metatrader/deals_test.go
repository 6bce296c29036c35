package metatrader

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	dwx "github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// TestTheRunsOwnClosingsAreToldFromAnyoneElses shares a hedging account with its owner. Closings have the run's magic
// number only sometimes, and any number of deals may come between two readings.
func TestTheRunsOwnClosingsAreToldFromAnyoneElses(t *testing.T) {
	const magic = 7
	listing := market.Listing{Series: market.Series{Symbol: "EURUSD", Timeframe: market.Hour}, Digits: 5}
	terms := Must(trading.NewTerms([]market.Listing{listing}, settings.Defaults[settings.Account]()))(t)
	Property(t, func(t *rapid.T) {
		v := &venue{magic: magic, mode: hedging, instruments: terms.Instruments}
		v.trades = make([][]trade, 1)
		var open, unread []dwx.Deal
		var earned, booked trading.Money
		for ticket := range int64(30) {
			d := dwx.Deal{Holding: dwx.Holding{Ticket: ticket + 1, Type: "buy"}, Entry: "entry_in"}
			if len(open) == 0 || rapid.Bool().Draw(t, "opens") {
				d.Magic = rapid.SampledFrom([]int64{0, magic}).Draw(t, "opener")
				d.Lots = float64(rapid.IntRange(1, 3).Draw(t, "tenths")) / 10
				// The owner buys at prices that are not near the run's.
				d.Price = 1.1 + float64(ticket)/1e4 + float64(d.Magic)/100
				open = append(open, d)
			} else {
				from := &open[rapid.IntRange(0, len(open)-1).Draw(t, "position")]
				d.Type = "sell"
				d.Entry = "entry_out"
				d.Magic = rapid.SampledFrom([]int64{0, from.Magic}).Draw(t, "closer")
				d.Lots = rapid.SampledFrom([]float64{0.1, from.Lots}).Draw(t, "lots")
				d.Price = float64(rapid.IntRange(100000, 130000).Draw(t, "points")) / 1e5
				d.Profit = math.Round((d.Price-from.Price)*d.Lots*1e7) / 100
				if from.Magic == magic {
					earned += trading.MoneyOf(d.Profit)
				}
				from.Lots = math.Round(10*(from.Lots-d.Lots)) / 10
				open = slices.DeleteFunc(open, func(d dwx.Deal) bool { return d.Lots == 0 })
			}
			unread = append(unread, d)
			if rapid.Bool().Draw(t, "no reading") {
				continue
			}
			var positions []dwx.Position
			for _, d := range open {
				if d.Magic == magic {
					positions = append(positions, dwx.Position{Holding: d.Holding})
				}
			}
			e := v.explain(0, unread, positions, 1)
			v.trades[0] = e.trades
			for _, report := range e.reports {
				booked += report.Profit
				unread = slices.DeleteFunc(unread, func(d dwx.Deal) bool { return d.Ticket == report.Transaction })
			}
			if !e.agrees || booked != earned {
				t.Fatalf("booked %s of %s, with trades %v for positions %v", booked, earned, e.trades, positions)
			}
		}
	})
}
