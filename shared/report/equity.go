package report

import (
	"bufio"
	"fmt"
	"io"

	"github.com/barcast/barcast/shared/market"
)

const (
	equityHeader = "time,balance,equity,drawdown,value_at_risk_99,expected_shortfall_99"
	// equityConfidence is that of the risk in equity.csv.
	equityConfidence = 0.99
)

// writeEquity writes a line for each statement, with the risk of the positions that were open then.
func (t *Tables) writeEquity(csv io.Writer, held *portfolio) error {
	w := bufio.NewWriter(csv) // It keeps its first error for Flush.
	fmt.Fprintln(w, equityHeader)
	curve := &t.ledger.curve
	peak := t.ledger.Deposit.Float()
	var stakes []stake
	for i, time := range curve.Times {
		equity := curve.Equity[i]
		peak = max(peak, equity)
		stakes = held.stakesAt(time, stakes)
		risk := riskOf(stakes, equityConfidence)
		drawdown := finite(1 - equity/peak)
		fmt.Fprintf(w, "%s,%.2f,%.2f,%.6f,%.2f,%.2f\n",
			market.Stamp(time), curve.Balance[i], equity, drawdown, risk.ValueAtRisk, risk.ExpectedShortfall)
	}
	return w.Flush()
}
