// Package console serves the pages and the JSON API that watch and command a running system, and sends its alerts.
// It is a thin layer over package client.
package console

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/web"
)

//go:embed pages
var files embed.FS

var pages, _ = fs.Sub(files, "pages") // The name is valid.

// Options are the settings of a console.
type Options struct {
	// Address is a port on loopback, or HOST:PORT.
	Address string `json:"http" default:"8080" help:"port on loopback, or HOST:PORT, which needs a token"`
	settings.Console
	settings.Connection
	settings.Brokers
}

// A Console is connected to a system, and has its port.
type Console struct {
	options  Options
	log      *slog.Logger
	listener net.Listener
	guard    guard
	webhook  *webhook
	// alertTrouble is set while the webhook takes no message, which only the first page can then say.
	alertTrouble atomic.Pointer[client.Trouble]

	system   *client.Client
	operator *client.Operator
	// store keeps the log of commands, and which alerts have been sent.
	store  store.Store
	latest latestSnapshot
}

// Open takes the port and connects. It refuses an address off loopback unless there is a token.
func Open(ctx context.Context, options Options, log *slog.Logger) (*Console, error) {
	hook, err := newWebhook(options.WebhookFile)
	if err != nil {
		return nil, err
	}
	c := &Console{options: options, log: log, webhook: hook}
	if err := c.listen(); err != nil {
		return nil, err
	}
	if err := c.connect(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Console) listen() (err error) {
	c.guard, err = newGuard(c.options.TokenFile)
	if err != nil {
		return err
	}
	c.listener, err = c.guard.listen(c.options.Address)
	return err
}

// connect makes all the connections, or none.
func (c *Console) connect(ctx context.Context) (err error) {
	c.store, err = store.Open(ctx, c.options.Store, c.options.S3Settings)
	if err != nil {
		return err
	}
	system, err := client.Connect(ctx, c.options.Connection)
	if err != nil {
		return err
	}
	c.operator, err = client.ConnectOperator(ctx, c.options.Bus)
	if err != nil {
		system.Close()
		return err
	}
	c.operator.Brokers = c.options.Brokers
	c.system = system
	c.latest.read = system.Snapshot
	return nil
}

// Close lets go of the port and the connections.
func (c *Console) Close() {
	_ = c.listener.Close() // Serve may have closed it.
	if c.system != nil {
		c.system.Close()
		c.operator.Close()
	}
}

// URL is that of the first page.
func (c *Console) URL() string { return fmt.Sprintf("http://%s/", c.listener.Addr()) }

// Serve answers requests and sends alerts, until the context ends.
func (c *Console) Serve(ctx context.Context) error {
	server := &http.Server{Handler: c.handler(), ReadHeaderTimeout: 5 * time.Second, IdleTimeout: time.Minute}
	group, ctx := fault.WithContext(ctx)
	context.AfterFunc(ctx, func() { _ = server.Close() })
	group.Go(func() error { return server.Serve(c.listener) })
	if c.webhook != nil {
		group.Go(func() error {
			c.sendAlerts(ctx)
			return nil
		})
	}
	if err := group.Wait(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (c *Console) handler() http.Handler {
	page := func(name string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, pages, name) }
	}
	guarded := http.NewServeMux()
	guarded.Handle("GET /{$}", page("overview.html"))
	guarded.Handle("GET /runs/{run}", page("run.html"))
	guarded.HandleFunc("GET /runs/{run}/report", c.serveReport)
	guarded.HandleFunc("GET /assets/{name...}", serveAsset)
	c.addAPI(guarded)

	all := http.NewServeMux()
	all.HandleFunc("GET /livez", func(http.ResponseWriter, *http.Request) {})
	all.Handle("/", c.guard.protect(guarded))
	return all
}

// serveAsset serves the console's own files and the shared ones as one folder, since its scripts import both.
func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	for _, folder := range []fs.FS{pages, web.Assets} {
		if found, err := fs.Stat(folder, name); err == nil && !found.IsDir() {
			http.ServeFileFS(w, r, folder, name)
			return
		}
	}
	http.NotFound(w, r)
}

// serveReport writes a run's report as far as it has come.
func (c *Console) serveReport(w http.ResponseWriter, r *http.Request) {
	if err := reach(r.Context(), c.system); err != nil {
		http.Error(w, err.Error(), statusOf(err))
		return
	}
	data, err := c.system.ReportData(r.Context(), r.PathValue("run"))
	if err != nil {
		http.Error(w, err.Error(), statusOf(err))
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'") // The page states the rest of its own.
	if err := data.WriteHTML(w); err != nil {
		c.log.Warn("a report was cut short", "run", data.Name, "error", err)
	}
}
