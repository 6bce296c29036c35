package policy

import "github.com/barcast/barcast/shared/market"

// An Idler is a Policy that can tell from a row alone that it has no use for it. A sweep then spares a flat account
// that bar, so the policy must read nothing that the account remembers of earlier ones.
type Idler interface {
	Policy
	// Ignores reports whether Decide would order nothing at a row, in any account that has no position.
	Ignores(row *market.Calibrated) bool
}
