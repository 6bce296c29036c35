package client

import (
	"encoding/json"
	"fmt"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/services/executor"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/scores"
	"github.com/barcast/barcast/shared/settings"
)

func TestTheMostUrgentTroubleComesFirst(t *testing.T) {
	series := market.Series{Symbol: "A: B", Timeframe: market.Hour}
	run := bus.Run{Name: "live", Follows: true, Series: []archive.History{{Listing: market.Listing{Series: series}}}}
	cancelled := run
	cancelled.Name = "old"
	cancelled.Cancelled = true
	s := Snapshot{runs: []bus.Run{cancelled, run}, statuses: map[string]bus.Status{}}
	set := func(topic bus.Topic, status bus.Status) {
		status.Key = topic.Key()
		s.statuses[status.Key] = status
	}
	account := executor.Detail{
		Halts:    []string{"drawdown", "A: B:H1: it has 2 lots more"},
		Stale:    []executor.StaleSeries{{Series: "A: B:H1"}},
		Warnings: []string{"late"},
	}
	set(run.Account(bus.Ledger), bus.Status{Detail: Must(json.Marshal(account))(t)})
	drifting := []scores.Horizon{{Series: series, Horizon: 1, Drifting: true}}
	set(run.Topic(bus.Calibrated, series), bus.Status{Detail: Must(json.Marshal(drifting))(t)})
	set(run.Topic(bus.Bars, series), bus.Status{Error: "slow"})
	set(run.Topic(bus.Features, series), bus.Status{Stale: true})
	set(run.Topic(bus.Forecasts, series), bus.Status{Failed: true, Error: "broken"})
	set(cancelled.Account(bus.Ledger), bus.Status{Failed: true, Error: "broken"})

	overview := s.Overview()
	var got []string
	for _, trouble := range overview.Attention {
		got = append(got, fmt.Sprint(trouble.Kind, " of ", trouble.Run, ": ", trouble.Subject))
	}
	Equal(t, got, []string{
		"mismatch of live: A: B:H1",
		"halt of live: drawdown",
		"failed of live: forecasts",
		"dead_feed of live: A: B:H1",
		"stopped of live: features",
		"drift of live: A: B:H1",
		"retrying of live: bars",
		"warning of live: late",
	})
	Equal(t, overview.Runs[0].Name, "live")
}

func TestTheBarsThatARunStartsWithRaiseNoTrouble(t *testing.T) {
	const bars, last = 5000, 5000 * 3600
	series := market.Series{Symbol: "A", Timeframe: market.Hour}
	history := archive.History{Listing: market.Listing{Series: series}, Parts: []archive.Part{{Last: last, Bars: bars}}}
	run := bus.Run{Name: "live", Follows: true, Series: []archive.History{history}}
	ledger := run.Account(bus.Ledger).Key()
	calibrated := run.Topic(bus.Calibrated, series).Key()
	drifting := Must(json.Marshal([]scores.Horizon{{Drifting: true}}))(t)
	kindsAfter := func(played int64) (kinds []TroubleKind) {
		stale := executor.StaleSeries{Series: "A:H1", LastBar: settings.Time(3600 * (played + 1))}
		account := Must(json.Marshal(executor.Detail{Stale: []executor.StaleSeries{stale}}))(t)
		s := Snapshot{runs: []bus.Run{run}, statuses: map[string]bus.Status{
			ledger:     {Key: ledger, Count: played, Detail: account},
			calibrated: {Key: calibrated, Count: played, Detail: drifting},
		}}
		for _, trouble := range s.Troubles() {
			kinds = append(kinds, trouble.Kind)
		}
		return kinds
	}
	Equal(t, kindsAfter(bars-1), nil)
	Equal(t, kindsAfter(bars), []TroubleKind{DeadFeed, Drift})
}
