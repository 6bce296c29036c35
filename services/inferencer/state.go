package inferencer

import (
	"bytes"
	"encoding/gob"
)

// state is what a snapshot holds of a series.
type state struct {
	// Bars counts the rows so far.
	Bars int64
	// Saved is what the forecaster's Save gave.
	Saved []byte

	// In place of Saved, a snapshot of format 1 has the fields of the GP's state or of a network's. The GP's has no
	// Bars, which it does not use.
	Logs   []float64
	Extras [][3]float64
	Table  []float32
	Past   []struct {
		Time       int64
		Volatility float64
	}
	Checkpoint string
	Warm       bool
	Memory     []float32
}

// saved is the forecaster's own state. Both models of format 1 save theirs in gob, which matches fields by name and
// ignores the others, so each of them can read the whole of an old snapshot's state.
func (s *state) saved() ([]byte, error) {
	if s.Logs == nil && s.Checkpoint == "" {
		return s.Saved, nil
	}
	var buffer bytes.Buffer
	err := gob.NewEncoder(&buffer).Encode(s)
	return buffer.Bytes(), err
}
