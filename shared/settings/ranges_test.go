package settings

import (
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
)

func TestAListOfIntegersTakesRanges(t *testing.T) {
	var model Model
	horizons := byKey(Fields(&model))["horizons"]
	Check(t, horizons.Set("1..3,6,11..12"))
	Equal(t, model.Horizons, []int{1, 2, 3, 6, 11, 12})
	Fails(t, horizons.Set("3..1"), "not a rising range")
	Fails(t, horizons.Set("0..4"), "outside 1 to")
	Fails(t, horizons.Set("1..x"), "not a valid integer")
}
