package servers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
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

// A handler answers a request that has a body with a status and a reply.
type handler = func(*http.Request, []byte) (int, object)

// OANDA is a fake v20 server with one account in USD, whose instruments have five digits. It counts every profit as
// dollars. Every request and every reply is checked against OANDA's own description of its API.
type OANDA struct {
	URL  string
	test testing.TB
	spec *apiSpec

	mutex sync.Mutex
	OANDAState
	history []object
	stamps  []time.Time
	trades  []*OANDATrade
	quotes  map[string]quote
}

// OANDAState is what a test may change and read, through Do.
type OANDAState struct {
	Token string
	// Intercept, if set, stands before each request. serve carries it out, and gives the reply's status and body.
	// A status of 0 drops the connection.
	Intercept func(r *http.Request, serve func() (int, []byte)) (int, []byte)
	// Lag is how long a transaction stays out of the history.
	Lag time.Duration
	// Duplicates repeats each transaction in the history, and Silent stops the streams.
	Duplicates, Silent bool
	// Break is the daily break, or a weekend: no price is tradeable, and every opening or closing is cancelled.
	Break bool
	// Cancel is the reason for which every opening is cancelled, if any.
	Cancel string
	// FIFO makes the account one that cannot hedge, and that cancels a second trade in an instrument.
	FIFO bool
	// MT4 links the account to MetaTrader 4.
	MT4 bool
	// GuaranteedStops is the account's mode, and GuaranteeFee what each closing pays for one.
	GuaranteedStops string
	GuaranteeFee    float64
	// MarginRate is the owner's choice for the account, if it is not zero.
	MarginRate float64
	// Instruments are the account's. Any that has Bars counts too.
	Instruments []string
	// Bars are each instrument's candles. One that has not closed is not complete.
	Bars map[string][]market.Bar
	// Orders counts the requests with each client id, and Changes all that act on the account.
	Orders  map[string]int
	Changes int
	Balance float64
}

const accountPath = "/accounts/{accountID}"

// StartOANDA serves on loopback until the test ends, and puts the token in the environment.
func StartOANDA(t testing.TB) *OANDA {
	o := &OANDA{test: t, spec: loadSpec(t), quotes: map[string]quote{}}
	o.OANDAState = OANDAState{
		Token:           OANDAToken,
		GuaranteedStops: "DISABLED",
		Instruments:     []string{"AUD_USD", "EUR_USD", "GBP_USD", "USD_THB"},
		Bars:            map[string][]market.Bar{},
		Orders:          map[string]int{},
		Balance:         50000,
	}
	o.record("CREATE", object{})
	routes := map[string]handler{
		"GET /accounts":                         o.accounts,
		"GET /instruments/{instrument}/candles": o.candles,

		"GET " + accountPath + "/summary":                        o.summary,
		"GET " + accountPath + "/instruments":                    o.instruments,
		"GET " + accountPath + "/pricing":                        o.pricing,
		"GET " + accountPath + "/openTrades":                     o.openTrades,
		"GET " + accountPath + "/transactions/sinceid":           o.since,
		"POST " + accountPath + "/orders":                        o.open,
		"PUT " + accountPath + "/trades/{tradeSpecifier}/close":  o.close,
		"PUT " + accountPath + "/trades/{tradeSpecifier}/orders": o.move,
	}
	mux := http.NewServeMux()
	for route, handle := range routes {
		method, path, _ := strings.Cut(route, " ")
		mux.HandleFunc(method+" /v3"+path, func(w http.ResponseWriter, r *http.Request) { o.serve(w, r, path, handle) })
	}
	mux.HandleFunc("GET /v3"+accountPath+"/transactions/stream", o.stream)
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

func (o *OANDA) serve(w http.ResponseWriter, r *http.Request, path string, handle handler) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // The client has gone.
	}
	o.spec.checkRequest(o.test, path, r, body)
	intercept := func(_ *http.Request, serve func() (int, []byte)) (int, []byte) { return serve() }
	o.Do(func(s *OANDAState) {
		s.count(r, body)
		if s.Intercept != nil {
			intercept = s.Intercept
		}
	})
	status, text := intercept(r, func() (int, []byte) { return o.answer(r, path, body, handle) })
	if status == 0 {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(status)
	_, _ = w.Write(text) // The client may have gone.
}

func (s *OANDAState) count(r *http.Request, body []byte) {
	if r.Method != http.MethodGet {
		s.Changes++
	}
	var request struct {
		Order struct{ ClientExtensions struct{ ID string } }
	}
	if r.Method == http.MethodPost && json.Unmarshal(body, &request) == nil {
		s.Orders[request.Order.ClientExtensions.ID]++
	}
}

func (o *OANDA) answer(r *http.Request, path string, body []byte, handle handler) (int, []byte) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	status := http.StatusUnauthorized
	reply := object{"errorMessage": "Insufficient authorization to perform request."}
	if r.Header.Get("Authorization") == "Bearer "+o.Token {
		status, reply = handle(r, body)
	}
	text, _ := json.Marshal(reply) // Plain data always encodes.
	o.spec.checkReply(o.test, path, r.Method, status, text)
	// The live API has fields that its description lacks.
	return status, bytes.Replace(text, []byte("{"), []byte(`{"undescribed":[1],`), 1)
}

func stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000000Z") }

func decimal(x float64, digits int) string { return strconv.FormatFloat(x, 'f', digits, 64) }

// record adds a transaction to the history.
func (o *OANDA) record(kind string, t object) object {
	t["type"] = kind
	t["id"] = fmt.Sprint(len(o.history) + 1)
	t["time"] = stamp(time.Now())
	t["accountID"] = OANDAAccount
	o.history = append(o.history, t)
	o.stamps = append(o.stamps, time.Now())
	return t
}

// last is the id of the latest transaction.
func (o *OANDA) last() string { return fmt.Sprint(len(o.history)) }
