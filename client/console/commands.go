package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"mime"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/barcast/barcast/client"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/checkpoint"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

const (
	// commandTimeout covers an executor's takeover, and then closing at the broker from here.
	commandTimeout = 2 * time.Minute
	// logTimeout bounds the wait for a store that is down, which must not hold up the answer to a halt.
	logTimeout = 3 * time.Second
	// commandsShown is how many of a run's latest are listed.
	commandsShown = 50
	mostBodyBytes = 4096
)

// A command is the body of a request to act on a run.
type command struct {
	Action string `json:"action"`
	// Confirm must be the run's name.
	Confirm string `json:"confirm,omitempty"`
	// Checkpoint is the id of the one to promote. Series limits a promotion or its undoing to one.
	Checkpoint string `json:"checkpoint,omitempty"`
	Series     string `json:"series,omitempty"`
}

// A loggedCommand says who gave a command, and what came of it.
type loggedCommand struct {
	Format int           `json:"format"`
	Time   settings.Time `json:"time"`
	command
	// From is the address that it came from, after any name that was given with the token.
	From    string `json:"from"`
	Outcome string `json:"outcome"`
	Error   string `json:"error,omitempty"`
}

// An action carries a command out, and says what came of it.
type action func(ctx context.Context, run string, given command) (string, error)

func (c *Console) actions() map[string]action {
	return map[string]action{
		bus.Halt:     onAccount(c.operator.Halt),
		bus.CloseAll: onAccount(c.operator.CloseAll),
		bus.Resume:   onAccount(c.operator.Resume),
		"retry":      c.retry,
		"promote":    c.promote,
		"roll_back":  c.rollBack,
	}
}

func onAccount(do func(context.Context, ...string) ([]client.Commanded, error)) action {
	return func(ctx context.Context, run string, _ command) (string, error) {
		outcomes, err := do(ctx, run)
		if len(outcomes) == 0 {
			return "", err
		}
		return outcomes[0].Describe(time.Now()), err
	}
}

func (c *Console) retry(ctx context.Context, run string, _ command) (string, error) {
	cleared, err := c.system.Retry(ctx, run)
	return fmt.Sprintf("failures cleared: %d", cleared), err
}

// promote takes only an id in the store. The client would also take a folder of this machine.
func (c *Console) promote(ctx context.Context, run string, given command) (string, error) {
	ids, err := checkpoint.List(ctx, c.store)
	if err != nil {
		return "", err
	}
	if !slices.Contains(ids, given.Checkpoint) {
		return "", fmt.Errorf("the store has no checkpoint %q", given.Checkpoint)
	}
	return describeInUse(c.system.Promote(ctx, run, given.Series, given.Checkpoint))
}

func (c *Console) rollBack(ctx context.Context, run string, given command) (string, error) {
	return describeInUse(c.system.RollBack(ctx, run, given.Series))
}

func describeInUse(all []client.InUse, err error) (string, error) {
	counts := map[string]int{}
	for _, inUse := range all {
		counts[inUse.Checkpoint]++
	}
	var lines []string
	for _, id := range slices.Sorted(maps.Keys(counts)) {
		lines = append(lines, fmt.Sprintf("%s is used from the next bar, on %d series", id, counts[id]))
	}
	return strings.Join(lines, "\n"), err
}

// readCommand refuses what a form could send, and a command that is not confirmed.
func (c *Console) readCommand(w http.ResponseWriter, r *http.Request) (given command, err error) {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return given, errors.New("a command needs the Content-Type application/json")
	}
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, mostBodyBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&given); err != nil {
		return given, fmt.Errorf("the command cannot be read: %w", err)
	}
	if c.actions()[given.Action] == nil {
		known := strings.Join(slices.Sorted(maps.Keys(c.actions())), ", ")
		return given, fmt.Errorf("the action %q is none of %s", given.Action, known)
	}
	if given.Confirm != r.PathValue("run") {
		return given, errors.New(`a command needs the run's name as "confirm"`)
	}
	given.Confirm = ""
	return given, bus.CheckName(r.PathValue("run"))
}

func (c *Console) serveCommand(w http.ResponseWriter, r *http.Request) {
	if c.options.ReadOnly {
		writeError(w, http.StatusForbidden, errors.New("this console is read-only"))
		return
	}
	given, err := c.readCommand(w, r)
	if err != nil {
		writeError(w, http.StatusBadRequest, err)
		return
	}
	run := r.PathValue("run")
	entry := loggedCommand{
		Format:  store.Format,
		Time:    settings.Time(time.Now().Unix()),
		command: given,
		From:    r.RemoteAddr,
	}
	if user, _, _ := r.BasicAuth(); user != "" && user != c.guard.token {
		entry.From = fmt.Sprintf("%.64s at %s", user, r.RemoteAddr)
	}
	log := c.log.With("run", run, "action", given.Action, "from", entry.From)
	log.Info("command given", "checkpoint", given.Checkpoint, "series", given.Series)

	// A command is carried through even if its page is closed.
	ctx, stop := context.WithTimeout(context.WithoutCancel(r.Context()), commandTimeout)
	defer stop()
	entry.Outcome, err = c.actions()[given.Action](ctx, run, given)
	status := http.StatusOK
	if err != nil {
		entry.Error = err.Error()
		status = statusOf(err)
	}
	log.Info("command ended", "outcome", entry.Outcome, "error", entry.Error)
	if status != http.StatusNotFound {
		c.keep(context.WithoutCancel(ctx), run, entry)
		go c.latest.expire() // That waits for any reading in progress, which may be slow.
	}
	writeJSON(w, status, entry)
}

// commandsFolder lies outside the run's own, so that the log outlives the run.
func commandsFolder(run string) string { return path.Join("console", "commands", run) }

func (c *Console) keep(ctx context.Context, run string, entry loggedCommand) {
	ctx, stop := context.WithTimeout(ctx, logTimeout)
	defer stop()
	key := path.Join(commandsFolder(run), time.Now().UTC().Format("20060102T150405.000000000")+".json")
	if err := store.PutJSON(ctx, c.store, key, entry); err != nil {
		c.log.Warn("the store did not take a command's record", "run", run, "error", err)
	}
}

// loggedCommands gives the latest first.
func (c *Console) loggedCommands(r *http.Request) ([]loggedCommand, error) {
	if err := bus.CheckName(r.PathValue("run")); err != nil {
		return nil, err
	}
	keys, err := c.store.List(r.Context(), commandsFolder(r.PathValue("run")))
	if err != nil {
		return nil, err
	}
	entries := []loggedCommand{}
	for _, key := range slices.Backward(keys[max(len(keys)-commandsShown, 0):]) {
		entry, err := store.GetJSON[loggedCommand](r.Context(), c.store, key)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}
