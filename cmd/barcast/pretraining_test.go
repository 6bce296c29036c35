//go:build long && linux

package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
)

// peakMegabytes is the most memory that a running process has had.
func peakMegabytes(t *testing.T, p *process) int {
	status := Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Process.Pid)))(t)
	kilobytes := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]
	return Must(strconv.Atoi(string(kilobytes)))(t) >> 10
}

func TestPretrainingOnThousandsOfSeriesHoldsFewOfThem(t *testing.T) {
	const bars = 2500
	for _, count := range []int{2000, 6000} {
		t.Run(strconv.Itoa(count), func(t *testing.T) {
			t.Setenv("BARCAST_NATS", servers.StartNATS(t, 1).URLs)
			t.Setenv("BARCAST_STORE", t.TempDir())
			services := launchServices(t)
			barcast(t, with([]string{"ingest"}, saveMany(t, count, bars)...)...)
			later := edgeBars(2*bars, uint64(count))
			args := strings.Fields("train --model timefound-tiny --steps 1500 --train-until")
			args = append(args, market.Stamp(later[bars].Time))
			for i := range count {
				args = append(args, symbolOf(i)+":H1")
			}
			id := strings.TrimSpace(barcast(t, args...))
			for name, service := range services {
				t.Logf("the %s service took %d MB", name, peakMegabytes(t, service))
			}
			AtMost(t, "the trainer's megabytes", peakMegabytes(t, services["trainer"]), 1500)

			out := results(t.TempDir())
			barcast(t, "replay", save(t, "EURUSD", later), "--checkpoint", id, "--out", string(out))
			Equal(t, len(out.summary(t).Checkpoint.Series), count)
			AtLeast(t, "the correlation on a new series", correlationOf(t, out, "EURUSD"), 0.4)
		})
	}
}
