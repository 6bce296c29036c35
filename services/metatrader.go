package services

import (
	"context"
	"slices"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/metatrader"
	"github.com/barcast/barcast/shared/settings"
)

// reachBrokers gives the services their way to each broker. An executor that has a MetaTrader terminal's folder also
// lets other processes reach that terminal, so that `trade` need not be told where it is.
func reachBrokers(
	ctx context.Context, brokers settings.Brokers, clock settings.TerminalClock, b *bus.Bus, names []string,
) (settings.Brokers, error) {
	brokers.Bridge = b
	if brokers.TerminalFolder == "" {
		return brokers, nil
	}
	brokers.TerminalZone = clock.TerminalTimezone
	if err := metatrader.CheckFolder(brokers.MetaTrader); err != nil {
		return brokers, err
	}
	if !slices.Contains(names, "executor") {
		return brokers, nil
	}
	return brokers, metatrader.Reach(brokers.MetaTrader).Serve(ctx, b)
}
