package bus

import (
	"bytes"
	"context"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
)

func TestACallOfAnySizeIsAnsweredUntilItsServerGoes(t *testing.T) {
	b := Must(Embed(t.Context(), t.TempDir(), ""))(t)
	t.Cleanup(b.Close)
	caller := b.Caller("twice")
	_, err := caller.Call(t.Context(), []byte("early"))
	Fails(t, err, "nobody serves it")

	serving, stop := context.WithCancel(t.Context())
	defer stop()
	Check(t, b.ServePlugin(serving, "twice", func(request []byte) []byte {
		if string(request) == "last" {
			stop()
		}
		return bytes.Repeat(request, 2)
	}))
	part := b.MaxRows(1)
	for _, size := range []int{1, part / 2, part, part + 1} {
		request := bytes.Repeat([]byte("abcdefg"), size)[:size]
		answer := Must(caller.Call(t.Context(), request))(t)
		if !bytes.Equal(answer, bytes.Repeat(request, 2)) {
			t.Errorf("a request of %d bytes got %d that are not it twice", size, len(answer))
		}
	}
	_, err = caller.Call(t.Context(), []byte("last"))
	Fails(t, err, "nobody serves it")
}
