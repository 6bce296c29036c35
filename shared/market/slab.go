package market

// slabValues is about how many values a Slab allocates at a time. It is small, since a process may have a Slab for
// each of thousands of series.
const slabValues = 256

// A Slab hands out short slices with one allocation for many. It never takes them back, so a row may keep one for as
// long as it likes. The zero value is ready to use.
type Slab[T any] struct{ free []T }

// Take gives some zero values.
func (s *Slab[T]) Take(count int) []T {
	if len(s.free) < count {
		s.free = make([]T, count*max(slabValues/count, 1))
	}
	taken := s.free[:count:count]
	s.free = s.free[count:]
	return taken
}
