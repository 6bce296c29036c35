package forecast

import (
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/wire"
)

// FeatureSchema is the columns of the features of a run with some settings.
func FeatureSchema(s settings.Run) wire.Schema[market.Features] {
	schema := wire.Features(Describe(s.Model, 0))
	if width := len(s.Channels()); width > 0 {
		schema = append(schema, wire.List("extra", width, func(row *market.Features) *[]float32 { return &row.Extra }))
	}
	return schema
}
