package console

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
)

// The bounds of a request for rows.
const (
	usualRows   = 1000
	mostRows    = 20_000
	longestWait = 30 // seconds
)

// readTimeout bounds every read, with its wait.
const readTimeout = longestWait*time.Second + snapshotTimeout

func (c *Console) addAPI(mux *http.ServeMux) {
	mux.Handle("GET /api/overview", read(c, c.overview))
	mux.Handle("GET /api/runs/{run}", read(c, c.run))
	mux.Handle("GET /api/runs/{run}/account", read(c, c.account))
	mux.Handle("GET /api/runs/{run}/bars", read(c, c.bars))
	mux.Handle("GET /api/runs/{run}/forecast", read(c, c.forecast))
	mux.Handle("GET /api/runs/{run}/ledger", read(c, c.ledger))
	mux.Handle("GET /api/runs/{run}/checkpoints", read(c, c.checkpoints))
	mux.Handle("GET /api/runs/{run}/commands", read(c, c.loggedCommands))
	mux.HandleFunc("POST /api/runs/{run}/commands", c.serveCommand)
}

// read makes a handler of a function that gives its JSON.
func read[T any](c *Console, answer func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, stop := context.WithTimeout(r.Context(), readTimeout)
		defer stop()
		if err := reach(ctx, c.system); err != nil {
			writeError(w, statusOf(err), err)
			return
		}
		value, err := answer(r.WithContext(ctx))
		if err != nil {
			writeError(w, statusOf(err), err)
			return
		}
		writeJSON(w, http.StatusOK, value)
	}
}

func statusOf(err error) int {
	switch {
	case errors.Is(err, bus.ErrNoRun):
		return http.StatusNotFound
	case errors.Is(err, errUnreachable), errors.Is(err, context.DeadlineExceeded):
		return http.StatusServiceUnavailable
	default:
		return http.StatusUnprocessableEntity
	}
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	data, err := json.Marshal(value)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // A client that has gone needs no answer.
}

func writeError(w http.ResponseWriter, status int, err error) {
	writeJSON(w, status, map[string]string{"error": err.Error()})
}

type overview struct {
	client.Overview
	ReadOnly bool `json:"read_only"`
}

func (c *Console) overview(r *http.Request) (overview, error) {
	snapshot, err := c.latest.get(r.Context())
	all := snapshot.Overview()
	if trouble := c.alertTrouble.Load(); trouble != nil {
		all.Attention = slices.Insert(all.Attention, 0, *trouble)
	}
	return overview{all, c.options.ReadOnly}, err
}

type runView struct {
	client.RunView
	ReadOnly bool `json:"read_only"`
}

func (c *Console) run(r *http.Request) (runView, error) {
	snapshot, err := c.latest.get(r.Context())
	if err != nil {
		return runView{}, err
	}
	view, err := snapshot.Run(r.PathValue("run"))
	return runView{view, c.options.ReadOnly}, err
}

// account gives only why it is not known, and the last known positions, where it is not.
func (c *Console) account(r *http.Request) (json.RawMessage, error) {
	account, err := c.operator.Account(r.Context(), r.PathValue("run"))
	if err != nil {
		return nil, err
	}
	return client.KnownAccount(account)
}

func rowQuery(r *http.Request) (client.RowQuery, error) {
	number := func(name string, usual, most int64) (int64, error) {
		text := cmp.Or(r.FormValue(name), fmt.Sprint(usual))
		value, err := strconv.ParseInt(text, 10, 64)
		if err != nil || value < 0 || value > most {
			return 0, fmt.Errorf("%s must be a whole number from 0 to %d, not %q", name, most, text)
		}
		return value, nil
	}
	from, badFrom := number("from", 0, 1<<53)
	most, badMost := number("most", usualRows, mostRows)
	wait, badWait := number("wait", 0, longestWait)
	query := client.RowQuery{From: from, Most: most, Wait: time.Duration(wait) * time.Second}
	return query, errors.Join(badFrom, badMost, badWait)
}

func (c *Console) bars(r *http.Request) (client.RecentBars, error) {
	query, err := rowQuery(r)
	if err != nil {
		return client.RecentBars{}, err
	}
	return c.system.RecentBars(r.Context(), r.PathValue("run"), r.FormValue("series"), query)
}

func (c *Console) ledger(r *http.Request) (client.RecentEntries, error) {
	query, err := rowQuery(r)
	if err != nil {
		return client.RecentEntries{}, err
	}
	return c.system.RecentEntries(r.Context(), r.PathValue("run"), query)
}

func (c *Console) forecast(r *http.Request) ([]report.Prediction, error) {
	question := settings.Defaults[settings.Question]()
	outlook, err := c.system.Forecast(r.Context(), r.PathValue("run"), r.URL.Query()["series"], nil, question)
	return outlook.Predictions(), err
}

func (c *Console) checkpoints(r *http.Request) (client.Candidates, error) {
	return c.system.Candidates(r.Context(), r.PathValue("run"))
}
