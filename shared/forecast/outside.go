package forecast

// The names of the models whose forecasts come from outside.
const (
	FromFile   = "file"
	FromPlugin = "plugin"
)

var outsideModels map[string]Model

// Troubled is a Forecaster that may pass a live run's bars on without forecasts, and can say why it last did.
type Troubled interface{ Trouble() string }
