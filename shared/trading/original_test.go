package trading

import (
	"crypto/sha256"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// storedAccount is an account as version 0.1.0 stored it, with no name for its terms.
func storedAccount() settings.Account {
	return settings.Account{
		Deposit: 2e6, Currency: "USD", Leverage: 100, StopOut: 1, TripleSwap: "Wednesday",
		Commission: 0.002, Slippage: 1.5, SwapLong: -4, SwapShort: 1,
		Rates: map[string]float64{"GBP": 1.27, "USDT": 1},
		Instruments: map[string]settings.Instrument{
			"US500":  {Digits: new(1), ContractSize: new(10.0), SpreadFloor: new(4.0), StopLevel: new(3.0)},
			"GBPUSD": {Digits: new(4), Margin: new(0.05)},
		},
	}
}

// digestOfRandomTrading places random orders on random walks that start at some prices, and sums up the ledger.
func digestOfRandomTrading(t *testing.T, symbols string, prices ...float64) string {
	var listings []market.Listing
	for i, symbol := range strings.Fields(symbols) {
		series := market.Series{Symbol: symbol, Timeframe: market.Hour}
		listings = append(listings, market.Listing{Series: series, Zone: []string{"", "UTC"}[i%2], Digits: 4})
	}
	terms := Must(NewTerms(listings, storedAccount()))(t)
	b := &Broker{Terms: terms, Account: new(terms.Open())}
	random := rand.New(rand.NewPCG(1, 1))
	for now := int64(1704787200); now < 1704787200+90*day; now += hour {
		var arrivals []Arrival
		for series, open := range prices {
			closing := math.Round(open*(0.996+0.008*random.Float64())*1e6) / 1e6
			bar := market.Bar{Time: now, Open: open, Close: closing, Spread: float64(random.IntN(30)) / 2}
			bar.High = max(open, closing) * 1.001
			bar.Low = min(open, closing) * 0.999
			arrivals = append(arrivals, Arrival{Series: series, Bar: bar})
			prices[series] = closing
		}
		b.Advance(arrivals)
		for series, price := range prices {
			in := &b.Instruments[series]
			lots := in.Size(random.Float64() * 30 * b.Balance.Float() / b.PerLot(series, PriceOf(price)))
			p := b.Books[series].Position
			switch choice := random.IntN(12); {
			case choice == 0 && lots > 0:
				side := Side(2*random.IntN(2) - 1)
				distance := PriceOf(price * 0.02 * random.Float64())
				b.Place(series, Order{Side: side, Lots: lots, Stop: distance, Target: 2 * distance})
			case choice == 1 && p != nil && lots > 0:
				b.PlaceClose(series, lots, ByAgent)
			}
		}
	}

	hash := sha256.New()
	counts := map[string]int{}
	for _, e := range b.Ledger {
		counts[string(e.Kind)]++
		fmt.Fprintf(hash, "%d %s %s %s %d\n", e.Time, e.Kind, e.Symbol, e.Reason, []int64{
			e.Ticket, int64(e.Lots), int64(e.Price), int64(e.OpenPrice), int64(e.StopLoss), int64(e.TakeProfit),
			int64(e.Spread), int64(e.Slippage), int64(e.Commission), int64(e.Swap), int64(e.Profit), int64(e.Value),
		})
	}
	return fmt.Sprintf("%d trades, %d rejections, %s %s, %x",
		counts["close"], counts["rejection"], b.Balance, b.Currency, hash.Sum(nil)[:8])
}

// The wanted values come from this same test, run on the source of version 0.1.0.
func TestAStoredRunBooksWhatItsVersionDid(t *testing.T) {
	Equal(t, digestOfRandomTrading(t, "EURJPY", 160),
		"120 trades, 41 rejections, 288248.67 JPY, e39247bcd4944104")
	Equal(t, digestOfRandomTrading(t, "EURGBP EURJPY GBPUSD USDJPY USDTRY", 0.85, 160, 1.27, 150, 30),
		"632 trades, 299 rejections, 5526.13 USD, adf4445f3fc4a76f")
	Equal(t, digestOfRandomTrading(t, "AAPL BTCUSDT ETHBTC GOLD OPUSDT US500 XAGUSD", 180, 6e4, 0.5, 2000, 2, 5000, 25),
		"386 trades, 178 rejections, 0.00 USD, d260b1be41063153")
}
