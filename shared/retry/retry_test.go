package retry

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/barcast/barcast/shared/fault"
)

func TestPausesDoubleWithJitterUpToTheLongest(t *testing.T) {
	pauses := Policy{First: time.Second, Longest: 4 * time.Second}.Pauses()
	seen := map[time.Duration]bool{}
	for _, seconds := range []float64{1, 2, 4, 4, 4} {
		pause := pauses.Next()
		if ratio := pause.Seconds() / seconds; ratio < 0.74 || ratio > 1.26 || seen[pause] {
			t.Errorf("got a pause of %v after %v, want a new one within a quarter of %v s", pause, seen, seconds)
		}
		seen[pause] = true
	}
}

func TestWhatEndsTheTries(t *testing.T) {
	busy := errors.New("busy")
	refused := fault.Permanent(errors.New("refused"))
	cases := map[string]struct {
		third, want error
		giveUpAfter time.Duration
	}{
		"a success":         {third: nil, want: nil},
		"a permanent error": {third: refused, want: refused},
		"the policy's time": {third: busy, want: busy, giveUpAfter: time.Minute},
		"the context":       {third: busy, want: context.DeadlineExceeded},
	}
	for name, c := range cases {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			tries := 0
			err := Policy{First: time.Second, Longest: time.Minute, GiveUpAfter: c.giveUpAfter}.Do(ctx, func() error {
				tries++
				if tries == 3 {
					return c.third
				}
				return busy
			})
			if !errors.Is(err, c.want) || tries < 3 {
				t.Errorf("%s: got %v after %d tries, want %v after at least 3", name, err, tries, c.want)
			}
		})
	}
}
