package agent

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/store"
	"github.com/barcast/barcast/shared/trading"
	"github.com/barcast/barcast/shared/wire"
)

// Step is one decision of a trajectory.
type Step struct {
	Symbol, Timeframe string
	// Rollout numbers the pass over the bars, and Time names the bar at whose close it was made.
	Rollout, Time int64
	Account       network.Account
	Action        network.Action
	Reward        float64
	// Fixed says which Scale the action is on. SeenUntil is the end of the bars that the acting policy was trained on.
	Fixed     bool
	SeenUntil int64
	// Shown marks a trader's action, which is imitated in place of the oracle's. It is not stored.
	Shown bool
}

// Trade is a position that a trader held. Stop and Target are prices, or zero.
type Trade struct {
	Symbol       string
	Side         trading.Side
	Lots         float64
	Open, Close  int64
	Stop, Target float64
}

// A TrajectoryKind reads and writes one kind of trajectory. Each trajectory is a Parquet object that is named by
// its content.
type TrajectoryKind[T any] struct {
	name   string
	schema wire.Schema[T]
}

// The two kinds of trajectory.
var (
	Rollouts = TrajectoryKind[Step]{"rollouts", wire.Schema[Step]{
		wire.Text("symbol", 64, func(s *Step) *string { return &s.Symbol }),
		wire.Text("timeframe", 8, func(s *Step) *string { return &s.Timeframe }),
		wire.Number("rollout", func(s *Step) *int64 { return &s.Rollout }),
		wire.Time("bar_time", func(s *Step) *int64 { return &s.Time }),
		wire.Vector("account", func(s *Step) []float32 { return s.Account[:] }),
		wire.Vector("action", func(s *Step) []float32 { return s.Action[:] }),
		wire.Number("reward", func(s *Step) *float64 { return &s.Reward }),
		wire.Flag("fixed_scale", func(s *Step) *bool { return &s.Fixed }),
		wire.Time("seen_until", func(s *Step) *int64 { return &s.SeenUntil }),
	}}
	Deals = TrajectoryKind[Trade]{"deals", wire.Schema[Trade]{
		wire.Text("symbol", 64, func(t *Trade) *string { return &t.Symbol }),
		wire.Number("side", func(t *Trade) *int64 { return (*int64)(&t.Side) }),
		wire.Number("lots", func(t *Trade) *float64 { return &t.Lots }),
		wire.Time("open_time", func(t *Trade) *int64 { return &t.Open }),
		wire.Time("close_time", func(t *Trade) *int64 { return &t.Close }),
		wire.Number("stop_loss", func(t *Trade) *float64 { return &t.Stop }),
		wire.Number("take_profit", func(t *Trade) *float64 { return &t.Target }),
	}}
)

var trajectoryID = regexp.MustCompile(`^(rollouts|deals)-[0-9a-f]{12}$`)

// IsID reports whether a name has the form of a stored trajectory's.
func IsID(name string) bool { return trajectoryID.MatchString(name) }

// Key is where a trajectory lies in the store.
func Key(id string) string { return path.Join("trajectories", id+".parquet") }

// Holds reports whether an id is of this kind.
func (k TrajectoryKind[T]) Holds(id string) bool { return strings.HasPrefix(id, k.name+"-") }

// Encode gives a trajectory's id and its file.
func (k TrajectoryKind[T]) Encode(rows []T) (id string, data []byte, err error) {
	data, err = archive.Encode(k.schema, rows)
	if err != nil {
		return "", nil, err
	}
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%s-%x", k.name, sum[:6]), data, nil
}

// Decode reads a trajectory's file.
func (k TrajectoryKind[T]) Decode(ctx context.Context, data []byte) ([]T, error) {
	rows, err := archive.Decode(ctx, k.schema, data, nil)
	return rows, fault.Permanent(err)
}

// Load reads a stored trajectory.
func (k TrajectoryKind[T]) Load(ctx context.Context, from store.Store, id string) ([]T, error) {
	data, err := from.Get(ctx, Key(id))
	if err != nil {
		return nil, err
	}
	return k.Decode(ctx, data)
}
