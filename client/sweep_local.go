package client

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/barcast/barcast/services"
	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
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
	l := &localSweep{search: s, progress: options.Progress, readings: map[string]*sweptReading{}}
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
	// readings has the files as each trial reads them, by its readingKey, and bars describes them all.
	readings map[string]*sweptReading
	bars     []string
}

// A sweptReading is the files as some trials read them, unless err is set.
type sweptReading struct {
	set *barfile.Set
	err error
	// name keeps its bars apart from those of the others, once they are stored.
	name   string
	stored bool
}

// read opens the files once for each way of reading them. A way that is refused fails its trials.
func (l *localSweep) read(ctx context.Context, files []string) error {
	var resolutions []*resolution
	var columns []string
	for _, r := range slices.Compact(slices.Clone(l.resolutions)) {
		if r.err == nil {
			resolutions = append(resolutions, r)
			columns = append(columns, r.spec.Columns...)
		}
	}
	columns = slices.Compact(slices.Sorted(slices.Values(columns)))
	if key := l.rereadingKey(); key != "" && len(columns) > 0 {
		return fmt.Errorf("the columns of --inputs are stored once for each series, so %s cannot be swept with them: "+
			"give it as a flag", key)
	}
	for _, r := range resolutions {
		reading := l.readings[r.readingKey()]
		if reading == nil {
			options := barfile.Options{Reading: r.reading, Span: r.spec.Span, S3: l.s3, Inputs: columns}
			reading = l.open(ctx, files, options)
			l.readings[r.readingKey()] = reading
		}
		r.err = reading.err
		if reading.err == nil {
			r.notes = reading.set.Notes()
		}
	}
	return l.checkResolutions(ctx)
}

func (l *localSweep) open(ctx context.Context, files []string, options barfile.Options) *sweptReading {
	set, err := barfile.Open(ctx, files, options)
	if err != nil {
		return &sweptReading{err: err}
	}
	for _, series := range set.Series {
		l.bars = append(l.bars, describeBars(series, series.SHA256))
	}
	return &sweptReading{set: set, name: fmt.Sprint("reading-", len(l.readings)+1)}
}

func (l *localSweep) close() {
	l.search.close()
	for _, reading := range l.readings {
		if reading.err == nil {
			reading.set.Close()
		}
	}
}

// finder stores the bars of each reading when a trial first needs them.
func (l *localSweep) finder(s store.Store) seriesFinder {
	return func(ctx context.Context, r *resolution) ([]archive.History, error) {
		reading := l.readings[r.readingKey()]
		own := &Client{store: archive.Apart(s, reading.name)}
		if !reading.stored {
			if err := (localRun{files: reading.set}).storeBars(ctx, own.store); err != nil {
				return nil, err
			}
			reading.stored = true
		}
		return own.histories(ctx, seriesOf(reading.set), r.spec.Span)
	}
}

func (l *localSweep) runIn(ctx context.Context, w *workspace) (summary findings.Summary, err error) {
	if err := w.stopSyncing(ctx); err != nil {
		return summary, err
	}
	host := localRun{services: l.services, files: &barfile.Set{}}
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
	p, err := c.planSweep(ctx, l.search, l.finder(c.store))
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
	return p.collect(ctx, run)
}
