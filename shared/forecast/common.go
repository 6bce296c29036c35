package forecast

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"

	"github.com/barcast/barcast/kernels/memory"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

const defaultHorizon = 3

// noSizes is Model.Resolve for a model that takes any horizons and no sizes.
func noSizes(s *settings.Model) error {
	if len(s.Horizons) == 0 {
		s.Horizons = []int{defaultHorizon}
	}
	if len(s.Size) > 0 {
		return fmt.Errorf("%s takes no sizes", s.Name)
	}
	return nil
}

// featuresWarmUp is Model.WarmUp for a model that needs no more bars than its features do.
func featuresWarmUp(settings.Run) int { return market.WarmUp }

// save encodes the exported fields of a state. They are stored by name, so a name must never change.
func save[State any](state *State) ([]byte, error) {
	var buffer bytes.Buffer
	err := gob.NewEncoder(&buffer).Encode(state)
	return buffer.Bytes(), err
}

// restore reads what save gave. If nothing was saved, it leaves the state as it is.
func restore[State any](saved []byte, state *State) error {
	if saved == nil {
		return nil
	}
	return fault.Permanent(gob.NewDecoder(bytes.NewReader(saved)).Decode(state))
}

// explainShortage adds the way out to a shortage of memory. One that other work causes is worth another try.
func explainShortage(err error, advice string) error {
	shortage, found := errors.AsType[*memory.Shortage](err)
	if !found {
		return err
	}
	if shortage.Passing {
		return fmt.Errorf("forecasting refused: %w; run fewer series or jobs in this process", err)
	}
	return fault.Permanent(fmt.Errorf("forecasting refused: %w; %s", err, advice))
}
