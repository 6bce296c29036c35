package executor

import (
	"context"
	"iter"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/sweep"
	"github.com/barcast/barcast/shared/trading"
)

// stretchRows is few enough rows to stay in the processor's cache while the accounts take their turns.
const stretchRows = 1024

// A move is a series' next row, or its end.
type move struct {
	series int
	ends   bool
	row    market.Calibrated
	// In a run of one series, book is how the move leaves that of an account that never trades, and now is the
	// account's time then. The move is routine unless it began a day, or is the end.
	book    trading.Book
	now     int64
	routine bool
}

func (m *move) takenBy(e *engine) {
	if m.ends {
		e.end(m.series)
	} else {
		e.take(m.series, &m.row)
	}
}

// A stretchReader puts the rows of all series in the order in which an account takes them. That depends on their
// times alone, so it asks an engine that has no policy.
type stretchReader struct {
	guide   *engine
	series  []seriesReader
	stretch []move
}

type seriesReader struct {
	nextPart func() ([]market.Calibrated, error, bool)
	stop     func()
	rows     []market.Calibrated
}

func newStretchReader(ctx context.Context, pass sweep.Pass) (*stretchReader, error) {
	guide, err := newEngine(pass.Source)
	if err != nil {
		return nil, fault.Permanent(err)
	}
	if err := guide.openBroker(ctx, broker.Setup{Run: pass.Source}); err != nil {
		return nil, err
	}
	r := &stretchReader{guide: guide, series: make([]seriesReader, len(pass.Source.Series))}
	for i := range r.series {
		r.series[i].nextPart, r.series[i].stop = iter.Pull2(pass.Forecasts(i))
	}
	return r, nil
}

// next gives the next moves, which are valid until it is called again. It gives none at the end.
func (r *stretchReader) next() ([]move, error) {
	r.stretch = r.stretch[:0]
	r.guide.books.Ledger = r.guide.books.Ledger[:0]
	for len(r.stretch) < stretchRows && r.guide.awaited() >= 0 {
		next, err := r.read(r.guide.awaited())
		if err != nil {
			return nil, err
		}
		r.stretch = append(r.stretch, next)
		r.rehearse(&r.stretch[len(r.stretch)-1])
	}
	return r.stretch, nil
}

// rehearse has the guide make a move, and notes what that did.
func (r *stretchReader) rehearse(m *move) {
	day := r.guide.risk.Day
	m.takenBy(r.guide)
	m.book = r.guide.Account.Books[m.series]
	m.now = r.guide.Now
	m.routine = !m.ends && r.guide.risk.Day == day
}

func (r *stretchReader) read(series int) (move, error) {
	s := &r.series[series]
	for len(s.rows) == 0 {
		rows, err, more := s.nextPart()
		if err != nil || !more {
			return move{series: series, ends: true}, err
		}
		s.rows = rows
	}
	next := move{series: series, row: s.rows[0]}
	s.rows = s.rows[1:]
	return next, nil
}

func (r *stretchReader) close() {
	for i := range r.series {
		r.series[i].stop()
	}
}
