package console

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/barcast/barcast/client"
	. "github.com/barcast/barcast/internal/testkit"
)

var (
	halt     = client.Trouble{Kind: client.Halted, Run: "a", Subject: "operator", Text: "halted"}
	stopped  = client.Trouble{Kind: client.Stopped, Run: "a", Subject: "ledger", Text: "stopped"}
	blindly  = client.Trouble{Kind: unreachable, Text: "blind"}
	anyStart = time.Unix(1e9, 0)
)

// after shows the troubles at some second, and gives the message that is then sent.
func (a *alerts) after(second int, troubles ...client.Trouble) string {
	a.observe(anyStart.Add(time.Duration(second)*time.Second), troubles)
	text, count := a.message()
	a.delivered(count)
	return text
}

func TestAChangeIsToldOnce(t *testing.T) {
	var a alerts
	Equal(t, a.after(0, halt), "ALERT, barcast run a: halted")
	reworded := halt
	reworded.Text = "still halted"
	Equal(t, a.after(1, reworded), "")
	Equal(t, a.after(2), "Ended, barcast run a: halted")
	Equal(t, a.after(3), "")
	Equal(t, a.after(4, halt), "ALERT, barcast run a: halted")
}

func TestARestartOfAServiceRaisesAndEndsNothing(t *testing.T) {
	var a alerts
	a.after(0, halt)
	Equal(t, a.after(1, stopped), "")
	Equal(t, a.after(2, blindly), "")
	Equal(t, a.after(3, halt), "")
	Equal(t, a.after(20, blindly), "")
	Equal(t, a.after(30, blindly), "ALERT, barcast: blind")
	Equal(t, a.after(31, halt), "")
	Equal(t, a.after(41, halt), "Ended, barcast: blind")
}

func TestManyChangesMakeOneShortMessage(t *testing.T) {
	var many []client.Trouble
	for i := range 200 {
		many = append(many, client.Trouble{Kind: client.DeadFeed, Run: "a", Subject: fmt.Sprint(i), Text: "no\nbar"})
	}
	var a alerts
	message := a.after(0, many...)
	Equal(t, strings.Count(message, "\n"), mostAlike)
	Contains(t, message, "190 more of the kind dead_feed")
	Equal(t, a.after(1, many...), "")
}

func TestNoRunsTroubleIsCrowdedOut(t *testing.T) {
	var halts []client.Trouble
	for i := range mostLines + 1 {
		halts = append(halts, client.Trouble{Kind: client.Halted, Run: fmt.Sprint(i), Text: "halted"})
	}
	var a alerts
	Equal(t, strings.Count(a.after(0, halts...), "ALERT"), mostLines)
	Equal(t, a.after(1, halts...), fmt.Sprintf("ALERT, barcast run %d: halted", mostLines))
	Equal(t, a.after(2, halts...), "")
}

func TestARunThatCannotBeReadIsStillHalted(t *testing.T) {
	var a alerts
	a.after(0, halt)
	unreadable := client.Trouble{Kind: client.Failed, Run: "a", Subject: "run", Text: "unreadable"}
	Equal(t, a.after(1, unreadable), "ALERT, barcast run a: unreadable")
	Equal(t, a.after(2, halt), "Ended, barcast run a: unreadable")
}

// However often the webhook fails, it hears of a trouble's beginnings and ends in turn, and of every one.
func TestNoChangeIsLostOrDoubled(t *testing.T) {
	Property(t, func(t *rapid.T) {
		var a alerts
		var heard, happened []bool
		halted := false
		for second := range rapid.IntRange(1, 40).Draw(t, "seconds") {
			if rapid.Bool().Draw(t, "changes") {
				halted = !halted
				happened = append(happened, halted)
			}
			var troubles []client.Trouble
			if halted {
				troubles = append(troubles, halt)
			}
			a.observe(anyStart.Add(time.Duration(second)*time.Second), troubles)
			if rapid.Bool().Draw(t, "fails") {
				continue
			}
			for _, c := range a.queue {
				heard = append(heard, !c.ended)
			}
			a.delivered(len(a.queue))
			if fmt.Sprint(heard) != fmt.Sprint(happened) || len(a.told) != len(troubles) {
				t.Fatalf("heard %v and holds %v, after %v", heard, a.told, happened)
			}
		}
	})
}
