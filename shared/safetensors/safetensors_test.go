package safetensors

import (
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/kernels/plan"
)

func FuzzDecode(f *testing.F) {
	tensors := map[string]plan.Array{
		"a": {Shape: []int{2, 1}, Values: []float32{1, -2}},
		"b": {Shape: []int{}, Values: []float32{3}},
	}
	data := Must(Encode(tensors))(f)
	Equal(f, Must(Decode(data))(f), tensors)
	for length := range data {
		_, err := Decode(data[:length])
		Fails(f, err, "safetensors")
	}
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		decoded, _ := Decode(data)
		values := 0
		for _, array := range decoded {
			values += len(array.Values)
		}
		AtMost(t, "the bytes decoded", 4*values, len(data))
	})
}
