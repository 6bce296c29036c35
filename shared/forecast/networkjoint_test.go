package forecast

import (
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/cpu"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// newJointSetup has an untrained joint network over three series.
func newJointSetup(t *testing.T, model Model) Setup {
	setup := Setup{Settings: settings.Defaults[settings.Run](), Series: 3}
	setup.Settings.Name = model.Name
	setup.Settings.Joint = true
	Check(t, model.Resolve(&setup.Settings.Model))
	for _, symbol := range []string{"A", "B", "C"} {
		series := market.Series{Symbol: symbol, Timeframe: market.Hour}
		setup.Listings = append(setup.Listings, market.Listing{Series: series})
	}
	addUntrainedCheckpoint(t, &setup, cpu.Best())
	return setup
}

// gappedFrames has a bar of the first series at every time. The second misses every seventh, and the third starts late.
func gappedFrames() (frames []market.Frame) {
	var seen [3]int64
	for time := range suiteBars {
		frame := market.Frame{Closes: int64(time) + 1}
		for series, present := range []bool{true, time%7 != 0, time >= 60} {
			if present {
				features := randomFeatures(time+1000*series, time+1000*series+1)[0]
				features.Time = int64(time)
				frame.Nodes = append(frame.Nodes, market.Node{Series: series, Seen: seen[series], Features: features})
				seen[series]++
			}
		}
		frames = append(frames, frame)
	}
	return frames
}

// forecastFrames opens a forecaster afresh for each piece of some frames, from what the last has saved.
func forecastFrames(t *testing.T, model Model, setup Setup, frames []market.Frame, piece int) [][]market.Forecast {
	out := make([][]market.Forecast, len(frames))
	for i, frame := range frames {
		for _, node := range frame.Nodes {
			out[i] = market.AppendForecasts(out[i], []market.Features{node.Features}, len(setup.Settings.Horizons))
		}
	}
	for done := 0; done < len(frames); {
		f := Must(model.OpenJoint(t.Context(), setup))(t)
		end := min(done+piece, len(frames))
		done += Must(f.ForecastFrames(t.Context(), frames[done:end], out[done:end]))(t)
		setup.Saved = Must(f.Save())(t)
		f.Close()
	}
	return out
}

func TestNeitherCutsNorRestartsChangeAJointForecast(t *testing.T) {
	for _, name := range []string{"linear", "ginar-tiny", "timefound-tiny"} {
		model := Must(Find(name))(t)
		setup := newJointSetup(t, model)
		frames := gappedFrames()
		want := forecastFrames(t, model, setup, frames, suiteBars)
		for i, frame := range frames {
			for n, node := range frame.Nodes {
				if made := want[i][n].Made; made != (i >= validFrom && node.Seen >= market.WarmUp) {
					t.Fatalf("%s: at time %d, Made is %v for series %d", name, i, made, node.Series)
				}
			}
		}
		Equal(t, forecastFrames(t, model, setup, frames, 4), want)
	}
}

func TestAJointNetworkFindsItsNodesByName(t *testing.T) {
	model := Must(Find("ginar-tiny"))(t)
	setup := newJointSetup(t, model)
	frames := gappedFrames()
	withAll := forecastFrames(t, model, setup, frames, suiteBars)[suiteBars-1]

	// A series that the run lacks is the same as one whose bars never come.
	for i := range frames {
		frames[i].Nodes = slices.DeleteFunc(frames[i].Nodes, func(node market.Node) bool { return node.Series == 1 })
	}
	want := forecastFrames(t, model, setup, frames, suiteBars)
	if got := want[suiteBars-1][0].Raw[0]; got == withAll[0].Raw[0] {
		t.Errorf("the first series' forecast is %v with the second series and without it", got)
	}
	for _, frame := range frames[60:] {
		frame.Nodes[1].Series = 1
	}
	setup.Listings = slices.Delete(setup.Listings, 1, 2)
	Equal(t, forecastFrames(t, model, setup, frames, suiteBars), want)

	setup.Listings[0].Symbol = "D"
	_, err := model.OpenJoint(t.Context(), setup)
	Fails(t, err, "D:H1 is not among them")
}
