// Package plugin lets a program in any language be a run's forecaster or its policy. docs/plugins.md has the protocol.
//
// A Host runs the program, which reads an Arrow stream on its standard input and answers with one on its standard
// output. The host serves it on the bus under a name. A stage has a Session for each series, which decides what the
// program is shown, fits it, asks it, and checks its answers. The stage logs what comes of them, like any other output.
package plugin

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/barcast/barcast/shared/market"
)

// The roles of a plug-in.
const (
	Forecaster = "forecaster"
	Policy     = "policy"
)

// The calls that a plug-in answers.
const (
	describeCall = "describe"
	fitCall      = "fit"
	predictCall  = "predict"
	decideCall   = "decide"
)

const (
	defaultLookback = 1000
	mostLookback    = 1_000_000
)

// Description is what a plug-in says of itself.
type Description struct {
	Role string
	// Fits says that it must be given a training span before it is asked.
	Fits bool
	// Lookback is the least number of earlier bars that it sees with each, where the series has them.
	Lookback int
	// Horizons are those that a forecaster was written for, if it says.
	Horizons []int

	// The host adds these. Hash stands for the command and the files that it names. Lasting says that an operator
	// serves it, and not a run's client.
	Hash    string
	Lasting bool
	// HostID is drawn when the host starts. It stands for all the code, since a program may load any other file.
	HostID string
}

func parseDescription(said map[string]string) (d Description, err error) {
	d = Description{Role: said["role"], Fits: said["fits"] == "true", Lookback: defaultLookback}
	if d.Role != Forecaster && d.Role != Policy {
		return d, fmt.Errorf("its role is %q, and must be %s or %s", d.Role, Forecaster, Policy)
	}
	if text := said["lookback"]; text != "" {
		d.Lookback, err = strconv.Atoi(text)
		if err != nil || d.Lookback < 0 || d.Lookback > mostLookback {
			return d, fmt.Errorf("its lookback is %q, and must be from 0 to %d bars", text, mostLookback)
		}
	}
	for text := range strings.FieldsFuncSeq(said["horizons"], func(r rune) bool { return r == ',' }) {
		horizon, err := strconv.Atoi(strings.TrimSpace(text))
		if err != nil || horizon < 1 || horizon > 4096 || len(d.Horizons) == market.MostHorizons {
			return d, fmt.Errorf("its horizons are %q, and must be a list such as 1,4,24", said["horizons"])
		}
		d.Horizons = append(d.Horizons, horizon)
	}
	return d, nil
}

// request is a call. It travels to the host as a line of JSON, and then the Arrow stream that the program reads.
type request struct {
	Call string
	// Fit names the training that the program must have had for the Instance, or that this call gives it.
	Instance, Fit string
	Timeout       time.Duration

	// The stream is made of these. The host has only the stream.
	metadata map[string]string
	rows     []Row
	stream   []byte
}

// appendTo appends the request to a message.
func (r *request) appendTo(message []byte) ([]byte, error) {
	line, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	return r.appendStream(append(append(message, line...), '\n'))
}

func parseRequest(message []byte) (r request, err error) {
	line, stream, _ := bytes.Cut(message, []byte("\n"))
	r.stream = stream
	err = json.Unmarshal(line, &r)
	return r, err
}

// reply is the host's answer to a request.
type reply struct {
	Description Description
	Table       table
	// Unfitted says that the program lacks the training, as it does after a restart.
	Unfitted bool
	// Error says why there is no answer.
	Error string
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// words are those of a command, without their quotes.
func words(command string) []string {
	return strings.FieldsFunc(command, func(r rune) bool { return strings.ContainsRune(" \t\n'\"=", r) })
}

// Name is that under which a command is served, such as python-mine-py. A name is its own name.
func Name(command string) string {
	const longest = 64
	var parts []string
	for _, word := range words(command) {
		parts = append(parts, filepath.Base(word))
	}
	name := strings.Trim(notInName.ReplaceAllString(strings.Join(parts, "-"), "-"), "-_")
	if name == "" || len(name) > longest {
		sum := sha256.Sum256([]byte(name))
		return fmt.Sprintf("%.*s%x", longest-8, name, sum[:4])
	}
	return name
}

// Hash stands for a command and the files that it names, and says whether it names any. A large file counts by its
// size and its time.
func Hash(command string) (hash string, namesFiles bool, _ error) {
	const largest = 4 << 20
	sum := sha256.New()
	fmt.Fprintln(sum, command)
	for _, word := range words(command) {
		info, err := os.Stat(word)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		namesFiles = true
		if info.Size() > largest {
			fmt.Fprintln(sum, info.Size(), info.ModTime().UnixNano())
			continue
		}
		content, err := os.ReadFile(word)
		if err != nil && !errors.Is(err, os.ErrPermission) {
			return "", false, err
		}
		sum.Write(content)
	}
	return hex.EncodeToString(sum.Sum(nil)), namesFiles, nil
}
