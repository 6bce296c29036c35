package plugin

import (
	"fmt"
	"math"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/store"
)

func TestTapesComeBackFromASnapshot(t *testing.T) {
	bar := market.Bar{Time: -86400, Open: 1.1, High: 1.3, Low: 1, Close: 1.2, Volume: math.NaN(), Spread: 7}
	tapes := []Tape{{}, {Rows: []Row{{Bar: bar, Mean: math.NaN()}, {Bar: bar, Mean: 1e-9, Variance: 2}}, First: 3096}}
	restored := Must(store.Unseal[[]Tape]("the tapes", Must(store.Seal(&tapes))(t)))(t)
	Equal(t, fmt.Sprint(restored), fmt.Sprint(tapes))
}
