// Package metatrader speaks to a MetaTrader 5 terminal through the Expert Advisor DWX Connect.
//
// The advisor works in the terminal's folder MQL5/Files/DWX. Some forty times a second it carries out and deletes any
// file of a command, and rewrites its files of positions and of quotes. It adds what it has to say to a file of its
// last fifty messages. When it starts or stops, it deletes the commands and most of its own files.
//
// A Link carries commands and files: a Folder on the terminal's machine, and a bridge over NATS from any other. A
// Terminal makes typed calls of them.
package metatrader

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/trading"
)

// Link is the way to one terminal's folder. Its methods may be called at the same time.
type Link interface {
	// Profile is what the user has said of the terminal.
	Profile(ctx context.Context) (Profile, error)
	// Read gives one of the files that the advisor keeps up to date, as whole and valid JSON.
	Read(ctx context.Context, file string) ([]byte, error)
	// Exchange gives the advisor a command at most once, and waits until it has dealt with it. After an error that is
	// not ErrNotSent, the command may have been carried out, or may yet be.
	Exchange(ctx context.Context, command Command) (Answer, error)
	// Draw replaces one of the files that barcast's indicator reads.
	Draw(ctx context.Context, file string, text []byte) error
}

// ErrNotSent marks the failure of a command that the advisor has surely not been given.
var ErrNotSent = errors.New("nothing was sent")

func notSent(cause error) error { return fmt.Errorf("%w, so %w", cause, ErrNotSent) }

// Command is an instruction to the advisor.
type Command struct {
	Name    string `json:"name"`
	Content string `json:"content"`
	// Account, unless it is zero, is the only one on which the command may be carried out.
	Account int64 `json:"account,omitempty"`
}

// The commands that barcast uses.
const (
	openOrder   = "OPEN_ORDER"
	closeOrder  = "CLOSE_ORDER"
	modifyOrder = "MODIFY_ORDER"
	subscribe   = "SUBSCRIBE_SYMBOLS"
	getBars     = "GET_HISTORIC_DATA"
	getDeals    = "GET_HISTORIC_TRADES"
)

// The advisor's files.
const (
	accountFile  = "DWX_Orders.txt"
	quotesFile   = "DWX_Market_Data.txt"
	messagesFile = "DWX_Messages.txt"
)

// answerFiles has the file in which the advisor answers a command, for those that have one.
var answerFiles = map[string]string{getBars: "DWX_Historic_Data.txt", getDeals: "DWX_Historic_Trades.txt"}

// Answer is what the advisor has made of a command.
type Answer struct {
	// Failure is set if it reported an error.
	Failure *Failure `json:"failure,omitempty"`
	// File is the JSON that a question for bars or deals gave.
	File []byte `json:"file,omitempty"`
}

// Failure is an error in the advisor's own words.
type Failure struct {
	// Type is a name such as OPEN_ORDER_MAXIMUM_NUMBER.
	Type        string `json:"error_type"`
	Description string `json:"description"`
}

func (f *Failure) Error() string { return "DWX Connect says: " + f.Description }

// Profile is what the advisor does not tell of its terminal.
type Profile struct {
	// Zone is the clock of its charts and deals.
	Zone   string            `json:"zone"`
	Suffix string            `json:"suffix,omitempty"`
	Names  map[string]string `json:"names,omitempty"`
}

// Clock is that of the terminal's charts and deals.
func (p Profile) Clock() (trading.Zone, error) {
	if p.Zone == "" {
		return trading.Zone{}, errors.New("--metatrader needs --timezone, the clock of the terminal's charts: " +
			"at most brokers that is mt5")
	}
	return trading.ParseZone(p.Zone)
}

// Name is the terminal's name for a symbol. It refuses one that could not stand in a command.
func (p Profile) Name(symbol string) (string, error) {
	name, given := p.Names[symbol]
	if !given {
		name = strings.TrimSuffix(symbol, p.Suffix) + p.Suffix
	}
	unusable := func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`,|"\`, r) }
	if name == "" || strings.ContainsFunc(name, unusable) {
		return "", fmt.Errorf(`DWX Connect cannot carry the symbol %q: it must be ASCII, without , | " or \`, name)
	}
	return name, nil
}

// CheckFolder refuses the settings of a process that is to work in a terminal's folder, unless they are complete. The
// terminal itself may start later.
func CheckFolder(s settings.MetaTrader) error {
	if info, err := os.Stat(s.TerminalFolder); err != nil || !info.IsDir() {
		return fmt.Errorf("--metatrader %q is no folder: it must be MQL5/Files, under the one that the terminal "+
			"shows with File, Open Data Folder", s.TerminalFolder)
	}
	_, err := Profile{Zone: s.TerminalZone}.Clock()
	return err
}

// Reach gives the terminal that some settings lead to. It contacts nobody.
func Reach(s settings.MetaTrader) Terminal {
	if s.TerminalFolder == "" {
		return Terminal{bridged{s.Bridge}}
	}
	profile := Profile{Zone: s.TerminalZone, Suffix: s.SymbolSuffix, Names: s.SymbolNames}
	return Terminal{NewFolder(s.TerminalFolder, profile)}
}
