package memory

import (
	"errors"
	"math"
	"testing"
)

const gibibyte = 1 << 30

func wantShortage(t *testing.T, err error, passing bool, message string) {
	t.Helper()
	shortage, found := errors.AsType[*Shortage](err)
	if !found || shortage.Passing != passing || err.Error() != message {
		t.Errorf("got %#v, want %q with Passing %v", err, message, passing)
	}
}

func TestClaimsShareARoom(t *testing.T) {
	room := &Room{Size: 8 * gibibyte, Name: "the card's"}
	var first, second Claim
	if err := first.Take(room, 5*gibibyte); err != nil {
		t.Fatal(err)
	}
	wantShortage(t, first.Take(room, 4*gibibyte), false,
		"it needs at least 9.0 GiB of memory, and there is room for 8.0 GiB (the card's)")
	wantShortage(t, second.Take(room, 4*gibibyte), true,
		"it needs at least 4.0 GiB of memory, and there is room for 3.0 GiB "+
			"(the card's, less 5.0 GiB that is held already)")
	first.Release()
	if err := second.Take(room, 8*gibibyte); err != nil {
		t.Error(err)
	}
}

func TestOtherProcessesCountAgainstALargeClaim(t *testing.T) {
	room := &Room{Size: 8 * gibibyte, free: func() int { return gibibyte / 2 }}
	var claim Claim
	wantShortage(t, claim.Take(room, gibibyte), true,
		"it needs at least 1.0 GiB of memory, and there is room for 512.0 MiB (what is free on this machine now)")
}

func TestTheLowestLimitIsTheHostsRoom(t *testing.T) {
	room := hostRoom(
		limit{"the machine's", func() (uint64, error) { return 64 * gibibyte, nil }},
		limit{"the container's", func() (uint64, error) { return 4 * gibibyte, nil }},
		limit{"an unset", func() (uint64, error) { return 0, errors.New("not limited") }},
		limit{"an endless", func() (uint64, error) { return math.MaxUint64, nil }},
	)
	if room.Size != 3*gibibyte || room.Name != "three quarters of the container's 4.0 GiB" {
		t.Errorf("got %d bytes, %q", room.Size, room.Name)
	}
}
