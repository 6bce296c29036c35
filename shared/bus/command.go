package bus

import (
	"context"
	"fmt"
	"regexp"
)

// The actions of a Command.
const (
	Halt     = "halt"
	CloseAll = "close_all"
	Resume   = "resume"
)

// Command is an operator's latest to a run's account. Serial rises with each.
type Command struct {
	Serial int64  `json:"serial"`
	Action string `json:"action"`
}

var accountID = regexp.MustCompile(`^[A-Za-z0-9-]{1,64}$`)

// Hold gives a run its broker account, unless another that has not been cancelled has it.
func (b *Bus) Hold(ctx context.Context, run Run) error {
	account := run.Settings.OANDAAccount
	if !accountID.MatchString(account) {
		return fmt.Errorf("%q is not the id of an account", account)
	}
	holder, revision, err := b.Holders.Get(ctx, account)
	if err != nil || holder == run.Name {
		return err
	}
	if revision != 0 {
		if other, found, err := b.Runs.Get(ctx, holder); err != nil {
			return err
		} else if found != 0 && !other.Cancelled && other.Settings.OANDAAccount == account {
			return fmt.Errorf("run %s holds the account %s: cancel that first", holder, account)
		}
	}
	return b.Holders.Replace(ctx, account, revision, run.Name)
}
