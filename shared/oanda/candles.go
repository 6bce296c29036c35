package oanda

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// PageCandles is the most that one request gives.
const PageCandles = 5000

// Name is OANDA's for a symbol, such as EUR_USD.
func Name(symbol string) string {
	base, quote := trading.Pair(symbol)
	return base + "_" + quote
}

// Granularity is OANDA's name for a series' timeframe. It refuses a series that OANDA cannot have.
func Granularity(series market.Series) (string, error) {
	name, known := series.Timeframe.String(), strings.Fields("S5 S10 S15 S30 M1 M2 M4 M5 M10 M15 M30 H1 H2 H3 H4 H6 H8 H12 D1 W1")
	if _, quote := trading.Pair(series.Symbol); quote == "" || !slices.Contains(known, name) {
		return "", fmt.Errorf("OANDA has no %s: it needs a symbol such as EURUSD, and one of %s", series, strings.Join(known, ", "))
	}
	if series.Timeframe >= market.Day {
		name = name[:1]
	}
	return name, nil
}

type side struct {
	O, H, L float64 `json:",string"`
	C       json.Number
}

// Candles gives a page of the complete candles that open at a time or later, as bars of bid prices whose
// spread is that of the close. It also says whether the page was full.
func (c *Client) Candles(ctx context.Context, series market.Series, from int64) (listing market.Listing, bars []market.Bar, more bool, err error) {
	granularity, err := Granularity(series)
	if err != nil {
		return listing, nil, false, err
	}
	query := url.Values{"price": {"BA"}, "granularity": {granularity}, "from": {market.Stamp(from)}, "count": {fmt.Sprint(PageCandles)}}
	reply, err := call[struct {
		Candles []struct {
			Time     time.Time
			Bid, Ask side
			Volume   float64
			Complete bool
		}
	}](ctx, c, http.MethodGet, query, nil, "instruments", Name(series.Symbol), "candles")
	if err != nil || len(reply.Candles) == 0 {
		return listing, nil, false, err
	}
	_, decimals, _ := strings.Cut(reply.Candles[0].Bid.C.String(), ".")
	listing = market.Listing{Series: series, Zone: "UTC", Digits: min(len(decimals), 9)}
	points := math.Pow10(trading.Digits(listing))
	for _, candle := range reply.Candles {
		bid, _ := candle.Bid.C.Float64() // one that is missing is zero, which Check refuses
		ask, _ := candle.Ask.C.Float64()
		bar := market.Bar{
			Time: candle.Time.Unix(), Open: candle.Bid.O, High: candle.Bid.H, Low: candle.Bid.L, Close: bid, Volume: candle.Volume, Spread: max(math.Round((ask-bid)*points), 0),
		}
		if !candle.Complete {
			return listing, bars, false, nil
		} else if bar.Time >= from { // the candle that covers the time may come too
			if err := bar.Check(); err != nil {
				return listing, nil, false, fmt.Errorf("OANDA's candle of %s at %s: %w", series, market.Stamp(bar.Time), err)
			}
			bars, from = append(bars, bar), bar.Time+1
		}
	}
	return listing, bars, len(reply.Candles) == PageCandles, nil
}
