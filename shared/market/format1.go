package market

// CalibratedFormat1 is a Calibrated as a snapshot of format 1 holds it, with arrays for three horizons. Gob cannot
// read an array into a slice.
type CalibratedFormat1 struct {
	Forecast struct {
		Context     Context
		Made, RunIn bool
		Raw         [3]Moments
		Fit         Fit
		Checkpoint  string
		Bars        []float32
		Earlier     []float64
		Latent      []float32
	}
	Horizons [3]Distribution
}

// Upgrade gives the same row for a run that has some horizons.
func (c *CalibratedFormat1) Upgrade(horizons int) Calibrated {
	f := &c.Forecast
	return Calibrated{
		Forecast: Forecast{
			Context:    f.Context,
			Made:       f.Made,
			RunIn:      f.RunIn,
			Raw:        f.Raw[:horizons],
			Fit:        f.Fit,
			Checkpoint: f.Checkpoint,
			Bars:       f.Bars,
			Earlier:    f.Earlier,
			Latent:     f.Latent,
		},
		Horizons: c.Horizons[:horizons],
	}
}
