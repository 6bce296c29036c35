package metatrader_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/barcast/barcast/client"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// testersReport lays out the deals that tester.cpp printed as the Strategy Tester does, in UTF-16.
func testersReport(t *testing.T, deals []string) []byte {
	var page strings.Builder
	page.WriteString("<!DOCTYPE html><table><tr><td>Initial Deposit:<td>10 000.00<tr><th colspan=13>Deals<tr><td>Time" +
		"<td>Deal<td>Symbol<td>Type<td>Direction<td>Volume<td>Price<td>Order<td>Commission<td>Swap<td>Profit")
	opposite := strings.NewReplacer("buy", "sell", "sell", "buy")
	for i, deal := range deals {
		var time int64
		var entry, side, lots, price, profit string
		Must(fmt.Sscan(deal, &time, &entry, &side, &lots, &price, &profit))(t)
		direction := "in"
		if entry == "close" {
			direction = "out"
			side = opposite.Replace(side)
		}
		fmt.Fprintf(&page, "<tr><td>%s<td>%d<td>EURUSD<td>%s<td>%s<td>%s<td>%s<td>%[2]d<td>0.00<td>0.00<td>%[7]s",
			metatrader.Time(time), i+2, side, direction, lots, price, profit)
	}
	return Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(page.String())))(t)
}

// judgeReport checks that the report of a run's exported orders is judged to have made the run's profit.
func judgeReport(t *testing.T, deals []string, ledger []trading.Entry, zone string) {
	file := filepath.Join(t.TempDir(), "ReportTester.html")
	Check(t, os.WriteFile(file, testersReport(t, deals), 0o600))
	options := settings.Defaults[client.JudgeOptions]()
	options.Out = t.TempDir()
	options.Timezone = zone
	got := Must(client.Judge(t.Context(), file, options))(t).Trading
	var want trading.Money
	for _, entry := range ledger {
		if entry.Kind == trading.Closed {
			want += entry.Profit
		}
	}
	// Each side rounds each of some hundreds of closings to a cent.
	Near(t, "the net profit", got.NetProfit.Float(), want.Float(), 0.5)
	Equal(t, got.Trades, strings.Count(strings.Join(deals, " "), "close"))
}
