package client

import (
	"context"
	"fmt"
	"path"
	"runtime"
	"slices"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/external"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/sweep"
)

const columnKey = "position_column"

// withColumns turns patterns such as ma_* into the columns of the file of positions. A sweep that is given such a
// file and nothing to vary tries all its columns.
func withColumns(ctx context.Context, grid sweep.Grid, o SweepOptions, s3 settings.S3Settings) (sweep.Grid, error) {
	if len(grid) == 0 && o.Positions != "" {
		all, err := sweep.ParseAxis(columnKey + "=*")
		if err != nil {
			return nil, err
		}
		grid = sweep.Grid{all}
	}
	axis := grid.Find(columnKey)
	if axis == nil || grid.Find("positions") != nil {
		return grid, nil
	}
	if o.Positions == "" {
		return nil, fmt.Errorf("--grid %s needs --positions FILE", columnKey)
	}
	r := spec{Run: o.Run}
	if err := r.resolveFiles(ctx, barfile.Options{Reading: o.Reading, S3: s3}); err != nil {
		return nil, err
	}
	var err error
	axis.Values, err = matchColumns(r.signals, axis.Values)
	return grid, err
}

func matchColumns(file *external.File, patterns []string) (chosen []string, _ error) {
	columns := file.Columns()
	for _, pattern := range patterns {
		found := false
		for _, column := range columns {
			matches, _ := path.Match(pattern, column) // A name such as a[1 is no pattern, and matches as it stands.
			if !matches && column != pattern && pattern != "*" {
				continue
			}
			found = true
			if !slices.Contains(chosen, column) {
				chosen = append(chosen, column)
			}
		}
		if !found {
			const shown = 12
			return nil, fmt.Errorf("%s has no column of positions that matches %q; it has %q",
				file.Name, pattern, columns[:min(len(columns), shown)])
		}
	}
	return chosen, nil
}

// storeColumns stores the positions that each trial follows, and marks the trials whose column cannot be used.
func (p *planner) storeColumns(ctx context.Context) error {
	trials := make([][]int, len(p.plan.Sources))
	for i, trial := range p.plan.Trials {
		if trial.Error == "" && p.resolutions[i].spec.Positions != "" {
			trials[trial.Source] = append(trials[trial.Source], i)
		}
	}
	for source := range trials {
		if len(trials[source]) == 0 {
			continue
		}
		if err := p.storeColumnsOf(ctx, &p.plan.Sources[source], trials[source]); err != nil {
			return err
		}
	}
	return ctx.Err()
}

type storedColumn struct {
	audit external.Audit
	err   error
}

func (p *planner) storeColumnsOf(ctx context.Context, source *sweep.Source, trials []int) error {
	bars, err := external.LoadBars(ctx, p.client.store, source.Run.Series)
	if err != nil {
		return err
	}
	r := p.resolutions[trials[0]].spec
	columnOf := func(trial int) string {
		if key := slices.Index(p.keys, columnKey); key >= 0 {
			return p.values[trial][key]
		}
		return r.PositionColumn
	}
	columns := map[string]*storedColumn{}
	var group fault.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, trial := range trials {
		name := columnOf(trial)
		if columns[name] != nil {
			continue
		}
		column := &storedColumn{}
		columns[name] = column
		group.Go(func() error {
			column.audit, column.err = r.signals.StorePositions(ctx, p.client.store, bars, name)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, trial := range trials {
		column := columns[columnOf(trial)]
		if column.err != nil {
			p.plan.Trials[trial].Error = column.err.Error()
			continue
		}
		p.plan.Trials[trial].Suspect = column.audit.LookAhead
		if r.TradeFrom == 0 { // All accounts begin with the first column that does. The others are flat until theirs.
			source.Run.Settings.TradeFrom = min(source.Run.Settings.TradeFrom, settings.Time(column.audit.From))
		}
	}
	return nil
}
