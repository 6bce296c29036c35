package report

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/web"
)

// A Question is what is asked of a forecast. Levels and prices are kept as typed, since they name the answers.
type Question struct {
	// Quantiles are levels between 0 and 1, and Touch is prices.
	Quantiles, Touch []Typed
	// Position is the value of one that is held to each horizon: negative if it is short, and 0 for none. Confidence
	// is that of its value at risk.
	Position, Confidence float64
}

// Typed is a number with its text.
type Typed struct {
	Text  string
	Value float64
}

// An Outlook is what the last bar of each of some series foretells.
type Outlook struct {
	Question Question
	Model    string
	Series   []SeriesOutlook
	// Notes say how the bars were read, and what the forecasts cannot be trusted for.
	Notes []string
}

// SeriesOutlook is an Outlook's part for one series.
type SeriesOutlook struct {
	market.Listing
	// Bars are the latest, and the forecasts were made at the close of the last.
	Bars  []market.Bar
	Ahead []Prediction
}

// A Prediction is the forecast for one horizon, in prices.
type Prediction struct {
	Symbol    string           `json:"symbol"`
	Timeframe market.Timeframe `json:"timeframe"`
	BarTime   string           `json:"bar_time"`
	Horizon   int              `json:"horizon"`
	// TargetTime is when the bar opens whose close is forecast. Close is the last bar's.
	TargetTime string  `json:"target_time"`
	Close      float64 `json:"close"`
	// Quantiles has a price for each level, and Touch has the chance that each price is reached by then.
	Quantiles map[string]float64 `json:"quantiles"`
	Touch     map[string]float64 `json:"touch,omitempty"`
	*market.Risk

	target int64
}

// Answer turns a row's forecast at the horizon with some index into prices. Target is when that horizon's bar opens.
func (q Question) Answer(series market.Series, row *market.Calibrated, index, horizon int, target int64) Prediction {
	p := Prediction{
		Symbol:     series.Symbol,
		Timeframe:  series.Timeframe,
		BarTime:    market.Stamp(row.Time),
		Horizon:    horizon,
		TargetTime: market.Stamp(target),
		Close:      row.Close,
		Quantiles:  map[string]float64{},
		Touch:      map[string]float64{},
		target:     target,
	}
	distribution := &row.Horizons[index]
	for _, level := range q.Quantiles {
		p.Quantiles[level.Text] = row.Close * math.Exp(distribution.Quantile(level.Value))
	}
	for _, price := range q.Touch {
		p.Touch[price.Text] = row.Touch(index, price.Value)
	}
	if q.Position != 0 {
		p.Risk = new(distribution.Risk(q.Position, q.Confidence))
	}
	return p
}

// Predictions lists them all, series by series.
func (o Outlook) Predictions() []Prediction {
	all := []Prediction{}
	for _, series := range o.Series {
		all = append(all, series.Ahead...)
	}
	return all
}

// An answerColumn is one number of each prediction.
type answerColumn struct {
	name, title string
	value       func(Prediction) float64
	// text writes it for a person, given the decimals of a price.
	text func(value float64, digits int) string
}

func (q Question) columns() (columns []answerColumn) {
	price := func(value float64, digits int) string { return strconv.FormatFloat(value, 'f', digits, 64) }
	chance := func(value float64, _ int) string { return fmt.Sprintf("%.1f%%", 100*value) }
	amount := func(value float64, _ int) string { return number(value) }
	for _, level := range q.Quantiles {
		value := func(p Prediction) float64 { return p.Quantiles[level.Text] }
		columns = append(columns, answerColumn{"q_" + level.Text, fmt.Sprintf("%.6g%%", 100*level.Value), value, price})
	}
	for _, level := range q.Touch {
		value := func(p Prediction) float64 { return p.Touch[level.Text] }
		columns = append(columns, answerColumn{"touch_" + level.Text, "touch " + level.Text, value, chance})
	}
	if q.Position == 0 {
		return columns
	}
	atRisk := func(p Prediction) float64 { return p.ValueAtRisk }
	shortfall := func(p Prediction) float64 { return p.ExpectedShortfall }
	return append(columns,
		answerColumn{"value_at_risk", fmt.Sprintf("%.6g%% VaR", 100*q.Confidence), atRisk, amount},
		answerColumn{"expected_shortfall", "shortfall", shortfall, amount},
	)
}

// WriteTable writes a table for each series, for a person to read.
func (o Outlook) WriteTable(w io.Writer) error {
	columns := o.Question.columns()
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, series := range o.Series {
		digits := trading.Digits(series.Listing)
		first := series.Ahead[0]
		fmt.Fprintf(table, "%s by %s, from the bar of %s, which closed at %.*f\n",
			series.Series, o.Model, first.BarTime, digits, first.Close)
		fmt.Fprint(table, "horizon\tbar\t")
		for _, column := range columns {
			fmt.Fprint(table, column.title, "\t")
		}
		for _, p := range series.Ahead {
			fmt.Fprintf(table, "\n%d\t%s\t", p.Horizon, p.TargetTime)
			for _, column := range columns {
				fmt.Fprint(table, column.text(column.value(p), digits), "\t")
			}
		}
		fmt.Fprint(table, "\n\n")
	}
	fmt.Fprintln(table, "A column's percentage is the chance that the bar closes below the price.")
	return table.Flush()
}

// WriteCSV writes a row for each prediction.
func (o Outlook) WriteCSV(w io.Writer) error {
	columns := o.Question.columns()
	var text strings.Builder
	text.WriteString("symbol,timeframe,bar_time,horizon,target_time,close")
	for _, column := range columns {
		text.WriteString("," + column.name)
	}
	for _, p := range o.Predictions() {
		fmt.Fprintf(&text, "\n%s,%s,%s,%d,%s,%v",
			textCell(p.Symbol), p.Timeframe, p.BarTime, p.Horizon, p.TargetTime, p.Close)
		for _, column := range columns {
			fmt.Fprint(&text, ",", column.value(p))
		}
	}
	_, err := fmt.Fprintln(w, text.String())
	return err
}

// WritePage draws each series' latest bars, with the fan of its quantiles ahead of them.
func (o Outlook) WritePage(w io.Writer) error {
	var fans []web.Fan
	for _, series := range o.Series {
		fan := web.Fan{Series: series.Series, Digits: trading.Digits(series.Listing), Bars: series.Bars}
		for _, level := range o.Question.Quantiles {
			fan.Levels = append(fan.Levels, level.Value)
		}
		for _, p := range series.Ahead {
			target := web.Target{Horizon: p.Horizon, Time: series.Closes(p.target)}
			for _, level := range o.Question.Quantiles {
				target.Prices = append(target.Prices, p.Quantiles[level.Text])
			}
			fan.Targets = append(fan.Targets, target)
		}
		fans = append(fans, fan)
	}
	return web.WriteFans(w, "Forecast by "+o.Model, o.Notes, fans)
}
