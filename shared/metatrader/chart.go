package metatrader

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/trading"
)

// Chart is the file from which the indicator metatrader/BarcastForecast.mq5 draws a series' latest forecasts.
type Chart struct {
	// File is its name in barcast's folder.
	File     string
	zone     trading.Zone
	horizons []int
	lines    []string
}

const (
	chartHeader = "bar_time,horizon,mean,lower_68,upper_68,lower_95,upper_95\r\n"
	// chartLines keeps the file small enough for one message.
	chartLines = 4000
)

// notInFileName matches what the indicator replaces in its symbol too.
var notInFileName = regexp.MustCompile(`[^A-Za-z0-9]`)

// NewChart is for a series of a run that has some horizons.
func (p Profile) NewChart(run string, series market.Series, horizons []int) (*Chart, error) {
	zone, err := p.Clock()
	if err != nil {
		return nil, err
	}
	name, err := p.Name(series.Symbol)
	if err != nil {
		return nil, err
	}
	file := fmt.Sprintf("%s.%s.%s.csv", run, notInFileName.ReplaceAllString(name, "_"), series.Timeframe)
	return &Chart{File: file, zone: zone, horizons: horizons}, nil
}

// Add takes the next forecasts. A line names the last bar that its forecast saw, and gives prices.
func (c *Chart) Add(rows []market.Calibrated) {
	for i := max(len(rows)-chartLines/len(c.horizons), 0); i < len(rows); i++ {
		row := &rows[i]
		for j, horizon := range c.horizons {
			if !row.Usable() || row.Horizons[j].Variance == 0 {
				continue
			}
			forecast := &row.Horizons[j]
			lower68, upper68 := forecast.Band(1)
			lower95, upper95 := forecast.Band(2)
			line := fmt.Sprintf("%s,%d", Time(c.zone.Wall(row.Time)), horizon)
			for _, move := range []float64{forecast.Mean, lower68, upper68, lower95, upper95} {
				line += fmt.Sprintf(",%.*f", PriceDecimals+1, row.Close*math.Exp(move))
			}
			c.lines = append(c.lines, line+"\r\n")
		}
	}
	c.lines = slices.Delete(c.lines, 0, max(len(c.lines)-chartLines, 0))
}

// Text is the whole file.
func (c *Chart) Text() []byte { return []byte(chartHeader + strings.Join(c.lines, "")) }
