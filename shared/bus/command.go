package bus

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/barcast/barcast/shared/retry"
)

// The actions of a Command.
const (
	Halt     = "halt"
	CloseAll = "close_all"
	Resume   = "resume"
)

// mostCommands is how many of a run's commands are kept, so that its log always fits in one message.
const mostCommands = 10_000

// Command is an operator's command to a run's account. The table of commands holds each run's latest, and that
// carries the ones before it. So the value is a log, and an executor that was down misses nothing.
type Command struct {
	// Serial rises with each command to the run.
	Serial int64  `json:"serial"`
	Action string `json:"action"`
	// Earlier lists the commands before this one, oldest first.
	Earlier []Command `json:"earlier,omitempty"`
}

// Since lists the commands of the log that come after a serial, oldest first.
func (c Command) Since(serial int64) []Command {
	if c.Serial <= serial {
		return nil
	}
	var commands []Command
	for _, earlier := range c.Earlier {
		if earlier.Serial > serial {
			commands = append(commands, earlier)
		}
	}
	return append(commands, Command{Serial: c.Serial, Action: c.Action})
}

// Then is the log with one more command at its end.
func (c Command) Then(action string) Command {
	earlier := c.Since(0)
	earlier = slices.Delete(earlier, 0, max(len(earlier)-mostCommands, 0))
	return Command{Serial: c.Serial + 1, Action: action, Earlier: earlier}
}

// AppendCommand adds a command to a run's log, and returns its serial.
func (b *Bus) AppendCommand(ctx context.Context, run, action string) (int64, error) {
	return b.appendCommand(ctx, run, action, 0)
}

// HaltRestored halts a run whose log of commands was lost. The serial is the time in seconds, which is above any
// that the run's account can have obeyed.
func (b *Bus) HaltRestored(ctx context.Context, run string) error {
	_, err := b.appendCommand(ctx, run, Halt, time.Now().Unix())
	return err
}

// appendCommand writes against the revision that it read. So after a stale read, or beside another operator, it
// tries again and overwrites nothing.
func (b *Bus) appendCommand(ctx context.Context, run, action string, leastSerial int64) (int64, error) {
	var serial int64
	patience := retry.Policy{First: 10 * time.Millisecond, Longest: time.Second, GiveUpAfter: 15 * time.Second}
	err := patience.Do(ctx, func() error {
		log, revision, err := b.Commands.Get(ctx, run)
		if err != nil {
			return err
		}
		log = log.Then(action)
		log.Serial = max(log.Serial, leastSerial)
		serial = log.Serial
		return b.Commands.Replace(ctx, run, revision, log)
	})
	return serial, err
}

var accountID = regexp.MustCompile(`^[A-Za-z0-9-]{1,64}$`)

// Reserve gives a run the broker account that it names, if any, unless another run that has not been cancelled has it.
func (b *Bus) Reserve(ctx context.Context, run Run) error {
	account := run.Settings.BrokerAccount()
	if account == "" {
		return nil
	}
	if !accountID.MatchString(account) {
		return fmt.Errorf("%q is not the id of an account", account)
	}
	holder, revision, err := b.Holders.Get(ctx, account)
	if err != nil || holder == run.Name {
		return err
	}
	if revision != 0 {
		other, found, err := b.Runs.Get(ctx, holder)
		if err != nil {
			return err
		}
		if found != 0 && !other.Cancelled && other.Settings.BrokerAccount() == account {
			return fmt.Errorf("run %s holds the account %s: cancel that first", holder, account)
		}
	}
	return b.Holders.Replace(ctx, account, revision, run.Name)
}
