package metatrader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/barcast/barcast/shared/market"
)

// Terminal makes typed calls over a Link. Symbols have the terminal's names, and times are on its clock. An error of
// the advisor's is a *Failure.
type Terminal struct{ Link }

// The advisor prints so many decimals, whatever the instrument has.
const (
	PriceDecimals = 5
	LotDecimals   = 2
)

// CheckPrice refuses an instrument whose prices the advisor would round too much.
func CheckPrice(symbol string, price float64) error {
	const least = 0.01
	if price < least {
		return fmt.Errorf("DWX Connect prints only five decimals, which is too few for %s at a price under %v",
			symbol, least)
	}
	return nil
}

// Time is a reading of the terminal's clock, counted in seconds as if that were UTC.
type Time int64

// TimeLayout is how MetaTrader writes a time.
const TimeLayout = "2006.01.02 15:04:05"

// UnmarshalText reads a time with or without its seconds.
func (t *Time) UnmarshalText(text []byte) error {
	parsed, err := time.Parse(TimeLayout[:min(len(text), len(TimeLayout))], string(text))
	*t = Time(parsed.Unix())
	return err
}

func (t Time) String() string { return time.Unix(int64(t), 0).UTC().Format(TimeLayout) }

// do gives a command, and returns its answer's file if it has one.
func (t Terminal) do(ctx context.Context, account int64, name string, fields ...string) ([]byte, error) {
	answer, err := t.Exchange(ctx, Command{Name: name, Content: strings.Join(fields, ","), Account: account})
	if answer.Failure != nil {
		return nil, answer.Failure
	}
	return answer.File, err
}

// Quote is a symbol's latest prices. It may be days old, since the advisor does not say when it was made.
type Quote struct {
	Bid float64 `json:"bid"`
	Ask float64 `json:"ask"`
	// TickValue is what a move of one tick is worth to one lot, in the account's currency.
	TickValue float64 `json:"tick_value"`
}

// Quote subscribes to a symbol if need be.
func (t Terminal) Quote(ctx context.Context, symbol string) (Quote, error) {
	quotes, err := t.quotes(ctx)
	if quote, subscribed := quotes[symbol]; subscribed || err != nil {
		return quote, err
	}
	// A subscription replaces the one before. The new symbol comes last, where a wrong one leaves no hole in the list.
	_, err = t.do(ctx, 0, subscribe, append(slices.Sorted(maps.Keys(quotes)), symbol)...)
	if _, refused := errors.AsType[*Failure](err); refused {
		return Quote{}, fmt.Errorf("the terminal has no symbol %s: if its Market Watch has another name for it, "+
			"give --metatrader-suffix or --metatrader-symbols beside --metatrader", symbol)
	}
	if err != nil {
		return Quote{}, err
	}
	quotes, err = t.quotes(ctx)
	if quote, quoted := quotes[symbol]; quoted || err != nil {
		return quote, err
	}
	return Quote{}, fmt.Errorf("the terminal has no price for %s yet", symbol)
}

func (t Terminal) quotes(ctx context.Context) (quotes map[string]Quote, _ error) {
	text, err := t.Read(ctx, quotesFile)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &quotes)
	return quotes, err
}

var timeframes = strings.Fields("M1 M2 M3 M4 M5 M6 M10 M12 M15 M20 M30 H1 H2 H3 H4 H6 H8 H12 D1 W1 MN1")

// CheckTimeframe refuses a timeframe that MetaTrader does not have.
func CheckTimeframe(timeframe market.Timeframe) error {
	if !slices.Contains(timeframes, timeframe.String()) {
		return fmt.Errorf("MetaTrader has no %s bars: use one of %s", timeframe, strings.Join(timeframes, ", "))
	}
	return nil
}

// Bars gives those that open between two times, in order. The last may still be forming. It gives none if the terminal
// has none, or has yet to fetch them.
func (t Terminal) Bars(ctx context.Context, series market.Series, from, until Time) ([]market.Bar, error) {
	timeframe := series.Timeframe.String()
	text, err := t.do(ctx, 0, getBars, series.Symbol, timeframe, fmt.Sprintf("%d,%d", max(from, 1), until))
	if failure, failed := errors.AsType[*Failure](err); failed && failure.Type == "HISTORIC_DATA" {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var bySeries map[string]map[Time]struct {
		Open, High, Low, Close float64
		Volume                 float64 `json:"tick_volume"`
	}
	if err := json.Unmarshal(text, &bySeries); err != nil {
		return nil, err
	}
	byTime := bySeries[series.Symbol+"_"+timeframe]
	var bars []market.Bar
	for _, opened := range slices.Sorted(maps.Keys(byTime)) {
		b := byTime[opened]
		bars = append(bars, market.Bar{
			Time: int64(opened), Open: b.Open, High: b.High, Low: b.Low, Close: b.Close, Volume: b.Volume,
		})
	}
	return bars, nil
}
