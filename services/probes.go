package services

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/shared/metrics"
	"github.com/barcast/barcast/shared/runner"
)

const (
	probeTimeout = 2 * time.Second
	// storeTrusted is how long a store that has answered is not asked again, since a cloud bills each request.
	storeTrusted = 5 * time.Minute
)

// probes answers for a process. It is live while it answers at all, so trouble elsewhere restarts nothing. It
// is ready while it serves, and reaches both NATS and the installation's store.
type probes struct {
	serving atomic.Pointer[runner.Host]
	// storeAnswered is when the store last did, if ever.
	storeAnswered atomic.Pointer[time.Time]
}

func (p *probes) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), probeTimeout)
	defer cancel()
	if err := p.check(ctx); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}

func (p *probes) check(ctx context.Context) error {
	host := p.serving.Load()
	if host == nil {
		return errors.New("not serving")
	}
	if err := host.Bus.Ping(ctx); err != nil {
		return err
	}
	if answered := p.storeAnswered.Load(); answered != nil && time.Since(*answered) < storeTrusted {
		return nil
	}
	if err := host.Bus.CheckStore(ctx, host.Store); err != nil {
		return err
	}
	p.storeAnswered.Store(new(time.Now()))
	return nil
}

// listen serves on an address, unless it is empty, until stop is called. A port alone is one on loopback.
func (p *probes) listen(address string) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", onLoopback(address))
	if err != nil {
		return nil, fmt.Errorf("http: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics.Handler())
	mux.HandleFunc("GET /livez", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", p.ready)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 5 * time.Second}
	go func() { _ = server.Serve(listener) }() // It ends when it is closed.
	return func() { _ = server.Close() }, nil
}

func onLoopback(address string) string {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return net.JoinHostPort("127.0.0.1", address)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
}
