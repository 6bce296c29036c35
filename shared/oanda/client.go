// Package oanda is the part of OANDA's v20 API that barcast uses. It reads replies leniently, and never repeats a
// request by itself.
package oanda

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/retry"
	"github.com/barcast/barcast/shared/settings"
)

const (
	practiceHost = "api-fxpractice.oanda.com"
	// requestsPerSecond is well under the 100 that OANDA allows, since other programs may share the token.
	requestsPerSecond = 20
	requestTimeout    = 10 * time.Second
	mostReplyBytes    = 1 << 26
	// The pause after a 429 doubles from firstPause with each one in a row, up to longestPause.
	firstPause   = 250 * time.Millisecond
	longestPause = time.Minute
)

// Client is safe for concurrent use.
type Client struct {
	settings.OANDA
	rest, stream *url.URL
	http         *http.Client
	limiter      *rate.Limiter

	mutex sync.Mutex
	// After a 429, nothing is sent before resume.
	resume time.Time
	pause  time.Duration
	// accounts is the list of the token, once it has been read, and offered has the instruments of each account.
	accounts []Properties
	offered  map[string][]Instrument
}

func isLoopback(u *url.URL) bool {
	return u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}

// isSafe reports whether a token may be sent to an address.
func isSafe(u *url.URL) bool {
	encrypted := u.Scheme == "https"
	local := u.Scheme == "http" && isLoopback(u)
	return u.Host != "" && u.User == nil && (encrypted || local)
}

// NewClient checks the settings. It contacts nobody.
func NewClient(s settings.OANDA) (*Client, error) {
	rest, err := url.Parse(s.URL)
	if err != nil || !isSafe(rest) {
		advice := "oanda-url must be a URL such as https://" + practiceHost + ", with no credentials"
		return nil, fault.Permanent(errors.New(advice))
	}
	stream := *rest
	if host, ok := strings.CutPrefix(rest.Host, "api-"); ok {
		stream.Host = "stream-" + host
	}
	web := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if !isLoopback(rest) {
		web.Transport = boundedTransport
	}
	return &Client{
		OANDA:   s,
		rest:    rest,
		stream:  &stream,
		http:    web,
		limiter: rate.NewLimiter(requestsPerSecond, requestsPerSecond),
		offered: map[string][]Instrument{},
	}, nil
}

// MayTrade refuses any server but the practice one and this machine, unless real money is allowed.
func (c *Client) MayTrade() error {
	if c.RealMoney || c.rest.Host == practiceHost || isLoopback(c.rest) {
		return nil
	}
	return fmt.Errorf("%s may trade real money: that needs --real-money, on both the command and the executor",
		c.rest.Host)
}

// Refusal is an answer which says that a request was not carried out. After any other error, an order's fate is
// unknown.
type Refusal struct {
	// Reason is in lower case, such as market_halted, insufficient_margin or rate_limited.
	Reason, Message string
}

func (r *Refusal) Error() string { return strings.TrimSuffix("OANDA: "+r.Reason+": "+r.Message, ": ") }

// Reason is one of OANDA's codes as a ledger has it.
func Reason(code string) string {
	return fmt.Sprintf("%.48s", strings.ToLower(cmp.Or(code, "refused")))
}

// token is read for each request, so that an expired one can be replaced while the service runs.
func (c *Client) token() (string, error) {
	missing := &Refusal{"unauthorized", "set BARCAST_OANDA_TOKEN, or --oanda-token-file, to a token"}
	token := os.Getenv("BARCAST_OANDA_TOKEN")
	if c.TokenFile != "" {
		text, err := os.ReadFile(c.TokenFile)
		if err != nil {
			return "", missing
		}
		token = string(text)
	}
	token = strings.TrimSpace(token)
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", missing
	}
	return token, nil
}

func (c *Client) awaitTurn(ctx context.Context) error {
	c.mutex.Lock()
	wait := time.Until(c.resume)
	c.mutex.Unlock()
	if retry.Sleep(ctx, wait) != nil || c.limiter.Wait(ctx) != nil {
		return &Refusal{"expired", "its time was up before it could be sent"}
	}
	return nil
}

// pace makes later requests wait after a 429.
func (c *Client) pace(response *http.Response) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if response.StatusCode != http.StatusTooManyRequests {
		c.pause = 0
		return
	}
	asked, _ := strconv.Atoi(response.Header.Get("Retry-After")) // The header may be missing.
	c.pause = min(max(2*c.pause, firstPause, time.Duration(asked)*time.Second), longestPause)
	c.resume = time.Now().Add(c.pause)
}

// send makes one request. The caller closes the body of a reply that succeeded.
func (c *Client) send(ctx context.Context, method string, address *url.URL, body []byte) (io.ReadCloser, error) {
	token, err := c.token()
	if err != nil {
		return nil, err
	}
	if err := c.awaitTurn(ctx); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("OANDA: %w", err)
	}
	c.pace(response)
	if response.StatusCode/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	return nil, failure(response, token)
}

var reasonsByStatus = map[int]string{
	http.StatusUnauthorized:    "unauthorized",
	http.StatusForbidden:       "forbidden",
	http.StatusTooManyRequests: "rate_limited",
}

// failure is the error of a reply that did not succeed. It never repeats the token.
func failure(response *http.Response, token string) error {
	if response.StatusCode/100 != 4 || response.StatusCode == http.StatusRequestTimeout {
		return fmt.Errorf("OANDA: %s", response.Status)
	}
	var reply struct{ ErrorCode, ErrorMessage string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&reply) // Without a body, the status says enough.
	return &Refusal{
		Reason:  cmp.Or(reasonsByStatus[response.StatusCode], Reason(reply.ErrorCode)),
		Message: fmt.Sprintf("%.200s", strings.ReplaceAll(reply.ErrorMessage, token, "...")),
	}
}

func call[Reply any](
	ctx context.Context, c *Client, method string, query url.Values, body []byte, path ...string,
) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	address := locate(c.rest, path...)
	address.RawQuery = query.Encode()
	text, err := c.send(ctx, method, address, body)
	if err != nil {
		return reply, err
	}
	defer text.Close()
	if err := json.NewDecoder(io.LimitReader(text, mostReplyBytes)).Decode(&reply); err != nil {
		return reply, fmt.Errorf("OANDA's reply: %w", err)
	}
	return reply, nil
}

// locate keeps each part of a path one part, whatever it holds.
func locate(base *url.URL, path ...string) *url.URL {
	address := base.JoinPath("v3")
	for _, part := range path {
		address = address.JoinPath(strings.ReplaceAll(url.PathEscape(part), ".", "%2E"))
	}
	return address
}
