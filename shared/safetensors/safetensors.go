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
	names := slices.Sorted(maps.Keys(tensors))
	entries := map[string]entry{}
	size := 0
	for _, name := range names {
		end := size + 4*len(tensors[name].Values)
		shape := append([]int{}, tensors[name].Shape...) // A scalar's must be an empty list, and not null.
		entries[name] = entry{Type: "F32", Shape: shape, Offsets: [2]int{size, end}}
		size = end
	}
	header, err := json.Marshal(entries)
	if err != nil {
		return nil, err
	}
	header = append(header, strings.Repeat(" ", -len(header)&7)...) // The values start on a multiple of 8.
	data := make([]byte, 0, 8+len(header)+size)
	data = binary.LittleEndian.AppendUint64(data, uint64(len(header)))
	data = append(data, header...)
	for _, name := range names {
		for _, value := range tensors[name].Values {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(value))
		}
	}
	return data, nil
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
	body := data[end:]
	tensors := map[string]plan.Array{}
	// Tensors that overlapped could make a small file take any amount of memory, so their sizes are added up.
	total := 0
	for name, e := range entries {
		from, to := e.Offsets[0], e.Offsets[1]
		total += to - from
		if !e.fits(len(body)) || total > len(body) {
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

// fits reports whether an entry is of float32 values that have its shape, and lie in a body of some length.
func (e entry) fits(body int) bool {
	bytes := 4.0 // A float cannot overflow into a plausible size.
	for _, n := range e.Shape {
		bytes *= float64(max(n, 0))
	}
	from, to := e.Offsets[0], e.Offsets[1]
	return e.Type == "F32" && 0 <= from && from <= to && to <= body && bytes == float64(to-from)
}
