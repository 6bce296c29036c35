package wire

import (
	"fmt"
	"slices"
	"sync"

	"github.com/barcast/barcast/shared/market"
)

// A schemaCache lets the series of a run share their schemas. Each is hundreds of small objects, which the collector
// would otherwise visit for every series and stage.
type schemaCache[T any] struct {
	mutex   sync.Mutex
	byModel map[string]Schema[T]
}

// mostCached bounds a cache in a service that sees ever new models.
const mostCached = 16

func (c *schemaCache[T]) of(model market.Model, build func(market.Model) Schema[T]) Schema[T] {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	key := fmt.Sprint(model)
	if schema, found := c.byModel[key]; found {
		return schema
	}
	if c.byModel == nil || len(c.byModel) >= mostCached {
		c.byModel = map[string]Schema[T]{}
	}
	c.byModel[key] = slices.Clip(build(model)) // A caller may append columns of its own.
	return c.byModel[key]
}
