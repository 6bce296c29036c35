package barfile

import (
	"fmt"
	"math"
	"strconv"
)

// A split gives a holder ratio shares for each one, from the bar at a time on.
type split struct {
	time  int64
	ratio float64
	// inPrices says that the file's adjusted close allows for it, so that only volumes are left to adjust.
	inPrices bool
}

func (s split) String() string {
	if s.ratio < 1 {
		return fmt.Sprintf("1 for %.4g on %s", 1/s.ratio, dateOf(s.time+secondsInDay/2))
	}
	return fmt.Sprintf("%.4g for 1 on %s", s.ratio, dateOf(s.time+secondsInDay/2))
}

// An adjuster brings earlier prices and volumes to the scale of the latest.
type adjuster struct {
	*pass
	next stage
	// ahead are the splits still to come, and priceRatio and volumeRatio their products.
	ahead                   []split
	priceRatio, volumeRatio float64
}

func newAdjuster(p *pass, next stage) *adjuster {
	a := &adjuster{pass: p, next: next}
	a.setAhead(p.splits)
	return a
}

func (a *adjuster) setAhead(splits []split) {
	a.ahead = splits
	a.priceRatio, a.volumeRatio = 1, 1
	for _, s := range splits {
		a.volumeRatio *= s.ratio
		if !s.inPrices {
			a.priceRatio *= s.ratio
		}
	}
}

func (a *adjuster) take(r *record) error {
	for len(a.ahead) > 0 && a.ahead[0].time <= r.bar.Time {
		a.setAhead(a.ahead[1:])
	}
	if math.Abs(r.factor-1) < 1e-7 { // Some files differ only by their rounding.
		r.factor = 1
	}
	a.adjusted = a.adjusted || r.factor != 1
	r.factor /= a.priceRatio
	r.bar.Volume *= a.volumeRatio
	if r.factor == 1 {
		return a.next.take(r)
	}
	b := &r.bar
	written := b.Close
	for _, price := range [...]*float64{&b.Open, &b.High, &b.Low, &b.Close} {
		// The close must come out as the file's adjusted close. The others need no more digits than a price has.
		if *price == written {
			*price = significant(*price*r.factor, 12)
		} else {
			*price = significant(*price*r.factor, 8)
		}
	}
	b.Spread *= r.factor
	enclose(b)
	if err := b.Check(); err != nil {
		return fmt.Errorf("%s: once adjusted, %w (--adjust none takes prices as they are written)", a.place(r), err)
	}
	return a.next.take(r)
}

func (a *adjuster) finish() error { return a.next.finish() }

// significant rounds to a number of significant digits.
func significant(value float64, digits int) float64 {
	var buffer [32]byte
	rounded, _ := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], value, 'e', digits-1, 64)), 64)
	return rounded
}

// usualSplit gives the ratio of the split that a fall in price, as a ratio, is close to. It gives 0 if there is none.
// Splits of 5 for 4 and the like are left out, since no rule can tell them from a bad day.
func usualSplit(fall float64) float64 {
	near := func(value, ratio, tolerance float64) bool { return math.Abs(value/ratio-1) < tolerance }
	if near(fall, 1.5, 0.02) {
		return 1.5
	}
	size := max(fall, 1/fall)
	ratio := math.Round(size)
	for _, step := range []float64{1000, 100, 50, 10, 5} {
		if round := step * math.Round(size/step); round >= 2*step && near(size, round, 0.06) {
			ratio = round
			break
		}
	}
	tolerance := 0.08
	if ratio == 2 { // Markets halve a price far more often than they quarter it.
		tolerance = 0.045
	}
	switch {
	case ratio < 2:
		return 0
	case fall > 1 && near(size, ratio, tolerance):
		return ratio
	case fall < 1 && (near(size, ratio, tolerance) || size > 2.7): // Shares that are merged are seldom calm ones.
		return 1 / ratio
	}
	return 0
}

// shownSplit gives a stated ratio if the prices show it, and else 0: many files list splits that they have already
// adjusted for. Some write a split of 4 for 1 as 0.25.
func shownSplit(stated, fall float64) float64 {
	if !(stated > 0) || stated == 1 || math.IsInf(stated, 0) {
		return 0
	}
	if stated < 1 {
		stated = 1 / significant(1/stated, 5)
	}
	distance := func(ratio float64) float64 { return math.Abs(math.Log(fall / ratio)) }
	switch {
	case distance(stated) < distance(1):
		return stated
	case max(stated, 1/stated) > 1.4 && distance(1/stated) < distance(1)/4:
		return 1 / stated
	}
	return 0
}
