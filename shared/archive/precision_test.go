package archive

import (
	"math"
	"math/rand/v2"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

// quarters is bars whose prices move in steps of 0.25. The first is flat at 120.00.
func quarters(from, to int, spread float64) []market.Bar {
	bars := span(from, to)
	for i := range bars {
		price := 120 + float64((from+i)%40)/4
		bars[i] = market.Bar{Time: bars[i].Time, Open: price, High: price, Low: price, Close: price, Spread: spread}
	}
	return bars
}

func TestPrecisionDoesNotDependOnHowBarsArrive(t *testing.T) {
	bars := quarters(0, 130, 3)
	want := listing
	want.Digits = 2
	want.Tick = 0.25
	want.FirstPrice = 120
	for seed, longest := range []int{1, 5, 99, 1000} {
		s := store.Directory(t.TempDir())
		random := rand.New(rand.NewPCG(uint64(seed), 2))
		for sent := 0; sent < len(bars); {
			end := min(sent+1+random.IntN(longest), len(bars))
			Must(add(t, s, published, bars[sent:end]...))(t)
			sent = end
			Equal(t, manifest(t, s, listing.Series).Provisional, sent < market.WarmUp)
		}
		Equal(t, manifest(t, s, listing.Series).Listing, want)
		Equal(t, stored(t, s), bars)
	}
}

func TestTheDigitsThatTheFirstReleaseFrozeAreMended(t *testing.T) {
	s := store.Directory(t.TempDir())
	storeAsReleased(t, s, listing, quarters(0, 200, 3))
	Must(add(t, s, published, quarters(200, 201, 3)...))(t)
	Equal(t, manifest(t, s, listing.Series).Digits, 2)
	Equal(t, stored(t, s), quarters(0, 201, 3))
}

func TestSpreadsKeepOneMeaning(t *testing.T) {
	type source struct {
		kind   Source
		digits int
	}
	for name, c := range map[string]struct {
		symbol  string
		sources []source
	}{
		"silver from a broker with five digits":          {"XAGUSD", []source{{Broker, 5}}},
		"gold from a file, and then from a broker":       {"XAUUSD", []source{{File, 2}, {Broker, 3}}},
		"gold from a broker, and then from a file":       {"XAUUSD", []source{{Broker, 3}, {File, 2}}},
		"a share whose files gain a digit, and lose two": {"ACME", []source{{File, 3}, {File, 4}, {File, 2}}},
	} {
		t.Run(name, func(t *testing.T) {
			const spread = 0.02
			s := store.Directory(t.TempDir())
			series := market.Series{Symbol: c.symbol, Timeframe: market.Minute}
			for i, from := range c.sources {
				addition := Addition{Listing: market.Listing{Series: series, Digits: from.digits}, Source: from.kind}
				bars := quarters(200*i, 200*i+200, math.Round(spread*math.Pow10(from.digits)))
				Must(add(t, s, addition, bars...))(t)
				Equal(t, Must(add(t, s, addition, bars...))(t), Outcome{})
			}
			history := manifest(t, s, series)
			for _, bar := range barsOf(t, s, history) {
				Near(t, "the spread as a price", bar.Spread/math.Pow10(trading.Digits(history.Listing)), spread, 1e-12)
			}
		})
	}
}

func TestFilesGiveTheSameSeriesInEitherOrder(t *testing.T) {
	file := func(digits int, firstPrice float64) Addition {
		own := market.Listing{Series: listing.Series, Digits: digits, FirstPrice: firstPrice}
		return Addition{Listing: own, Source: File}
	}
	inOrder := store.Directory(t.TempDir())
	Must(add(t, inOrder, file(2, 120), quarters(0, 200, 2)...))(t)
	Must(add(t, inOrder, file(3, 122.5), quarters(210, 400, 25)...))(t)

	backwards := store.Directory(t.TempDir())
	Must(add(t, backwards, file(3, 122.5), quarters(210, 400, 25)...))(t)
	pinned := manifest(t, backwards, listing.Series)
	Must(add(t, backwards, file(2, 120), quarters(0, 200, 2)...))(t)

	Equal(t, manifest(t, backwards, listing.Series).Listing, manifest(t, inOrder, listing.Series).Listing)
	Equal(t, stored(t, backwards), stored(t, inOrder))
	Equal(t, barsOf(t, backwards, pinned), quarters(210, 400, 25))
}
