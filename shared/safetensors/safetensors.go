// Package safetensors reads and writes float32 tensors in the safetensors format.
package safetensors

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/barcast/barcast/kernels/plan"
)

type entry struct {
	Type    string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
}

// Encode gives the same bytes for the same tensors.
func Encode(tensors map[string]plan.Array) ([]byte, error) {
	entries, names, size := map[string]entry{}, slices.Sorted(maps.Keys(tensors)), 0
	for _, name := range names {
		end := size + 4*len(tensors[name].Values)
		entries[name], size = entry{"F32", append([]int{}, tensors[name].Shape...), [2]int{size, end}}, end
	}
	header, err := json.Marshal(entries)
	header = append(header, strings.Repeat(" ", -len(header)&7)...)
	data := append(binary.LittleEndian.AppendUint64(make([]byte, 0, 8+len(header)+size), uint64(len(header))), header...)
	for _, name := range names {
		for _, value := range tensors[name].Values {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(value))
		}
	}
	return data, err
}

// Decode checks every length and offset before it uses one.
func Decode(data []byte) (map[string]plan.Array, error) {
	if len(data) < 8 || binary.LittleEndian.Uint64(data) > uint64(len(data)-8) {
		return nil, errors.New("safetensors: the header is cut off")
	}
	end := 8 + binary.LittleEndian.Uint64(data)
	var entries map[string]entry
	if err := json.Unmarshal(data[8:end], &entries); err != nil {
		return nil, fmt.Errorf("safetensors: %w", err)
	}
	delete(entries, "__metadata__")
	body, claimed, tensors := data[end:], 0, map[string]plan.Array{}
	for name, e := range entries {
		from, to, size := e.Offsets[0], e.Offsets[1], 4.0
		for _, n := range e.Shape {
			size *= float64(max(n, 0))
		}
		if claimed += to - from; e.Type != "F32" || from < 0 || to < from || to > len(body) || claimed > len(body) || size != float64(to-from) {
			return nil, fmt.Errorf("safetensors: %q is not a float32 tensor inside the file", name)
		}
		values := make([]float32, (to-from)/4)
		for i := range values {
			values[i] = math.Float32frombits(binary.LittleEndian.Uint32(body[from+4*i:]))
		}
		tensors[name] = plan.Array{Shape: e.Shape, Values: values}
	}
	return tensors, nil
}
