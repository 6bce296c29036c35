package metatrader

import (
	"fmt"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/trading"
)

// Script is the file from which the Expert Advisor metatrader/BarcastOrders.mq5 plays a series' orders in the Strategy
// Tester. It leaves stops and targets to the tester, since those fills are among what is to be checked.
type Script struct {
	zone  trading.Zone
	lines []scriptLine
	// held is the position by the fills so far, and closing how much of it has been ordered closed.
	held, closing trading.Lots
}

type scriptLine struct {
	text string
	// unfilled is the ticket of an order to open, until that has had a fill.
	unfilled int64
}

const scriptHeader = "time,action,side,lots,stop,target,levels\r\n"

// NewScript writes its times on a clock.
func NewScript(zone trading.Zone) *Script { return &Script{zone: zone} }

// Add takes the next of the series' entries in a ledger.
func (s *Script) Add(e *trading.Entry) {
	switch e.Kind {
	case trading.Ordered:
		if e.Detail != trading.Done {
			s.addOrder(e)
		}
	case trading.Opened:
		s.held += e.Lots
		for i := len(s.lines) - 1; i >= 0; i-- {
			if s.lines[i].unfilled == e.Ticket {
				s.lines[i].unfilled = 0
				break
			}
		}
	case trading.Closed:
		ordered := s.closing > 0
		s.held -= e.Lots
		s.closing = min(max(s.closing-e.Lots, 0), s.held)
		if !ordered && s.held == 0 && e.Reason != trading.ByStop && e.Reason != trading.ByTarget {
			s.write(e, "close", 0)
		}
	default:
	}
}

// addOrder tells whole positions from parts, so that the tester is back in step after a stop that only one side met.
func (s *Script) addOrder(e *trading.Entry) {
	switch {
	case e.Reason == trading.Move:
		s.write(e, "move", 0)
	case e.Reason == "" && s.held > s.closing:
		s.write(e, "add", e.Ticket)
	case e.Reason == "":
		s.write(e, "open", e.Ticket)
	case e.Lots < s.held:
		s.closing = e.Lots
		s.write(e, "reduce", 0)
	default:
		s.closing = e.Lots
		s.write(e, "close", 0)
	}
}

func (s *Script) write(e *trading.Entry, action string, unfilled int64) {
	levels := "prices"
	if unfilled != 0 && !e.Order().Fixed {
		levels = "distances"
	}
	text := fmt.Sprintf("%s,%s,%s,%s,%s,%s,%s\r\n", Time(s.zone.Wall(e.Time)), action, e.Side, e.Scale.LotsText(e.Lots),
		e.Scale.PriceText(e.StopLoss), e.Scale.PriceText(e.TakeProfit), levels)
	s.lines = append(s.lines, scriptLine{text, unfilled})
}

// Text is the whole file, and counts its orders. It leaves out those to open that the run's own broker did not fill.
func (s *Script) Text() (text []byte, orders int) {
	var file strings.Builder
	file.WriteString(scriptHeader)
	filled := slices.DeleteFunc(slices.Clone(s.lines), func(line scriptLine) bool { return line.unfilled != 0 })
	for _, line := range filled {
		file.WriteString(line.text)
	}
	return []byte(file.String()), len(filled)
}
