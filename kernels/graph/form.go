package graph

import (
	"encoding/binary"
	"math"
)

// AppendForm appends a description of the computation, which differs between any two graphs that would compile
// differently. It leaves out the values of tables and how parameters start, since those are data.
func (g *Graph) AppendForm(form []byte) []byte {
	form = appendNumbers(form, g.RowWidth, len(g.Nodes))
	for _, t := range g.Nodes {
		form = appendNumbers(form, int(t.Op), t.Offset, t.Start, int(math.Float32bits(t.Value)))
		form = appendNumbers(form, t.Shape...)
		form = appendNumbers(form, t.Strides...)
		form = appendNumbers(form, t.Axes...)
		form = AppendIDs(form, t.Inputs...)
		form = AppendIDs(form, t.Base, t.Next, t.Newest, t.through, t.givenBy)
		for _, text := range [...]string{t.Name, t.Labels[0], t.Labels[1], t.Labels[2]} {
			form = append(appendNumbers(form, len(text)), text...)
		}
		learns := byte(0)
		if t.learns {
			learns = 1
		}
		form = append(form, learns)
	}
	return form
}

// AppendIDs appends the count of some tensors and their IDs, with -1 for nil.
func AppendIDs(form []byte, tensors ...*Tensor) []byte {
	form = binary.AppendVarint(form, int64(len(tensors)))
	for _, t := range tensors {
		id := -1
		if t != nil {
			id = t.ID
		}
		form = binary.AppendVarint(form, int64(id))
	}
	return form
}

func appendNumbers(form []byte, numbers ...int) []byte {
	form = binary.AppendVarint(form, int64(len(numbers)))
	for _, number := range numbers {
		form = binary.AppendVarint(form, int64(number))
	}
	return form
}
