package report

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"math"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

const tradesHeader = "symbol,side,lots,open_time,open_price,close_time,close_price," +
	"stop_loss,take_profit,reason,commission,swap,profit"

// A ledgerReader takes entries into a ledger as they are needed, and writes trades.csv.
type ledgerReader struct {
	*ledger
	next func() (bus.Batch[trading.Entry], bool)
	stop func()
	// played is how many rows of each series the entries so far answer for, if that is known.
	played []int64
	// csv keeps its first error for Flush.
	csv *bufio.Writer
}

func newLedgerReader(l *ledger, batches iter.Seq[bus.Batch[trading.Entry]], csv io.Writer) *ledgerReader {
	r := &ledgerReader{ledger: l, csv: bufio.NewWriter(csv)}
	r.next, r.stop = iter.Pull(batches)
	fmt.Fprintln(r.csv, tradesHeader)
	return r
}

// readPast reads until it is known which of a series' first rows were traded. The executor may hold the last
// row that it took, and fills an order at the bar after its own.
func (r *ledgerReader) readPast(series int, rows int64) error {
	for len(r.played) == 0 || r.played[series]-2 < rows {
		batch, more := r.next()
		if !more || batch.Err != nil {
			return batch.Err
		}
		for i := range batch.Rows {
			e := &batch.Rows[i]
			r.add(e)
			if e.Kind == trading.Closed {
				r.writeTrade(e)
			}
		}
		r.played = batch.Inputs
	}
	return nil
}

func (r *ledgerReader) writeTrade(e *trading.Entry) {
	in := &r.terms.Instruments[r.seriesOf(e)]
	fmt.Fprintf(r.csv, "%s,%s,%s,%s,%s,%s,%s,%s,%s,%s,%s,%s,%s\n",
		textCell(e.Symbol), e.Side, in.LotsText(e.Lots),
		market.Stamp(e.OpenTime), in.PriceText(e.OpenPrice), market.Stamp(e.Time), in.PriceText(e.Price),
		levelText(in, e.StopLoss), levelText(in, e.TakeProfit), e.Reason, e.Commission, e.Swap, e.Profit)
}

// levelText is empty for a stop or a target that the position did not have.
func levelText(in *trading.Instrument, level trading.Price) string {
	if level == 0 {
		return ""
	}
	return in.PriceText(level)
}

// finish reads the rest, and adds it all up.
func (r *ledgerReader) finish() error {
	if err := r.readPast(0, math.MaxInt64); err != nil {
		return err
	}
	r.ledger.finish()
	if r.Deposit+r.NetProfit != r.Balance {
		return fmt.Errorf("the ledger is incomplete: its trades make %s, and its balance is %s", r.NetProfit, r.Balance)
	}
	return r.csv.Flush()
}
