package settings

import (
	"fmt"
	"slices"
)

// Agent is how a trading agent is trained.
type Agent struct {
	Stages       []string       `json:"stages" help:"what a training does, of encoder, offline, online and collect (default: all that the policy needs and the checkpoint lacks)"`
	AgentSize    map[string]int `json:"agent_size" help:"sizes of the actor, critics and director (default: width=32,layers=3,hidden=256)"`
	AgentWindow  Period         `json:"agent_window" help:"how far back from its cut-off the offline stage looks (default: as far as the encoder)"`
	OfflineSteps int            `json:"offline_steps" default:"600" range:"1 1e9" help:"steps of the offline stage"`
	OfflineRate  float64        `json:"offline_rate" default:"0.0005" range:"1e-12 1e12" help:"AdamW's rate in the offline stage"`
	OnlineSteps  int            `json:"online_steps" default:"1000" range:"1 1e9" help:"most updates in the online stage, which otherwise has one at each bar"`
	OnlineRate   float64        `json:"online_rate" default:"0.00001" range:"1e-12 1e12" help:"AdamW's rate in the online stage"`
	Discount     float64        `json:"discount" range:"1e-6 1" help:"what each bar of a reward counts beside the one before (default: 0.5; published: 0.2, and 0.5 for RAFT)"`
	LossWeight   float64        `json:"loss_weight" default:"2" range:"1 100" help:"how many times a loss counts in a critic's target"`
	ActionScale  string         `json:"action_scale" default:"risk" published:"fixed" oneof:"risk fixed" help:"what an action is a fraction of: 8 ATR and the risk limit, or 1,000 points and one lot"`
	MinSize      float64        `json:"min_size" default:"0.15" published:"0" range:"0 1" help:"least net size of an action that is not flat, under the scale by risk"`
	Director     string         `json:"director" default:"auto" oneof:"auto on off" help:"also climb a network that tells profitable actions from others; auto is on for TimeFound"`
	Exploration  float64        `json:"exploration" default:"1" range:"0 100" help:"noise on the logits of the actor's actions, in training and in roll-outs"`
	Trajectories []string       `json:"trajectories" help:"what the offline stage learns from: CSV files of a trader's deals, files of roll-outs, or their ids in the store"`
	AgentProof   string         `json:"agent_proof,omitempty" default:"on" published:"off" oneof:"on off" help:"keep an agent flat unless it has beaten staying flat on validation"`
	Rollouts     int            `json:"rollouts" range:"0 1000" help:"noisy passes of the agent over its training span to collect and store"`
}

// NeedsProof reports whether an agent that has not beaten staying flat must stay flat.
// A run of format 1 lacks the setting, and goes on as it was.
func (a Agent) NeedsProof() bool { return a.AgentProof == "on" }

// The stages of a training.
const (
	Encoder = "encoder"
	Offline = "offline"
	Online  = "online"
	Collect = "collect"
)

// Stages are in the order in which they run.
var Stages = []string{Encoder, Offline, Online, Collect}

// Has reports whether a stage is to run.
func (a Agent) Has(stage string) bool { return slices.Contains(a.Stages, stage) }

// NeedsAgent reports whether any stage concerns an agent.
func (a Agent) NeedsAgent() bool { return a.Has(Offline) || a.Has(Online) || a.Has(Collect) }

// Again is the settings of a later training of the same run. It collects nothing.
func (r Run) Again() Run {
	r.Stages = slices.DeleteFunc(slices.Clone(r.Stages), func(stage string) bool { return stage == Collect })
	r.Rollouts = 0
	return r
}

func (a Agent) checkStages() error {
	for _, stage := range a.Stages {
		if !slices.Contains(Stages, stage) {
			return fmt.Errorf("there is no stage %q; did you mean %s?", stage, Nearest(stage, Stages))
		}
	}
	return nil
}
