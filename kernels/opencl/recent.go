package opencl

import (
	"slices"
	"sync"
)

// mostRecent bounds the builds that a process remembers, and the assemblies.
const mostRecent = 32

// recent remembers the values that were last asked for.
type recent[Key comparable, Value any] struct {
	mutex sync.Mutex
	// entries has the oldest first.
	entries []entry[Key, Value]
}

type entry[Key comparable, Value any] struct {
	key   Key
	value Value
}

// get gives the value of a key. If it has none, that is the one offered.
func (r *recent[Key, Value]) get(key Key, offered Value) Value {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	latest := entry[Key, Value]{key, offered}
	if i := r.find(key); i >= 0 {
		latest = r.entries[i]
		r.entries = slices.Delete(r.entries, i, i+1)
	} else if len(r.entries) == mostRecent {
		r.entries = slices.Delete(r.entries, 0, 1)
	}
	r.entries = append(r.entries, latest)
	return latest.value
}

func (r *recent[Key, Value]) forget(key Key) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if i := r.find(key); i >= 0 {
		r.entries = slices.Delete(r.entries, i, i+1)
	}
}

func (r *recent[Key, Value]) find(key Key) int {
	return slices.IndexFunc(r.entries, func(e entry[Key, Value]) bool { return e.key == key })
}
