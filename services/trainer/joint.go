package trainer

import (
	"fmt"
	"slices"

	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/join"
)

// join lays the table out for a joint network, with a row for each time at which any bar closes. Such a row is a
// sample of a span if any of its bars is. The dataset's bars no longer say where they lie, so it forgets them.
func (d *dataset) join() error {
	closes := make([][]int64, len(d.bars))
	for series, bars := range d.bars {
		for _, b := range bars {
			closes[series] = append(closes[series], d.spans[series].Closes(b.time))
		}
	}
	times, frames := join.Align(closes)
	rows := d.padding() + len(times)
	if err := d.claim.Take(memory.Host(), 4*rows*d.spec.RowWidth()); err != nil {
		return err
	}
	joined := d.spec.Pad(nil, rows)
	movedTo := make([]int32, len(d.table)/d.spec.BarWidth())
	for series, bars := range d.bars {
		node := slices.Index(d.spec.Nodes, d.spans[series].Series)
		if node < 0 {
			return fault.Permanent(fmt.Errorf("%s is no node of the joint network", d.spans[series].Series))
		}
		for i, b := range bars {
			row := d.padding() + int(frames[series][i])
			copy(d.spec.Bar(joined, row, node), d.barAt(b.row))
			movedTo[b.row] = int32(row)
		}
	}
	d.table = joined
	d.bars = nil
	d.fitted = movedRows(d.fitted, movedTo)
	d.validated = movedRows(d.validated, movedTo)
	return nil
}

// movedRows gives the new places of some rows, in order and without repeats.
func movedRows(rows, movedTo []int32) []int32 {
	for i, row := range rows {
		rows[i] = movedTo[row]
	}
	slices.Sort(rows)
	return slices.Compact(rows)
}
