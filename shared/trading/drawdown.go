package trading

// Drawdowns are the three measures of loss that MetaTrader's tester gives, of a balance or of an equity.
type Drawdowns struct {
	// Absolute is the deepest fall below the deposit.
	Absolute Money `json:"absolute"`
	// Maximal is the largest fall from a peak in money, and Relative the largest as a share of its peak.
	Maximal  Fall `json:"maximal"`
	Relative Fall `json:"relative"`
}

// Fall is a way down from a peak.
type Fall struct {
	Amount Money   `json:"amount"`
	Share  float64 `json:"share"`
}

// Mark takes in the next value of a curve, given the curve's peak so far, and returns the present fall.
func (d *Drawdowns) Mark(value, deposit Money, peak *Money) Fall {
	*peak = max(*peak, value)
	d.Absolute = max(d.Absolute, deposit-value)
	fall := Fall{*peak - value, 1 - value.Float()/peak.Float()}
	if fall.Amount > d.Maximal.Amount {
		d.Maximal = fall
	}
	if fall.Share > d.Relative.Share {
		d.Relative = fall
	}
	return fall
}
