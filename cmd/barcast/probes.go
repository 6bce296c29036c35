package main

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

// probes answers for a process. It is live while it answers at all, so trouble elsewhere restarts nothing. It
// is ready while it serves and reaches both NATS and the store.
type probes struct{ serving atomic.Pointer[runner.Host] }

func (p *probes) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()
	err := errors.New("not serving")
	if host := p.serving.Load(); host != nil {
		if err = host.Bus.Ping(ctx); err == nil {
			_, err = host.Store.List(ctx, "probe")
		}
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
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
	go func() { _ = server.Serve(listener) }() // it ends when it is closed
	return func() { _ = server.Close() }, nil
}

func onLoopback(address string) string {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = "", address
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
}
