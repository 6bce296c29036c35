package client

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/schedule"
)

const (
	// quietFor is how long nothing may happen before a client says what it is waiting for.
	quietFor = 20 * time.Second
	// logPeriod is how often progress is logged where there is no terminal.
	logPeriod = 5 * time.Second
)

// hint says what is being waited for, unless the function it returns is called soon.
func (c *Client) hint(waitingFor string) (cancel func()) {
	var said sync.Mutex
	timer := time.AfterFunc(quietFor, func() {
		said.Lock()
		defer said.Unlock()
		fmt.Fprintf(c.Progress, "Waiting for %s\n", waitingFor)
	})
	return func() {
		said.Lock()
		defer said.Unlock()
		timer.Stop()
	}
}

// meter shows progress: as a bar on a terminal, and as plain lines elsewhere.
type meter struct {
	log         io.Writer
	label, unit string
	total       int64
	bar         *progressbar.ProgressBar
	logged      time.Time
	stopHint    func()
	troubles    map[string]string
}

func (c *Client) meter(label, unit string, total int64, waitingFor string) *meter {
	m := &meter{
		log:      c.Progress,
		label:    label,
		unit:     unit,
		total:    total,
		stopHint: c.hint(waitingFor),
		troubles: map[string]string{},
	}
	file, isFile := c.Progress.(*os.File)
	if isFile && term.IsTerminal(int(file.Fd())) {
		m.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(file),
			progressbar.OptionSetDescription(label),
			progressbar.OptionShowCount(),
			progressbar.OptionClearOnFinish(),
			progressbar.OptionSetRenderBlankState(true))
	}
	return m
}

// set ignores a terminal that cannot be written to: the work matters more than its picture.
func (m *meter) set(count int64, remark string) {
	m.stopHint()
	label := m.label
	if remark != "" {
		label += " " + remark
	}
	if m.bar != nil {
		m.bar.Describe(label)
		_ = m.bar.Set64(count)
	} else if time.Since(m.logged) > logPeriod {
		fmt.Fprintf(m.log, "%s: %d of %d %s\n", label, count, m.total, m.unit)
		m.logged = time.Now()
	}
}

// resize starts the meter again if the work has another length.
func (m *meter) resize(total int64) {
	if total != m.total && m.bar != nil {
		m.bar.Reset()
		m.bar.ChangeMax64(total)
	}
	m.total = total
}

// trouble shows an error that a service will try to get over, once.
func (m *meter) trouble(status bus.Status) {
	if status.Error != "" && status.Error != m.troubles[status.Key] {
		fmt.Fprintf(m.log, "%s will try again: %s\n", status.Key, status.Error)
	}
	m.troubles[status.Key] = status.Error
}

// trainingMeter shows the trainings of a model, one after another.
func (c *Client) trainingMeter(model string) *meter {
	return c.meter("Training "+model, "steps", 1, "the ingest, features, inferencer and trainer services")
}

// training is a schedule.Observer.
func (m *meter) training(step, steps int64, training schedule.Training) {
	if training.Trouble != "" && training.Trouble != m.troubles[training.Name] {
		fmt.Fprintln(m.log, training.Trouble)
		m.troubles[training.Name] = training.Trouble
	}
	if steps > 0 {
		m.resize(steps)
		until := market.Stamp(int64(training.Until))
		m.set(step, fmt.Sprintf("until %s (%s) on %s", until, training.Stage, training.Device))
	}
}

func (m *meter) close() {
	m.stopHint()
	if m.bar != nil {
		_ = m.bar.Clear()
	}
}
