package main

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/simulate"
)

const markup = `</script><img src=x onerror="alert(1)">`

// table gives the rows of one of a run's CSV files, by the names of their columns.
func (r results) table(t *testing.T, name string) (rows []map[string]string) {
	lines := Must(csv.NewReader(strings.NewReader(r.text(t, name))).ReadAll())(t)
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, cell := range line {
			row[lines[0][i]] = cell
		}
		rows = append(rows, row)
	}
	return rows
}

func number(t testing.TB, text string) float64 {
	return Must(strconv.ParseFloat(strings.NewReplacer(",", "", "%", "").Replace(text), 64))(t)
}

// onPage is a time of a CSV file as a page writes it.
func onPage(stamp string) string { return strings.Replace(stamp[:16], "T", " ", 1) }

func TestThePageOfARun(t *testing.T) {
	t.Parallel()
	bars := edgeBars(3000, 1)
	out := run(t, with(models["gp"], save(t, "bars", bars), "--symbol", markup, "--max-leverage", "1.5")...)
	s := out.summary(t)
	page := openPage(t, string(out))
	page.shows("#verdict", "The account gained")
	page.shows("#verdict", "There is evidence of an edge")
	page.shows("#skill", "The model has skill"+s.Sentence)
	page.shows("#bands", "The bands held")
	page.shows("h1", markup)
	page.shows("#series", markup)
	page.shows("#trades", markup)
	page.shows("#figures", "Total Trades"+fmt.Sprint(s.Trading.Trades))
	coverage := s.Calibration[0].Calibrated.Coverage68Interval
	page.shows("#scores", fmt.Sprintf("(%.1f to %.1f)", 100*coverage[0], 100*coverage[1]))
	Contains(t, page.text("document.body.innerText"), "continuous ranked probability score", "integral transform")
	AtLeast(t, "the lower end of the return", s.Evidence.Interval[0], 0)
	AtMost(t, "the return of lucky random entries", s.Yardsticks.Random.High, s.Evidence.Return)
	for _, chart := range []string{"price", "equity", "drawdown", "coverage", "pit", "fit", "touches"} {
		page.drew(chart, 5000)
	}
	page.shows("#risk", s.Risk.PositionSentence())
	page.shows("#backtests", fmt.Sprintf("%.2f%%", 100*s.Risk.Positions[0].Long[0].Share))
	checkMonths(page, s.Evidence.Return)
	for _, s := range []screen{desk, phone} {
		page.open(fileURL(out.path(report.PageName)))
		page.use(s)
		checkZoom(page, bars)
		checkTheWorstTrade(page, out, bars)
	}
	checkZoomByTouchAndKeys(page)
	page.use(desk)
	checkThemeAndPrint(page)
	page.fitsInBothThemes()
	Equal(t, page.text("document.images.length"), "0")

	written := out.text(t, report.PageName)
	Check(t, os.Remove(out.path(report.PageName)))
	barcast(t, "report", string(out))
	Equal(t, len(out.text(t, report.PageName))/100, len(written)/100)
	refused(t, "is not the folder of a finished run", "report", t.TempDir())
}

func checkMonths(page tab, total float64) {
	growth := 1.0
	for _, month := range strings.Fields(page.text(`[...document.querySelectorAll("#months td")].map(
		cell => cell.textContent).join(" ")`)) {
		growth *= 1 + number(page, month)/100
	}
	Near(page, "the months' returns together", growth-1, total, 0.005*growth)
}

// pointAt moves the mouse over the price chart, and gives the bar whose values the legend shows.
func pointAt(page tab, share float64, bars []market.Bar) int {
	page.mouse("price", chromedp.MouseMoved, share, 0)
	page.settle()
	legend := page.text(find("#price .legend") + ".textContent")
	isNamed := func(b market.Bar) bool { return strings.Contains(legend, onPage(market.Stamp(b.Time))) }
	at := slices.IndexFunc(bars, isNamed)
	if at < 0 {
		page.Fatalf("the legend names no bar: %s", legend)
	}
	b := bars[at]
	Contains(page, legend, fmt.Sprintf("open %.5fhigh %.5flow %.5fclose %.5f", b.Open, b.High, b.Low, b.Close))
	return at
}

// checkZoom wants the charts to zoom together, and equal distances to hold equal numbers of bars, weekend or not.
func checkZoom(page tab, bars []market.Bar) {
	whole := page.view("price")
	page.drag("equity", 0.5, 0.55)
	Omits(page, page.view("price"), whole)
	scale := page.labels("equity") // It must be that of this view, and not of the one before.
	page.text(`["Earlier", "Later"].map(way => document.querySelector("#zoom [title=" + way + "]").click())`)
	page.settle()
	Equal(page, page.labels("equity"), scale)
	for _, chart := range []string{"equity", "drawdown", "coverage", "fit"} {
		Equal(page, page.view(chart), page.view("price"))
	}
	first := pointAt(page, 0.01, bars)
	last := pointAt(page, 0.99, bars)
	AtLeast(page, "the hours in view that have no bar", int(bars[last].Time-bars[first].Time)/3600-(last-first), 48)
	for _, share := range []float64{0.25, 0.5, 0.75} {
		want := float64(first) + (share-0.01)/0.98*float64(last-first)
		Near(page, fmt.Sprint("the bar at ", share), float64(pointAt(page, share, bars)), want, 1.5)
	}
}

// tipOfTheEntry is where the chosen trade's triangle points, as a share of the chart's width. It is the last path
// that is painted.
const tipOfTheEntry = `(() => {
	const [canvas, over] = document.querySelectorAll("#price canvas, #price .u-over");
	return (tips.at(-2) - over.offsetLeft) / over.clientWidth;
})()`

func checkTheWorstTrade(page tab, out results, bars []market.Bar) {
	worst := slices.MinFunc(out.table(page.T, report.TradesName), func(a, b map[string]string) int {
		return cmp.Compare(number(page, a["profit"]), number(page, b["profit"]))
	})
	price := func(column string) string { return fmt.Sprintf("%.5f", number(page, worst[column])) }
	page.text(`(window.tips = [], Path2D.prototype.moveTo = new Proxy(Path2D.prototype.moveTo, {
		apply: (move, path, [x, y]) => (tips.push(x), move.call(path, x, y)) }))`)
	page.click("#trades th:nth-child(2) button")
	page.shows("#trades tbody tr", onPage(worst["open_time"])+worst["profit"])
	page.click("#trades tbody tr")
	page.shows("#trade", "Lost "+strings.TrimPrefix(worst["profit"], "-"))

	entry := slices.IndexFunc(bars, func(b market.Bar) bool { return market.Stamp(b.Time) == worst["open_time"] })
	for _, row := range out.table(page.T, report.ForecastsName) {
		if row["bar_time"] != market.Stamp(bars[entry-1].Time) {
			continue
		}
		after := func(column string) float64 { return bars[entry-1].Close * math.Exp(number(page, row[column])) }
		page.shows("#trade", fmt.Sprintf("horizon 1 was %.5f", after("pred_mean")))
		page.shows("#trade", fmt.Sprintf("band of %.5f to %.5f", after("lower_95"), after("upper_95")))
	}
	Contains(page, strings.Join(page.labels("price"), "|"), "entry "+price("open_price"), "exit "+price("close_price"),
		"stop "+price("stop_loss"), "target "+price("take_profit"))
	Equal(page, pointAt(page, number(page, page.text(tipOfTheEntry)), bars), entry)
}

func checkThemeAndPrint(page tab) {
	swatch := "getComputedStyle(" + find("#equity .legend i") + ").backgroundColor"
	link := `(probe => (probe.style.color = "var(--blue)", getComputedStyle(probe).color))(` + find("#data") + ")"
	before := page.text(swatch)
	painted := page.picture("equity")
	page.click("#theme")
	Omits(page, page.text(swatch), before)
	Equal(page, page.text(swatch), page.text(link))
	if page.picture("equity") == painted {
		page.Error("the other theme did not repaint the chart")
	}

	// A printer lays the page out on a narrow sheet, and gives no script the time to draw it again.
	page.text(`document.documentElement.style.colorScheme = "dark"`)
	call(page, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
	const overflow = `(() => {
		document.body.style.width = "600px";
		const edge = document.body.getBoundingClientRect().right;
		const cut = [...document.querySelectorAll("canvas, table")].filter(e => e.getBoundingClientRect().right > edge);
		document.body.style.width = "";
		return cut.map(e => e.closest("[id]").id);
	})()`
	Equal(page, page.text(overflow), "")
	Equal(page, page.text("getComputedStyle(document.documentElement).colorScheme"), "light")
	call(page, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{})
}

// hoursInView is how many the price chart shows.
func hoursInView(page tab) float64 {
	from, until, _ := strings.Cut(page.view("price"), " to ")
	hour := func(text string) time.Time { return Must(time.Parse("2006-01-02 15", text[:13]))(page) }
	return hour(until).Sub(hour(from)).Hours()
}

func checkZoomByTouchAndKeys(page tab) {
	page.click("#zoom button:last-child")
	whole := hoursInView(page)
	page.pinch("price")
	pinched := hoursInView(page)
	AtMost(page, "the hours in view after a pinch", pinched, whole/3)
	page.do(chromedp.Focus("#price"), chromedp.KeyEvent("+"))
	AtMost(page, "the hours in view after a key", hoursInView(page), 0.75*pinched)
	page.do(chromedp.KeyEvent("0"))
	Equal(page, hoursInView(page), whole)
}

func TestTheTopOfAPageSaysWhatHappened(t *testing.T) {
	t.Parallel()
	noise := save(t, "EURUSD", simulate.Market{Bars: 1500, Seed: 1}.Generate())
	idle := run(t, noise, "--model", "naive")
	page := openPage(t, string(idle))
	page.shows("#verdict", "No trade was madeThat is because the model has no proven direction")
	page.shows("#skill", "The model shows no skill")
	page.shows("#bands", "fell in the band that claims 68.3%")
	Omits(t, page.text("document.body.innerText"), "0.00 (0.00%)", "Gross Profit", "simulated")
	page.fitsInBothThemes()

	ruined := run(t, noise, "--model", "drift", "--calibrate=false", "--min-z", "0", "--hurdle", "spread",
		"--limits=false", "--risk", "0.1", "--horizons", "1", "--instruments", "{EURUSD: {commission: 60}}")
	lost := 100 * (1 - ruined.summary(t).Trading.Balance.Float()/10000)
	AtLeast(t, "the percentage lost", lost, 90)
	page.open(fileURL(ruined.path(report.PageName)))
	page.shows("#verdict", fmt.Sprintf("The account lost %.2f%%", lost))
	page.shows("#verdict", "because the account was ruined")
	page.shows("#skill", "calibrated naive's")
	page.shows("#bands", "fell in the band that claims 68.3%")
	page.fitsInBothThemes()
}

func TestLabelsAreWholeForTinyPricesAndLargeAccounts(t *testing.T) {
	t.Parallel()
	bars := edgeBars(1500, 1)
	for i := range bars {
		b := &bars[i]
		for _, price := range []*float64{&b.Open, &b.High, &b.Low, &b.Close} {
			*price = math.Round(*price*1e5) / 1e10
		}
	}
	out := run(t, with(models["gp"], save(t, "PEPEUSD", bars), "--currency", "JPY", "--deposit", "1500000000",
		"--rates", "USD=150", "--instruments", "{PEPEUSD: {fee_bps: 0, spread_bps: 0, max_lots: 1e15}}")...)
	page := openPage(t, string(out))
	for _, s := range []screen{desk, phone} {
		page.use(s)
		for id, pattern := range map[string]string{"price": `^0\.0000[01]\d+$`, "equity": `^\d+(,\d{3}){3}$`} {
			labels := page.labels(id)
			whole := slices.DeleteFunc(slices.Clone(labels), func(label string) bool {
				return !regexp.MustCompile(pattern).MatchString(label)
			})
			AtLeast(t, fmt.Sprint("the distinct whole labels among ", labels), len(slices.Compact(whole)), 2)
		}
	}
}

func TestTheDemosFileIsKnownUnderAnyName(t *testing.T) {
	t.Parallel()
	out := run(t, save(t, "EURUSD", report.DemoMarket.Generate()), "--model", "naive", "--horizons", "1")
	page := openPage(t, string(out))
	page.shows("#verdict .warning", report.SimulatedWarning)
	page.fitsInBothThemes()
	Contains(t, out.text(t, report.SummaryName), `"simulated": true`)
}

func TestThePageHasFoldsAndComingBars(t *testing.T) {
	t.Parallel()
	out := run(t, with(models["walk-forward"], save(t, "EURUSD", edgeBars(2000, 1)), "--write-bars")...)
	s := out.summary(t)
	page := openPage(t, string(out))
	column := func(n int) []string {
		cells := fmt.Sprintf(`[...document.querySelectorAll("#folds td:nth-child(%d)")]`, n)
		return strings.Fields(page.text(cells + `.map(cell => cell.textContent).join(" ")`))
	}
	Equal(t, len(column(1)), len(s.Schedule)+1)
	Equal(t, column(10)[1], s.Schedule[0].Checkpoint)
	profit := 0.0
	for _, cell := range column(4) {
		profit += number(t, cell)
	}
	Near(t, "the folds' profit", profit, s.Trading.NetProfit.Float(), 0.005)

	page.drag("price", 0.5, 0.55)
	page.shows("#price .legend", "forecast close")
	drawn := page.picture("price")
	page.click("#coming")
	if page.picture("price") == drawn {
		t.Error("the forecast bars are not drawn")
	}
	Contains(t, page.text("document.body.innerText"), "a hollow purple candle")
	page.fitsInBothThemes()
}
