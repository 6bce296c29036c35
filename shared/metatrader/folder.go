package metatrader

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/barcast/barcast/shared/retry"
)

// Folder is the Link to a terminal on this machine. Several may use one terminal, in any number of processes.
type Folder struct {
	path    string
	profile Profile
	// turn is held during an exchange, and guards lastMarker.
	turn chan struct{}
	// lastMarker ended this Folder's last exchange, if that ended well.
	lastMarker string
}

// NewFolder takes the path of a terminal's MQL5/Files.
func NewFolder(path string, profile Profile) *Folder {
	return &Folder{path: path, profile: profile, turn: make(chan struct{}, 1)}
}

// ownFolder holds barcast's own files, beside the advisor's folder.
const ownFolder = "barcast"

func (f *Folder) advisorPath(file string) string { return filepath.Join(f.path, "DWX", file) }

// Profile implements Link.
func (f *Folder) Profile(context.Context) (Profile, error) { return f.profile, nil }

// busyFile waits out a file that the advisor is writing. Such a file is cut short, and on Windows it cannot be opened.
var busyFile = retry.Policy{
	First:       2 * time.Millisecond,
	Longest:     20 * time.Millisecond,
	GiveUpAfter: 2 * time.Second,
	Retryable:   func(err error) bool { return !errors.Is(err, fs.ErrNotExist) },
}

// Read implements Link.
func (f *Folder) Read(ctx context.Context, file string) (text []byte, err error) {
	err = busyFile.Do(ctx, func() error {
		text, err = f.readOnce(file)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) && file == quotesFile {
		// The advisor deletes this file when its inputs are changed, and writes it again only once it has a new quote.
		if _, err := f.Read(ctx, accountFile); err != nil {
			return nil, err
		}
		return []byte("{}"), nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s: start the terminal, attach DWX Connect to a chart, "+
			"and check that --metatrader names the folder MQL5/Files", f.advisorPath(file))
	}
	return text, err
}

func (f *Folder) readOnce(file string) ([]byte, error) {
	text, err := os.ReadFile(f.advisorPath(file))
	if err != nil {
		return nil, err
	}
	text, whole := wholeJSON(text)
	if !whole {
		return nil, fmt.Errorf("%s is half written", f.advisorPath(file))
	}
	return text, nil
}

// wholeJSON gives a file's text as JSON, and reports whether the advisor had ended it with its line break.
func wholeJSON(text []byte) ([]byte, bool) {
	escaped := escapeFreeText(text)
	return escaped, bytes.HasSuffix(text, []byte("\n")) && json.Valid(escaped)
}

// freeText matches each field that people or brokers fill in, with what comes before and after its text.
var freeText = []*regexp.Regexp{
	regexp.MustCompile(`(?s)^(\{"account_info": \{"name": )"(.*?)"(, "number": )`),
	regexp.MustCompile(`(?s)("comment": )"(.*?)"(\}, "\d+": \{"magic": -?\d+, "symbol": |\}\}\}?\r?\n$)`),
	regexp.MustCompile(`(?s)("description": |"message": )"(.*?)"(\}, "\d+": \{"type": |\}\}\r?\n$)`),
}

// escapeFreeText makes JSON of the advisor's text, which escapes nothing. Without this, one quotation mark in the
// comment of anyone's trade would make the whole account unreadable.
func escapeFreeText(text []byte) []byte {
	for _, field := range freeText {
		text = field.ReplaceAllFunc(text, func(match []byte) []byte {
			parts := field.FindSubmatch(match)
			quoted, _ := json.Marshal(string(parts[2])) // Any string can be written.
			return bytes.Join([][]byte{parts[1], quoted, parts[3]}, nil)
		})
	}
	return text
}

var drawingName = regexp.MustCompile(`^[\w-]+\.\w+\.\w+\.csv$`)

// Draw implements Link.
func (f *Folder) Draw(ctx context.Context, file string, text []byte) error {
	if !drawingName.MatchString(file) {
		return fmt.Errorf("%q is not the name of a file of forecasts", file)
	}
	draft, err := f.writeDraft(text)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	return busyFile.Do(ctx, func() error { return os.Rename(draft, filepath.Join(f.path, ownFolder, file)) })
}

// makeOwnFolder leaves a wrong path as it is.
func (f *Folder) makeOwnFolder() error {
	err := os.Mkdir(filepath.Join(f.path, ownFolder), 0o777)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// writeDraft writes a file that can then be renamed into place, so that the terminal never reads it half written.
func (f *Folder) writeDraft(text []byte) (path string, _ error) {
	if err := f.makeOwnFolder(); err != nil {
		return "", err
	}
	path = filepath.Join(f.path, ownFolder, fmt.Sprintf("draft-%d.tmp", nextID()))
	return path, os.WriteFile(path, text, 0o666)
}
