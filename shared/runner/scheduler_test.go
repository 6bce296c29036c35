package runner

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/metrics"
)

// background runs a service until stop is called or the test ends.
func background(t *testing.T, serve func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var service fault.Group
	service.Go(func() error { return serve(ctx) })
	stop = func() {
		cancel()
		Fails(t, service.Wait(), "canceled")
	}
	t.Cleanup(stop)
	return stop
}

// troubleOf gives the value of a run's trouble metric, or nothing if it has none.
func troubleOf(t *testing.T, run string) string {
	response := httptest.NewRecorder()
	metrics.Handler().ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(response.Body.String()) {
		if strings.HasPrefix(line, fmt.Sprintf("barcast_trouble{run=%q", run)) {
			return strings.Fields(line)[1]
		}
	}
	return ""
}

func awaitKey(t *testing.T, b *bus.Bus, run, key string) error {
	_, err := b.Await(t.Context(), run, []string{key}, func(bus.Status) {})
	return err
}

func TestAPanicFailsOnlyItsOwnWorkAndItsAlertClears(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	var mended atomic.Bool
	do := map[string]func(context.Context) error{
		"test":   func(context.Context) error { return nil },
		"direct": func(context.Context) error { panic("broken") },
		"background": func(ctx context.Context) error {
			if mended.Load() {
				return nil
			}
			fault.Go(ctx, func() { panic("broken") })
			<-ctx.Done()
			return ctx.Err()
		},
	}
	background(t, func(ctx context.Context) error {
		return r.Serve(ctx, "service", func(run bus.Run) []Work {
			if run.Name == "unlistable" {
				panic("broken")
			}
			work := func(ctx context.Context, _ *Progress) error { return do[run.Name](ctx) }
			return []Work{{Key: run.Account(bus.Ledger).Key(), Do: work}}
		})
	})
	Check(t, r.Bus.Start(t.Context(), runOf("unlistable", 1)))
	for _, name := range []string{"direct", "background"} {
		Check(t, r.Bus.Start(t.Context(), runOf(name, 1)))
		Fails(t, awaitKey(t, r.Bus, name, name+".ledger"), "internal error: broken")
		Equal(t, troubleOf(t, name), "2")
	}
	Check(t, awaitKey(t, r.Bus, "test", "test.ledger"))

	Check(t, r.Bus.Cancel(t.Context(), runOf("direct", 1)))
	servers.Eventually(t, "the cancelled run's alert to clear", func() bool { return troubleOf(t, "direct") == "" })

	mended.Store(true)
	Equal(t, Must(r.Bus.Retry(t.Context(), runOf("background", 1)))(t), 1)
	Check(t, awaitKey(t, r.Bus, "background", "background.ledger"))
	Equal(t, troubleOf(t, "background"), "")
}

func TestWorkFromAQueueLeavesNoAlert(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	failWith := func(err error) Work {
		return Work{Key: "upload-1.history", Do: func(context.Context, *Progress) error { return err }}
	}
	Fails(t, r.Attempt(t.Context(), failWith(errors.New("the store is down"))), "the store is down")
	Equal(t, troubleOf(t, "upload-1"), "1")
	Check(t, r.Attempt(t.Context(), failWith(fault.Permanent(errors.New("refused")))))
	Fails(t, awaitKey(t, r.Bus, "upload-1", "upload-1.history"), "refused")
	Equal(t, troubleOf(t, "upload-1"), "")
}

func TestANewOwnerVouchesForAStatusThatDoesNotMove(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	idle := Work{Key: "idle.ledger", Do: func(ctx context.Context, progress *Progress) error {
		progress.Count(7)
		<-ctx.Done()
		return ctx.Err()
	}}
	status := func() bus.Status { return Must(r.Bus.Status(t.Context(), idle.Key))(t) }
	for range 2 {
		owner := newHost(t, r.nats, r.Store)
		stop := background(t, func(ctx context.Context) error { return owner.Attempt(ctx, idle) })
		servers.Eventually(t, "a fresh status", func() bool { return status().Count == 7 && !status().Stale })
		stop()
		owner.Bus.Close()
		if got := status(); !got.Stale {
			t.Errorf("the owner has stopped, and the status is %+v", got)
		}
	}
}
