// Package brokers is the table of the brokers that --broker can name. The suite that each must pass drives a whole
// account, so it lies with the executor: TestBrokersConform.
package brokers

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/broker/metatrader"
	"github.com/barcast/barcast/shared/broker/oanda"
	"github.com/barcast/barcast/shared/broker/simulated"
	"github.com/barcast/barcast/shared/settings"
)

// Table has every broker, by name.
var Table = map[string]broker.Kind{
	settings.DefaultBroker: simulated.Kind,
	"metatrader":           metatrader.Kind,
	"oanda":                oanda.Kind,
}

// Find gives a broker's row.
func Find(name string) (broker.Kind, error) {
	kind, found := Table[name]
	if !found {
		names := strings.Join(slices.Sorted(maps.Keys(Table)), ", ")
		return kind, fmt.Errorf("there is no broker %q: --broker must be one of %s", name, names)
	}
	return kind, nil
}
