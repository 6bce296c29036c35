package settings

// Calibration is how forecasts are corrected.
type Calibration struct {
	Calibrate       bool `json:"calibrate" default:"true" published:"false" help:"correct forecasts by how earlier ones turned out"`
	ConformalWindow int  `json:"conformal_window" default:"2000" range:"100 100000" help:"outcomes that the bands are taken from"`
}
