package archive

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/store"
)

// Source is the kind of place that bars come from. It says what is known about them.
type Source string

const (
	// Publisher is a source that states nothing. Its spreads are in the series' own points.
	Publisher Source = "publisher"
	// File is a source that was read whole. Its grid has been checked, and its spreads are in its listing's points.
	File Source = "file"
	// Broker is a source that states its digits, and counts its spreads in the last of them.
	Broker Source = "broker"
)

// Addition describes bars that are to be merged into a series.
type Addition struct {
	Listing market.Listing `json:"listing"`
	Source  Source         `json:"source"`
	// Replace makes them the only bars from their first to their last. It also drops stored bars that have not closed.
	Replace bool `json:"replace,omitempty"`
}

// Outcome counts what a merge did.
type Outcome struct {
	// Added bars had a time that was new. Late ones are those among them that came after a later bar.
	Added int `json:"added"`
	Late  int `json:"late,omitempty"`
	// Changed and Removed are stored bars that gave way to a replacement.
	Changed int `json:"changed,omitempty"`
	Removed int `json:"removed,omitempty"`
}

// Merge adds the bars of a file to a series, and returns how many were new.
func Merge(
	ctx context.Context, s store.Store, listing market.Listing, batches iter.Seq2[[]market.Bar, error],
) (int, error) {
	outcome, err := Addition{Listing: listing, Source: File}.Merge(ctx, s, batches)
	return outcome.Added, err
}

// mergeAgain is how a merge goes on after another one of its series has won a race.
var mergeAgain = retry.Policy{
	First:       20 * time.Millisecond,
	Longest:     time.Second,
	GiveUpAfter: time.Minute,
	Retryable:   func(err error) bool { return errors.Is(err, store.ErrChanged) },
}

// Merge stores all of some ascending bars, or none. Every bar that enters a store passes its checks: a bar must be
// possible, closed and on the series' grid, and must equal a stored one of its time unless it is to replace that. A
// refusal is a permanent error. If another merge of the series comes between, the batches are read again.
func (a Addition) Merge(
	ctx context.Context, s store.Store, batches iter.Seq2[[]market.Bar, error],
) (outcome Outcome, err error) {
	err = mergeAgain.Do(ctx, func() error {
		outcome, err = a.mergeOnce(ctx, s, batches)
		return err
	})
	return outcome, err
}

func (a Addition) refuse(cause error) error {
	return fault.Permanent(fmt.Errorf("%s: %w", a.Listing.Series, cause))
}

func (a Addition) mergeOnce(
	ctx context.Context, s store.Store, batches iter.Seq2[[]market.Bar, error],
) (Outcome, error) {
	old, version, err := a.readOld(ctx, s)
	if err != nil {
		return Outcome{}, err
	}
	m := newMerger(s, a, old)
	merged := old
	merged.Parts, err = m.merge(ctx, batches)
	if err != nil || m.outcome == (Outcome{}) {
		return Outcome{}, err
	}
	merged.Format = store.Format
	merged.Late += m.outcome.Late
	merged.Listing, err = m.precision.settle(ctx, s, merged, a, m.given)
	if err != nil {
		return Outcome{}, err
	}
	if m.revises {
		if err := merged.succeed(ctx, s, old); err != nil {
			return Outcome{}, err
		}
	}
	manifest, err := store.ToJSON(merged)
	if err != nil {
		return Outcome{}, err
	}
	if _, err := s.PutIf(ctx, historyKey(old.Series, manifestName), manifest, version); err != nil {
		return Outcome{}, err
	}
	merged.dropJoined(ctx, s, old)
	return m.outcome, nil
}

// readOld gives the stored history, which has no parts if the series is new.
func (a Addition) readOld(ctx context.Context, s store.Store) (History, store.Version, error) {
	key := historyKey(a.Listing.Series, manifestName)
	manifest, version, err := s.GetVersion(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return History{Format: store.Format, Listing: a.Listing}, store.Absent, nil
	}
	if err != nil {
		return History{}, version, err
	}
	old, err := store.FromJSON[History](key, manifest)
	if err != nil {
		return old, version, err
	}
	if (old.Zone == "") != (a.Listing.Zone == "") {
		return old, version, a.refuse(errors.New("bars with a time zone cannot be mixed with bars without one: " +
			"give every file a --timezone, and if the stored bars have none, first do `barcast series delete`"))
	}
	return old, version, nil
}

// succeed makes a history the start of a new revision, and stores the manifest that ends the old one.
func (h *History) succeed(ctx context.Context, s store.Store, old History) error {
	manifest, err := store.ToJSON(old)
	if err != nil {
		return err
	}
	if !h.keeps(old.Last()) {
		h.KeptUntil = new(old.Last())
	}
	h.Previous = contentName(manifest, ".json")
	return s.Put(ctx, historyKey(h.Series, h.Previous), manifest)
}

func (h *History) keeps(last int64) bool { return h.KeptUntil != nil && last <= *h.KeptUntil }

// dropJoined deletes the parts whose bars are now in larger ones.
func (h *History) dropJoined(ctx context.Context, s store.Store, old History) {
	for _, part := range old.Parts {
		if !h.keeps(part.Last) && !slices.Contains(h.Parts, part) {
			_ = s.Delete(ctx, historyKey(h.Series, part.Name)) // One that is left only takes room.
		}
	}
}

func contentName(data []byte, extension string) string {
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%x%s", sum[:12], extension)
}
