package oanda

import (
	"context"
	"net"
	"net/http"
	"time"

	"golang.org/x/time/rate"
)

const (
	// connectionsPerSecond is the most new connections that OANDA asks a client to make.
	connectionsPerSecond = 2
	// An HTTP/2 connection that has been silent for pingAfter gets a ping, and is closed if that has no answer within
	// pingTimeout. Otherwise a connection that died in silence would swallow the next order.
	pingAfter   = 15 * time.Second
	pingTimeout = 5 * time.Second
)

// boundedTransport serves all the clients of a process, since OANDA's bound is on all of their connections together.
var boundedTransport = newTransport(rate.NewLimiter(connectionsPerSecond, 1))

// newTransport keeps its connections alive, and waits for a limiter before it makes one.
func newTransport(limiter *rate.Limiter) *http.Transport {
	dialer := &net.Dialer{Timeout: requestTimeout}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			if err := limiter.Wait(ctx); err != nil {
				return nil, err
			}
			return dialer.DialContext(ctx, network, address)
		},
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout},
		TLSHandshakeTimeout: requestTimeout,
		MaxConnsPerHost:     requestsPerSecond,
		MaxIdleConnsPerHost: requestsPerSecond,
	}
}
