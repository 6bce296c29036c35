package pool

import (
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
)

func TestBuffersInUseNeverShareMemoryAndComeZeroed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	buffers := make([][]int, 8)
	want := make([][]int, len(buffers))
	for step := range 5000 {
		i := random.IntN(len(buffers))
		count := random.IntN(40)
		if random.IntN(3) == 0 {
			Put(buffers[i])
			buffers[i] = Get[int](count)
			want[i] = nil
			AtMost(t, "the capacity", cap(buffers[i]), count+count/8)
		}
		buffers[i] = Grow(buffers[i], count)
		Equal(t, buffers[i][len(buffers[i]):][:count], make([]int, count))
		added := slices.Repeat([]int{step + 1}, count)
		buffers[i] = append(buffers[i], added...)
		want[i] = append(want[i], added...)
		if !slices.EqualFunc(buffers, want, slices.Equal) {
			t.Fatalf("step %d: got %v, want %v", step, buffers, want)
		}
	}
}
