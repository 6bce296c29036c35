package main

import (
	"slices"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/shared/bus"
)

// oneStep is a job that shows whether a trainer is still there, and free.
var oneStep = []string{"--model", "ginar-tiny", "--steps", "1", "--batch", "1"}

func TestAJobThatWouldNotFitIsRefusedAndItsTrainerGoesOn(t *testing.T) {
	startSystem(t)
	file := save(t, "EURUSD", edgeBars(1200, 1))
	// Each needs some terabytes: for its streams' memory, its weights, its tables, or an agent's samples.
	cases := [][]string{
		{"--model", "ginar", "--size", "nodes=2048,width=2048", "--batch", "65536"},
		{"--model", "raft", "--size", "groups=4096,group_size=4096"},
		{"--model", "ginar", "--size", "nodes=4096,cells=64", "--batch", "65536"},
		{"--model", "timefound", "--size", "channels=4096,width=64", "--batch", "65536", "--policy", "agent"},
	}
	if memory.Host().Size < 128<<30 {
		cases = append(cases, []string{"--model", "ginar", "--size", "nodes=256,width=256", "--batch", "65536"})
	}
	for _, args := range cases {
		refused(t, "GiB of memory, and there is room for", slices.Concat([]string{"train", file}, args)...)
	}
	Contains(t, barcast(t, with([]string{"train", file}, oneStep...)...), "ginar-tiny-")
}

func TestWhatWouldNotFitIsRefusedWithoutAServerToo(t *testing.T) {
	t.Parallel()
	huge := []string{"--size", "nodes=2048,width=2048", "--device", "cpu"}
	refused(t, memory.Host().Name, with([]string{"bench", "train", "ginar:65536"}, huge...)...)
	try := []string{"run", save(t, "EURUSD", edgeBars(1200, 1)), "--out", t.TempDir(), "--model", "ginar"}
	refused(t, "lower --batch or --size", slices.Concat(try, huge, []string{"--batch", "65536"})...)
	refused(t, "size cells is 4096, outside 1 to 256", with(try, "--size", "cells=4096")...)
}

// One step of this job takes about half an hour of a processor's time.
func TestCancellingStopsAJobWithinAStep(t *testing.T) {
	b := startSystem(t)
	file := save(t, "EURUSD", edgeBars(1200, 1))
	slow := launch(t, "train", file, "--model", "timefound-large", "--size", "layers=6", "--batch", "65536")
	var job bus.Run
	servers.Eventually(t, "the job", func() bool {
		for name := range states(t) {
			job = Must(b.Find(t.Context(), name))(t)
		}
		return job.Trains
	})
	servers.Eventually(t, "the first step", func() bool {
		status, _, err := b.Statuses.Get(t.Context(), job.JobKey())
		return Must(status, err)(t).Total > 0
	})
	barcast(t, "runs", "cancel", job.Name)
	Fails(t, slow.Wait(), "exit status 1")

	next := launch(t, with([]string{"train", file}, oneStep...)...)
	impatience := time.AfterFunc(2*time.Minute, func() { _ = next.Process.Kill() })
	defer impatience.Stop()
	Check(t, next.Wait())
}
