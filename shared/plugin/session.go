package plugin

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
)

// blockBars is the length of the blocks that a series is cut into. The window that a plug-in is shown begins its
// lookback before the block of the bars that it is asked about. So a bar is always seen with the same past, however the
// rows arrive, and even a rolling sum's rounding is the same in a replay and live.
const blockBars = 4096

// Session asks a plug-in about one series.
type Session struct {
	Tape
	link    *Link
	role    string
	history archive.History
	// basis stands for all that a fit rests on but its cut-off. A run's name does not, since a later run may take it.
	basis string
	// batches counts the calls that were about several bars.
	batches int
}

// Session begins one for a series of the run, with a plug-in that has a role.
func (l *Link) Session(role string, series int) *Session {
	history := l.run.Series[series]
	run := &l.run.Settings
	basis := sha256.Sum256(fmt.Append(nil, history.Parts, history.First(), run.TrainWindow, run.Horizons, run.Seed))
	return &Session{link: l, role: role, history: history, basis: hex.EncodeToString(basis[:8])}
}

// Answer has a value in each column for each bar that was asked about. It has no columns if the plug-in was not asked.
type Answer struct {
	// Rows are those bars, until the next call.
	Rows    []Row
	Names   []string
	Columns [][]float64
	// Failed says that a live run's plug-in gave no answer that could be used.
	Failed bool
}

// Column is nil if the answer has none of that name.
func (a *Answer) Column(name string) []float64 {
	if at := slices.Index(a.Names, name); at >= 0 {
		return a.Columns[at]
	}
	return nil
}

// Ask adds at least the first of the series' next rows to the tape, and gives the plug-in's answer for those. It hands
// the answer to use, which refuses one that is nonsense. It does not call use for bars that were for training.
func (s *Session) Ask(ctx context.Context, rows []Row, use func(*Answer) error) (Answer, error) {
	l := s.link
	rows = rows[:s.alike(rows)]
	s.Rows = append(s.Rows, rows...)
	last := rows[len(rows)-1].Time
	closes := s.history.Closes(last)
	if l.hasFailed(closes) {
		return Answer{Rows: rows, Failed: true}, nil
	}
	answer, err := s.answer(ctx, len(rows), use)
	answer.Rows = rows
	if err == nil {
		l.trouble = ""
		return answer, nil
	}
	if ctx.Err() != nil {
		return answer, ctx.Err()
	}
	err = fmt.Errorf("the plug-in %s failed on %s, in the bars up to %s: %w",
		l.name, s.history.Series, market.Stamp(last), err)
	if l.tolerates(err, closes) {
		return Answer{Rows: rows, Failed: true}, nil
	}
	return answer, err
}

// alike counts the first rows that one call can answer: they lie in one block, and after the same cut-off. In a live
// run, they also all come before its trading, or all after.
func (s *Session) alike(rows []Row) int {
	rows = rows[:min(len(rows), blockBars-(s.First+len(s.Rows))%blockBars)]
	run := &s.link.run
	isHistory := func(row Row) bool { return run.Live && s.history.Closes(row.Time) <= int64(run.Settings.TradeFrom) }
	cutOff := s.cutOff(rows[0].Time)
	for i, row := range rows {
		if s.cutOff(row.Time) != cutOff || isHistory(row) != isHistory(rows[0]) {
			return i
		}
	}
	return len(rows)
}

// inTraining stands for the cut-off of a bar that comes before the first one.
const inTraining = math.MinInt64

// cutOff is the time before which the bars open that a bar's answer may have been fitted to.
func (s *Session) cutOff(time int64) int64 {
	settings := &s.link.run.Settings
	first := int64(settings.TrainUntil)
	every := int64(settings.RetrainEvery)
	switch {
	case first == 0 || time < first:
		return inTraining
	case every == 0:
		return first
	}
	return first + (time-first)/every*every
}

// answer asks about the last rows of the tape.
func (s *Session) answer(ctx context.Context, count int, use func(*Answer) error) (Answer, error) {
	if err := s.link.describe(ctx, s.role); err != nil {
		return Answer{}, err
	}
	description := &s.link.description
	block := (s.First + len(s.Rows) - count) / blockBars * blockBars
	if old := block - description.Lookback - s.First; old > 0 {
		s.Rows = slices.Delete(s.Rows, 0, old)
		s.First += old
	}
	if description.Fits && s.cutOff(s.Rows[len(s.Rows)-1].Time) == inTraining {
		return Answer{}, nil
	}
	answer, err := s.askAbout(ctx, s.Rows, count)
	if errors.Is(err, errNoTraining) {
		return Answer{}, nil
	}
	if err != nil {
		return answer, err
	}
	if err := s.checkLookAhead(ctx, &answer); err != nil {
		return answer, err
	}
	return answer, fault.Permanent(use(&answer))
}

// askAbout shows the plug-in a window, and gives its answer for the last rows of that. It fits it first if need be.
func (s *Session) askAbout(ctx context.Context, window []Row, count int) (Answer, error) {
	name := decideCall
	if s.role == Forecaster {
		name = predictCall
	}
	cutOff := s.cutOff(window[len(window)-1].Time)
	asked := s.request(name, cutOff, window, count)
	for range triesAfterKill {
		answer, err := s.link.call(ctx, asked)
		if err != nil {
			return Answer{}, err
		}
		if !answer.Unfitted {
			return lastRows(answer.Table, window, count)
		}
		if err := s.fit(ctx, cutOff); err != nil {
			return Answer{}, err
		}
	}
	return Answer{}, fault.Permanent(errors.New("it ends after each fit"))
}

func (s *Session) request(name string, cutOff int64, rows []Row, count int) request {
	run := &s.link.run
	asked := request{Call: name, Instance: run.Name + "." + s.history.Key(), Timeout: run.Settings.AnswerTimeout()}
	if s.link.description.Fits {
		asked.Fit = fmt.Sprint(s.basis, " ", cutOff)
	}
	if name == fitCall {
		asked.Timeout = run.Settings.FitTimeout()
	}
	var horizons []string
	for _, horizon := range run.Settings.Horizons {
		horizons = append(horizons, strconv.Itoa(horizon))
	}
	asked.rows = rows
	asked.metadata = map[string]string{
		"instance":  asked.Instance,
		"symbol":    s.history.Symbol,
		"timeframe": s.history.Timeframe.String(),
		"horizons":  strings.Join(horizons, ","),
		"seed":      fmt.Sprint(run.Settings.Seed),
		"rows":      strconv.Itoa(count),
	}
	return asked
}

// lastRows takes an answer for a whole window, or for just the rows that were asked about. It drops any column of
// times or of text.
func lastRows(t table, window []Row, count int) (Answer, error) {
	answer := Answer{Rows: window[len(window)-count:]}
	for i, column := range t.Columns {
		if len(column) == 0 {
			continue
		}
		if len(column) != count && len(column) != len(window) {
			return answer, fault.Permanent(fmt.Errorf("it gave %d rows for the last %d of %d bars",
				len(column), count, len(window)))
		}
		column = column[len(column)-count:]
		if row := slices.IndexFunc(column, func(x float64) bool { return math.Abs(x) > math.MaxFloat32 }); row >= 0 {
			return answer, fault.Permanent(fmt.Errorf("at the bar %s, its %s is %v",
				market.Stamp(answer.Rows[row].Time), t.Names[i], column[row]))
		}
		answer.Names = append(answer.Names, t.Names[i])
		answer.Columns = append(answer.Columns, column)
	}
	return answer, nil
}
