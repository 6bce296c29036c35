package settings

import (
	"cmp"
	"errors"
	"strings"
	"time"
)

// External is code and files from outside that take the place of a model or a policy. A client resolves each to a
// name, # and a hash of its content. So a run's settings never hold a command, and services open no file by them.
type External struct {
	Positions      string `json:"positions,omitempty" help:"file of positions to trade: time, position as a signed share of equity, and optionally symbol, stop and target"`
	PositionColumn string `json:"position_column,omitempty" help:"column of that file that holds the position (default: position)"`
	Forecasts      string `json:"forecasts,omitempty" help:"file of forecasts of the log return: time, mean, and optionally symbol, horizon, and variance or quantiles such as q_0.1"`
	PluginProcess
	FitSeconds float64 `json:"plugin_fit_timeout,omitempty" range:"0 1e7" help:"seconds after which a plug-in's fit counts as stalled (default: 3600)"`
}

// PluginProcess is which program a plug-in is, and how long it may take.
type PluginProcess struct {
	Plugin        string  `json:"plugin,omitempty" help:"command of your own forecaster or policy, such as 'python mine.py', or the name of one that is served"`
	AnswerSeconds float64 `json:"plugin_timeout,omitempty" range:"0 1e6" help:"seconds after which a plug-in that has not answered counts as stalled (default: 30)"`
}

const (
	defaultAnswerSeconds = 30
	defaultFitSeconds    = 3600
)

// AnswerTimeout bounds a call to a plug-in.
func (p PluginProcess) AnswerTimeout() time.Duration {
	return time.Duration(cmp.Or(p.AnswerSeconds, defaultAnswerSeconds) * float64(time.Second))
}

// StartTimeout bounds its start, in which it may load large libraries.
func (p PluginProcess) StartTimeout() time.Duration {
	return max(p.AnswerTimeout(), defaultAnswerSeconds*time.Second)
}

// FitTimeout bounds a fit.
func (e External) FitTimeout() time.Duration {
	return time.Duration(cmp.Or(e.FitSeconds, defaultFitSeconds) * float64(time.Second))
}

// HasOwnSignals reports whether a file or a plug-in decides the positions, so that they rest on no forecast.
func (r Run) HasOwnSignals() bool { return r.Positions != "" || r.Policy == "plugin" }

// hashLength is the number of hexadecimal digits in the hash of a resolved setting.
const hashLength = 16

// WithHash makes a resolved setting of a name and a hash in hexadecimal.
func WithHash(name, hash string) string { return name + "#" + hash[:hashLength] }

// SplitHash is the inverse of WithHash. A setting that has not been resolved has no hash.
func SplitHash(setting string) (name, hash string) {
	at := strings.LastIndexByte(setting, '#')
	hash = setting[at+1:]
	if at < 0 || len(hash) != hashLength || strings.Trim(hash, "0123456789abcdef") != "" {
		return setting, ""
	}
	return setting[:at], hash
}

// CheckExternal refuses settings of outside strategies and of sizing that contradict each other.
func (r Run) CheckExternal() error {
	switch {
	case r.PositionColumn != "" && r.Positions == "":
		return errors.New("--position-column needs --positions")
	case r.VolTarget > 0 && r.Lots > 0:
		return errors.New("--vol-target and --lots both set the size of a trade: give one, or --lots 0")
	}
	return nil
}
