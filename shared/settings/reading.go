package settings

import (
	"github.com/barcast/barcast/shared/market"
)

// Reading is how files are read.
type Reading struct {
	Symbol    string           `json:"symbol" help:"symbol of the bars, or the one to take from a file of several (default: from the file or its name)"`
	Timeframe market.Timeframe `json:"timeframe" help:"length of a bar, such as M5, H1 or MN1; finer bars are merged (default: from the bars, and M1 for ticks)"`
	Timezone  string           `json:"timezone" help:"clock of the file's times: an IANA name, or mt5 for New York plus 7 hours (default: as the file states)"`
	Relabel   bool             `json:"relabel" help:"apply --timezone even where the file states a zone; mt5 always overrides a label of UTC"`
	DateOrder string           `json:"date_order" default:"auto" oneof:"auto dmy mdy" help:"how to read 01/02/2024"`
	Decimal   string           `json:"decimal" default:"auto" oneof:"auto point comma" help:"the decimal mark"`

	Adjust string             `json:"adjust" default:"auto" oneof:"auto none" help:"whether to adjust prices by the file's adjusted close or column of splits"`
	Jumps  string             `json:"jumps" default:"stop" oneof:"stop split real" help:"how to take a jump that looks like a split (real also keeps bad prints)"`
	Splits map[string]float64 `json:"splits" range:"0.000001 1000000" help:"new shares for each old one by date, such as 2020-08-31=4; 1 marks a real move"`
}
