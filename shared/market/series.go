package market

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Timeframe is the length of a bar in seconds.
type Timeframe int64

// Lengths of time, as timeframes.
const (
	Minute Timeframe = 60
	Hour             = 60 * Minute
	Day              = 24 * Hour
	Week             = 7 * Day
)

var timeframeUnits = []struct {
	letter string
	length Timeframe
}{{"W", Week}, {"D", Day}, {"H", Hour}, {"M", Minute}, {"S", 1}}

// String is MetaTrader's name, such as M5 or H1.
func (t Timeframe) String() string {
	for _, unit := range timeframeUnits {
		if t > 0 && t%unit.length == 0 {
			return fmt.Sprint(unit.letter, int64(t/unit.length))
		}
	}
	return ""
}

// MarshalText implements encoding.TextMarshaler.
func (t Timeframe) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText takes M5 or 5m, in either case. The empty text is no timeframe.
func (t *Timeframe) UnmarshalText(text []byte) error {
	*t = 0
	name := strings.ToUpper(string(text))
	for _, unit := range timeframeUnits {
		count, err := strconv.ParseUint(strings.Trim(name, unit.letter), 10, 16)
		if err == nil && count > 0 && strings.Count(name, unit.letter) == 1 {
			*t = Timeframe(count) * unit.length
		}
	}
	if *t == 0 && name != "" {
		return fmt.Errorf("%q is not a timeframe such as M1, M5, H1 or D1", text)
	}
	return nil
}

// Series is a symbol at a timeframe.
type Series struct {
	Symbol    string    `json:"symbol"`
	Timeframe Timeframe `json:"timeframe"`
}

// ParseSeries reads SYMBOL:TIMEFRAME.
func ParseSeries(text string) (Series, error) {
	at := strings.LastIndexByte(text, ':')
	s := Series{Symbol: text[:max(at, 0)]}
	if at < 0 || s.Timeframe.UnmarshalText([]byte(text[at+1:])) != nil || s.Timeframe == 0 {
		return s, fmt.Errorf("%q is not a series such as EURUSD:H1", text)
	}
	return s, CheckSymbol(s.Symbol)
}

// CheckSymbol refuses a symbol that cannot be shown or stored.
func CheckSymbol(symbol string) error {
	if symbol == "" || len(symbol) > 64 || !utf8.ValidString(symbol) || strings.ContainsFunc(symbol, unicode.IsControl) {
		return fmt.Errorf("symbol %q must be 1 to 64 bytes of printable text", symbol)
	}
	return nil
}

func (s Series) String() string { return s.Symbol + ":" + s.Timeframe.String() }

// Key is SYMBOL.TIMEFRAME in a form that is safe in a subject or a path: in the symbol, every byte
// but a letter, a digit, - or _ is written as =XX.
func (s Series) Key() string {
	var key strings.Builder
	for _, b := range []byte(s.Symbol) {
		if b < utf8.RuneSelf && (unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)) || b == '-' || b == '_') {
			key.WriteByte(b)
		} else {
			fmt.Fprintf(&key, "=%02X", b)
		}
	}
	return key.String() + "." + s.Timeframe.String()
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
func (s Series) Closes(opened int64) int64 { return opened + int64(s.Timeframe) }

// Labelled is the Zone of a series whose source stated its own offsets.
const Labelled = "as labelled"

// Listing is what is known of a series beside its bars.
type Listing struct {
	Series
	// Zone is the clock its source was on. Times are UTC unless it is empty: then they stand as they were written.
	Zone string `json:"zone"`
	// Digits is the number of decimals in its first prices.
	Digits int `json:"digits"`
}

// Phase is how far a time lies into its period, for times before 1970 too.
func Phase(seconds, period int64) int64 { return (seconds%period + period) % period }

// Stamp writes a time in RFC 3339.
func Stamp(seconds int64) string { return time.Unix(seconds, 0).UTC().Format(time.RFC3339) }
