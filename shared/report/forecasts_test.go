package report

import (
	"math/rand/v2"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

func TestEachRowComesOnceWithItsOutcomesHoweverItsArchiveIsCut(t *testing.T) {
	const reach = 3
	const total = 150
	random := rand.New(rand.NewPCG(1, 1))
	parts := func(yield func([]market.Calibrated, error) bool) {
		for first := 0; first < total; {
			part := make([]market.Calibrated, min(1+random.IntN(2*reach), total-first))
			for i := range part {
				part[i].Time = int64(first + i)
			}
			first += len(part)
			if !yield(part, nil) {
				return
			}
		}
	}
	var seen, next int
	see := func(*market.Calibrated) { seen++ }
	Check(t, readSeries(parts, reach, see, func(rows []market.Calibrated, ready int) error {
		for i, row := range rows {
			Equal(t, row.Time, int64(next+i))
		}
		next += ready
		if ready > 0 {
			Equal(t, len(rows)-ready, min(reach, total-next))
		}
		return nil
	}))
	Equal(t, next, total)
	Equal(t, seen, total)
}

func TestAFinishedRunThatTheStoreLacksIsAnError(t *testing.T) {
	listing := market.Listing{Series: market.Series{Symbol: "EURUSD", Timeframe: market.Hour}, Digits: 5}
	run := bus.Run{
		Name:     "lost",
		Series:   []archive.History{{Listing: listing}},
		Settings: settings.Spec{Run: runSettings(market.Naive, 1)},
	}
	_, err := Gather(t.Context(), Source{Store: store.Directory(t.TempDir())}, run)
	Fails(t, err, "the store lacks lost.ledger from row 0 on")
}

func TestTextStaysTextInACell(t *testing.T) {
	for text, want := range map[string]string{
		"EURUSD": "EURUSD", "=1+1": "'=1+1", `a,"b"`: `"a,""b"""`, "@x y": `"'@x y"`,
	} {
		Equal(t, textCell(text), want)
	}
}
