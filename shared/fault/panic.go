package fault

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

// Guard calls work, and turns a panic in it into a permanent error that has the stack.
func Guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = Permanent(fmt.Errorf("internal error: %v\n%s", cause, debug.Stack()))
		}
	}()
	return work()
}

// Group is an errgroup.Group in which a panic becomes the error of its goroutine. The zero value is ready for use.
type Group struct {
	// shared is set for a group that has a context. Any other uses own.
	shared *errgroup.Group
	own    errgroup.Group
}

// WithContext gives a Group, and a context that ends at the group's first error, or when Wait returns.
func WithContext(ctx context.Context) (*Group, context.Context) {
	group, ctx := errgroup.WithContext(ctx)
	return &Group{shared: group}, ctx
}

func (g *Group) inner() *errgroup.Group {
	if g.shared != nil {
		return g.shared
	}
	return &g.own
}

// Go calls work in a new goroutine. If the group has a limit, it first waits for a free place.
func (g *Group) Go(work func() error) {
	g.inner().Go(func() error { return Guard(work) })
}

// SetLimit bounds the number of goroutines that run at once.
func (g *Group) SetLimit(limit int) { g.inner().SetLimit(limit) }

// Wait waits for all the goroutines, and returns the first error.
func (g *Group) Wait() error { return g.inner().Wait() }

type scopeKey struct{}

// Scope calls work under Guard, with a context that ends when work returns. A panic in any goroutine that Go starts
// with that context ends the context at once, and becomes the result.
func Scope(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	panicked := make(chan error, 1)
	fail := func(err error) {
		select {
		case panicked <- err:
		default: // Only the first panic is reported.
		}
		cancel()
	}
	err := Guard(func() error { return work(context.WithValue(ctx, scopeKey{}, fail)) })
	select {
	case cause := <-panicked:
		return cause
	default:
		return err
	}
}

// Go calls background in a goroutine that nobody waits for. A panic there fails the Scope that the context comes from.
// Outside any Scope it is logged.
func Go(ctx context.Context, background func()) {
	go func() {
		err := Guard(func() error {
			background()
			return nil
		})
		if err == nil {
			return
		}
		fail, inScope := ctx.Value(scopeKey{}).(func(error))
		if !inScope {
			slog.Error("a background task failed", "error", err)
			return
		}
		fail(err)
	}()
}
