package client

import (
	"context"
	"fmt"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/policy/policies"
	"github.com/barcast/barcast/shared/report"
)

// writeAgent writes the actions of a finished run's agent, if it has one, and notes where that had to stay flat.
func (c *Client) writeAgent(ctx context.Context, folder string, result *replayed) error {
	run := result.run
	if !policies.NeedsAgent(run.Settings.Policy) {
		return nil
	}
	note, err := c.describeUnproven(ctx, run)
	if err != nil {
		return err
	}
	if note != "" {
		result.summary.Notes = append(result.summary.Notes, note)
	}
	return report.WriteActions(ctx, c.store, run, folder)
}

// warnOfUnproven is for a run that follows its bars, and so has no results to say that its agent stays flat.
func (c *Client) warnOfUnproven(ctx context.Context, run bus.Run) error {
	if !run.Follows {
		return nil
	}
	note, err := c.describeUnproven(ctx, run)
	if note != "" {
		fmt.Fprintln(c.Progress, "Note:", note)
	}
	return err
}

// describeUnproven says which of a run's agents stay flat for want of proof. It is empty if none does.
func (c *Client) describeUnproven(ctx context.Context, run bus.Run) (string, error) {
	if !policies.NeedsAgent(run.Settings.Policy) || !run.Settings.NeedsProof() {
		return "", nil
	}
	ids := []string{run.Settings.Checkpoint}
	for _, turn := range run.Schedule {
		ids = append(ids, turn.Checkpoint)
	}
	var unproven []*checkpoint.Agent
	for _, id := range ids {
		loaded, err := checkpoint.Load(ctx, c.store, checkpoint.Folder(id))
		if err != nil {
			return "", err
		}
		if loaded.Agent != nil && !loaded.Agent.BeatsFlat() {
			unproven = append(unproven, loaded.Agent)
		}
	}
	const advice = "To trade all the same, set --agent-proof off."
	switch {
	case len(unproven) == 0:
		return "", nil
	case len(ids) == 1:
		return fmt.Sprintf("The agent stays flat, since it %s. %s", unproven[0].DescribeProof(), advice), nil
	}
	return fmt.Sprintf("%d of the %d agents stay flat, since they did not beat staying flat on validation. %s",
		len(unproven), len(ids), advice), nil
}
