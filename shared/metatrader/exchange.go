package metatrader

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/barcast/barcast/shared/retry"
)

// The advisor's messages do not say which command they answer. So commands take turns, under a lock that all of
// barcast's processes share, and each stands between two "markers". A marker is a question for zero days of deals,
// which changes nothing, and whose text the advisor repeats in its complaint. What it says between the two is the
// answer. If it restarts meanwhile, the first marker is gone, and the command's fate is unknown.
//
// Only the first of the advisor's fifty files of commands is used. It stops at the first that is missing, so an order
// in a later one could lie there for hours, and then be carried out.

const (
	commandFile = "DWX_Commands_0.txt"
	markerText  = "0 (no fault: barcast's marker "

	pollPeriod = 5 * time.Millisecond
	// markerPatience is how long a marker that has been taken may fail to show. The advisor does not try again to
	// write a message, if its file was open.
	markerPatience = 200 * time.Millisecond
	// longestExchange bounds an exchange whose context does not.
	longestExchange = 20 * time.Second
)

// The advisor ignores a command whose id is among its last thousand, until it restarts. So ids start at random, and
// nothing relies on them to stop a repeat: no command is ever written twice.
var (
	firstID   = 1<<30 + rand.Int32N(1<<29)
	idsIssued atomic.Uint32
)

func nextID() int32 { return firstID + int32(idsIssued.Add(1)%(1<<29)) }

// Exchange implements Link.
func (f *Folder) Exchange(ctx context.Context, command Command) (Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, longestExchange)
	defer cancel()
	if _, err := f.Read(ctx, accountFile); err != nil {
		return Answer{}, notSent(err)
	}
	release, err := f.takeTurn(ctx)
	if err != nil {
		return Answer{}, notSent(f.explain(err))
	}
	defer release()
	first, err := f.begin(ctx, command)
	if err != nil {
		return Answer{}, notSent(f.explain(err))
	}
	answer, err := f.finish(ctx, command, first)
	return answer, f.explain(err)
}

func (f *Folder) explain(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("DWX Connect does not answer in %s: see that the terminal runs, with it on a chart", f.path)
	}
	return err
}

// takeTurn waits for any other exchange to end. A command that lies in the folder before or after a turn has been
// given up by its sender, and is withdrawn so that it is not carried out late.
func (f *Folder) takeTurn(ctx context.Context) (release func(), _ error) {
	if err := f.makeOwnFolder(); err != nil {
		return nil, err
	}
	select {
	case f.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	lock := flock.New(filepath.Join(f.path, ownFolder, "lock"))
	if _, err := lock.TryLockContext(ctx, pollPeriod); err != nil {
		<-f.turn
		return nil, err
	}
	withdraw := func() { _ = os.Remove(f.advisorPath(commandFile)) } // It fails if the advisor has taken it.
	withdraw()
	return func() {
		withdraw()
		_ = lock.Close() // The end of the process unlocks it too.
		<-f.turn
	}, nil
}

// begin places a command after a marker, which it returns. After an error the command has not been placed.
func (f *Folder) begin(ctx context.Context, command Command) (marker string, err error) {
	marker = f.lastMarker
	f.lastMarker = ""
	// If the advisor's last word was our marker, nobody can have given it a command since.
	said := f.messages()
	if len(said) == 0 || !said[len(said)-1].is(marker) {
		marker, _, err = f.mark(ctx)
		if err != nil {
			return "", err
		}
	}
	if file := answerFiles[command.Name]; file != "" {
		err := busyFile.Do(ctx, func() error { return os.Remove(f.advisorPath(file)) })
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	if command.Account != 0 {
		if _, err := (Terminal{f}).Account(ctx, command.Account); err != nil {
			return "", err
		}
	}
	return marker, f.place(ctx, command)
}

// finish waits for the answer to a command that was placed after a marker.
func (f *Folder) finish(ctx context.Context, command Command, first string) (Answer, error) {
	last, said, err := f.mark(ctx)
	if err != nil {
		return Answer{}, err
	}
	from := slices.IndexFunc(said, func(m message) bool { return m.is(first) })
	if from < 0 {
		return Answer{}, errors.New("DWX Connect's answer is lost: it has restarted, or has had too much else to say")
	}
	f.lastMarker = last
	answered := false
	for _, m := range said[from:] {
		switch {
		case m.isUnasked():
		case m.Type != "":
			return Answer{Failure: &m.Failure}, nil
		default:
			answered = true
		}
	}
	if !answered {
		return Answer{}, errors.New("DWX Connect has not answered the command")
	}
	if answerFiles[command.Name] == "" {
		return Answer{}, nil
	}
	text, err := f.Read(ctx, answerFiles[command.Name])
	return Answer{File: text}, err
}

// mark places markers until one shows. It returns that one, and the messages that came before it.
func (f *Folder) mark(ctx context.Context) (marker string, before []message, _ error) {
	for {
		marker = fmt.Sprint(markerText, nextID(), ")")
		if err := f.place(ctx, Command{Name: getDeals, Content: marker}); err != nil {
			return "", nil, err
		}
		if err := f.awaitTaken(ctx); err != nil {
			return "", nil, err
		}
		for taken := time.Now(); time.Since(taken) < markerPatience; {
			said := f.messages()
			if at := slices.IndexFunc(said, func(m message) bool { return m.is(marker) }); at >= 0 {
				return marker, said[:at], nil
			}
			if err := retry.Sleep(ctx, pollPeriod); err != nil {
				return "", nil, err
			}
		}
	}
}

// place puts a command before the advisor, once that has taken the one before.
func (f *Folder) place(ctx context.Context, command Command) error {
	if err := f.awaitTaken(ctx); err != nil {
		return err
	}
	draft, err := f.writeDraft(fmt.Appendf(nil, "<:%d|%s|%s:>", nextID(), command.Name, command.Content))
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	// Unlike the context's timer, the wall clock also counts the time for which the machine was suspended.
	if deadline, _ := ctx.Deadline(); time.Now().Round(0).After(deadline) {
		return context.DeadlineExceeded
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return os.Rename(draft, f.advisorPath(commandFile))
}

// awaitTaken never opens the command's file, since on Windows the advisor could then not delete it.
func (f *Folder) awaitTaken(ctx context.Context) error {
	for {
		if _, err := os.Stat(f.advisorPath(commandFile)); errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err := retry.Sleep(ctx, pollPeriod); err != nil {
			return err
		}
	}
}

// A message tells of a success, unless its Failure has a type.
type message struct{ Failure }

func (m message) is(marker string) bool {
	return marker != "" && strings.HasSuffix(m.Description, marker)
}

// isUnasked reports whether a message says nothing of how a command went.
func (m message) isUnasked() bool {
	return m.Type == "GET_BID_ASK" || m.Type == "OPEN_CHART" || strings.Contains(m.Description, markerText)
}

// messages gives the advisor's last messages, oldest first, or none while their file cannot be read.
func (f *Folder) messages() (said []message) {
	text, err := f.readOnce(messagesFile)
	if err != nil {
		return nil
	}
	var byTime map[int64]message
	if err := json.Unmarshal(text, &byTime); err != nil {
		return nil
	}
	for _, millisecond := range slices.Sorted(maps.Keys(byTime)) {
		said = append(said, byTime[millisecond])
	}
	return said
}
