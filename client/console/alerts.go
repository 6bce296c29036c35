package console

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/barcast/barcast/client"
)

const (
	// settleTime is how long trouble that often passes by itself must last, or stay away, before it is told.
	settleTime = 10 * time.Second
	// A message takes no more changes once it has mostLines. The rest follow in the next.
	mostLines = 20
	// mostAlike is how many changes of one kind in one run are spelt out. Hundreds of feeds may die at once.
	mostAlike = 10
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
	// unstored says that told differs from what the store has.
	unstored bool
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

// isHidden reports whether a trouble may only seem to have ended.
func isHidden(t client.Trouble, current []client.Trouble) bool {
	hides := func(other client.Trouble) bool { return other.Kind == unreachable || other.Hides(t) }
	return slices.ContainsFunc(current, hides)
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

// message tells the changes at the head of the queue, and says how many.
func (a *alerts) message() (text string, count int) {
	var lines []string
	for count < len(a.queue) && len(lines) < mostLines {
		alike := leadingAlike(a.queue[count:])
		for _, c := range alike[:min(len(alike), mostAlike)] {
			lines = append(lines, c.String())
		}
		if more := len(alike) - mostAlike; more > 0 {
			rest := alike[0]
			rest.Text = fmt.Sprintf("There are %d more of the kind %s.", more, rest.Kind)
			lines = append(lines, rest.String())
		}
		count += len(alike)
	}
	return strings.Join(lines, "\n"), count
}

// leadingAlike gives the first change, and those after it that differ only in their subjects.
func leadingAlike(changes []change) []change {
	first := changes[0]
	for i, c := range changes {
		if c.Kind != first.Kind || c.Run != first.Run || c.ended != first.ended {
			return changes[:i]
		}
	}
	return changes
}

// delivered takes some changes off the queue.
func (a *alerts) delivered(count int) {
	for _, c := range a.queue[:count] {
		a.told = c.applyTo(a.told)
	}
	a.queue = a.queue[count:]
}
