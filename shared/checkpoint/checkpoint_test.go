package checkpoint

import (
	"bytes"
	"math"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/store"
)

func sample(t *testing.T) *Checkpoint {
	spec := Must(network.Named("ginar-tiny", nil, nil))(t)
	layout := plan.Compile(spec.Inference(false), plan.Options{}).Weights
	return &Checkpoint{Manifest{Model: "ginar-tiny", Network: spec}, layout.Unpack(layout.Initial(1))}
}

func saved(t *testing.T, c *Checkpoint) store.Store {
	s := store.Directory(t.TempDir())
	Check(t, c.Seal())
	Check(t, c.Save(t.Context(), s, Folder("x")))
	return s
}

func TestACheckpointComesBackWhole(t *testing.T) {
	c := sample(t)
	s := saved(t, c)
	Equal(t, Must(Load(t.Context(), s, Folder("x")))(t), c)
	Check(t, s.Put(t.Context(), Folder("unfinished")+"/"+WeightsName, nil))
	Equal(t, Must(List(t.Context(), s))(t), []string{"x"})
}

func TestDamagedFilesAreRefused(t *testing.T) {
	for _, c := range []struct{ file, old, new, message string }{
		{WeightsName, "F32", "F16", "corrupt"},
		{ManifestName, `"seen_until": ""`, `"seen_until": "2020-01-01"`, "has been changed"},
		{ManifestName, `"format": 2`, `"format": 3`, "has format 3"},
		{ManifestName, `{`, ``, "invalid character"},
	} {
		s := saved(t, sample(t))
		key := Folder("x") + "/" + c.file
		Check(t, s.Put(t.Context(), key,
			bytes.Replace(Must(s.Get(t.Context(), key))(t), []byte(c.old), []byte(c.new), 1)))
		_, err := Load(t.Context(), s, Folder("x"))
		Fails(t, err, c.message)
	}
}

func TestWeightsThatDoNotFitTheNetworkAreRefused(t *testing.T) {
	for _, change := range []func(*Checkpoint){
		func(c *Checkpoint) { c.Network.Sizes["width"]++ },
		func(c *Checkpoint) { delete(c.Weights, "returns.bias") },
		func(c *Checkpoint) { c.Weights["returns.bias"].Values[0] = float32(math.NaN()) },
	} {
		c := sample(t)
		change(c)
		_, err := Load(t.Context(), saved(t, c), Folder("x"))
		Fails(t, err, "missing, misshapen or not finite")
	}
}
