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
)

// pageCandles is the most that one request gives.
const pageCandles = 5000

// earliestCandle is before any that OANDA has. It refuses a request that starts centuries earlier.
var earliestCandle = time.Date(2002, time.January, 1, 0, 0, 0, 0, time.UTC).Unix()

var timeframes = strings.Fields("S5 S10 S15 S30 M1 M2 M4 M5 M10 M15 M30 H1 H2 H3 H4 H6 H8 H12 D1 W1 MN1")

// Granularity is OANDA's name for a series' timeframe. It refuses one that OANDA does not have.
func Granularity(series market.Series) (string, error) {
	name := series.Timeframe.String()
	if !slices.Contains(timeframes, name) {
		return "", fmt.Errorf("OANDA has no %s: its timeframes are %s", series, strings.Join(timeframes, ", "))
	}
	if series.Timeframe >= market.Day {
		return name[:1], nil
	}
	return name, nil
}

// CandleRequest asks for the candles that open at a time or later.
type CandleRequest struct {
	Series    market.Series
	From      int64
	Alignment Alignment
}

// Page is complete candles, as bars of bid prices. A spread is that of the close, in the last of the listing's digits.
type Page struct {
	Listing market.Listing
	Bars    []market.Bar
	// Full says that more may be waiting.
	Full bool
}

type candle struct {
	Time     time.Time
	Bid, Ask candlePrices
	Volume   float64
	Complete bool
}

type candlePrices struct {
	O, H, L float64 `json:",string"`
	// C stays text, since its decimals are the instrument's digits.
	C json.Number
}

// Candles gives one page.
func (c *Client) Candles(ctx context.Context, request CandleRequest) (Page, error) {
	granularity, err := Granularity(request.Series)
	if err != nil {
		return Page{}, err
	}
	instrument, err := c.Resolve(ctx, request.Series.Symbol)
	if err != nil {
		return Page{}, err
	}
	query := url.Values{
		"price":             {"BA"},
		"granularity":       {granularity},
		"from":              {market.Stamp(max(request.From, earliestCandle))},
		"count":             {fmt.Sprint(pageCandles)},
		"alignmentTimezone": {request.Alignment.Zone},
		"dailyAlignment":    {fmt.Sprint(request.Alignment.Hour)},
		"weeklyAlignment":   {request.Alignment.Weekday.String()},
	}
	type candles struct{ Candles []candle }
	reply, err := call[candles](ctx, c, http.MethodGet, query, nil, "instruments", instrument.Name, "candles")
	if err != nil {
		return Page{}, err
	}
	return newPage(request, reply.Candles)
}

func newPage(request CandleRequest, candles []candle) (Page, error) {
	page := Page{Listing: market.Listing{Series: request.Series, Zone: "UTC"}}
	for _, candle := range candles {
		_, decimals, _ := strings.Cut(candle.Bid.C.String(), ".")
		page.Listing.Digits = max(page.Listing.Digits, min(len(decimals), 9))
	}
	from := request.From
	for _, candle := range candles {
		if !candle.Complete {
			return page, nil
		}
		bar := candle.bar(page.Listing.Digits)
		if bar.Time < from {
			continue // The candle that covers the time may come too.
		}
		if err := bar.Check(); err != nil {
			return Page{}, fmt.Errorf("OANDA's candle of %s at %s: %w", request.Series, market.Stamp(bar.Time), err)
		}
		page.Bars = append(page.Bars, bar)
		from = bar.Time + 1
	}
	page.Full = len(candles) == pageCandles
	return page, nil
}

func (c candle) bar(digits int) market.Bar {
	bid, _ := c.Bid.C.Float64() // One that is missing is zero, which Check refuses.
	ask, _ := c.Ask.C.Float64()
	return market.Bar{
		Time:   c.Time.Unix(),
		Open:   c.Bid.O,
		High:   c.Bid.H,
		Low:    c.Bid.L,
		Close:  bid,
		Volume: c.Volume,
		Spread: max(math.Round((ask-bid)*math.Pow10(digits)), 0),
	}
}
