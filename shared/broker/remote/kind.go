package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/barcast/barcast/shared/broker"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// Connect makes the venue of a run, whose series have some instruments. It should contact nobody yet, so that an
// executor starts even while its broker is out of reach.
type Connect func(access settings.Brokers, run bus.Run, instruments []trading.Instrument) (Venue, error)

// NewGateway makes a run's broker. It is the New of a venue's row in the table of brokers.
func (connect Connect) NewGateway(ctx context.Context, setup broker.Setup) (broker.Broker, error) {
	venue, err := connect(setup.Access, setup.Run, setup.Books.Instruments)
	if err != nil {
		return nil, err
	}
	return newGateway(ctx, setup, venue), nil
}

// Kind is a venue's row in the table of brokers.
func (connect Connect) Kind() broker.Kind {
	return broker.Kind{New: connect.NewGateway, CloseAll: connect.CloseAll}
}

// AdoptAccount gives a new run its account's currency, and no more of its balance than the deposit. It returns the
// terms that follow.
func AdoptAccount(run *bus.Run, currency string, balance float64) (*trading.Terms, error) {
	if balance < 1 {
		return nil, fmt.Errorf("the account has a balance of %v", balance)
	}
	run.Settings.Currency = currency
	run.Settings.Deposit = min(run.Settings.Deposit, math.Floor(balance))
	terms, err := trading.NewTerms(run.Listings(), run.Settings.Account)
	if err != nil {
		return nil, err
	}
	if terms.Currency != currency {
		return nil, fmt.Errorf("the account is kept in %s, and no rate from %s is known: set --rates %[2]s=VALUE",
			currency, terms.Currency)
	}
	return terms, nil
}

// CloseAll closes each of a run's trades, oldest first, with no executor and no ledger. The executor books the
// closings from the venue's history when it is back.
func (connect Connect) CloseAll(ctx context.Context, access settings.Brokers, run bus.Run) (closed int, _ error) {
	if len(run.Series) == 0 {
		return 0, errors.New("the run has too many series to be read without its store")
	}
	terms, err := trading.NewTerms(run.Listings(), run.Settings.Account)
	if err != nil {
		return 0, err
	}
	venue, err := connect(access, run, terms.Instruments)
	if err != nil {
		return 0, err
	}
	ids := clientIDsOf(run)
	trades, err := ids.ownTrades(ctx, venue)
	if err != nil {
		return 0, err
	}
	var failures error
	for _, trade := range trades {
		failures = errors.Join(failures, venue.Close(ctx, trade.Series, trade.ID, trade.Lots))
	}
	// Only the venue's list tells what is closed: an answer may be lost, and a stop may have come first.
	left, err := ids.ownTrades(ctx, venue)
	if err != nil {
		return 0, errors.Join(failures, err)
	}
	if len(left) > 0 {
		stillOpen := fmt.Errorf("trades still open at the broker: %d", len(left))
		return max(len(trades)-len(left), 0), errors.Join(stillOpen, failures)
	}
	return len(trades), nil
}

// clientIDs makes and reads the client ids of one run. Each is this prefix, the order's ticket, and for an order that
// is sent again, a dash and the number of the retry.
type clientIDs string

func clientIDsOf(run bus.Run) clientIDs {
	return clientIDs(fmt.Sprintf("barcast-%08x-", Fingerprint(run)))
}

// Fingerprint tells a run that has started from any other that has used its account.
func Fingerprint(run bus.Run) uint32 {
	sum := sha256.Sum256(fmt.Append(nil, run.Name, run.FirstTransaction, run.Settings.TradeFrom))
	return binary.BigEndian.Uint32(sum[:])
}

func (prefix clientIDs) format(ticket, retry int64) string {
	if retry == 0 {
		return fmt.Sprintf("%s%d", prefix, ticket)
	}
	return fmt.Sprintf("%s%d-%d", prefix, ticket, retry)
}

// ticket is that of one of the run's client ids, or zero for anyone else's.
func (prefix clientIDs) ticket(clientID string) int64 {
	rest, ours := strings.CutPrefix(clientID, string(prefix))
	if !ours {
		return 0
	}
	number, _, _ := strings.Cut(rest, "-")
	ticket, _ := strconv.ParseInt(number, 10, 64) // What is no number gives zero.
	return ticket
}

func (prefix clientIDs) owns(t Trade) bool { return t.Own || prefix.ticket(t.ClientID) != 0 }

func (prefix clientIDs) ownTrades(ctx context.Context, venue Venue) ([]Trade, error) {
	trades, _, err := venue.Trades(ctx)
	trades = slices.DeleteFunc(trades, func(t Trade) bool { return !prefix.owns(t) })
	slices.SortFunc(trades, func(a, b Trade) int { return cmp.Compare(a.ID, b.ID) })
	return trades, err
}
