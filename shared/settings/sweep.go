package settings

// Sweep is how a sweep chooses its trials and its winner.
type Sweep struct {
	Random      int    `json:"random" range:"0 100000" help:"try this many draws from the grid, made from the seed (default: all of the grid)"`
	SelectUntil Time   `json:"select_until" help:"UTC time before which the winner is chosen and after which it is judged (default: two thirds through the bars that are traded)"`
	Rank        string `json:"rank" default:"auto" oneof:"auto sharpe profit score" help:"what the winner is best at; auto takes the forecast score where only the forecaster is swept, and otherwise the Sharpe ratio"`
	Jobs        int    `json:"jobs" range:"0 1024" help:"most forecasters that a sweep trains or replays at once; 1 takes them in turn (default: 128)"`
}
