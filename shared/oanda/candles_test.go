package oanda_test

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/oanda"
	"github.com/barcast/barcast/shared/settings"
)

func TestARequestForCandles(t *testing.T) {
	const reply = `{"candles": [{"time": "2024-01-05T22:00:00Z", "complete": true, "volume": 9,
		"bid": {"o": "35.100", "h": "35.300", "l": "35.000", "c": "35.200"},
		"ask": {"o": "35.120", "h": "35.320", "l": "35.020", "c": "35.225"}}]}`
	fake := servers.StartOANDA(t)
	asked := make(chan *url.URL, 1)
	fake.Do(func(state *servers.OANDAState) {
		state.Bars["USD_THB"] = nil
		state.Intercept = func(request *http.Request, serve func() (int, []byte)) (int, []byte) {
			if !request.URL.Query().Has("granularity") {
				return serve()
			}
			asked <- request.URL
			return http.StatusOK, []byte(reply)
		}
	})
	client := Must(oanda.NewClient(settings.OANDA{URL: fake.URL}))(t)
	page := Must(client.Candles(t.Context(), oanda.CandleRequest{
		Series:    market.Series{Symbol: "USDTHB", Timeframe: market.Week},
		From:      time.Now().Unix() - 20000*int64(market.Week),
		Alignment: oanda.Alignment{Zone: "UTC", Hour: 3, Weekday: time.Sunday},
	}))(t)
	Contains(t, (<-asked).String(), "/instruments/USD_THB/candles", "from=2002-01-01T", "granularity=W&",
		"alignmentTimezone=UTC", "dailyAlignment=3", "weeklyAlignment=Sunday")
	Equal(t, page.Listing.Digits, 3)
	want := market.Bar{Time: 1704492000, Open: 35.1, High: 35.3, Low: 35, Close: 35.2, Volume: 9, Spread: 25}
	Equal(t, page.Bars, []market.Bar{want})
}

func TestCandlesAreAlignedToTheStoredBars(t *testing.T) {
	const newYork = "America/New_York"
	aligned := func(zone string, hour int, weekday time.Weekday) oanda.Alignment {
		return oanda.Alignment{Zone: zone, Hour: hour, Weekday: weekday}
	}
	for name, c := range map[string]struct {
		timeframe market.Timeframe
		// The bars open each day, or each week, from Sunday the 7th of January at an hour of a clock.
		listed, clock string
		hour, count   int
		want          oanda.Alignment
	}{
		"OANDA's own":           {4 * market.Hour, "UTC", newYork, 21, 10, aligned(newYork, 17, time.Friday)},
		"a winter in UTC":       {4 * market.Hour, "UTC", "UTC", 8, 10, aligned("UTC", 0, time.Friday)},
		"UTC at 22:00 all year": {market.Day, "UTC", "UTC", 22, 180, aligned("UTC", 22, time.Friday)},
		"Tokyo's days": {
			market.Day, "Asia/Tokyo", "Asia/Tokyo", 0, 10, aligned("Asia/Tokyo", 0, time.Friday),
		},
		"London's days, labelled": {
			market.Day, market.Labelled, "Europe/London", 0, 180, aligned("Europe/London", 0, time.Friday),
		},
		"MetaTrader's weeks": {market.Week, "mt5", newYork, -7, 26, aligned(newYork, 17, time.Saturday)},
	} {
		t.Run(name, func(t *testing.T) {
			clock := Must(time.LoadLocation(c.clock))(t)
			var bars []market.Bar
			for i := range c.count {
				day := 7 + i*int(max(c.timeframe/market.Day, 1))
				bars = append(bars, market.Bar{Time: time.Date(2024, 1, day, c.hour, 0, 0, 0, clock).Unix()})
			}
			listing := market.Listing{Series: market.Series{Timeframe: c.timeframe}, Zone: c.listed}
			Equal(t, Must(oanda.Align(listing, bars))(t), c.want)
		})
	}
	_, err := oanda.Align(market.Listing{Series: market.Series{Timeframe: market.Day}}, []market.Bar{{Time: 1800}})
	Fails(t, err, "open on the hour")
}
