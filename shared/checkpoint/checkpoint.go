// Package checkpoint stores trained networks: safetensors weights, and a manifest that is written last.
package checkpoint

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"

	"github.com/barcast/barcast/kernels/graph"
	"github.com/barcast/barcast/kernels/plan"
	"github.com/barcast/barcast/shared/fault"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/network"
	"github.com/barcast/barcast/shared/safetensors"
	"github.com/barcast/barcast/shared/settings"
	"github.com/barcast/barcast/shared/store"
)

// The objects of a checkpoint.
const (
	ManifestName = "manifest.json"
	WeightsName  = "weights.safetensors"
)

// Manifest says what a checkpoint is and what it has seen. It holds no wall-clock time, so the same
// training gives the same bytes.
type Manifest struct {
	Format int `json:"format"`
	// ID is the model's name and a hash of the rest of the manifest.
	ID            string            `json:"id"`
	Model         string            `json:"model"`
	Network       network.Spec      `json:"network"`
	Features      market.FeatureSet `json:"features"`
	WeightsSHA256 string            `json:"weights_sha256"`

	Training settings.Training `json:"training"`
	Device   string            `json:"device"`
	// Parent is the checkpoint that this one was fine-tuned from.
	Parent string `json:"parent,omitempty"`
	Series []Span `json:"series"`
	// Bars that opened before ValidFrom were fitted. Those from there to SeenUntil picked the best step.
	ValidFrom settings.Time `json:"valid_from"`
	SeenUntil settings.Time `json:"seen_until"`

	Best  Score   `json:"best"`
	Curve []Score `json:"curve"`

	// Agent is set where the weights include one.
	Agent *Agent `json:"agent,omitempty"`
}

// Agent says what a checkpoint's agent is, and how it was trained.
type Agent struct {
	Decider  network.Decider `json:"decider"`
	Settings settings.Agent  `json:"settings"`
	Seed     uint32          `json:"seed"`
	// Unit is the reward that the critics call 1.
	Unit float64 `json:"reward_unit"`
	// The offline stage's scores. Their Validation is minus the Sharpe ratio, for one bar, of a running account.
	Best  Score   `json:"best"`
	Curve []Score `json:"curve"`
	// Online is the online stage's loss, and its account's Sharpe ratio likewise, in ten parts.
	Online []Score `json:"online,omitempty"`
}

// AgentStage is the last stage that the checkpoint's agent has been through, or "none".
func (m Manifest) AgentStage() string {
	switch {
	case m.Agent == nil:
		return "none"
	case m.Agent.Online == nil:
		return settings.Offline
	}
	return settings.Online
}

// Networks describes the networks of a checkpoint that has an agent.
func (m Manifest) Networks() network.Agent {
	return network.Agent{Spec: m.Network, Decider: m.Agent.Decider, Director: m.Agent.Settings.Director == "on"}
}

// Span is the bars of a series that training saw.
type Span struct {
	market.Listing
	Bars  int           `json:"bars"`
	First settings.Time `json:"first"`
	Last  settings.Time `json:"last"`
}

// Score is the state of training after a step.
type Score struct {
	Step int `json:"step"`
	// Training is the mean loss since the previous score.
	Training float64 `json:"training_loss"`
	// Validation is the returns' negative log likelihood, less a constant. A random walk scores about 0.5.
	Validation float64 `json:"validation_loss"`
}

// Checkpoint is a manifest and its weights.
type Checkpoint struct {
	Manifest
	Weights map[string]plan.Array
}

const root = "checkpoints"

// Folder is where a checkpoint lies in a service's store.
func Folder(id string) string { return path.Join(root, id) }

func (m Manifest) identify() (string, error) {
	m.ID = ""
	data, err := json.Marshal(m)
	sum := sha256.Sum256(data)
	return fmt.Sprintf("%s-%x", m.Model, sum[:6]), err
}

// Seal fills in the format, the checksum and the id.
func (c *Checkpoint) Seal() error {
	data, err := safetensors.Encode(c.Weights)
	if err != nil {
		return err
	}
	c.Format, c.Features, c.WeightsSHA256 = store.Format, market.CurrentFeatures, fmt.Sprintf("%x", sha256.Sum256(data))
	c.ID, err = c.identify()
	return err
}

// Save writes a sealed checkpoint into a folder.
func (c *Checkpoint) Save(ctx context.Context, s store.Store, folder string) error {
	data, err := safetensors.Encode(c.Weights)
	if err == nil {
		err = s.Put(ctx, path.Join(folder, WeightsName), data)
	}
	if err != nil {
		return err
	}
	return store.PutJSON(ctx, s, path.Join(folder, ManifestName), c.Manifest)
}

// Load reads the checkpoint in a folder, and refuses one that is damaged or that does not fit its own network.
func Load(ctx context.Context, s store.Store, folder string) (c *Checkpoint, err error) {
	c = &Checkpoint{}
	var data []byte
	if c.Manifest, err = store.GetJSON[Manifest](ctx, s, path.Join(folder, ManifestName)); err == nil {
		data, err = s.Get(ctx, path.Join(folder, WeightsName))
	}
	if err == nil {
		err = fault.Permanent(c.open(data))
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.Permanent(err)
	}
	if err != nil {
		return nil, fmt.Errorf("checkpoint refused: %w", err)
	}
	return c, nil
}

func (c *Checkpoint) open(weights []byte) (err error) {
	if id, err := c.identify(); err != nil || id != c.ID {
		return fmt.Errorf("the manifest of %q has been changed", c.ID)
	}
	if fmt.Sprintf("%x", sha256.Sum256(weights)) != c.WeightsSHA256 {
		return fmt.Errorf("the weights of %s are corrupt: they do not match their checksum", c.ID)
	}
	if c.Features != market.CurrentFeatures {
		return fmt.Errorf("%s was trained on other features: %+v", c.ID, c.Features)
	}
	if err := c.Network.Validate(); err != nil {
		return err
	}
	if c.Weights, err = safetensors.Decode(weights); err != nil {
		return err
	}
	parameters := c.Network.Parameters()
	if c.Agent != nil {
		if err := c.Agent.Decider.Validate(); err != nil {
			return err
		}
		parameters = c.Networks().Parameters()
	}
	for _, parameter := range parameters {
		array := c.Weights[parameter.Name]
		if !slices.Equal(array.Shape, parameter.Shape) || !Finite(array.Values) {
			return fmt.Errorf("%s: tensor %s is missing, misshapen or not finite", c.ID, parameter.Name)
		}
	}
	return nil
}

// Finite reports whether no value is infinite or NaN.
func Finite(values []float32) bool {
	return !slices.ContainsFunc(values, func(v float32) bool { return !(math.Abs(float64(v)) <= math.MaxFloat32) })
}

// Fits refuses a checkpoint that cannot stand in for a run's model.
func (m Manifest) Fits(model market.Model) error {
	if m.Model != model.Name || !slices.Equal(m.Network.Horizons, model.Horizons) {
		return fault.Permanent(fmt.Errorf("checkpoint refused: %s is %s with horizons %v, and the run has %s with %v",
			m.ID, m.Model, m.Network.Horizons, model.Name, model.Horizons))
	}
	if model.Latent > 0 && (m.Agent == nil || graph.Count(m.Network.Latent()) != model.Latent) {
		return fault.Permanent(fmt.Errorf("checkpoint refused: the run trades by an agent over %d latent values, and %s has no such agent", model.Latent, m.ID))
	}
	return nil
}

// Reads refuses bars on another clock than the one that the network learned the time of day from. Bars that
// are merely labelled UTC pass for a network whose clock is unknown, since brokers' bars often carry that label.
func (m Manifest) Reads(listing market.Listing) error {
	known := slices.ContainsFunc(m.Series, func(s Span) bool { return s.Zone != "" })
	unknown := slices.ContainsFunc(m.Series, func(s Span) bool { return s.Zone == "" })
	switch {
	case listing.Zone == "" && known && !unknown:
		return fault.Permanent(fmt.Errorf("checkpoint refused: %s learned from times in UTC, and %s states no time zone: set --timezone", m.ID, listing.Series))
	case listing.Zone != "" && listing.Zone != market.Labelled && unknown:
		return fault.Permanent(fmt.Errorf("checkpoint refused: %s learned from bars with no time zone, and %s has one: train it with --timezone", m.ID, listing.Series))
	}
	return nil
}

// List gives the ids of a store's complete checkpoints.
func List(ctx context.Context, s store.Store) (ids []string, err error) {
	keys, err := s.List(ctx, root)
	for _, key := range keys {
		if path.Base(key) == ManifestName {
			ids = append(ids, path.Base(path.Dir(key)))
		}
	}
	return ids, err
}
