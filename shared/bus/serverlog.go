package bus

import (
	"fmt"
	"sync/atomic"
)

// fatalLog keeps the embedded server's first fatal error, which it reports in no other way, and drops the rest of its log.
type fatalLog struct{ first atomic.Pointer[error] }

func (l *fatalLog) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	l.first.CompareAndSwap(nil, &err)
}

func (l *fatalLog) err() error {
	if err := l.first.Load(); err != nil {
		return *err
	}
	return nil
}

func (*fatalLog) Errorf(string, ...any)  {}
func (*fatalLog) Warnf(string, ...any)   {}
func (*fatalLog) Noticef(string, ...any) {}
func (*fatalLog) Debugf(string, ...any)  {}
func (*fatalLog) Tracef(string, ...any)  {}
