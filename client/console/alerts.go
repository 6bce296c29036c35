package console

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/store"
)

const (
	alertPeriod = time.Second
	// settleTime is how long trouble that often passes by itself must last, or stay away, before it is told.
	settleTime = 10 * time.Second
	// mostLines bounds a message. Hundreds of series may lose their feed at once.
	mostLines = 20
	// toldKey holds the troubles that have been told, so that a console that restarts does not tell them again.
	toldKey = "console/alerts.json"
)

// unreachable is the console's own trouble.
const unreachable client.TroubleKind = "unreachable"

var passing = []client.TroubleKind{client.Stopped, client.Retrying, client.Warning, unreachable}

// identity is a trouble without its text, which may change while it lasts.
func identity(t client.Trouble) client.Trouble {
	t.Text = ""
	return t
}

func identities(troubles []client.Trouble) map[client.Trouble]bool {
	set := map[client.Trouble]bool{}
	for _, t := range troubles {
		set[identity(t)] = true
	}
	return set
}

// A change is a trouble that has begun, or has ended.
type change struct {
	client.Trouble
	ended bool
}

// alerts works out what has changed since the last message.
type alerts struct {
	// seen are the troubles that count as there, and told those that the webhook has been told of.
	seen, told []client.Trouble
	// unsettled has when each change of a passing kind was first noticed.
	unsettled map[client.Trouble]time.Time
	// queue has the changes that the webhook has yet to take, in order.
	queue []change
}

// observe queues the differences between the troubles that are there now and those that were.
func (a *alerts) observe(now time.Time, current []client.Trouble) {
	var changes []change
	was := identities(a.seen)
	for _, t := range current {
		if !was[identity(t)] {
			changes = append(changes, change{Trouble: t})
			was[identity(t)] = true
		}
	}
	is := identities(current)
	for _, t := range a.seen {
		if !is[identity(t)] && !isHidden(t, current) {
			changes = append(changes, change{t, true})
		}
	}

	unsettled := map[client.Trouble]time.Time{}
	for _, c := range changes {
		since, noticed := a.unsettled[identity(c.Trouble)]
		if !noticed {
			since = now
		}
		if slices.Contains(passing, c.Kind) && now.Sub(since) < settleTime {
			unsettled[identity(c.Trouble)] = since
			continue
		}
		a.seen = c.applyTo(a.seen)
		a.queue = append(a.queue, c)
	}
	a.unsettled = unsettled
}

// isHidden reports whether a trouble may only seem to have ended, since nobody can say how its account stands.
func isHidden(t client.Trouble, current []client.Trouble) bool {
	ofAccount := slices.Contains([]client.TroubleKind{client.Halted, client.Mismatch, client.DeadFeed}, t.Kind)
	return slices.ContainsFunc(current, func(other client.Trouble) bool {
		hidesAccount := other.Run == t.Run && (other.Subject == "ledger" || other.Subject == "account")
		return other.Kind == unreachable || ofAccount && hidesAccount
	})
}

func (c change) applyTo(troubles []client.Trouble) []client.Trouble {
	if !c.ended {
		return append(troubles, c.Trouble)
	}
	return slices.DeleteFunc(troubles, func(t client.Trouble) bool { return identity(t) == identity(c.Trouble) })
}

func (c change) String() string {
	state := "ALERT"
	if c.ended {
		state = "Ended"
	}
	where := "barcast"
	if c.Run != "" {
		where += " run " + c.Run
	}
	return fmt.Sprintf("%s, %s: %.500s", state, where, strings.Join(strings.Fields(c.Text), " "))
}

// message tells the whole queue.
func (a *alerts) message() string {
	var lines []string
	for _, c := range a.queue[:min(len(a.queue), mostLines)] {
		lines = append(lines, c.String())
	}
	if more := len(a.queue) - mostLines; more > 0 {
		lines = append(lines, fmt.Sprintf("The console has %d more changes.", more))
	}
	return strings.Join(lines, "\n")
}

func (a *alerts) delivered() {
	for _, c := range a.queue {
		a.told = c.applyTo(a.told)
	}
	a.queue = nil
}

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
		if len(a.queue) == 0 || time.Now().Before(nextTry) {
			continue
		}
		if err := c.webhook.post(ctx, a.message()); err != nil {
			c.log.Warn("an alert was not taken, and will be sent again", "error", err)
			nextTry = time.Now().Add(pauses.Next())
			continue
		}
		pauses.Reset()
		a.delivered()
		c.keepTold(ctx, a.told)
	}
}

func (c *Console) keepTold(ctx context.Context, told []client.Trouble) {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), logTimeout)
	defer stop()
	if err := store.PutJSON(ctx, c.store, toldKey, storedAlerts{store.Format, told}); err != nil {
		c.log.Warn("alerts may be sent again after a restart", "error", err)
	}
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
