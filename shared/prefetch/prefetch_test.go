package prefetch

import (
	"io"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
)

func TestAPanicReachesWhoeverWaits(t *testing.T) {
	started := make(chan struct{})
	wait := Start(func() error {
		close(started)
		panic("broken")
	})
	<-started
	defer func() {
		if cause := recover(); cause != "broken" {
			t.Errorf("got %v", cause)
		}
	}()
	t.Errorf("wait returned %v", wait())
}

type brokenReader struct{}

func (brokenReader) Read([]byte) (int, error) { panic("broken") }

func TestAPanicInAProducerBecomesItsError(t *testing.T) {
	var values []int
	var last error
	for value, err := range Of(func(yield func(int, error) bool) {
		yield(7, nil)
		panic("broken")
	}) {
		values = append(values, value)
		last = err
	}
	Equal(t, values, []int{7, 0})
	Fails(t, last, "internal error: broken")

	r, stop := Reader(brokenReader{})
	defer stop()
	_, err := io.ReadAll(r)
	Fails(t, err, "internal error: broken")
}
