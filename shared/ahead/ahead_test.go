package ahead

import "testing"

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
