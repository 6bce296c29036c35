package client

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/schedule"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/sweep"
	"github.com/barcast/barcast/shared/sweep/findings"
)

// submit hands the sweep to the services, unless they have it already.
func (p *planner) submit(ctx context.Context, run bus.Run) error {
	earlier, revision, err := p.client.bus.Runs.Get(ctx, run.Name)
	if err != nil {
		return err
	}
	if revision != 0 && earlier.Sweep != nil && earlier.Sweep.Plan == run.Sweep.Plan && !earlier.Cancelled {
		return nil
	}
	run.Sweep.Jobs = p.options.Jobs
	err = p.client.bus.Plan(ctx, run)
	if revision != 0 {
		return fault.Permanent(err) // The name is taken.
	}
	return err
}

// collect waits for the sweep, has the winner run in full, and writes the results.
func (p *planner) collect(ctx context.Context, run bus.Run) (findings.Summary, error) {
	if err := p.client.awaitSweep(ctx, run); err != nil {
		return findings.Summary{}, err
	}
	outcomes, scores, err := p.plan.Outcomes(ctx, p.client.store, run)
	if err != nil {
		return findings.Summary{}, err
	}
	found, err := findings.New(&p.plan, outcomes, scores, p.rank())
	if err != nil {
		return findings.Summary{}, fault.Permanent(err)
	}
	tests := found.Test(p.options.Trials)
	winner, err := p.runWinner(ctx, found.Winner().Trial-1, tests.WinnerTrials)
	if err != nil {
		return findings.Summary{}, fmt.Errorf("the winner, %s: %w", found.Describe(found.Winner()), err)
	}
	summary := found.Summarise(tests, &winner)
	return summary, found.Write(ctx, store.Directory(p.options.Out), &summary)
}

func (c *Client) awaitSweep(ctx context.Context, run bus.Run) error {
	meter := c.meter("Sweeping", "trials", int64(run.Sweep.Trials), "the executor service")
	defer meter.close()
	_, err := c.bus.Await(ctx, run.Name, []string{run.ScheduleKey()}, func(status bus.Status) {
		meter.trouble(status)
		var sweeping schedule.Sweeping
		if json.Unmarshal(status.Detail, &sweeping) != nil {
			return
		}
		meter.trouble(bus.Status{Key: "A run of the sweep", Error: sweeping.Trouble})
		meter.set(status.Count, sweeping.String())
	})
	return err
}

func (s *search) winnerOutput(trials int) settings.Output {
	output := s.options.Output
	output.Out = filepath.Join(output.Out, findings.WinnerFolder)
	output.Seeds = 1
	output.Trials = trials
	return output
}

// runWinner replays a trial as any run, which is judged as one of some trials, and writes its settings beside it.
func (p *planner) runWinner(ctx context.Context, trial, trials int) (report.Summary, error) {
	if err := p.writeSettings(ctx, trial, trials); err != nil {
		return report.Summary{}, err
	}
	r, err := p.specOf(trial)
	if err != nil {
		return report.Summary{}, err
	}
	c := &Client{bus: p.client.bus, store: p.client.store, Progress: io.Discard}
	run := bus.Run{Series: p.plan.Sources[p.plan.Trials[trial].Source].Run.Series}
	var result replayed
	result.run, err = c.start(ctx, run, r)
	if err != nil {
		return report.Summary{}, err
	}
	result.summary, err = c.awaitEnd(ctx, result.run)
	if err != nil {
		return report.Summary{}, err
	}
	result.summary.Notes = p.resolutions[trial].notes
	output := p.winnerOutput(trials)
	if err := os.RemoveAll(output.Out); err != nil { // An earlier attempt may have been interrupted.
		return report.Summary{}, err
	}
	result.tables, err = report.WriteTables(ctx, report.Source{Store: c.store}, result.run, output)
	if err != nil {
		return report.Summary{}, err
	}
	return c.write(ctx, output, result)
}

func (p *planner) writeSettings(ctx context.Context, trial, trials int) error {
	s, err := p.settingsOf(trial, sweep.Every)
	if err != nil {
		return err
	}
	text, err := s.File()
	if err != nil {
		return err
	}
	text = fmt.Appendf(text, "# The sweep amounted to this many independent trials.\ntrials: %d\n", trials)
	return store.Directory(p.options.Out).Put(ctx, findings.SettingsName, text)
}
