package inferencer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/forecast"
	"github.com/barcast/barcast/shared/join"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

var errCrash = errors.New("crash")

// counter forecasts the count of all the nodes so far, so any change in the frames shows in every later forecast.
type counter struct {
	forecast.Checkpoints
	nodes int
	// crashes is asked before each frame.
	crashes func() bool
}

func (c *counter) ForecastFrames(_ context.Context, frames []market.Frame, out [][]market.Forecast) (int, error) {
	if c.crashes() {
		return 0, errCrash
	}
	c.nodes += len(frames[0].Nodes)
	for n := range out[0] {
		out[0][n].Made = true
		out[0][n].Raw[0].Mean = float64(c.nodes)
	}
	return 1, nil
}

func (c *counter) Save() ([]byte, error) { return json.Marshal(c.nodes) }
func (c *counter) Close()                {}
func (c *counter) Checkpoint() string    { return "" }
func (c *counter) Device() string        { return "CPU" }

// jointRig is a joint run of hourly series, whose features the test writes itself.
type jointRig struct {
	*testing.T
	service *Service
	run     bus.Run
	writers []*bus.Writer[market.Features]
}

func newJointRig(t *testing.T, series int, change func(*bus.Run)) *jointRig {
	b := Must(bus.Connect(t.Context(), settings.Bus{NATS: servers.StartNATS(t, 1).URLs}))(t)
	t.Cleanup(b.Close)
	host := &runner.Host{Bus: b, Store: store.Directory(t.TempDir()), Log: slog.New(slog.DiscardHandler)}
	r := &jointRig{T: t, service: &Service{Host: host}}
	r.run = bus.Run{Name: "joint", Settings: settings.Defaults[settings.Spec]()}
	r.run.Settings.Name = market.Naive
	r.run.Settings.Joint = true
	r.run.Settings.Horizons = []int{1}
	r.run.Settings.Backlog = 4
	r.run.Settings.BatchRows = 16
	for i := range series {
		listing := market.Listing{Series: market.Series{Symbol: fmt.Sprint("X", i), Timeframe: market.Hour}}
		r.run.Series = append(r.run.Series, archive.History{Listing: listing, Parts: []archive.Part{{}}})
	}
	change(&r.run)
	Check(t, b.Start(t.Context(), r.run))
	for _, history := range r.run.Series {
		topic := r.run.Topic(bus.Features, history.Series)
		w := Must(bus.Claim(t.Context(), b, topic, forecast.FeatureSchema(r.run.Settings.Run)))(t)
		r.writers = append(r.writers, w)
	}
	return r
}

// work does the joint work to its end, again after each crash, and counts those.
func (r *jointRig) work(ctx context.Context, crashes func() bool) (count int, err error) {
	model := forecast.Model{OpenJoint: func(_ context.Context, setup forecast.Setup) (forecast.Joint, error) {
		c := &counter{crashes: crashes}
		if setup.Saved == nil {
			return c, nil
		}
		return c, json.Unmarshal(setup.Saved, &c.nodes)
	}}
	for {
		err := r.service.forecastJointly(r.run, model).Do(ctx, &runner.Progress{})
		if !errors.Is(err, errCrash) {
			return count, err
		}
		count++
	}
}

func (r *jointRig) publish(series int, end bool, times ...int64) error {
	rows := make([]market.Features, len(times))
	for i, opened := range times {
		rows[i].Time = opened
	}
	return r.writers[series].Append(r.Context(), rows, bus.Header{End: end})
}

// means waits for some count of a series' forecasts, or for their end. A bar that was only passed on gives 0.
func (r *jointRig) means(series, count int) (means []int) {
	ctx, stop := context.WithTimeout(r.Context(), time.Minute)
	defer stop()
	topic := r.run.Topic(bus.Forecasts, r.run.Series[series].Series)
	schema := wire.Forecasts(forecast.Describe(r.run.Settings.Model, 0))
	for rows, err := range bus.Read(ctx, r.service.Bus, topic, schema, bus.Cursor{}, 0) {
		Check(r, err)
		for _, row := range rows {
			means = append(means, int(row.Raw[0].Mean))
		}
		if len(means) >= count {
			break
		}
	}
	return means
}

func TestAJointReplayGivesTheFramesOfTrainingThroughCrashes(t *testing.T) {
	t.Parallel()
	const hours = 200
	random := rand.New(rand.NewPCG(1, 2))
	// The series have gaps. One starts late, and one ends early.
	spans := [][2]int64{{0, hours}, {hours / 2, hours}, {0, hours / 3}}
	times := make([][]int64, len(spans))
	for series, span := range spans {
		for hour := span[0]; hour < span[1]; hour++ {
			if random.IntN(4) > 0 {
				times[series] = append(times[series], hour*3600)
			}
		}
	}
	r := newJointRig(t, len(spans), func(*bus.Run) {})
	var feeds fault.Group
	for series := range spans {
		feeds.Go(func() error {
			for batch := range slices.Chunk(times[series], 7+series) {
				if err := r.publish(series, false, batch...); err != nil {
					return err
				}
			}
			return r.publish(series, true)
		})
	}
	crashes := Must(r.work(t.Context(), func() bool { return random.IntN(25) == 0 }))(t)
	Check(t, feeds.Wait())
	AtLeast(t, "the count of crashes", crashes, 5)

	_, frames := join.Align(times)
	all := slices.Sorted(slices.Values(slices.Concat(frames...)))
	for series := range spans {
		var want []int
		for _, frame := range frames[series] {
			nodes, _ := slices.BinarySearch(all, frame+1)
			want = append(want, nodes)
		}
		Equal(t, r.means(series, 2*hours), want)
		key := r.run.Topic(bus.Forecasts, r.run.Series[series].Series).Key()
		status := Must(r.service.Bus.Status(t.Context(), key))(t)
		Equal(t, fmt.Sprint(status.Count, status.Done), fmt.Sprint(len(want), true))
	}
}

func TestALateSeriesIsAMissingNodeAlsoAfterACrash(t *testing.T) {
	t.Parallel()
	r := newJointRig(t, 2, func(run *bus.Run) {
		run.Follows = true
		run.Live = true
		run.Settings.Deadline = 0.01
		run.Settings.Backlog = 100
	})
	var crash atomic.Bool
	ctx, stop := context.WithCancel(t.Context())
	var working fault.Group
	crashes := 0
	working.Go(func() (err error) {
		crashes, err = r.work(ctx, func() bool { return crash.Swap(false) })
		return err
	})
	start := time.Now().Unix()/3600*3600 - 10*3600
	hour := func(n int64) int64 { return start + n*3600 }
	Check(t, r.publish(0, false, hour(0), hour(1)))
	Check(t, r.publish(1, false, hour(0)))
	Equal(t, r.means(0, 2), []int{2, 3})

	// The late bar is on the log by the time of the recovery, which must still leave it out of its frame.
	crash.Store(true)
	Check(t, r.publish(1, false, hour(1), hour(2)))
	Equal(t, r.means(1, 3), []int{2, 0, 4})
	stop()
	Fails(t, working.Wait(), context.Canceled.Error())
	Equal(t, crashes, 1)
}
