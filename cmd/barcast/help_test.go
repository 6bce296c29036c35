package main

import (
	"strings"
	"testing"

	"github.com/barcast/barcast/internal/commandline"
	. "github.com/barcast/barcast/internal/testkit"
)

func helpOf(t *testing.T, command string) string {
	c := root()
	var text strings.Builder
	c.SetOut(&text)
	c.SetArgs([]string{command, "--help"})
	Check(t, c.Execute())
	return text.String()
}

func TestHelpIsGroupedWithTheCommonFlagsFirst(t *testing.T) {
	help := helpOf(t, "run")
	_, flags, _ := strings.Cut(help, "Common flags:")
	common, rest, _ := strings.Cut(flags, "Reading files:")
	Contains(t, common, "--out", "--model", "--risk", "--config")
	AtMost(t, "the count of common flags", strings.Count(common, "\n      --"), 16)
	Contains(t, rest, "Risk limits:", "--max-drawdown", "Account and costs:", "--instruments")
	Omits(t, help, "--broker", "--oanda-account", "--order-expiry", "--backlog")

	Contains(t, helpOf(t, "trade"), "Live trading:", "--broker", "--order-expiry")
	Omits(t, helpOf(t, "train"), "--gp-window", "--min-z", "--broker")
}

func TestHelpNamesOnlyFlagsThatItsCommandHas(t *testing.T) {
	for path, help := range commandHelps {
		c, _, err := root().Find(strings.Fields(path)[1:])
		Check(t, err)
		Equal(t, c.CommandPath(), path)
		names := strings.Fields(help.common + " " + help.hidden)
		if unmatched := commandline.Hide(c.Flags(), names...); len(unmatched) > 0 {
			t.Errorf("%s has no %v", path, unmatched)
		}
	}
}
