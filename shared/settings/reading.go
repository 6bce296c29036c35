package settings

import (
	"github.com/barcast/barcast/shared/market"
)

// Reading is how files are read.
type Reading struct {
	Symbol    string           `json:"symbol" help:"symbol of the bars (default: from the file's name)"`
	Timeframe market.Timeframe `json:"timeframe" help:"length of a bar, such as M5 or H1; finer bars are merged (default: from the bars, and M1 for ticks)"`
	Timezone  string           `json:"timezone" help:"clock of the file's times: an IANA name, or mt5 for New York plus 7 hours (default: as the file states)"`
	Relabel   bool             `json:"relabel" help:"apply --timezone even where the file states a zone; mt5 always overrides a label of UTC"`
	DateOrder string           `json:"date_order" default:"auto" oneof:"auto dmy mdy" help:"how to read 01/02/2024"`
	Decimal   string           `json:"decimal" default:"auto" oneof:"auto point comma" help:"the decimal mark"`
}
