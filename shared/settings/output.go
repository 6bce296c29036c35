package settings

// Output is where a run's results go.
type Output struct {
	Out       string   `json:"out" help:"directory for the results"`
	Force     bool     `json:"force" help:"replace the run that the folder already holds"`
	Seeds     int      `json:"seeds" default:"1" range:"1 100" help:"run a network with this many seeds, from seed on, each into its own folder, and report the spread"`
	Trials    int      `json:"trials" default:"1" range:"1 1e6" help:"how many models or settings you have tried on these bars, which the verdict allows for, as it does for seeds"`
	Quantiles []string `json:"quantiles" help:"levels, such as 0.01,0.99, at which forecasts.csv gives the quantile of the log return, and forecast the price"`
	WriteBars bool     `json:"write_bars" help:"also write a network's forecasts of the coming bars, to coming_bars.csv"`
}
