// Package commandline turns settings into flags, and prints them in groups.
package commandline

import (
	"github.com/spf13/pflag"

	"github.com/barcast/barcast/shared/settings"
)

// Bind declares a flag for each setting in a struct, and sets it to its default.
func Bind[T any](flags *pflag.FlagSet, group *T) {
	if flags.Lookup("config") == nil {
		flags.String("config", "", "YAML file of settings")
	}
	for _, f := range settings.Fields(group) {
		flag := flags.VarPF(f, f.Flag(), "", f.Help())
		if f.Type() == "bool" {
			flag.NoOptDefVal = "true"
		}
	}
}

// Resolve fills in the settings that no flag has set: from the environment, else the YAML file, else the preset.
func Resolve(flags *pflag.FlagSet) error {
	config := flags.Lookup("config")
	if config == nil {
		return nil
	}
	var unset []*settings.Field
	flags.VisitAll(func(flag *pflag.Flag) {
		if f, isSetting := flag.Value.(*settings.Field); isSetting && !flag.Changed {
			unset = append(unset, f)
		}
	})
	return settings.Fill(unset, config.Value.String(), func() string {
		if preset := flags.Lookup("preset"); preset != nil {
			return preset.Value.String()
		}
		return "default"
	})
}

// Choices lists the values that a flag takes, if they are a fixed few.
func Choices(flag *pflag.Flag) []string {
	if f, isSetting := flag.Value.(*settings.Field); isSetting {
		return f.Choices()
	}
	return nil
}
