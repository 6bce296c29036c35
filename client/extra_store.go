package client

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/extra"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

// storeExtra checks the outside inputs against a run's series, and puts them where the services read them. A replay
// has copies that never change. A run that follows reads them under their names, where ingesting adds to them.
func (c *Client) storeExtra(ctx context.Context, series []archive.History, r spec) (spec, error) {
	if err := r.checkClocks(series); err != nil {
		return r, fault.Permanent(err)
	}
	r.Sources = slices.Clone(r.Sources)
	for i, one := range r.outside {
		if err := one.checkAgainst(series, r.follows && !r.trains()); err != nil {
			return r, fault.Permanent(err)
		}
		if note := one.describeEnd(series); note != "" {
			fmt.Fprintln(c.Progress, "Note:", note)
		}
		var err error
		if r.follows {
			r.Sources[i].Digest = ""
			err = c.storeOutside(ctx, one, r.reading)
		} else {
			err = extra.Of(c.store, r.Sources[i], market.Series{}).Pin(ctx, one.Values)
		}
		if err != nil {
			return r, err
		}
	}
	if len(r.Columns) == 0 {
		return r, nil
	}
	err := c.pinColumns(ctx, series, &r.Sources[len(r.Sources)-1], r.follows)
	return r, err
}

// checkClocks refuses to join times whose clock is known with times whose clock is not. Those may be hours ahead, and
// would then show a network the future.
func (r spec) checkClocks(series []archive.History) error {
	if !r.Joint && len(r.outside) == 0 {
		return nil
	}
	var known, unknown string
	note := func(name, zone string) {
		if zone == "" {
			unknown = name
		} else {
			known = name
		}
	}
	for _, history := range series {
		note(history.String(), history.Zone)
	}
	for _, one := range r.outside {
		if r.reading.Relabel && one.file != "" && one.Zone == market.Labelled && one.Kind != settings.KnownAhead {
			return fmt.Errorf("%s states a zone, and --relabel says that the bars' own is wrong, so a network might "+
				"see the future: save one of the files with its true zone, or both with none", one)
		}
		if !one.DatesOnly {
			note(one.String(), one.Zone)
		}
	}
	if known == "" || unknown == "" {
		return nil
	}
	return fmt.Errorf("the times of %s have a zone and those of %s have none, so a network might see the future: "+
		"set --timezone, such as UTC or mt5", known, unknown)
}

func (o outside) String() string {
	if o.file != "" {
		return o.file
	}
	return o.Name
}

// span gives the times of the source's first and last value.
func (o outside) span() (first, last int64) {
	first = math.MaxInt64
	last = math.MinInt64
	for _, points := range o.Values {
		first = min(first, points[0].Time)
		last = max(last, points[len(points)-1].Time)
	}
	return first, last
}

// describeEnd warns of a source that ends long before the bars do. Otherwise it is empty.
func (o outside) describeEnd(series []archive.History) string {
	_, last := o.span()
	if !slices.ContainsFunc(series, func(h archive.History) bool { return h.Last() > last+int64(3*market.Month) }) {
		return ""
	}
	effect := "its last values stand"
	if o.Kind == settings.KnownAhead {
		effect = "it counts as zero"
	}
	return fmt.Sprintf("%s ends at %s, months before the bars do. From there on %s.", o, market.Stamp(last), effect)
}

// checkAgainst refuses a source that could tell a run nothing. One that begins after the stored bars, as next week's
// calendar does, can still serve a run that only forecasts the bars to come.
func (o outside) checkAgainst(series []archive.History, mayLieAhead bool) error {
	first, last := o.span()
	if !slices.ContainsFunc(series, func(h archive.History) bool { return extra.Covers(o.Values, h.Symbol) }) {
		return fmt.Errorf("%s has rows for several symbols, and none is %s", o, series[0].Symbol)
	}
	overlaps := func(h archive.History) bool { return (mayLieAhead || first < h.Closes(h.Last())) && last >= h.First() }
	if !slices.ContainsFunc(series, overlaps) {
		return fmt.Errorf("%s runs from %s to %s, and no bar of the run lies in that span",
			o, market.Stamp(first), market.Stamp(last))
	}
	return nil
}

// pinColumns checks that each series has the columns of --inputs. For a replay it copies them, and sets their digest.
func (c *Client) pinColumns(ctx context.Context, series []archive.History, own *settings.Source, follows bool) error {
	all := make([]market.Values, len(series))
	digest := ""
	for i, history := range series {
		stored, err := extra.OfSeries(c.store, history.Series).Read(ctx)
		if err != nil {
			return err
		}
		stored = stored.Within(history.First(), history.Closes(history.Last()))
		all[i] = market.Values{}
		for _, column := range own.Columns {
			all[i][column] = stored[column]
			if stored[column] == nil {
				return fault.Permanent(fmt.Errorf("the store has no column %q of %s: ingest its file with --inputs %s",
					column, history.Series, strings.Join(own.Columns, ",")))
			}
		}
		digest = extra.Digest(digest+history.String(), all[i])
	}
	if follows {
		return nil
	}
	own.Digest = digest
	for i, history := range series {
		if err := extra.Of(c.store, *own, history.Series).Pin(ctx, all[i]); err != nil {
			return err
		}
	}
	return nil
}

// storeOutside stores a source that came from a file under its name.
func (c *Client) storeOutside(ctx context.Context, one outside, reading settings.Reading) error {
	if one.file == "" {
		return nil
	}
	_, err := c.ingestOutside(ctx, one.Kind, one.file, reading)
	return err
}
