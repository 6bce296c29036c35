package report

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/barcast/barcast/internal/reference"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/trading"
)

// cells are the texts of each row of a page's tables.
func cells(page string) (rows [][]string) {
	cell := regexp.MustCompile(`(?s)<td[^>]*>(.*?)</td>`)
	tag := regexp.MustCompile(`<[^>]*>`)
	for row := range strings.SplitSeq(page, "</tr>") {
		var texts []string
		for _, match := range cell.FindAllStringSubmatch(row, -1) {
			texts = append(texts, tag.ReplaceAllString(match[1], ""))
		}
		rows = append(rows, texts)
	}
	return rows
}

func TestTheFiguresAreThoseOfMetaTradersTester(t *testing.T) {
	file := Must(os.ReadFile(reference.Path(t, "data", "oracles", "tester_GBPUSD_H1.html")))(t)
	printed := map[string]string{}
	got := Trading{Deposit: trading.MoneyOf(3000)}
	var open, trades []trade
	for _, row := range cells(string(Must(unicode.UTF16(unicode.LittleEndian,
		unicode.UseBOM).NewDecoder().Bytes(file))(t))) {
		for i, text := range row[:max(len(row)-1, 0)] {
			printed[strings.TrimSuffix(text, ":")] = row[i+1]
		}
		if len(row) != 13 || row[4] != "in" && row[4] != "out" {
			continue
		}
		when := Must(time.Parse("2006.01.02 15:04:05", row[0]))(t).Unix()
		price := Must(strconv.ParseFloat(row[6], 64))(t)
		profit := trading.MoneyOf(Must(strconv.ParseFloat(row[10], 64))(t))
		got.Deals++
		if row[4] == "in" {
			opened := trade{side: trading.Buy, opened: when, openPrice: price}
			if row[3] == "sell" {
				opened.side = trading.Sell
			}
			open = append(open, opened)
			continue
		}
		// Positions overlap, and each is a tenth of a lot: the profit shows which one a deal closes.
		at := slices.IndexFunc(open, func(o trade) bool {
			return trading.MoneyOf(1e4*float64(o.side)*(price-o.openPrice)) == profit
		})
		trades = append(trades, trade{side: open[at].side, held: weekdays(open[at].opened, when), profit: profit})
		open = slices.Delete(open, at, at+1)
	}
	got.Tester = newTester(got.Deposit, trades)
	plain := strings.NewReplacer(" ", "", ",", "")
	compared := 0
	for _, g := range got.figures() {
		for _, l := range g.Lines {
			// Deals do not show the equity between them.
			if strings.HasPrefix(l.Name, "Equity") || l.Name == "Recovery Factor" || l.Name == "Sharpe Ratio" {
				continue
			}
			// MetaTrader looks the Z-score's confidence up from the rounded score.
			if l.Name == "Z-Score" {
				l.Value = strings.Fields(l.Value)[0]
				printed[l.Name] = strings.Fields(printed[l.Name])[0]
			}
			compared++
			if plain.Replace(l.Value) != plain.Replace(printed[l.Name]) {
				t.Errorf("%s is %s, and the tester prints %q", l.Name, l.Value, printed[l.Name])
			}
		}
	}
	Equal(t, compared, 33)
}

func TestTheThreeDrawdowns(t *testing.T) {
	var d trading.Drawdowns
	peak := trading.Money(100)
	for _, value := range []trading.Money{120, 60, 1000, 900, 2000} {
		d.Mark(value, 100, &peak)
	}
	Near(t, "the maximal one's share", d.Maximal.Share, 0.1, 1e-12)
	Equal(t, []trading.Money{d.Absolute, d.Maximal.Amount, d.Relative.Amount}, []trading.Money{40, 100, 60})
	Equal(t, d.Relative.Share, 0.5)
}
