package barfile

import (
	"fmt"
	"strings"

	"github.com/barcast/barcast/shared/settings"
)

// A reject is a row that cannot be used.
type reject struct {
	// stamp is its time, or that of the row before it if its own cannot be read.
	stamp stamp
	line  int
	cause string
	// after is how many usable rows came before it, and negative says that it has a price under zero.
	after    int64
	negative bool
}

func (r reject) String() string { return fmt.Sprintf("line %d: %s", r.line, r.cause) }

func (p *parser) reject(s *segment, line int, fault error) error {
	const mostCauses = 10_000 // More would only take memory.
	p.rejected++
	if p.rejected > maxRejects {
		return fmt.Errorf("line %d: %w, and more than %d rows cannot be used", line, fault, maxRejects)
	}
	lowest := p.record.bar.Low
	r := reject{stamp: p.stamp, line: line, cause: "it holds no usable bar", after: s.records.count}
	r.stamp.place = ""
	r.negative = lowest < 0 && lowest != -1 // Many programs write -1 for no value.
	if p.rejected <= mostCauses {
		r.cause = fault.Error()
	}
	s.rejects = append(s.rejects, r)
	return nil
}

func contains(span settings.Span, moment int64) bool {
	return (span.From == 0 || moment >= int64(span.From)) && (span.Until == 0 || moment < int64(span.Until))
}

// smallShare is how many rows of a series may be left out before that says more about the file than about them.
func smallShare(rows int) int { return min(rows/10, 2) + rows/100 }

// A tally counts rows of some kind, and names the first few.
type tally struct {
	count    int
	examples []string
}

func (t *tally) add(example func() string) {
	const mostExamples = 5
	t.count++
	if t.count <= mostExamples {
		t.examples = append(t.examples, example())
	}
}

func (t tally) String() string {
	text := strings.Join(t.examples, "; ")
	if more := t.count - len(t.examples); more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return text
}

// checkRejects counts a series' unusable rows. It refuses more than a small share, and prices that stay under zero:
// those are a real market, whose crash must not vanish.
func (s *Series) checkRejects(usable int) (unusable tally, err error) {
	for _, seg := range s.segments {
		var previous reject
		for _, r := range seg.rejects {
			if !contains(s.span, seg.clock.utc(r.stamp)) {
				continue
			}
			if r.negative && previous.negative && r.after == previous.after {
				return unusable, fmt.Errorf("%s: %s, and prices stay under zero in line %d: "+
					"such prices cannot be forecast, so leave that time out with --from or --until",
					seg.name, previous, r.line)
			}
			previous = r
			unusable.add(func() string { return fmt.Sprintf("%s: %s", seg.name, r) })
		}
	}
	rows := usable + unusable.count
	if unusable.count > smallShare(rows) {
		return unusable, fmt.Errorf("%s (%d of %d rows cannot be used, which is too many to skip)",
			unusable.examples[0], unusable.count, rows)
	}
	return unusable, nil
}
