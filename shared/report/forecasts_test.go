package report

import (
	"math/rand/v2"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/runner"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/wire"
)

func TestEachRowComesOnceWithItsOutcomesHoweverItsArchiveIsCut(t *testing.T) {
	const reach = 3
	random, series, run := rand.New(rand.NewPCG(1, 1)), market.Series{Symbol: "EURUSD", Timeframe: market.Hour}, bus.Run{Name: "cut"}
	run.Settings.Name, run.Settings.Horizons = market.Naive, []int{reach}
	from, total := Source{Store: store.Directory(t.TempDir())}, 0
	log := runner.Archive(from.Store, run.Topic(bus.Calibrated, series), wire.Calibrated(run.Settings.Forecaster()))
	for range 40 {
		part := make([]market.Calibrated, 1+random.IntN(2*reach))
		for i := range part {
			part[i].Time = int64(total + i)
		}
		Check(t, log.Put(t.Context(), int64(total), part))
		total += len(part)
	}
	next := 0
	Check(t, calibrated(t.Context(), from, run, series, &survey{}, func(rows []market.Calibrated, ready int) error {
		for i, row := range rows {
			Equal(t, row.Time, int64(next+i))
		}
		if next += ready; ready > 0 {
			Equal(t, len(rows)-ready, min(reach, total-next))
		}
		return nil
	}))
	Equal(t, next, total)
}
