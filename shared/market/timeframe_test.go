package market_test

import (
	"testing"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
)

func TestTimeframeNames(t *testing.T) {
	for text, want := range map[string]string{
		"m5": "M5", "5m": "M5", "60M": "H1", "D30": "D30", "D7": "W1", "MN1": "MN1", "1mo": "MN1", "mn3": "MN3", "": "",
	} {
		var timeframe market.Timeframe
		Check(t, timeframe.UnmarshalText([]byte(text)))
		Equal(t, timeframe.String(), want)
	}
	for _, text := range []string{"MN", "M0", "5", "M5M", "H-1"} {
		var timeframe market.Timeframe
		Fails(t, timeframe.UnmarshalText([]byte(text)), "is not a timeframe")
	}
}

func TestMonthsCloseByTheCalendar(t *testing.T) {
	monthly := market.Series{Symbol: "X", Timeframe: market.Month}
	Equal(t, Must(market.ParseKey(monthly.Key()))(t), monthly)
	for opens, closes := range map[string]string{
		"2024-02-01T00:00:00Z": "2024-03-01T00:00:00Z",
		"2023-12-01T05:00:00Z": "2024-01-01T05:00:00Z",
		"2024-01-31T22:00:00Z": "2024-02-29T22:00:00Z", // The first of February on a broker's clock.
		"2021-01-04T00:00:00Z": "2021-02-01T00:00:00Z", // The first trading day.
		"2023-01-31T00:00:00Z": "2023-02-28T00:00:00Z", // The last day.
	} {
		opened := Must(time.Parse(time.RFC3339, opens))(t).Unix()
		Equal(t, market.Stamp(monthly.Closes(opened)), closes)
	}
}

func TestPrecision(t *testing.T) {
	for name, c := range map[string]struct {
		price  func(i float64) float64
		digits int
		tick   float64
	}{
		"cents":            {func(i float64) float64 { return (12941 + i) / 100 }, 2, 0},
		"quarters":         {func(i float64) float64 { return 5000 + i/4 }, 2, 0.25},
		"flat":             {func(float64) float64 { return 120.5 }, 1, 0},
		"single precision": {func(i float64) float64 { return float64(float32((12941 + i) / 100)) }, 2, 0},
		"many digits":      {func(i float64) float64 { return (11745848 + i) / 100 }, 2, 0},
	} {
		t.Run(name, func(t *testing.T) {
			var bars []market.Bar
			for i := range 50 {
				price := c.price(float64(i))
				bars = append(bars, market.Bar{Open: price, High: price, Low: price, Close: price})
			}
			digits, tick := market.Precision(bars)
			Equal(t, digits, c.digits)
			Equal(t, tick, c.tick)
		})
	}
}
