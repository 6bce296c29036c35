// Package policies is the table of the policies that --policy can name.
package policies

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/policy"
	"github.com/barcast/barcast/shared/policy/actor"
	"github.com/barcast/barcast/shared/policy/gate"
	"github.com/barcast/barcast/shared/policy/positions"
)

// The default policy, and those that --positions and --plugin choose.
const (
	Default    = "gate"
	FromFile   = "positions"
	FromPlugin = "plugin"
)

// Table has every policy, by name. The row that has no New is for a run that only forecasts.
var Table = map[string]policy.Kind{
	Default:    gate.Kind,
	FromFile:   positions.FromFile,
	FromPlugin: positions.FromPlugin,
	"agent":    actor.Kind,
	"none":     {},
}

// Find gives a policy's row.
func Find(name string) (policy.Kind, error) {
	kind, found := Table[name]
	if !found {
		names := strings.Join(slices.Sorted(maps.Keys(Table)), ", ")
		return kind, fmt.Errorf("there is no policy %q: --policy must be one of %s", name, names)
	}
	return kind, nil
}

// NeedsAgent reports whether a policy trades by a checkpoint's agent.
func NeedsAgent(name string) bool { return Table[name].NeedsAgent }
