package plan

// Between the samples' own stages and the products of BatchRows, all samples wait for each other, and a device starts
// another launch. So the stages go in "phases", of one kind and the other in turn, and a phase takes all that it can.

// A position is a phase, and a wave within it. The samples' own stages have the even phases.
type position struct{ phase, wave int }

func (a position) before(b position) bool {
	return a.phase < b.phase || a.phase == b.phase && a.wave < b.wave
}

// alternate gives each stage the earliest wave in the earliest phase that it can have.
func (p *Plan) alternate() {
	ready := map[*buffer]position{}
	positions := make([]position, len(p.Stages))
	var lengths []int
	for i, stage := range p.Stages {
		if stage.Batching == BatchDepth {
			continue
		}
		at := stage.earliestPosition(ready)
		next := position{at.phase, at.wave + 1}
		for operand, o := range stage.Operands {
			if stage.Writes(operand) && ready[o.buffer].before(next) {
				ready[o.buffer] = next
			}
		}
		for len(lengths) <= at.phase {
			lengths = append(lengths, 0)
		}
		lengths[at.phase] = max(lengths[at.phase], next.wave)
		positions[i] = at
	}
	for i, stage := range p.Stages {
		stage.Wave = positions[i].wave
		for _, length := range lengths[:positions[i].phase] {
			stage.Wave += length
		}
	}
}

// earliestPosition is the first of the stage's kind at which all that it reads is ready.
func (s *Stage) earliestPosition(ready map[*buffer]position) (at position) {
	for operand, o := range s.Operands {
		if !s.Writes(operand) && at.before(ready[o.buffer]) {
			at = ready[o.buffer]
		}
	}
	if (at.phase%2 == 1) != (s.Batching == BatchRows) {
		return position{phase: at.phase + 1}
	}
	return at
}
