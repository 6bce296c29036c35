// Package fault tells errors that will recur from those worth another try, and turns panics into errors.
package fault

import "errors"

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }

// Permanent marks an error as one that trying again cannot mend. It passes nil through.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{err}
}

// IsPermanent reports whether an error, or one that it wraps, was marked by Permanent.
func IsPermanent(err error) bool { return errors.As(err, &permanent{}) }
