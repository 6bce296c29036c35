package trading

// Acted is the kind of entry that records an agent's action at a bar's close. It changes nothing in the account.
const Acted EntryKind = "action"

// ActionValues are an agent's size, target and stop for the long side, then for the short side, each from 0 to 1.
type ActionValues = [6]float32

// An Action is what an agent chose, and the position that this asks for.
type Action struct {
	Values ActionValues
	// Aim has no lots where the agent is flat.
	Aim Order
}

// Unproven is the Reason of a refusal where an agent is kept flat, since it did not beat that on validation.
const Unproven = "unproven_agent"
