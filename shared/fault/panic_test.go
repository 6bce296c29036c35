package fault

import (
	"context"
	"strings"
	"testing"
)

func TestAPanicInAnyGoroutineBecomesAPermanentError(t *testing.T) {
	broken := func() error { panic("broken") }
	cases := map[string]func(context.Context) error{
		"the scope's own": func(context.Context) error { return broken() },
		"a group's": func(context.Context) error {
			var group Group
			group.Go(broken)
			return group.Wait()
		},
		"a group's, which stops its sibling": func(ctx context.Context) error {
			group, ctx := WithContext(ctx)
			group.Go(broken)
			<-ctx.Done()
			return group.Wait()
		},
		"a background one": func(ctx context.Context) error {
			Go(ctx, func() { _ = broken() })
			<-ctx.Done()
			return ctx.Err()
		},
	}
	for name, work := range cases {
		err := Scope(t.Context(), work)
		if !IsPermanent(err) || !strings.Contains(err.Error(), "internal error: broken") {
			t.Errorf("%s: got %v, want a permanent error that names the panic", name, err)
		}
	}
}
