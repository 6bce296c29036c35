package runner

import (
	"context"
	"testing"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
)

func TestSeriesStartInOrderAsEarlierOnesEndOrWaitOrAreHeldUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	run := runOf("wide", startingAtOnce+3)
	Check(t, r.Bus.Start(t.Context(), run))
	type piece struct {
		series   market.Series
		progress *Progress
		end      chan struct{}
	}
	begun := make(chan piece, len(run.Series))
	workOf := func(each bus.Run, series market.Series) []Work {
		if each.Name != run.Name {
			return nil
		}
		do := func(ctx context.Context, progress *Progress) error {
			end := make(chan struct{})
			begun <- piece{series: series, progress: progress, end: end}
			select {
			case <-end:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return []Work{{Key: run.Topic(bus.Features, series).Key(), Do: do}}
	}
	began := time.Now()
	background(t, func(ctx context.Context) error { return r.ServeSeries(ctx, "features", workOf) })
	var first []piece
	for range startingAtOnce {
		first = append(first, <-begun)
	}

	close(first[0].end)
	Equal(t, (<-begun).series, run.Series[startingAtOnce].Series)
	first[1].progress.WaitsForRoom()
	first[1].progress.WaitsForRoom()
	Equal(t, (<-begun).series, run.Series[startingAtOnce+1].Series)
	Equal(t, (<-begun).series, run.Series[startingAtOnce+2].Series)
	AtLeast(t, "the wait of the last series", time.Since(began), longestStart)
}
