// Package trading is instruments, exact money, the ledger and the simulated broker.
package trading

import (
	"math"
	"math/bits"

	"github.com/quagmt/udecimal"
)

// Money is hundredths of the account's currency.
type Money int64

// maxMoney is where amounts stop growing, so that sums of them cannot wrap around.
const maxMoney = Money(1e17)

// MoneyOf rounds an amount to hundredths.
func MoneyOf(amount float64) Money { return Money(math.Round(amount * 100)) }

// Float is for ratios and limits, never for what is booked.
func (m Money) Float() float64 { return float64(m) / 100 }

func (m Money) String() string { return udecimal.MustFromInt64(int64(m), 2).StringFixed(2) }

// MarshalJSON writes a plain number with two decimals.
func (m Money) MarshalJSON() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalJSON reads what MarshalJSON writes.
func (m *Money) UnmarshalJSON(text []byte) error {
	amount, err := udecimal.Parse(string(text))
	if err != nil {
		return err
	}
	*m = roundMoney(amount)
	return nil
}

// roundMoney rounds to hundredths, and takes a half away from zero.
func roundMoney(amount udecimal.Decimal) Money {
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

// Side is the sign of a position.
type Side int64

// The sides.
const (
	Buy  Side = 1
	Sell Side = -1
)

func (s Side) String() string {
	switch s {
	case Buy:
		return "buy"
	case Sell:
		return "sell"
	default:
		return ""
	}
}
