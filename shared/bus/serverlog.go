package bus

import (
	"context"
	"fmt"
	"strings"
)

// fatalLog passes on the embedded server's first fatal error, which it reports in no other way, and drops the rest of its log.
type fatalLog context.CancelCauseFunc

func (l fatalLog) Fatalf(format string, args ...any) { l(fmt.Errorf(format, args...)) }

// Errorf takes a full disk as fatal: the server would only go quiet.
func (l fatalLog) Errorf(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); strings.Contains(text, "no space left") || strings.Contains(text, "out of space") {
		l.Fatalf("the built-in NATS server cannot write: no space left on device")
	}
}

func (l fatalLog) Warnf(format string, args ...any) { l.Errorf(format, args...) }

func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}
