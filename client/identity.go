package client

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/barcast/barcast/services/ingest/barfile"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// identity is all that decides the results in an --out folder.
type identity struct {
	Format   int              `json:"format"`
	Bars     []string         `json:"bars"`
	Settings identitySettings `json:"settings"`
	// Counts has the number of bars in each series, and Grown says that the run goes on from a shorter one.
	Counts []int `json:"counts"`
	Grown  bool  `json:"grown,omitempty"`
	// hasPlugin says that the rest is not quite all, since a plug-in may load files that its command does not name.
	hasPlugin bool
}

type identitySettings struct {
	settings.Run
	settings.Compute
	WriteBars bool     `json:"write_bars"`
	Quantiles []string `json:"quantiles,omitempty"`
	// Trials counts the seeds too.
	Trials int `json:"trials"`
	// Sweep describes the search, in the folder of one.
	Sweep string `json:"sweep,omitempty"`
}

// storedIdentity is an identity as some release stored it, with just the settings that it had.
type storedIdentity struct {
	Format   int           `json:"format"`
	Bars     []string      `json:"bars"`
	Settings settingValues `json:"settings"`
	Counts   []int         `json:"counts"`
	Grown    bool          `json:"grown"`
}

// settingValues holds each setting's JSON by its name.
type settingValues map[string]json.RawMessage

func (s identitySettings) values() (values settingValues, err error) {
	data, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, &values)
	return values, err
}

// text gives a setting's JSON on one line.
func (v settingValues) text(name string) string {
	data, err := json.Marshal(v[name])
	if err != nil || v[name] == nil {
		return "not set"
	}
	return string(data)
}

func identify(set *barfile.Set, r spec, s RunOptions) identity {
	id := identity{
		Format: store.Format,
		Settings: identitySettings{
			Run:       r.Run,
			Compute:   s.Compute,
			WriteBars: s.WriteBars,
			Quantiles: s.Quantiles,
			Trials:    s.Trials * s.Seeds,
		},
	}
	id.hasPlugin = r.Plugin != ""
	id.Settings.Extra = r.identifyOutside(set)
	for _, series := range set.Series {
		id.Bars = append(id.Bars, describeBars(series, series.SHA256))
		id.Counts = append(id.Counts, series.Bars)
	}
	return id
}

func describeBars(series *barfile.Series, digest string) string {
	return fmt.Sprint(series.Series, " ", series.Zone, " ", digest)
}

// otherSettings names a setting in which a run differs from an earlier one, or is empty. A setting that the earlier
// release lacked makes no difference while it is left at its default.
func (id identity) otherSettings(earlier storedIdentity) (string, error) {
	values, err := id.Settings.values()
	if err != nil {
		return "", err
	}
	defaults, err := identitySettings{Run: settings.Defaults[settings.Run]()}.values()
	if err != nil {
		return "", err
	}
	// The model and the preset come first, since many other differences follow from them.
	names := slices.Concat(
		[]string{"model", "preset"}, slices.Sorted(maps.Keys(values)), slices.Sorted(maps.Keys(earlier.Settings)),
	)
	for _, name := range names {
		is := values.text(name)
		was := earlier.Settings.text(name)
		isNew := earlier.Format < store.Format && earlier.Settings[name] == nil
		switch {
		case is == was || isNew && is == defaults.text(name):
		case name == "sources":
			return "another calendar, or other outside inputs", nil
		case isNew:
			return fmt.Sprintf("other settings (it is from a release that had no %s)", name), nil
		default:
			return fmt.Sprintf("other settings (%s is %s there, not %s)", name, was, is), nil
		}
	}
	return "", nil
}
