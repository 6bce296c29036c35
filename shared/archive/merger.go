package archive

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

// merger walks the given bars and the stored ones together, in order of time, and writes the parts of their union.
type merger struct {
	Addition
	store store.Store
	old   History
	now   time.Time
	// precision is set at the first given bar.
	precision precision

	// unread are the stored parts not yet reached, and pending the rest of the current one's bars.
	unread  []Part
	pending []market.Bar
	out     partWriter
	grid    gridChecker
	seam    seam

	// given counts the given bars, and spans them.
	given   Part
	outcome Outcome
	// revises is set by any change but an append.
	revises bool
}

func newMerger(s store.Store, a Addition, old History) *merger {
	m := &merger{Addition: a, store: s, old: old, now: time.Now(), unread: old.Parts}
	m.out.start(s, old)
	m.grid = gridChecker{store: s, old: old, addition: a}
	return m
}

func (m *merger) merge(ctx context.Context, batches iter.Seq2[[]market.Bar, error]) ([]Part, error) {
	walkErr := m.walk(ctx, batches)
	if walkErr == nil && m.outcome != (Outcome{}) {
		m.out.flush(ctx)
	}
	parts, err := m.out.wait()
	if walkErr != nil {
		return nil, walkErr
	}
	return parts, err
}

func (m *merger) walk(ctx context.Context, batches iter.Seq2[[]market.Bar, error]) error {
	for bars, err := range batches {
		if err != nil {
			return err
		}
		for _, bar := range bars {
			if err := m.add(ctx, bar); err != nil {
				return err
			}
		}
	}
	if m.given.Bars == 0 {
		return nil
	}
	if err := m.passUntil(ctx, math.MaxInt64, false); err != nil {
		return err
	}
	return m.checkSeam()
}

func (m *merger) add(ctx context.Context, bar market.Bar) error {
	if err := m.check(bar); err != nil {
		return m.refuse(err)
	}
	if m.given.Bars == 0 {
		m.given.First = bar.Time
		m.precision = newPrecision(m.Addition, m.old, bar.Time)
		m.revises = m.convertsStored()
	}
	if err := m.passUntil(ctx, bar.Time, m.Replace && m.given.Bars > 0); err != nil {
		return err
	}
	m.given.Bars++
	m.given.Last = bar.Time

	converted := m.precision.convert(bar, m.precision.given)
	if len(m.pending) == 0 || m.pending[0].Time != bar.Time {
		m.countNew(bar.Time)
		return m.emit(ctx, converted, true)
	}
	stored := m.pending[0]
	m.pending = m.pending[1:]
	m.seam.compare(stored, bar)
	if m.precision.same(stored, bar) {
		return m.emit(ctx, m.precision.convert(stored, m.precision.stored), m.Replace)
	}
	if !m.Replace {
		return m.refuse(fmt.Errorf("the bar at %s differs from the one already stored. If it is a correction, "+
			"or a dividend or a split has changed the adjusted prices, use `barcast ingest --replace`",
			market.Stamp(bar.Time)))
	}
	m.outcome.Changed++
	m.revises = true
	return m.emit(ctx, converted, true)
}

func (m *merger) check(bar market.Bar) error {
	if err := bar.Check(); err != nil {
		return fmt.Errorf("the bar at %s: %w", market.Stamp(bar.Time), err)
	}
	if m.given.Bars > 0 && bar.Time <= m.given.Last {
		return fmt.Errorf("the bar at %s is out of order", market.Stamp(bar.Time))
	}
	return m.Listing.CheckClosed(bar.Time, m.now)
}

func (m *merger) countNew(opened int64) {
	m.outcome.Added++
	if len(m.old.Parts) == 0 || opened > m.old.Last() {
		return
	}
	m.revises = true
	isOlderHistory := m.Source == File && opened < m.old.First()
	if !isOlderHistory {
		m.outcome.Late++
	}
}

// passUntil carries over the stored bars before a time, or drops them. Whole parts are kept without being read.
func (m *merger) passUntil(ctx context.Context, until int64, drop bool) error {
	for {
		for len(m.pending) > 0 && m.pending[0].Time < until {
			bar := m.precision.convert(m.pending[0], m.precision.stored)
			m.pending = m.pending[1:]
			if drop || m.dropsOpenBar(bar.Time) {
				m.outcome.Removed++
				m.revises = true
			} else if err := m.emit(ctx, bar, false); err != nil {
				return err
			}
		}
		if len(m.pending) > 0 || len(m.unread) == 0 {
			return nil
		}
		part := m.unread[0]
		whole := !drop && part.Last < until && !m.dropsOpenBar(part.Last) && m.staysWhole()
		m.unread = m.unread[1:]
		if whole {
			m.out.keep(part)
			m.grid.skipTo(part.Last)
			continue
		}
		var err error
		m.pending, err = m.old.read(ctx, m.store, part)
		if err != nil {
			return err
		}
	}
}

func (m *merger) convertsStored() bool { return m.precision.stored != m.precision.merged }

func (m *merger) dropsOpenBar(opened int64) bool {
	return m.Replace && m.old.CheckClosed(opened, m.now) != nil
}

// staysWhole reports whether the next stored part is full, or is not worth writing again. The last parts are joined as
// the digits of a counter carry, so a bar at a time costs little, and leaves few parts.
func (m *merger) staysWhole() bool {
	if len(m.out.bars) > 0 || m.grid.previousNew || m.convertsStored() {
		return false
	}
	next := m.unread[0]
	if next.Bars == PartRows {
		return true
	}
	later := 1
	for _, part := range m.unread[1:] {
		later += part.Bars
	}
	return next.Bars > later
}

func (m *merger) emit(ctx context.Context, bar market.Bar, isNew bool) error {
	if err := m.grid.check(ctx, bar.Time, isNew); err != nil {
		return err
	}
	m.out.add(ctx, bar)
	return nil
}

// checkSeam refuses a replacement that would leave a false jump between its prices and the stored ones beside it.
func (m *merger) checkSeam() error {
	if !m.Replace || len(m.old.Parts) == 0 {
		return nil
	}
	before := m.seam.leading >= AdjustedBars && m.old.First() < m.given.First
	after := m.seam.trailing >= AdjustedBars && m.old.Last() > m.given.Last
	if !before && !after {
		return nil
	}
	return m.refuse(errors.New("these prices are adjusted differently from the stored ones, and replace only some of " +
		"them, which would leave a false jump: give the whole history, or first do `barcast series delete`"))
}
