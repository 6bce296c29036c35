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
	"github.com/barcast/barcast/kernels/memory"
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

	// Curve is every score of the encoder stage, and Best is the one whose weights these are. Of an ensemble, they are
	// the first member's.
	Best  Score   `json:"best"`
	Curve []Score `json:"curve"`
	// Graph is a joint network's: Graph[i][j] is the share of its attention that Network.Nodes[i] gives to node j.
	Graph [][]float32 `json:"graph,omitempty"`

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
	// These are the offline stage's scores. Their Validation is minus the Sharpe ratio, for one bar, of a running
	// account.
	Best  Score   `json:"best"`
	Curve []Score `json:"curve"`
	// Online is the online stage's loss, and its account's Sharpe ratio likewise, in ten parts.
	Online []Score `json:"online,omitempty"`
	// Proof is nil in format 1.
	Proof *Proof `json:"proof,omitempty"`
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
	// Phase is the network.Part that was being trained. Each has a loss of its own. The published recipe has none.
	Phase string `json:"phase,omitempty"`
	Step  int    `json:"step"`
	// Training is the mean loss since the previous score.
	Training float64 `json:"training_loss"`
	// Validation is the loss on the validated bars. That of a forecast is 0 for the baseline, and below 0 for a better
	// one. Under the published recipe it is a negative log likelihood, and a random walk scores about 0.5.
	Validation float64 `json:"validation_loss"`
}

// StepsTaken counts the steps of the encoder stage.
func (m Manifest) StepsTaken() int {
	if len(m.Curve) == 0 {
		return 0
	}
	return m.Curve[len(m.Curve)-1].Step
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
	c.Format = store.Format
	c.Features = market.CurrentFeatures
	c.WeightsSHA256 = checksum(data)
	c.ID, err = c.identify()
	return err
}

func checksum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// Save writes a sealed checkpoint into a folder.
func (c *Checkpoint) Save(ctx context.Context, s store.Store, folder string) error {
	data, err := safetensors.Encode(c.Weights)
	if err != nil {
		return err
	}
	if err := s.Put(ctx, path.Join(folder, WeightsName), data); err != nil {
		return err
	}
	return store.PutJSON(ctx, s, path.Join(folder, ManifestName), c.Manifest)
}

// Load reads the checkpoint in a folder, and refuses one that is damaged or that does not fit its own network.
func Load(ctx context.Context, s store.Store, folder string) (*Checkpoint, error) {
	c, err := load(ctx, s, folder)
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.Permanent(err)
	}
	if err != nil {
		return nil, fmt.Errorf("checkpoint refused: %w", err)
	}
	return c, nil
}

func load(ctx context.Context, s store.Store, folder string) (*Checkpoint, error) {
	manifest, err := store.GetJSON[Manifest](ctx, s, path.Join(folder, ManifestName))
	if err != nil {
		return nil, err
	}
	if err := manifest.check(); err != nil {
		return nil, fault.Permanent(err)
	}
	parameters := manifest.parameters()
	var claim memory.Claim
	defer claim.Release()
	if err := claim.Take(memory.Host(), bytesToLoad(parameters)); err != nil {
		return nil, err
	}
	data, err := s.Get(ctx, path.Join(folder, WeightsName))
	if err != nil {
		return nil, err
	}
	c := &Checkpoint{Manifest: manifest}
	return c, fault.Permanent(c.decode(data, parameters))
}

// bytesToLoad is the memory that a file of weights and its values take together.
func bytesToLoad(parameters []*graph.Tensor) (bytes int) {
	for _, parameter := range parameters {
		bytes += 2 * 4 * parameter.Size()
	}
	return bytes
}

// check refuses a manifest that has been changed, or whose networks this release cannot run.
func (m Manifest) check() error {
	if id, err := m.identify(); err != nil || id != m.ID {
		return fmt.Errorf("the manifest of %q has been changed", m.ID)
	}
	if m.Features != market.CurrentFeatures {
		return fmt.Errorf("%s was trained on other features: %+v", m.ID, m.Features)
	}
	if err := m.Network.Validate(); err != nil || m.Agent == nil {
		return err
	}
	return m.Agent.Decider.Validate()
}

// parameters lists the weights that the checkpoint must have.
func (m Manifest) parameters() []*graph.Tensor {
	if m.Agent == nil {
		return m.Network.Parameters()
	}
	return m.Networks().Parameters()
}

// decode fills in the weights from their file.
func (c *Checkpoint) decode(data []byte, parameters []*graph.Tensor) (err error) {
	if checksum(data) != c.WeightsSHA256 {
		return fmt.Errorf("the weights of %s are corrupt: they do not match their checksum", c.ID)
	}
	c.Weights, err = safetensors.Decode(data)
	if err != nil {
		return err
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
	for _, value := range values {
		if math.IsNaN(float64(value)) || math.IsInf(float64(value), 0) {
			return false
		}
	}
	return true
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
