package report

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
)

// ActionsName is the file of an agent's actions.
const ActionsName = "actions.csv"

const actionsHeader = "bar_time,symbol,timeframe,long_size,long_target,long_stop,short_size,short_target,short_stop," +
	"side,lots,stop_distance,target_distance,flat_because"

// WriteActions puts the actions of a finished run's agent in a folder.
func WriteActions(ctx context.Context, from store.Store, run bus.Run, folder string) error {
	terms, err := trading.NewTerms(run.Listings(), run.Settings.Account)
	if err != nil {
		return err
	}
	names := newLedger(terms)
	return store.Directory(folder).Write(ActionsName, func(w io.Writer) error {
		csv := bufio.NewWriter(w) // It keeps its first error for Flush.
		fmt.Fprintln(csv, actionsHeader)
		for batch := range (Source{Store: from}).ledger(ctx, run) {
			if batch.Err != nil {
				return batch.Err
			}
			for i := range batch.Rows {
				if e := &batch.Rows[i]; e.Kind == trading.Acted {
					writeAction(csv, e, &terms.Instruments[names.seriesOf(e)])
				}
			}
		}
		return csv.Flush()
	})
}

func writeAction(csv io.Writer, e *trading.Entry, in *trading.Instrument) {
	fmt.Fprintf(csv, "%s,%s,%s,", market.Stamp(e.BarTime), textCell(e.Symbol), e.Timeframe)
	for _, value := range e.Action {
		fmt.Fprintf(csv, "%v,", value)
	}
	if e.Lots == 0 {
		fmt.Fprintf(csv, "flat,0,,,%s\n", e.Reason)
		return
	}
	fmt.Fprintf(csv, "%s,%s,%s,%s,\n",
		e.Side, in.LotsText(e.Lots), in.PriceText(e.StopLoss), in.PriceText(e.TakeProfit))
}
