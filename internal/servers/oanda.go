package servers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/barcast/barcast/shared/market"
)

// The fake's one account and its token.
const (
	OANDAAccount = "101-001-1-001"
	OANDAToken   = "0123-a-token-for-tests"
)

// object is JSON. Its values are texts, numbers, flags, objects or lists of objects.
type object = map[string]any

// OANDA is a fake v20 server with one account in USD, whose instruments are quoted in USD with five digits.
// Every request and every reply is checked against OANDA's own description of its API.
type OANDA struct {
	URL  string
	test testing.TB
	spec *apiSpec

	mutex sync.Mutex
	OANDAState
	history []object
	stamps  []time.Time
	trades  []*OANDATrade
	quotes  map[string][2]float64
}

// OANDAState is what a test may change and read, through Do.
type OANDAState struct {
	Token string
	// Intercept, if set, stands before each request. serve carries it out, and gives the reply's status and body.
	Intercept func(r *http.Request, serve func() (int, []byte)) (int, []byte)
	// Lag is how long a transaction stays out of the history. Duplicates repeats each there. Silent stops the streams.
	Lag                time.Duration
	Duplicates, Silent bool
	// Cancel is the reason for which every order is cancelled, if any.
	Cancel string
	// Bars are each instrument's candles. One that has not closed is not complete.
	Bars map[string][]market.Bar
	// Orders counts the requests with each client id, and Changes all that act on the account.
	Orders  map[string]int
	Changes int
	Balance float64
}

// StartOANDA serves on loopback until the test ends, and puts the token in the environment.
func StartOANDA(t testing.TB) *OANDA {
	o := &OANDA{test: t, spec: loadSpec(t), quotes: map[string][2]float64{}}
	o.OANDAState = OANDAState{Token: OANDAToken, Bars: map[string][]market.Bar{}, Orders: map[string]int{}, Balance: 50000}
	o.record("CREATE", object{})
	mux, account := http.NewServeMux(), "/accounts/{accountID}"
	for route, handle := range map[string]func(*http.Request, []byte) (int, object){
		"GET /instruments/{instrument}/candles": o.candles, "GET " + account + "/summary": o.summary, "GET " + account + "/instruments": o.instruments,
		"GET " + account + "/openTrades": o.openTrades, "GET " + account + "/transactions/sinceid": o.since, "POST " + account + "/orders": o.open,
		"PUT " + account + "/trades/{tradeSpecifier}/close": o.close, "PUT " + account + "/trades/{tradeSpecifier}/orders": o.move,
	} {
		method, path, _ := strings.Cut(route, " ")
		mux.HandleFunc(method+" /v3"+path, func(w http.ResponseWriter, r *http.Request) { o.serve(w, r, path, handle) })
	}
	mux.HandleFunc("GET /v3"+account+"/transactions/stream", o.stream)
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	o.URL = server.URL
	t.Setenv("BARCAST_OANDA_TOKEN", OANDAToken)
	return o
}

// Do reads or changes the state.
func (o *OANDA) Do(do func(*OANDAState)) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	do(&o.OANDAState)
}

func (o *OANDA) serve(w http.ResponseWriter, r *http.Request, path string, handle func(*http.Request, []byte) (int, object)) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client has gone
	}
	o.spec.checkRequest(o.test, path, r, body)
	serve := func() (int, []byte) {
		o.mutex.Lock()
		defer o.mutex.Unlock()
		status, reply := http.StatusUnauthorized, object{"errorMessage": "Insufficient authorization to perform request."}
		if r.Header.Get("Authorization") == "Bearer "+o.Token {
			status, reply = handle(r, body)
		}
		text, _ := json.Marshal(reply) // it is plain data
		o.spec.checkReply(o.test, path, r.Method, status, text)
		// The live API has fields that its description lacks.
		return status, bytes.Replace(text, []byte("{"), []byte(`{"undescribed":[1],`), 1)
	}
	var intercept func(*http.Request, func() (int, []byte)) (int, []byte)
	o.Do(func(s *OANDAState) {
		var request struct {
			Order struct{ ClientExtensions struct{ ID string } }
		}
		if intercept = s.Intercept; r.Method != http.MethodGet {
			s.Changes++
		}
		if json.Unmarshal(body, &request) == nil && r.Method == http.MethodPost {
			s.Orders[request.Order.ClientExtensions.ID]++
		}
	})
	if intercept == nil {
		intercept = func(*http.Request, func() (int, []byte)) (int, []byte) { return serve() }
	}
	status, text := intercept(r, serve)
	if status == 0 {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(status)
	_, _ = w.Write(text) // the client may have gone
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000000Z") }

func decimal(x float64, digits int) string { return strconv.FormatFloat(x, 'f', digits, 64) }

// record adds a transaction to the history.
func (o *OANDA) record(kind string, t object) object {
	t["type"], t["id"], t["time"], t["accountID"] = kind, fmt.Sprint(len(o.history)+1), stamp(time.Now()), OANDAAccount
	o.history, o.stamps = append(o.history, t), append(o.stamps, time.Now())
	return t
}

func (o *OANDA) last() string { return fmt.Sprint(len(o.history)) }

func (o *OANDA) since(r *http.Request, _ []byte) (int, object) {
	const page = 5
	after, _ := strconv.Atoi(r.URL.Query().Get("id")) // 0 gives all
	visible, found := len(o.history), []object{}
	for visible > after && time.Since(o.stamps[visible-1]) < o.Lag {
		visible--
	}
	for _, t := range o.history[after:min(visible, after+page)] {
		if found = append(found, t); o.Duplicates {
			found = append(found, o.history[max(after-1, 0)], t)
		}
	}
	return http.StatusOK, object{"transactions": found, "lastTransactionID": fmt.Sprint(visible)}
}

func (o *OANDA) stream(w http.ResponseWriter, r *http.Request) {
	o.spec.checkRequest(o.test, "/accounts/{accountID}/transactions/stream", r, nil)
	for sent := -1; r.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
		var lines []object
		o.Do(func(s *OANDAState) {
			if sent >= 0 && !s.Silent {
				lines = slices.Concat(o.history[sent:], []object{{"type": "HEARTBEAT", "lastTransactionID": o.last(), "time": stamp(time.Now())}})
			}
			sent = len(o.history)
		})
		for _, line := range lines {
			text, _ := json.Marshal(line) // it is plain data
			o.spec.checkTransaction(o.test, text)
			_, _ = w.Write(append(text, '\n')) // the client may have gone
		}
		_ = http.NewResponseController(w).Flush()
	}
}

func (o *OANDA) summary(*http.Request, []byte) (int, object) {
	return http.StatusOK, object{"account": object{"id": OANDAAccount, "currency": "USD", "balance": decimal(o.Balance, 4), "lastTransactionID": o.last()}, "lastTransactionID": o.last()}
}

func (o *OANDA) instruments(r *http.Request, _ []byte) (int, object) {
	var all []object
	for name := range strings.SplitSeq(r.URL.Query().Get("instruments"), ",") {
		all = append(all, object{"name": name, "displayPrecision": 5, "tradeUnitsPrecision": 0, "minimumTradeSize": "1", "maximumOrderUnits": "100000000", "marginRate": "0.02"})
	}
	return http.StatusOK, object{"instruments": all, "lastTransactionID": o.last()}
}

func (o *OANDA) candles(r *http.Request, _ []byte) (int, object) {
	query, found := r.URL.Query(), []object{}
	from, _ := time.Parse(time.RFC3339, query.Get("from")) // the zero time gives all
	count, _ := strconv.Atoi(query.Get("count"))
	var length market.Timeframe
	_ = length.UnmarshalText([]byte(query.Get("granularity"))) // tests use none of a day or more
	for _, bar := range o.Bars[r.PathValue("instrument")] {
		side := func(more float64) object {
			return object{"o": decimal(bar.Open+more, 5), "h": decimal(bar.High+more, 5), "l": decimal(bar.Low+more, 5), "c": decimal(bar.Close+more, 5)}
		}
		closes, now := bar.Time+int64(length), time.Now().Unix()
		if closes > from.Unix() && bar.Time <= now && len(found) < count {
			found = append(found, object{"time": stamp(time.Unix(bar.Time, 0)), "bid": side(0), "ask": side(bar.Spread / 1e5), "volume": int(bar.Volume), "complete": closes <= now})
		}
	}
	return http.StatusOK, object{"instrument": r.PathValue("instrument"), "granularity": query.Get("granularity"), "candles": found}
}
