package settings

import "github.com/spf13/pflag"

// Omit is superseded by the table in cmd/barcast/help.go.
func Omit[T any](flags *pflag.FlagSet, names ...string) {
	for _, f := range Fields(new(T)) {
		names = append(names, f.Flag())
	}
	for _, name := range names {
		flags.Lookup(name).Hidden = true
	}
}
