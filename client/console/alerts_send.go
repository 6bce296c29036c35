package console

import (
	"context"
	"slices"
	"time"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/store"
)

const (
	// alertPeriod is the least time between two messages, as Slack asks.
	alertPeriod = time.Second
	// toldKey holds the troubles that have been told, so that a console that restarts does not tell them again.
	toldKey = "console/alerts.json"
)

// storedAlerts is what toldKey holds.
type storedAlerts struct {
	Format int              `json:"format"`
	Told   []client.Trouble `json:"told"`
}

// sendAlerts posts each change once, until the context ends. One that the webhook does not take is posted again.
func (c *Console) sendAlerts(ctx context.Context) {
	stored, err := store.GetJSON[storedAlerts](ctx, c.store, toldKey)
	if store.UnlessMissing(err) != nil {
		c.log.Warn("alerts that were sent before may be sent again", "error", err)
	}
	a := alerts{seen: slices.Clone(stored.Told), told: stored.Told}
	pauses := retry.Policy{First: alertPeriod, Longest: time.Minute}.Pauses()
	var nextTry time.Time
	for retry.Sleep(ctx, alertPeriod) == nil {
		a.observe(time.Now(), c.troubles(ctx))
		if time.Now().Before(nextTry) {
			continue
		}
		// A message that is on its way when the console stops is seen through, or the next console would repeat it.
		if err := c.deliver(context.WithoutCancel(ctx), &a); err != nil {
			c.log.Warn("alerts will be tried again", "error", err)
			text := "Alerts are held up, and will be tried again: " + err.Error() + "."
			c.alertTrouble.Store(&client.Trouble{Kind: client.Failed, Subject: "alerts", Text: text})
			nextTry = time.Now().Add(pauses.Next())
			continue
		}
		c.alertTrouble.Store(nil)
		pauses.Reset()
	}
}

// deliver posts the next message, if there is one, and stores what has been told. A store that is away holds up no
// alert, and is tried again at the next call.
func (c *Console) deliver(ctx context.Context, a *alerts) error {
	text, count := a.message()
	if count > 0 {
		if err := c.webhook.post(ctx, text); err != nil {
			return err
		}
		a.delivered(count)
		a.unstored = true
	}
	if !a.unstored {
		return nil
	}
	ctx, stop := context.WithTimeout(ctx, logTimeout)
	defer stop()
	err := store.PutJSON(ctx, c.store, toldKey, storedAlerts{store.Format, a.told})
	a.unstored = err != nil
	if err != nil && count > 0 {
		c.log.Warn("alerts may be sent again after a restart", "error", err)
	}
	return nil
}

func (c *Console) troubles(ctx context.Context) []client.Trouble {
	blind := func(err error) []client.Trouble {
		return []client.Trouble{{Kind: unreachable, Text: "The console cannot see the system: " + err.Error()}}
	}
	if err := reach(ctx, c.system); err != nil {
		return blind(err)
	}
	snapshot, err := c.latest.get(ctx)
	if err != nil {
		return blind(err)
	}
	return snapshot.Troubles()
}
