package archive

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/barcast/barcast/shared/fault"
)

// A live run adds a few rows at a time. Compaction joins those parts, so that an archive has one for about every
// PartRows rows, and a handful of ever smaller ones at its end. The joined part is stored before the parts inside it
// are deleted. So neither a crash, a reader nor a second writer ever finds a row missing.

const (
	// smallPartRows is the size below which a part calls for compaction. A replay's parts are larger.
	smallPartRows = 1024
	// sizeRatio is how much larger than the next a part must be to stay apart from it.
	sizeRatio = 4
	// leastSaving is how many objects a compaction must save to be worth its writes.
	leastSaving = 3
	// mostJoins bounds the work of one compaction. An archive that has many small parts takes several.
	mostJoins = 2
)

// A join is some neighbouring parts that belong in one.
type join []rowRange

func (j join) rows() rowRange { return rowRange{j[0].first, j[len(j)-1].end} }

// planJoins groups a chain of parts, and gives the groups that have several small ones, latest first.
func planJoins(parts []rowRange) []join {
	var joins []join
	for _, part := range parts {
		latest := join{part}
		for len(joins) > 0 {
			before := joins[len(joins)-1]
			if size := before.rows().size(); size >= PartRows || size > sizeRatio*latest.rows().size() {
				break
			}
			latest = append(before, latest...)
			joins = joins[:len(joins)-1]
		}
		joins = append(joins, latest)
	}
	slices.Reverse(joins)
	return slices.DeleteFunc(joins, func(j join) bool {
		small := 0
		for _, part := range j {
			if part.size() < smallPartRows {
				small++
			}
		}
		return small < 2
	})
}

func (l Log[T]) compact(ctx context.Context) error {
	parts, err := l.list(ctx)
	if err != nil || len(parts) == 0 {
		return err
	}
	joins := planJoins(chain(parts, parts[0].first))
	saving := 0
	for _, j := range joins {
		saving += len(j) - 1
	}
	if saving < leastSaving {
		return nil
	}
	for _, j := range joins[:min(len(joins), mostJoins)] {
		err := l.join(ctx, j)
		// A part that another writer has joined, or that is damaged, is no reason to stop the run.
		if errors.Is(err, fs.ErrNotExist) || fault.IsPermanent(err) {
			continue
		}
		if err != nil {
			return err
		}
		parts = append(parts, j.rows())
	}
	return l.deleteCovered(ctx, parts)
}

func (l Log[T]) join(ctx context.Context, j join) error {
	first := j.rows().first
	joined := make([]T, 0, j.rows().size())
	for _, part := range j {
		rows, err := l.read(ctx, part, nil)
		if err != nil {
			return err
		}
		joined = append(joined[:part.first-first], rows...)
	}
	return l.write(ctx, first, joined)
}

// deleteCovered deletes each part that lies wholly inside another.
func (l Log[T]) deleteCovered(ctx context.Context, parts []rowRange) error {
	slices.SortFunc(parts, func(a, b rowRange) int {
		if a.first != b.first {
			return cmp.Compare(a.first, b.first)
		}
		return cmp.Compare(b.end, a.end)
	})
	var reached int64
	for _, part := range slices.Compact(parts) {
		if part.end > reached {
			reached = part.end
			continue
		}
		if err := l.Store.Delete(ctx, l.key(part)); err != nil {
			return err
		}
	}
	return nil
}

// Truncate takes the rows from some number on out of an archive that has no writer. It keeps them in another folder.
func (l Log[T]) Truncate(ctx context.Context, end int64, keepIn string) error {
	parts, err := l.list(ctx)
	if err != nil {
		return err
	}
	removed := Log[T]{Store: l.Store, Folder: keepIn, Schema: l.Schema}
	for _, part := range slices.Backward(parts) {
		if part.end <= end {
			continue
		}
		rows, err := l.read(ctx, part, nil)
		if err != nil {
			return err
		}
		staying := max(end-part.first, 0)
		if err := removed.write(ctx, part.first+staying, rows[staying:]); err != nil {
			return err
		}
		if staying > 0 {
			if err := l.write(ctx, part.first, rows[:staying]); err != nil {
				return err
			}
		}
		if err := l.Store.Delete(ctx, l.key(part)); err != nil {
			return err
		}
	}
	return nil
}
