// Package memory refuses work that would not fit, before that work allocates anything.
//
// A Room is the memory of the host or of a device. Work says what it is about to allocate there by taking a Claim, and
// releases the claim when it ends. A process that allocates too much is killed with all its other work, so the check
// cannot wait for a failed allocation.
package memory

import (
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
)

// Room is some memory that all the work of a process shares.
type Room struct {
	// Size is how many bytes may be claimed.
	Size int
	// Name says to a user where the size comes from, such as "nine tenths of the 8.0 GiB of Radeon RX 580".
	Name string

	// free, if set, gives the bytes that other processes have left.
	free func() int
	// held is the sum of all claims. It is guarded by mutex.
	held int
}

// mutex guards every Room and every Claim.
var mutex sync.Mutex

// Claim is the memory that one piece of work holds. The zero value holds none. It is safe for concurrent use.
type Claim struct{ held map[*Room]int }

// Take adds some bytes of a room to the claim, or gives a *Shortage and leaves the claim as it was.
func (c *Claim) Take(room *Room, bytes int) error {
	if err := room.checkFree(bytes); err != nil {
		return err
	}
	mutex.Lock()
	defer mutex.Unlock()
	need := c.held[room] + bytes
	if err := Within(need, room.Size, room.Name); err != nil {
		return err
	}
	if others := room.held - c.held[room]; others+need > room.Size {
		name := fmt.Sprintf("%s, less %s that is held already", room.Name, Format(others))
		return &Shortage{Need: need, Room: room.Size - others, Name: name, Passing: true}
	}
	if c.held == nil {
		c.held = map[*Room]int{}
	}
	c.held[room] = need
	room.held += bytes
	return nil
}

// Release gives back all that the claim holds. The claim can be used again.
func (c *Claim) Release() {
	mutex.Lock()
	defer mutex.Unlock()
	for room, bytes := range c.held {
		room.held -= bytes
	}
	clear(c.held)
}

// checkFree asks the system before a large claim, since other processes may have taken the room.
func (r *Room) checkFree(bytes int) error {
	const largeShare = 16
	if r.free == nil || bytes < r.Size/largeShare || bytes > r.Size {
		return nil
	}
	debug.FreeOSMemory() // What earlier work has released may not have been collected yet.
	if free := r.free(); bytes > free {
		return &Shortage{Need: bytes, Room: free, Name: "what is free on this machine now", Passing: true}
	}
	return nil
}

// Shortage is the error of work that does not fit.
type Shortage struct {
	// Need and Room are in bytes, and Name says where the room comes from.
	Need, Room int
	Name       string
	// Passing is set where the work would fit if other work ended.
	Passing bool
}

func (s *Shortage) Error() string {
	return fmt.Sprintf("it needs at least %s of memory, and there is room for %s (%s)",
		Format(s.Need), Format(s.Room), s.Name)
}

// IsShortage reports whether an error is, or wraps, a *Shortage.
func IsShortage(err error) bool {
	_, found := errors.AsType[*Shortage](err)
	return found
}

// Within gives a *Shortage if a need is over a fixed limit, which has a name as a Room does.
func Within(need, limit int, name string) error {
	if need > limit {
		return &Shortage{Need: need, Room: limit, Name: name}
	}
	return nil
}

// Format writes a number of bytes for a user.
func Format(bytes int) string {
	if bytes < 1<<30 {
		return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
	}
	return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
}
