package plan

import "slices"

// simplifyAxes drops axes of length one, gives a product its roles, and merges neighbouring axes
// that every operand walks as one.
func (s *Stage) simplifyAxes() {
	for axis := len(s.Axes) - 1; axis >= 0; axis-- {
		if s.Axes[axis].Size == 1 {
			s.dropAxis(axis)
		}
	}
	if s.IsProduct() {
		s.orientProduct()
	}
	for axis := len(s.Axes) - 2; axis >= 0; axis-- {
		next := &s.Axes[axis+1]
		apart := slices.ContainsFunc(s.Operands, func(o Operand) bool {
			return o.Strides[axis] != o.Strides[axis+1]*next.Size
		})
		if !apart && next.Role == s.Axes[axis].Role {
			next.Size *= s.Axes[axis].Size
			s.dropAxis(axis)
		}
	}
	s.keepOne(Column, func(a, b int) int { return a - b })
	s.keepOne(Row, func(a, b int) int { return s.Axes[a].Size - s.Axes[b].Size })
}

func (s *Stage) dropAxis(axis int) {
	s.Axes = slices.Delete(s.Axes, axis, axis+1)
	for i := range s.Operands {
		s.Operands[i].Strides = slices.Delete(s.Operands[i].Strides, axis, axis+1)
	}
}

// orientProduct orders the two factors so that the result's last axis is a Column if it can be.
func (s *Stage) orientProduct() {
	outer := s.AxesOf(Outer)
	if len(outer) > 0 && s.Operands[1].Strides[outer[len(outer)-1]] == 0 {
		s.Operands[0], s.Operands[1] = s.Operands[1], s.Operands[0]
	}
	for _, axis := range outer {
		if s.Operands[0].Strides[axis] == 0 {
			s.Axes[axis].Role = Column
		} else if s.Operands[1].Strides[axis] == 0 {
			s.Axes[axis].Role = Row
		}
	}
}

// keepOne leaves a role to the greatest of its axes and makes the others Outer.
func (s *Stage) keepOne(role Role, compare func(a, b int) int) {
	axes := s.AxesOf(role)
	for _, axis := range axes {
		if axis != slices.MaxFunc(axes, compare) {
			s.Axes[axis].Role = Outer
		}
	}
}
