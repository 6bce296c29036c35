package client

import (
	"context"
	"fmt"

	"github.com/barcast/barcast/shared/archive"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/policy/policies"
	"github.com/barcast/barcast/shared/settings"
)

func (*spec) resolveFiles(context.Context, settings.Reading) error { return nil }

func (*Client) resolveOutside(context.Context, []archive.History, *spec) error { return nil }

// usePolicy has a policy from outside take the default's place. It needs no model, so the cheapest is the default.
func usePolicy(s *settings.Run, name, flag string) error {
	if s.Policy != name && s.Policy != policies.Default {
		return fmt.Errorf("%s takes the place of --policy %s: give one of them", flag, s.Policy)
	}
	s.Policy = name
	if s.Name == "" && s.Checkpoint == "" && s.Forecasts == "" {
		s.Name = market.Naive
	}
	return nil
}

// useModel has forecasts from outside take a model's place.
func useModel(s *settings.Run, name, flag string) error {
	if s.Name != name && s.Name != "" || s.Checkpoint != "" {
		return fmt.Errorf("%s takes the place of --model and --checkpoint: give one of them", flag)
	}
	s.Name = name
	return nil
}
