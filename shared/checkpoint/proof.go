package checkpoint

import (
	"github.com/barcast/barcast/shared/settings"
)

// NeededErrors is how many standard errors above zero an agent's mean reward must lie. By luck a single agent gets that
// far once in a hundred times, which leaves room for the ten that the offline stage chooses among.
const NeededErrors = 2.33

// A Proof is how an agent's offline weights traded the validation span, after costs, beside a flat account.
type Proof struct {
	// Bars counts the closing times that were traded, and Errors is the mean reward in standard errors.
	Bars   int     `json:"bars"`
	Errors float64 `json:"standard_errors"`
	// Beaten says that staying flat was beaten.
	Beaten bool `json:"beaten"`
	// LearntUntil is the end of the bars that the agent's weights, or those that they came from, were fitted to.
	LearntUntil settings.Time `json:"learnt_until"`
}
