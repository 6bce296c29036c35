package opencl

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/barcast/barcast/kernels/cl"
)

func TestADiscreteGPUComesBeforeAnIntegratedOneWithMoreMemory(t *testing.T) {
	devices := []cl.Device{
		{Name: "processor", SharesHostMemory: true, Memory: 64},
		{Name: "integrated", GPU: true, SharesHostMemory: true, Memory: 32},
		{Name: "small", GPU: true, Memory: 4},
		{Name: "large", GPU: true, Memory: 8},
	}
	slices.SortStableFunc(devices, compare)
	var names []string
	for _, d := range devices {
		names = append(names, d.Name)
	}
	if want := []string{"large", "small", "integrated", "processor"}; !slices.Equal(names, want) {
		t.Errorf("got %v, want %v", names, want)
	}
}

// Without optimisation nothing is inlined, so a plain inline function would be missing from the link.
func TestEveryInlineFunctionIsStatic(t *testing.T) {
	all := preludeSource + passSource + tileSource + rowsSource + gradientSource + updateSource + probeSource
	plainInline := regexp.MustCompile(`(?m)^\s*inline .*`)
	if found := plainInline.FindAllString(all, -1); found != nil {
		t.Errorf("these need to be static: %q", found)
	}
}

func TestTheProbesAgreeWithThePath(t *testing.T) {
	for _, d := range Devices() {
		got := []bool{shuffles(d.Info), multipliesOnTensorCores(d.Info)}
		if want := []bool{d.Path() >= Shuffles, d.Path() >= TensorCores}; !slices.Equal(got, want) {
			t.Errorf("%s: the probes give %v, want %v", d.Name(), got, want)
		}
	}
}

func TestLaunchesFollowTheDevicesSpeed(t *testing.T) {
	p := pacer{period: launchTime}
	limitAfter := func(roundTime time.Duration) int {
		rounds := p.limit()
		p.add(rounds)
		p.began = p.began.Add(-time.Duration(rounds) * roundTime)
		p.finished()
		return p.limit()
	}
	if p.limit() != 1 {
		t.Errorf("before any measurement the limit is %d rounds", p.limit())
	}
	if got := limitAfter(-time.Hour); got != 16 {
		t.Errorf("after a round that took no time the limit is %d rounds", got)
	}
	if got := limitAfter(launchTime / 4); got > 4 {
		t.Errorf("the limit is %d rounds, of which 4 fill a launch", got)
	}
	if got := limitAfter(2 * launchTime); got != 1 {
		t.Errorf("after slow rounds the limit is %d", got)
	}
}

func TestOnlyAHelperReadsItsInput(t *testing.T) {
	defer helpersAllowed.Store(helpersAllowed.Load())
	input := strings.NewReader(`{"Device": "none"}`)
	if UseBuildHelpers(input) || input.Len() == 0 {
		t.Error("an ordinary process acted as a helper")
	}
	t.Setenv(helperVariable, "1")
	if !UseBuildHelpers(input) || input.Len() > 0 {
		t.Error("a helper did not take its request")
	}
}
