package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/report"
	"github.com/barcast/barcast/shared/settings"
)

func reportCommand() *cobra.Command {
	var s struct {
		settings.Output
		settings.Connection
	}
	c := bind(&cobra.Command{
		Use: "report DIR|RUN...", Short: "Write report.html for a run, or for several side by side",
		Long: "Write the page of a run's folder, or of a run in a running system, finished or not. Several go side by side,\n" +
			"with each verdict corrected for their number. The page goes into --out, or else into the one folder given.",
		Example: "  barcast report paper --out out/paper\n  barcast report out/gp out/ginar out/raft --out out/all", Args: needs("a run's folder or name"),
		RunE: func(c *cobra.Command, args []string) error {
			folders, names := splitFolders(args)
			if s.Out == "" && len(args) == 1 && names == nil {
				s.Out = args[0]
			} else if s.Out == "" {
				return errors.New("report needs --out DIR")
			}
			dossiers, err := readDossiers(c.Context(), folders)
			if err == nil && names != nil {
				err = withSystem(&s.Connection, func(c *cobra.Command, sys system, names []string) (err error) {
					dossiers, err = sys.appendDossiers(c.Context(), dossiers, names)
					return err
				})(c, names)
			}
			if err == nil {
				err = report.WritePage(s.Out, s.Trials, dossiers...)
			}
			if err == nil {
				_, err = fmt.Fprintln(c.OutOrStdout(), filepath.Join(s.Out, report.PageName))
			}
			return err
		},
	}, &s)
	settings.Omit[struct{}](c.Flags(), "seeds", "write-bars")
	return c
}

// splitFolders tells the folders of runs from the names of runs. A folder of seeds stands for each of them.
func splitFolders(args []string) (folders, names []string) {
	for _, arg := range args {
		seeds, _ := fs.Glob(os.DirFS(arg), "seed-*") // the pattern is valid
		if _, err := os.Stat(arg); err != nil && bus.CheckName(arg) == nil {
			names = append(names, arg)
		} else if len(seeds) == 0 {
			folders = append(folders, arg)
		}
		slices.SortStableFunc(seeds, func(a, b string) int { return len(a) - len(b) })
		for _, seed := range seeds {
			folders = append(folders, filepath.Join(arg, seed))
		}
	}
	return folders, names
}

// readDossiers names each by its folder, without the part that they share.
func readDossiers(ctx context.Context, folders []string) (dossiers []report.Dossier, err error) {
	siblings := !slices.ContainsFunc(folders, func(f string) bool {
		return filepath.Dir(filepath.Clean(f)) != filepath.Dir(filepath.Clean(folders[0]))
	})
	for _, folder := range folders {
		d, err := report.ReadDossier(ctx, folder)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%s is not the folder of a finished run", folder)
		} else if err != nil {
			return nil, err
		}
		if d.Name = filepath.Base(folder); !siblings {
			d.Name = filepath.Join(filepath.Base(filepath.Dir(filepath.Clean(folder))), d.Name)
		}
		if len(folders) > 1 {
			d.Charts = nil // a page of several does not draw them
		}
		dossiers = append(dossiers, d)
	}
	return dossiers, nil
}

// appendDossiers compiles runs as far as they have come.
func (sys system) appendDossiers(ctx context.Context, dossiers []report.Dossier, names []string) ([]report.Dossier, error) {
	for _, name := range names {
		run, err := sys.bus.Find(ctx, name)
		if err != nil {
			return nil, err
		}
		statuses, err := sys.bus.Latest(ctx, name+".>")
		if err != nil {
			return nil, err
		}
		summary, err := summarise(run, statuses)
		if err == nil {
			_, err = sys.lastCheckpoint(ctx, &summary)
		}
		if err != nil {
			return nil, err
		}
		source := report.Source{Store: sys.store}
		if !statuses[run.Account(bus.Ledger).Key()].Done {
			source.Bus, summary.Notes = sys.bus, []string{"This run has not ended. Equity is as at its last rollover."}
		}
		d, err := report.Compile(ctx, source, run, 1, summary)
		if err != nil {
			return nil, err
		}
		dossiers = append(dossiers, d)
	}
	return dossiers, nil
}
