package settings

import "github.com/spf13/pflag"

// Bind is superseded by commandline.Bind.
func Bind[T any](flags *pflag.FlagSet, group *T) {
	if flags.Lookup("config") == nil {
		flags.String("config", "", "YAML file of settings")
	}
	for _, f := range Fields(group) {
		flag := flags.VarPF(f, f.Flag(), "", f.Help())
		if f.Type() == "bool" {
			flag.NoOptDefVal = "true"
		}
	}
}

// Omit is superseded by the table in cmd/barcast/help.go.
func Omit[T any](flags *pflag.FlagSet, names ...string) {
	for _, f := range Fields(new(T)) {
		names = append(names, f.Flag())
	}
	for _, name := range names {
		flags.Lookup(name).Hidden = true
	}
}

// Resolve is superseded by commandline.Resolve.
func Resolve(flags *pflag.FlagSet) error {
	config := flags.Lookup("config")
	if config == nil {
		return nil
	}
	var unset []*Field
	flags.VisitAll(func(flag *pflag.Flag) {
		if f, isSetting := flag.Value.(*Field); isSetting && !flag.Changed {
			unset = append(unset, f)
		}
	})
	return Fill(unset, config.Value.String(), func() string {
		if preset := flags.Lookup("preset"); preset != nil {
			return preset.Value.String()
		}
		return "default"
	})
}

// Choices is superseded by commandline.Choices.
func Choices(flag *pflag.Flag) []string {
	if f, isSetting := flag.Value.(*Field); isSetting {
		return f.Choices()
	}
	return nil
}
