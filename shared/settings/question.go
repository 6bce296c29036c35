package settings

// Question is what the forecast command asks of a forecast.
type Question struct {
	Levels []string `json:"quantiles" default:"0.025,0.16,0.5,0.84,0.975" help:"levels at which to give the price"`
	Stakes
}

// Stakes are the prices and the position that a Question is about.
type Stakes struct {
	Touch      []string `json:"touch" help:"prices for which to give the chance of being reached by each horizon"`
	Position   float64  `json:"position" range:"-1e18 1e18" help:"value of a position, negative if short, for which to give the value at risk and expected shortfall"`
	Confidence float64  `json:"confidence" default:"0.99" range:"0.5 0.9999" help:"confidence of that value at risk"`
}
