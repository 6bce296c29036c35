package settings

import "context"

// MetaTrader is how to reach a terminal that runs the Expert Advisor DWX Connect.
type MetaTrader struct {
	TerminalFolder string            `json:"metatrader" help:"the folder MQL5/Files of a MetaTrader 5 terminal that runs DWX Connect (default: reach the terminal over NATS)"`
	SymbolSuffix   string            `json:"metatrader_suffix" help:"what that terminal adds to each symbol, such as .m"`
	SymbolNames    map[string]string `json:"metatrader_symbols" help:"that terminal's whole name for a symbol, such as XAUUSD=GOLD"`

	// TerminalZone is the terminal's clock, in a process that has its folder and a --timezone.
	TerminalZone string
	// Bridge reaches the terminal from a process that has no folder.
	Bridge Bridge
}

// Bridge asks the process that has a terminal's folder to do something there. The bus is one.
type Bridge interface {
	AskTerminal(ctx context.Context, subject string, request []byte) (reply []byte, _ error)
}

// TerminalClock is the setting timezone, for a command that reads a terminal's times and no file's.
type TerminalClock struct {
	TerminalTimezone string `json:"timezone" help:"clock of the MetaTrader terminal's charts: mt5 for New York plus 7 hours, or an IANA name"`
}
