// Command barcast turns price bars into calibrated forecasts and risk-limited orders.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/barcast/barcast/internal/commandline"
	"github.com/barcast/barcast/internal/heap"
	"github.com/barcast/barcast/kernels/opencl"
	"github.com/barcast/barcast/shared/settings"
)

func main() { os.Exit(execute()) }

func execute() int {
	if opencl.UseBuildHelpers(os.Stdin) {
		return 0 // This process was started only to compile a kernel for another.
	}
	heap.Tune()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	cobra.EnableCommandSorting = false
	command, err := root().ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case ctx.Err() != nil:
		fmt.Fprintln(os.Stderr, "barcast: interrupted;", afterInterruption(command))
		return 130
	default:
		fmt.Fprintln(os.Stderr, "barcast:", strings.Join(strings.Fields(err.Error()), " "))
		return 1
	}
}

// afterInterruption says what running a command again will do.
func afterInterruption(c *cobra.Command) string {
	if plugin := c.Flags().Lookup("plugin"); plugin != nil && plugin.Value.String() != "" {
		return "a plug-in that is started again is asked about every bar again"
	}
	return "the same command goes on from here"
}

// tuned gives a command that has no live bars a heap that suits its work.
func tuned(c *cobra.Command, tune func()) *cobra.Command {
	c.PreRun = func(*cobra.Command, []string) { tune() }
	return c
}

func root() *cobra.Command {
	const purpose = "Calibrated forecasts and risk-limited orders from price bars"
	c := &cobra.Command{
		Use:     "barcast",
		Short:   purpose,
		Long:    purpose + ".\n\nEvery setting is also a key in the file given by --config, and a BARCAST_* variable.",
		Example: "  barcast demo\n  barcast run EURUSD_H1.csv --model ginar --out out/ginar",
		Version: version(),

		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(c *cobra.Command, _ []string) error { return commandline.Resolve(c.Flags()) },
	}
	c.SetFlagErrorFunc(explainFlag)
	addGroup(c, "Study files on this machine:",
		demoCommand(), inspectCommand(), tuned(forecastCommand(), heap.TuneForReplays),
		tuned(runCommand(), heap.TuneForReplays), judgeCommand(), tuned(sweepCommand(), heap.TuneForSweeps),
		reportCommand(), exportCommand())
	addGroup(c, "Use a running system:",
		serveCommand(), ingestCommand(), seriesCommand(),
		trainCommand(), replayCommand(), modelsCommand(), runsCommand())
	addGroup(c, "Trade live:",
		tradeCommand(), consoleCommand(), statusCommand(), haltCommand(), resumeCommand(), bridgeCommand())
	c.AddCommand(devicesCommand(), benchCommand(), versionCommand())
	addCompletion(c)
	groupHelp(c)
	return c
}

// addGroup adds commands that the help lists under one title.
func addGroup(parent *cobra.Command, title string, commands ...*cobra.Command) {
	parent.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		parent.AddCommand(command)
	}
}

func explainFlag(c *cobra.Command, err error) error {
	var names []string
	c.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		return fmt.Errorf("%w; did you mean --%s?", err, settings.Nearest(unknown.GetSpecifiedName(), names))
	}
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		flag := invalid.GetFlag()
		if _, isNumber := errors.AsType[*strconv.NumError](err); isNumber {
			return fmt.Errorf("--%s: %q is not a valid %s", flag.Name, invalid.GetValue(), flag.Value.Type())
		}
		return fmt.Errorf("--%s: %w", flag.Name, invalid.Unwrap())
	}
	return err
}

// bind gives a command the flags of a struct of settings.
func bind[T any](c *cobra.Command, group *T) *cobra.Command {
	c.Flags().SortFlags = false
	commandline.Bind(c.Flags(), group)
	return c
}

// needs says what is missing, where cobra would only count.
func needs(what string) cobra.PositionalArgs {
	return func(c *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("%s needs %s", c.Name(), what)
		}
		return nil
	}
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}
