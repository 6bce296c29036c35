package web

import (
	"html/template"
	"io"
	"strings"

	"github.com/barcast/barcast/shared/market"
)

// A Fan is a series' last bars, and the forecast from the last of them.
type Fan struct {
	Series market.Series
	// Digits is the number of decimals in its prices.
	Digits int
	Bars   []market.Bar
	// Levels are the probabilities of the quantiles, ascending.
	Levels  []float64
	Targets []Target
}

// A Target is the forecast of one bar's close.
type Target struct {
	Horizon int `json:"horizon"`
	// Time is when that bar closes.
	Time int64 `json:"time"`
	// Prices has one for each level.
	Prices []float64 `json:"prices"`
}

// candles are bars by column, as the charts take them.
type candles struct {
	Time  []int64   `json:"time"`
	Open  []float64 `json:"open"`
	High  []float64 `json:"high"`
	Low   []float64 `json:"low"`
	Close []float64 `json:"close"`
}

func candlesOf(bars []market.Bar) (c candles) {
	for _, bar := range bars {
		c.Time = append(c.Time, bar.Time)
		c.Open = append(c.Open, bar.Open)
		c.High = append(c.High, bar.High)
		c.Low = append(c.Low, bar.Low)
		c.Close = append(c.Close, bar.Close)
	}
	return c
}

// drawnFan is what fans.js reads.
type drawnFan struct {
	Name       string    `json:"name"`
	Digits     int       `json:"digits"`
	BarSeconds int64     `json:"bar_seconds"`
	Candles    candles   `json:"candles"`
	Levels     []float64 `json:"levels"`
	Targets    []Target  `json:"targets"`
}

// WriteFans writes a page with a chart and a table for each fan, under some warnings. Each needs a bar and a target.
func WriteFans(w io.Writer, title string, warnings []string, fans []Fan) error {
	var body strings.Builder
	if err := frame().ExecuteTemplate(&body, "fans", warnings); err != nil {
		return err
	}
	page := Document[[]drawnFan]{Title: title, Body: template.HTML(body.String()), Script: `import "./fans.js";`}
	for _, fan := range fans {
		page.Data = append(page.Data, drawnFan{
			Name:       fan.Series.String(),
			Digits:     fan.Digits,
			BarSeconds: int64(fan.Series.Timeframe),
			Candles:    candlesOf(fan.Bars),
			Levels:     fan.Levels,
			Targets:    fan.Targets,
		})
	}
	return page.Write(w)
}
