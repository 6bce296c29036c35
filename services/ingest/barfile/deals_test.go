package barfile

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/agent"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

func TestListsOfDeals(t *testing.T) {
	const ten = 1704794400 // 2024-01-09 10:00
	want := []agent.Trade{
		{Symbol: "EURUSD", Side: trading.Buy, Lots: 0.5, Open: ten, Close: ten + 3600},
		{Symbol: "EURUSD", Side: trading.Sell, Lots: 0.25, Open: ten + 3600, Close: neverCloses},
	}
	deals := "Deals\r\nTime\tDeal\tSymbol\tType\tDirection\tVolume\tPrice\r\n" +
		"2024.01.01 00:00:00\t1\t\tbalance\t\t\t\r\n" +
		"2024.01.09 10:00:00\t2\tEURUSD\tbuy\tin\t0.5\t1.1\r\n" +
		"2024.01.09 11:00:00\t3\tEURUSD\tsell\tin/out\t0.75\t1.1\r\n\t\t\t\t\t\t0.00\r\n"
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for name, c := range map[string]struct{ text, timezone string }{
		"trades.csv": {text: "symbol,side,lots,open_time,close_time\n" +
			"EURUSD,buy,0.5,2024-01-09T10:00:00Z,2024-01-09T11:00:00Z\nEURUSD,sell,0.25,2024-01-09T11:00:00Z,\n"},
		"MetaTrader's positions, from a spreadsheet": {"\ufeffTime;Symbol;Type;Volume;S / L;T / P;Time\n" +
			"09.01.2024 13:00;EURUSD;Sell;0,25;;;\n09.01.2024 12:00;EURUSD;Buy;0,5;;;09.01.2024 13:00\n", "mt5"},
		"our trades.csv, which stays in UTC": {"symbol,side,lots,open_time,close_time,stop_loss,reason,profit\n" +
			"EURUSD,buy,0.5,2024-01-09T10:00:00Z,2024-01-09T11:00:00Z,,signal,1\n" +
			"EURUSD,sell,0.25,2024-01-09T11:00:00Z,,,,\n", "mt5"},
		"MetaTrader's deals": {text: deals},
		"the same in UTF-16": {text: Must(utf16.String(deals))(t)},
	} {
		t.Run(name, func(t *testing.T) {
			reading := settings.Defaults[settings.Reading]()
			reading.Timezone = c.timezone
			Equal(t, Must(ReadDeals(strings.NewReader(c.text), reading))(t), want)
		})
	}
	for cause, text := range map[string]string{
		"no line names the columns":           "a,b\n1,2\n",
		"holds no deal":                       "time,side,lots\n",
		`line 2: "hold" is neither`:           "time,side,lots,symbol\n2024-01-09,hold,1,X\n",
		`line 2: "many" is not a size`:        "time,side,lots,symbol\n2024-01-09,buy,many,X\n",
		`line 2: "soon" is not a time`:        "time,side,lots,symbol\nsoon,buy,1,X\n",
		"line 2 shows no symbol":              "time,side,lots\n2024-01-09,buy,1\n",
		"line 2 closes before it opens":       "time,side,lots,symbol,close_time\n2024-01-09,buy,1,X,2024-01-08\n",
		"may have its day or its month first": "time,side,lots,symbol\n01/02/2024,buy,1,X\n",
	} {
		_, err := ReadDeals(strings.NewReader(text), settings.Defaults[settings.Reading]())
		Fails(t, err, cause)
	}
}
