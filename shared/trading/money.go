// Package trading is instruments, exact money, the ledger and the simulated broker.
package trading

import (
	"math"
	"math/bits"

	"github.com/quagmt/udecimal"
)

type (
	// Money is hundredths of the account's currency.
	Money int64
	// Price is billionths of the quote currency.
	Price int64
	// Lots is millionths of a lot.
	Lots int64
	// Side is the sign of a position.
	Side int64
)

// The sides.
const (
	Buy  Side = 1
	Sell Side = -1
)

func (s Side) String() string { return map[Side]string{Buy: "buy", Sell: "sell"}[s] }

// MoneyOf rounds an amount to hundredths.
func MoneyOf(amount float64) Money { return Money(math.Round(amount * 100)) }

// PriceOf rounds a price to billionths.
func PriceOf(price float64) Price { return Price(math.Round(price * 1e9)) }

// LotsOf rounds a size to millionths.
func LotsOf(lots float64) Lots { return Lots(math.Round(lots * 1e6)) }

// Float is for ratios and limits, never for what is booked.
func (m Money) Float() float64 { return float64(m) / 100 }

// Float is for ratios and limits, never for what is booked.
func (p Price) Float() float64 { return float64(p) / 1e9 }

// Float is for ratios and limits, never for what is booked.
func (l Lots) Float() float64 { return float64(l) / 1e6 }

func (m Money) decimal() udecimal.Decimal { return udecimal.MustFromInt64(int64(m), 2) }
func (p Price) decimal() udecimal.Decimal { return udecimal.MustFromInt64(int64(p), 9) }
func (l Lots) decimal() udecimal.Decimal  { return udecimal.MustFromInt64(int64(l), 6) }

func (m Money) String() string { return m.decimal().StringFixed(2) }
func (p Price) String() string { return p.decimal().String() }
func (l Lots) String() string  { return l.decimal().String() }

// MarshalJSON writes a plain number with two decimals.
func (m Money) MarshalJSON() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalJSON reads what MarshalJSON writes.
func (m *Money) UnmarshalJSON(text []byte) error {
	amount, err := udecimal.Parse(string(text))
	*m = round(amount)
	return err
}

// maxMoney is where amounts stop growing, so that sums of them cannot wrap around.
const maxMoney = Money(1e17)

// round takes a half away from zero.
func round(amount udecimal.Decimal) Money {
	cents, err := amount.Mul64(100).RoundHAZ(0).Int64()
	if err != nil {
		return maxMoney * Money(amount.Sign())
	}
	return min(max(Money(cents), -maxMoney), maxMoney)
}

// prorate is an amount times a share of at most one, cut towards zero.
func prorate[N Money | Price](amount N, part, whole Lots) N {
	high, low := bits.Mul64(uint64(max(amount, -amount)), uint64(part))
	share, _ := bits.Div64(high, low, uint64(whole))
	if amount < 0 {
		return -N(share)
	}
	return N(share)
}

// Rate converts a quote currency into the account's: times Multiplier, over Divisor. The zero Rate is unknown.
type Rate struct{ Multiplier, Divisor Price }

const unitPrice = Price(1e9)

// Float is 0 for an unknown rate.
func (r Rate) Float() float64 { return float64(r.Multiplier) / float64(max(r.Divisor, 1)) }

func (r Rate) convert(amount udecimal.Decimal) Money {
	if r.Multiplier != r.Divisor {
		amount, _ = amount.Mul(r.Multiplier.decimal()).Div(max(r.Divisor, 1).decimal()) // fails only for a divisor of zero
	}
	return round(amount)
}
