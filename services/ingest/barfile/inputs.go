package barfile

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/market"
)

// mostInput bounds an outside value, so that sums of its squares stay finite.
const mostInput = 1e100

// An inputRow is a row's values in the columns of Options.Inputs, which are NaN where blank.
type inputRow struct {
	line   uint32
	values []float64
}

// findInputs finds the columns of Options.Inputs.
func (p *parser) findInputs() error {
	for _, name := range p.Inputs {
		column := findHeading(p.header.cells, name)
		if column == absent {
			others := "it has no others"
			if len(p.ignored) > 0 {
				others = fmt.Sprintf("its others are %.200s", strings.Join(p.ignored, ", "))
			}
			return fmt.Errorf("it has no column %q for --inputs: %s", name, others)
		}
		p.inputColumns = append(p.inputColumns, column)
	}
	return nil
}

// keepInputs adds a row's inputs to the segment that takes its bar.
func (p *parser) keepInputs(r row, s *segment) error {
	values := make([]float64, len(p.inputColumns))
	for i, column := range p.inputColumns {
		value, ok := parseValue(r.at(column), p.decimal)
		if !ok {
			return fmt.Errorf("line %d: %w", r.line, notANumber(r, column))
		}
		values[i] = value
	}
	s.inputs = append(s.inputs, inputRow{uint32(r.line), values})
	return nil
}

// isUsable reports whether an outside value says anything. An infinity, as a ratio to zero gives, counts as missing.
func isUsable(value float64) bool { return math.Abs(value) <= mostInput }

// readInputs gathers the inputs of all the series' rows, each at its row's time.
func (s *Series) readInputs(names []string) error {
	found := make([][]market.Point, len(names))
	err := s.inOrder(func(r *record) error {
		rows := s.segments[r.segment].inputs
		at, _ := slices.BinarySearchFunc(rows, r.line, func(row inputRow, line uint32) int {
			return int(row.line) - int(line)
		})
		for i, value := range rows[at].values {
			if isUsable(value) {
				found[i] = append(found[i], market.Point{Time: r.bar.Time, Value: value})
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	s.Values = market.Values{}
	for i, name := range names {
		if found[i] == nil {
			return fmt.Errorf("%s: the column %q of --inputs has no value for %s", s.Files[0], name, s.Series)
		}
		s.Values[name] = market.Points(nil).With(found[i])
	}
	s.Ignored = slices.DeleteFunc(slices.Clone(s.Ignored), func(heading string) bool {
		return findHeading(names, heading) != absent
	})
	return nil
}
