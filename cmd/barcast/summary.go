package main

import (
	"context"
	"encoding/json"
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
		calibrator := statuses[run.Topic(bus.Calibrated, history.Series).Key()].Detail
		forecaster := statuses[run.Topic(bus.Forecasts, history.Series).Key()].Detail
		if len(calibrator) == 0 || len(forecaster) == 0 {
			return summary, fmt.Errorf("run %s has no forecasts of %s yet", run.Name, history.Series)
		}
		var horizons []scores.Horizon
		if err := json.Unmarshal(calibrator, &horizons); err != nil {
			return summary, err
		}
		var inference inferencer.Detail
		if err := json.Unmarshal(forecaster, &inference); err != nil {
			return summary, err
		}
		summary.Calibration = append(summary.Calibration, horizons...)
		summary.Device = inference.Device
		if inference.Checkpoint != "" {
			summary.Checkpoint = &checkpoint.Manifest{ID: inference.Checkpoint}
		}
	}
	return summary, nil
}

// lastCheckpoint loads the one that a summary names, and fills in its manifest. It is nil if the summary names none.
func (sys system) lastCheckpoint(ctx context.Context, summary *report.Summary) (*checkpoint.Checkpoint, error) {
	if summary.Checkpoint == nil {
		return nil, nil
	}
	c, err := checkpoint.Load(ctx, sys.store, checkpoint.Folder(summary.Checkpoint.ID))
	if err != nil {
		return nil, err
	}
	summary.Checkpoint = &c.Manifest
	return c, nil
}
