package client

import (
	"context"
	"io"
	"slices"

	"github.com/barcast/barcast/services"
	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/sweep/findings"
)

// LocalSweepOptions are the settings of a sweep in this process.
type LocalSweepOptions struct {
	SweepOptions
	settings.S3Settings
	// Progress, if set, is told how the work is going.
	Progress io.Writer
}

// Sweep tries many settings on some files of bars, with all the services in this process, and writes the results into
// the options' Out. With the same folder, an interrupted sweep goes on and a finished one is left as it is.
func Sweep(ctx context.Context, files []string, options LocalSweepOptions) (SweepResults, error) {
	s, err := newSearch(ctx, options.SweepOptions, options.S3Settings)
	if err != nil {
		return SweepResults{}, err
	}
	l := &localSweep{search: s, progress: options.Progress, sets: map[string]*barfile.Set{}}
	if l.progress == nil {
		l.progress = io.Discard
	}
	defer l.close()
	if err := s.resolve(ctx, nil, nil, l.progress); err != nil {
		return SweepResults{}, err
	}
	l.services, err = services.NewLocal(options.Device)
	if err != nil {
		return SweepResults{}, err
	}
	l.services.KeepsGoing = true
	if err := l.read(ctx, files); err != nil {
		return SweepResults{}, err
	}
	return s.inFolder(ctx, s.identity(l.bars), func(w *workspace) (findings.Summary, error) { return l.runIn(ctx, w) })
}

// localSweep is a sweep with its bus and its store inside --out.
type localSweep struct {
	*search
	services services.Local
	progress io.Writer
	// sets has the files as each trial reads them, and bars and notes describe them all.
	sets        map[string]*barfile.Set
	bars, notes []string
	// trains says that some trial has a network.
	trains bool
}

// read opens the files once for each timeframe and symbol that is swept.
func (l *localSweep) read(ctx context.Context, files []string) error {
	var resolutions []*resolution
	var columns []string
	for _, r := range slices.Compact(slices.Clone(l.resolutions)) {
		if r.err == nil {
			resolutions = append(resolutions, r)
			columns = append(columns, r.spec.Columns...)
			l.trains = l.trains || r.spec.model.Trained
		}
	}
	columns = slices.Compact(slices.Sorted(slices.Values(columns)))
	for _, r := range resolutions {
		if l.sets[r.readingKey()] != nil {
			continue
		}
		options := barfile.Options{Reading: r.reading, Span: l.options.Span, S3: l.s3, Inputs: columns}
		set, err := barfile.Open(ctx, files, options)
		if err != nil {
			return err
		}
		l.sets[r.readingKey()] = set
		for _, series := range set.Series {
			l.bars = append(l.bars, describeBars(series, series.SHA256))
		}
		for _, note := range set.Notes() {
			if !slices.Contains(l.notes, note) {
				l.notes = append(l.notes, note)
			}
		}
	}
	return nil
}

func (l *localSweep) close() {
	l.search.close()
	for _, set := range l.sets {
		set.Close()
	}
}

func (l *localSweep) find(_ context.Context, r *resolution) ([]market.Series, error) {
	return seriesOf(l.sets[r.readingKey()]), nil
}

func (l *localSweep) runIn(ctx context.Context, w *workspace) (summary findings.Summary, err error) {
	if err := w.chooseSyncing(ctx, l.trains); err != nil {
		return summary, err
	}
	host := localRun{services: l.services, files: &barfile.Set{}}
	for _, set := range l.sets {
		host.files.Series = append(host.files.Series, set.Series...)
	}
	c := &Client{store: w.store(), Progress: l.progress}
	if err := host.prepare(ctx, c, w); err != nil {
		return summary, err
	}
	defer c.bus.Close()
	err = host.whileServing(ctx, c, func(ctx context.Context) (err error) {
		summary, err = l.sweep(ctx, c)
		return err
	})
	return summary, err
}

// sweep takes the same steps as a client of a cluster.
func (l *localSweep) sweep(ctx context.Context, c *Client) (findings.Summary, error) {
	if err := l.servePlugins(ctx, c.bus); err != nil {
		return findings.Summary{}, err
	}
	p, err := c.planSweep(ctx, l.search, l.find)
	if err != nil {
		return findings.Summary{}, err
	}
	run, err := p.plan.Save(ctx, c.store, "")
	if err != nil {
		return findings.Summary{}, err
	}
	if err := p.submit(ctx, run); err != nil {
		return findings.Summary{}, err
	}
	return p.collect(ctx, run, l.notes)
}
