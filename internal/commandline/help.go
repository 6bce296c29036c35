package commandline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/barcast/barcast/shared/settings"
)

const (
	commonTitle = "Common flags"
	helpWidth   = 120
)

// section is one part of a command's help, with the groups of settings that it lists.
type section struct {
	title  string
	groups []string
}

// sections are in the order in which they are printed, after the common flags.
var sections = []section{
	{"Reading files", []string{"Reading", "Span"}},
	{"Results", []string{"Output"}},
	{"Model", []string{"Run", "Model", "Compute", "Calibration"}},
	{"Gaussian process", []string{"GP"}},
	{"Training a network", []string{"Training", "Retraining"}},
	{"Trading by the gate", []string{"Gate"}},
	{"Trading by an agent", []string{"Agent"}},
	{"Risk limits", []string{"Limits"}},
	{"Account and costs", []string{"Account"}},
	{"Live trading", []string{"Live"}},
	{"OANDA", []string{"OANDA", "Feed"}},
	{"Listening", []string{"Server"}},
	{"Reaching NATS and the store", []string{"Bus", "Connection"}},
	{"S3", []string{"S3Settings"}},
	{"Messages", []string{"Flow"}},
}

// Hide takes settings out of a command's help, by their flag or by the name of their group. They can still be given.
// It returns the names that match nothing.
func Hide(flags *pflag.FlagSet, names ...string) (unmatched []string) {
	unmatched = slices.Clone(names)
	flags.VisitAll(func(flag *pflag.Flag) {
		matches := func(name string) bool { return name == flag.Name || name == groupOf(flag) }
		if slices.ContainsFunc(names, matches) {
			flag.Hidden = true
			unmatched = slices.DeleteFunc(unmatched, matches)
		}
	})
	return unmatched
}

// Usage lists a command's flags under titles. First come the common ones, in the order given, and the flags that are
// not settings.
func Usage(flags *pflag.FlagSet, common []string) string {
	titles := []string{commonTitle}
	for _, s := range sections {
		titles = append(titles, s.title)
	}
	listed := map[string]*pflag.FlagSet{}
	add := func(title string, flag *pflag.Flag) {
		if flag == nil || flag.Hidden {
			return
		}
		if listed[title] == nil {
			listed[title] = pflag.NewFlagSet(title, pflag.ContinueOnError)
			listed[title].SortFlags = false
		}
		if !slices.Contains(titles, title) {
			titles = append(titles, title)
		}
		listed[title].AddFlag(flag)
	}
	for _, name := range common {
		add(commonTitle, flags.Lookup(name))
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(common, flag.Name) {
			add(titleOf(flag), flag)
		}
	})

	var text strings.Builder
	for _, title := range titles {
		if listed[title] != nil {
			fmt.Fprintf(&text, "%s:\n%s\n", title, listed[title].FlagUsagesWrapped(helpWidth))
		}
	}
	return strings.TrimSpace(text.String())
}

// groupOf is empty for a flag that is not a setting.
func groupOf(flag *pflag.Flag) string {
	if f, isSetting := flag.Value.(*settings.Field); isSetting {
		return f.Group
	}
	return ""
}

// titleOf is the title of a flag's section. A group that no section lists has its own name as its title.
func titleOf(flag *pflag.Flag) string {
	group := groupOf(flag)
	if group == "" {
		return commonTitle
	}
	for _, s := range sections {
		if slices.Contains(s.groups, group) {
			return s.title
		}
	}
	return group
}
