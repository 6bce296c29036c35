package settings

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// Spec is a run's settings once a client has resolved them: every default that depends on the model or on the bars is
// filled in. Services only read it. It is stored with a version, and with each group of settings under its own name.
type Spec struct{ Run }

// specVersion is that of the stored form. Format 1 had no version, and had every setting at the top level.
const specVersion = 2

// groups is Run with a key for each group. The conversions between the two keep their fields in step.
type groups struct {
	Preset      string `json:"preset"`
	Policy      string `json:"policy"`
	Span        `json:"span"`
	Model       `json:"model"`
	Extra       `json:"extra"`
	External    `json:"external"`
	Training    `json:"training"`
	Agent       `json:"agent"`
	Retraining  `json:"retraining"`
	GP          `json:"gp"`
	Calibration `json:"calibration"`
	Gate        `json:"gate"`
	Limits      `json:"limits"`
	Account     `json:"account"`
	Live        `json:"live"`
	Flow        `json:"flow"`
}

type storedSpec struct {
	Version int `json:"version"`
	groups
}

// MarshalJSON writes the present version.
func (s Spec) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedSpec{Version: specVersion, groups: groups(s.Run)})
}

// UnmarshalJSON reads any version up to the present. It refuses a setting that it does not know, since to run without
// that one would give other results.
func (s *Spec) UnmarshalJSON(data []byte) error {
	var header struct{ Version int }
	if err := json.Unmarshal(data, &header); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	switch header.Version {
	case 0:
		return decoder.Decode(&s.Run)
	case specVersion:
		var stored storedSpec
		err := decoder.Decode(&stored)
		s.Run = Run(stored.groups)
		return err
	default:
		return fmt.Errorf("the run's settings have version %d, and this barcast reads up to %d", header.Version,
			specVersion)
	}
}
