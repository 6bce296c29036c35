package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/barcast/barcast/services/inferencer"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/scores"
)

// summarise starts a summary from the statuses of a run.
func summarise(run bus.Run, statuses map[string]bus.Status) (summary report.Summary, err error) {
	for _, history := range run.Series {
		var horizons []scores.Horizon
		var inference inferencer.Detail
		if err := errors.Join(
			json.Unmarshal(statuses[run.Topic(bus.Calibrated, history.Series).Key()].Detail, &horizons),
			json.Unmarshal(statuses[run.Topic(bus.Forecasts, history.Series).Key()].Detail, &inference),
		); err != nil {
			return summary, fmt.Errorf("run %s has no forecasts of %s yet: %w", run.Name, history.Series, err)
		}
		summary.Calibration, summary.Device = append(summary.Calibration, horizons...), inference.Device
		if inference.Checkpoint != "" {
			summary.Checkpoint = &checkpoint.Manifest{ID: inference.Checkpoint}
		}
	}
	return summary, nil
}

// lastCheckpoint loads the one that a summary names, if any, and fills in its manifest.
func (sys system) lastCheckpoint(ctx context.Context, summary *report.Summary) (c *checkpoint.Checkpoint, err error) {
	if summary.Checkpoint != nil {
		if c, err = checkpoint.Load(ctx, sys.store, checkpoint.Folder(summary.Checkpoint.ID)); err == nil {
			summary.Checkpoint = &c.Manifest
		}
	}
	return c, err
}
