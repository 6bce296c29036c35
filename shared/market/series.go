package market

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Series is a symbol at a timeframe.
type Series struct {
	Symbol    string    `json:"symbol"`
	Timeframe Timeframe `json:"timeframe"`
}

// ParseSeries reads SYMBOL:TIMEFRAME.
func ParseSeries(text string) (Series, error) {
	at := strings.LastIndexByte(text, ':')
	s := Series{Symbol: text[:max(at, 0)]}
	err := s.Timeframe.UnmarshalText([]byte(text[at+1:]))
	if at < 0 || err != nil || s.Timeframe == 0 {
		return s, fmt.Errorf("%q is not a series such as EURUSD:H1", text)
	}
	return s, CheckSymbol(s.Symbol)
}

// CheckSymbol refuses a symbol that cannot be shown or stored.
func CheckSymbol(symbol string) error {
	hasControl := strings.ContainsFunc(symbol, unicode.IsControl)
	if symbol == "" || len(symbol) > 64 || !utf8.ValidString(symbol) || hasControl {
		return fmt.Errorf("symbol %q must be 1 to 64 bytes of printable text", symbol)
	}
	return nil
}

func (s Series) String() string { return s.Symbol + ":" + s.Timeframe.String() }

// Key is SYMBOL.TIMEFRAME in a form that is safe in a subject or a path: in the symbol, every byte
// but a letter, a digit, - or _ is written as =XX.
func (s Series) Key() string { return Escape(s.Symbol) + "." + s.Timeframe.String() }

// Escape writes any text as Key writes a symbol.
func Escape(text string) string {
	var key strings.Builder
	for _, b := range []byte(text) {
		if b < utf8.RuneSelf && (unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)) || b == '-' || b == '_') {
			key.WriteByte(b)
		} else {
			fmt.Fprintf(&key, "=%02X", b)
		}
	}
	return key.String()
}

// ParseKey is the inverse of Key.
func ParseKey(key string) (Series, error) {
	escaped, timeframe, _ := strings.Cut(key, ".")
	symbol, err := url.PathUnescape(strings.ReplaceAll(escaped, "=", "%"))
	if err != nil {
		return Series{}, err
	}
	return ParseSeries(symbol + ":" + timeframe)
}

// Compare orders by symbol, then timeframe.
func (s Series) Compare(other Series) int {
	return cmp.Or(cmp.Compare(s.Symbol, other.Symbol), cmp.Compare(s.Timeframe, other.Timeframe))
}

// Closes is when the bar that opened at a time closes.
func (s Series) Closes(opened int64) int64 {
	if s.Timeframe%Month == 0 && s.Timeframe > 0 {
		return monthsLater(opened, int(s.Timeframe/Month))
	}
	return opened + int64(s.Timeframe)
}

// Labelled is the Zone of a series whose source stated its own offsets.
const Labelled = "as labelled"

// Listing is what is known of a series beside its bars.
type Listing struct {
	Series
	// Zone is the clock its source was on. Times are UTC unless it is empty: then they stand as they were written.
	Zone string `json:"zone"`
	// Digits is the number of decimals in its first prices.
	Digits int `json:"digits"`
	// Tick is the step in which its first prices move, where that is more than one unit of the last digit. It is
	// 0.25 for many futures on an index. Zero stands for one such unit.
	Tick float64 `json:"tick,omitempty"`
	// Provisional says that Digits and Tick come from fewer than WarmUp bars, so that later bars may still change them.
	Provisional bool `json:"provisional,omitempty"`
	// FirstPrice is the close of its first bar, which tells how large its prices are. Zero stands for unknown.
	FirstPrice float64 `json:"first_price,omitempty"`
	// DatesOnly says that its source gave dates without a time of day, so that the hour of a bar means nothing.
	DatesOnly bool `json:"dates_only,omitempty"`
}

// Phase is how far a time lies into its period, for times before 1970 too.
func Phase(seconds, period int64) int64 { return (seconds%period + period) % period }

// Stamp writes a time in RFC 3339.
func Stamp(seconds int64) string { return time.Unix(seconds, 0).UTC().Format(time.RFC3339) }
