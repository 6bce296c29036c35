package settings

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

// all is every setting, so that one file can serve every command.
type all struct {
	Reading
	Run
	Compute
	Connection
	Server
	OANDA
	Feed
	Output
}

// Bind declares a flag for each setting in a struct, and sets it to its default.
func Bind[T any](flags *pflag.FlagSet, group *T) {
	if flags.Lookup("config") == nil {
		flags.String("config", "", "YAML file of settings")
	}
	for _, f := range fields(reflect.ValueOf(group).Elem()) {
		if text, ok := f.tag.Lookup("default"); ok {
			if err := f.Set(text); err != nil {
				panic(err)
			}
		}
		flag := flags.VarPF(f, f.name(), "", f.help())
		if f.value.Kind() == reflect.Bool {
			flag.NoOptDefVal = "true"
		}
	}
}

// Omit takes the flags of a group, and any others that are named, out of a command's help.
func Omit[T any](flags *pflag.FlagSet, names ...string) {
	for _, f := range fields(reflect.ValueOf(new(T)).Elem()) {
		names = append(names, f.name())
	}
	for _, name := range names {
		flags.Lookup(name).Hidden = true
	}
}

// Defaults is a group of settings as nobody has changed them.
func Defaults[T any]() (group T) {
	Bind(pflag.NewFlagSet("", pflag.ContinueOnError), &group)
	return group
}

// Resolve fills in the settings that no flag has set: from the environment, else the YAML file, else the preset.
func Resolve(flags *pflag.FlagSet) error {
	if flags.Lookup("config") == nil {
		return nil
	}
	path := flags.Lookup("config").Value.String()
	if path == "" {
		path = os.Getenv("BARCAST_CONFIG")
	}
	file, err := readFile(path)
	if err != nil {
		return err
	}
	var unset []*field
	flags.VisitAll(func(flag *pflag.Flag) {
		f, ok := flag.Value.(*field)
		if !ok || flag.Changed || err != nil {
			return
		}
		source, text := f.variable(), os.Getenv(f.variable())
		if text == "" {
			source, text = path+": "+f.key(), file[f.name()]
		}
		if text == "" {
			unset = append(unset, f)
		} else if err = f.Set(text); err != nil {
			err = fmt.Errorf("%s: %w", source, err)
		}
	})
	if preset := flags.Lookup("preset"); preset != nil {
		for _, f := range unset {
			if text, ok := f.tag.Lookup(preset.Value.String()); ok && err == nil {
				err = f.Set(text)
			}
		}
	}
	return err
}

// readFile gives each setting in a YAML file as the text that its flag would take.
func readFile(path string) (map[string]string, error) {
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var nodes map[string]yaml.Node
	if err := yaml.Unmarshal(data, &nodes); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	texts, known := map[string]string{}, flagNames()
	for key, node := range nodes {
		name := flagName(key)
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%s:%d: unknown setting %q; did you mean %s?", path, node.Line, key, strings.ReplaceAll(Nearest(name, known), "-", "_"))
		}
		if _, twice := texts[name]; twice {
			return nil, fmt.Errorf("%s: %s is set twice", path, key)
		}
		if node.Kind != yaml.ScalarNode {
			makeFlow(&node)
			flow, err := yaml.Marshal(&node)
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", path, key, err)
			}
			texts[name] = strings.TrimSpace(string(flow))
		} else if node.ShortTag() != "!!null" {
			texts[name] = node.Value
		}
	}
	return texts, nil
}

// makeFlow lets a list or a map be written on one line.
func makeFlow(node *yaml.Node) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	if node.Kind != yaml.ScalarNode {
		node.Style = yaml.FlowStyle
	}
	for _, child := range node.Content {
		makeFlow(child)
	}
}

// flagNames lists every setting's flag.
func flagNames() (names []string) {
	for _, f := range fields(reflect.ValueOf(&all{}).Elem()) {
		names = append(names, f.name())
	}
	return names
}

// Nearest is the choice that a misspelt name most likely meant.
func Nearest(name string, choices []string) string {
	return slices.MinFunc(choices, func(a, b string) int {
		return levenshtein.ComputeDistance(name, a) - levenshtein.ComputeDistance(name, b)
	})
}
