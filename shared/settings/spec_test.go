package settings_test

import (
	"encoding/json"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/settings"
)

func TestASpecIsStoredNestedAndOpensInEitherForm(t *testing.T) {
	want := settings.Spec{Run: settings.Defaults[settings.Run]()}
	want.Name = "ginar"
	want.Horizons = []int{1, 7, 15}
	nested := Must(json.Marshal(want))(t)
	Contains(t, string(nested), `"version":2`, `"model":{"model":"ginar"`, `"gate":{"min_z":0.2`)

	for _, stored := range [][]byte{nested, Must(json.Marshal(want.Run))(t)} {
		var got settings.Spec
		Check(t, json.Unmarshal(stored, &got))
		Equal(t, got, want)
	}
}

func TestASpecFromALaterReleaseIsRefused(t *testing.T) {
	Fails(t, json.Unmarshal([]byte(`{"version": 3}`), new(settings.Spec)), "version 3")
	Fails(t, json.Unmarshal([]byte(`{"version": 2, "gate": {"min_y": 1}}`), new(settings.Spec)), "min_y")
}
