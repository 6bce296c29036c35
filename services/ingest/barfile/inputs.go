package barfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/market"
)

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

// readInputs gathers the inputs of all the series' rows, each at its row's time. They count towards its SHA256.
func (s *Series) readInputs(names []string) error {
	if len(names) == 0 {
		return nil
	}
	found := make([][]market.Point, len(names))
	err := s.inOrder(func(r *record) error {
		rows := s.segments[r.segment].inputs
		at, _ := slices.BinarySearchFunc(rows, r.line, func(row inputRow, line uint32) int {
			return int(row.line) - int(line)
		})
		for i, value := range rows[at].values {
			if market.IsUsable(value) {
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
	s.SHA256 = s.withValues(s.digest)
	s.Ignored = slices.DeleteFunc(slices.Clone(s.Ignored), func(heading string) bool {
		return findHeading(names, heading) != absent
	})
	return nil
}
