package forecast

import (
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/wire"
)

// FeatureSchema is the columns of the features of a run with some settings.
func FeatureSchema(s settings.Run) wire.Schema[market.Features] {
	return wire.Features(Describe(s.Model, 0))
}
