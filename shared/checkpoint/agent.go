package checkpoint

import (
	"fmt"

	"github.com/barcast/barcast/shared/settings"
)

// BeatsFlat reports whether the agent has beaten staying flat on validation. One of format 1 has only its best score.
func (a *Agent) BeatsFlat() bool {
	if a.Proof == nil {
		return a.Best.Validation < 0
	}
	return a.Proof.Beaten
}

// DescribeProof says how the agent did on validation.
func (a *Agent) DescribeProof() string {
	if a.Proof != nil && a.Proof.Bars == 0 {
		return "could only be validated on bars that its encoder was fitted to (move --train-until later)"
	}
	verdict := "did not beat staying flat on validation"
	if a.BeatsFlat() {
		verdict = "beat staying flat on validation"
	}
	if a.Proof == nil {
		return verdict
	}
	return fmt.Sprintf("%s (its mean reward over %d bars was %.1f standard errors, and %.1f are needed)",
		verdict, a.Proof.Bars, a.Proof.Errors, NeededErrors)
}

// AgentLearntUntil is the end of the bars that the checkpoint's agent has been fitted to. The online stage fits it to
// the validation span too.
func (m Manifest) AgentLearntUntil() settings.Time {
	until := m.ValidFrom
	if m.Agent.Online != nil {
		until = m.SeenUntil
	}
	if m.Agent.Proof != nil {
		until = max(until, m.Agent.Proof.LearntUntil)
	}
	return until
}
