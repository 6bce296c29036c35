package join

// Align joins whole series, given the ascending closing times of each. It gives the times at which any bar closes, and
// for each bar the place of its own among those.
func Align(closes [][]int64) (times []int64, frames [][]int32) {
	order := NewOrder(len(closes))
	frames = make([][]int32, len(closes))
	holdNext := func(series int) {
		if next := len(frames[series]); next < len(closes[series]) {
			order.Hold(series, closes[series][next])
		}
	}
	for series := range closes {
		frames[series] = make([]int32, 0, len(closes[series]))
		holdNext(series)
	}
	for time, ready := order.Ready(); ready; time, ready = order.Ready() {
		for series, found := order.Release(time); found; series, found = order.Release(time) {
			frames[series] = append(frames[series], int32(len(times)))
			holdNext(series)
		}
		times = append(times, time)
	}
	return times, frames
}
