package bus

// Sweeping is the work of a sweep. Its status counts the trials that have ended.
const Sweeping Kind = "sweep"

// Sweep is what the table of runs says of a sweep. Its trials are listed in the store.
type Sweep struct {
	// Plan is the id of that list.
	Plan   string `json:"plan"`
	Trials int    `json:"trials"`
	// Jobs is the most trainings that are queued at once, or 0 for the default.
	Jobs int `json:"jobs,omitempty"`
}
