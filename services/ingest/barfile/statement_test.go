package barfile

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/statement"
)

// Each of these has a long trade that made 10 before costs of 2, and a short one that lost 5 before costs.
var statements = map[string]string{
	"a list of deals, newest first": `time;symbol;type;volume;price;profit;commission
05.03.2024 13:00;EURUSD;buy;0,1;1,1015;-5;0
05.03.2024 12:00;EURUSD;sell;0,2;1,1010;10;-2
05.03.2024 10:00;EURUSD;buy;0,1;1,1000;0;-1`,
	"backtesting.py": `,Size,EntryBar,ExitBar,EntryPrice,ExitPrice,SL,TP,PnL,Commission,ReturnPct,EntryTime,ExitTime
0,0.1,1,2,1.1,1.101,,,8,2,0.1,2024-03-05 10:00:00,2024-03-05 12:00:00
1,-0.1,2,3,1.101,1.1015,,,-5,0,0.1,2024-03-05 12:00:00,2024-03-05 13:00:00`,
	"MetaTrader 4's statement": `<html><table>
<tr><td colspan=2><b>Account: 123</b><td>Currency: USD
<tr><td colspan=13><b>Closed Transactions:</b>
<tr><td>Ticket<td>Open Time<td>Type<td>Size<td>Item<td>Price<td>S / L<td>T / P<td>Close Time<td>Price<td>Commission
<td>Taxes<td>Swap<td>Profit
<tr><td>1<td>2024.03.01 09:00:00<td>balance<td colspan=10>Deposit<td>1 000.00
<tr><td>2<td>2024.03.05 10:00:00<td>buy<td>0.10<td>EURUSD<td>1.1<td>0<td>0<td>2024.03.05 12:00:00<td>1.101<td>-2<td>0
<td>0<td>10.00
<tr><td>3<td>2024.03.05 11:00:00<td>buy limit<td>0.10<td>EURUSD<td>1<td>0<td>0<td>2024.03.05 12:00:00<td>1.1
<td colspan=4>cancelled
<tr><td>4<td>2024.03.05 12:00:00<td>sell<td>0.10<td>EURUSD<td>1.101<td>0<td>0<td>2024.03.05 13:00:00<td>1.1015<td>0
<td>0<td>0<td>-5.00
<tr><td colspan=10>&nbsp;<td>-2<td>0<td>0<td>5.00
<tr><td colspan=14>Open Trades:
<tr><td>Ticket<td>Open Time<td>Type<td>Size<td>Item<td>Price<td>S / L<td>T / P<td>&nbsp;<td>Price<td>Commission
<td>Taxes<td>Swap<td>Profit
<tr><td>5<td>2024.03.05 14:00:00<td>sell<td>0.10<td>EURUSD<td>1.1<td>0<td>0<td>&nbsp;<td>1.1<td>0<td>0<td>0<td>0`,
	"MetaTrader 4's tester": `<html><table>
<tr><td colspan=2>Symbol<td>EURUSD (Euro vs US Dollar)
<tr><td>#<td>Time<td>Type<td>Order<td>Size<td>Price<td>S / L<td>T / P<td>Profit<td>Commission<td>Balance
<tr><td>1<td>2024.03.05 10:00<td>buy<td>1<td>0.10<td>1.1<td>0<td>0
<tr><td>2<td>2024.03.05 11:00<td>modify<td>1<td>0.10<td>1.1<td>1<td>1.101
<tr><td>3<td>2024.03.05 12:00<td>sell<td>2<td>0.10<td>1.101<td>0<td>0
<tr><td>4<td>2024.03.05 12:00<td>t/p<td>1<td>0.10<td>1.101<td>0<td>0<td>10<td>-2<td>1008
<tr><td>5<td>2024.03.05 13:00<td>close<td>2<td>0.10<td>1.1015<td>0<td>0<td>-5<td>0<td>1003`,
	"MetaTrader 5's history": `<!DOCTYPE html><table>
<tr><th colspan=13>Orders
<tr><td>Open Time<td>Order<td>Symbol<td>Type<td>Volume<td>Price
<tr><td>2024.03.05 10:00:00<td>2<td>EURUSD<td>buy<td>0.1 / 0.1<td>market
<tr><th colspan=13>Deals
<tr><td>Time<td>Deal<td>Symbol<td>Type<td>Direction<td>Volume<td>Price<td class=hidden>Cost<td>Commission<td>Fee
<td>Swap<td>Profit<td>Balance
<tr><td>2024.03.05 10:00:00<td>2<td>EURUSD<td>buy<td>in<td>0.1<td>1.1<td class=hidden><td>-1<td>0<td>0<td>0<td>999
<tr><td>2024.03.05 12:00:00<td>3<td>EURUSD<td>sell<td>in/out<td>0.2<td>1.101<td>-1<td>-1<td>0<td>10<td>1 007
<tr><td>2024.03.05 13:00:00<td>4<td>EURUSD<td>buy<td>out<td>0.1<td>1.1015<td>0<td>0<td>0<td>-5<td>1 002`,
}

func readStatement(t *testing.T, text string) (*statement.Statement, error) {
	path := filepath.Join(t.TempDir(), "statement")
	Check(t, os.WriteFile(path, []byte(text+"\n"), 0o600))
	reading := settings.Defaults[settings.Reading]()
	reading.DateOrder = "dmy"
	return ReadStatement(t.Context(), path, "EURUSD", Options{Reading: reading})
}

func TestNoTradeIsDroppedOrGuessed(t *testing.T) {
	_, err := readStatement(t, "side,lots,open_time,close_time\nbuy,,2024-03-05,2024-03-06")
	Fails(t, err, "line 2 lacks a size")
	_, err = readStatement(t, "lots,open_time,close_time\n1,2024-03-05,2024-03-06")
	Fails(t, err, "add a column side")
}

func TestOpenTradesAndChargesAreKept(t *testing.T) {
	read := Must(readStatement(t, statements["MetaTrader 4's statement"]))(t)
	Equal(t, len(read.StillOpen), 1)
	Equal(t, market.Stamp(read.StillOpen[0].Opened), "2024-03-05T14:00:00Z")

	read = Must(readStatement(t, `time,type,direction,volume,price,commission,profit
2024-03-05 09:00,balance,,,,0,1000
2024-03-05 10:00,buy,in,0.1,1.1,0,0
2024-03-05 12:00,sell,out,0.1,1.099,0,(10.00)
2024-03-05 23:59,daily commission,,,,-0.7,0
2024-03-06 09:00,charge,,0.00,,0,−5
2024-03-06 10:00,bonus,,,,0,50
2024-03-06 11:00,interest,,,,0,2
,,,,,-0.7,1037`))(t)
	Equal(t, []float64{read.Deposit, read.Trades[0].Gross, read.Charges}, []float64{1000, -10, -5.7})
}

func TestEachKindOfStatementGivesTheSameTrades(t *testing.T) {
	for name, text := range statements {
		t.Run(name, func(t *testing.T) {
			read := Must(readStatement(t, text))(t)
			var got []string
			for _, trade := range read.Trades {
				got = append(got, fmt.Sprintf("%s %s %.2f %s %.4f %s %.4f %.2f", trade.Symbol, trade.Side, trade.Lots,
					market.Stamp(trade.Opened), trade.OpenPrice, market.Stamp(trade.Closed), trade.ClosePrice,
					trade.Gross))
			}
			Equal(t, got, []string{
				"EURUSD buy 0.10 2024-03-05T10:00:00Z 1.1000 2024-03-05T12:00:00Z 1.1010 10.00",
				"EURUSD sell 0.10 2024-03-05T12:00:00Z 1.1010 2024-03-05T13:00:00Z 1.1015 -5.00",
			})
			Equal(t, read.Trades[0].Commission, -2)
		})
	}
}
