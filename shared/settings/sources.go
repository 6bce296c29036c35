package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const variablePrefix = "BARCAST_"

// otherVariables begin as a setting's do, and are none. They name the file of settings, hold secrets, or serve the
// program's own helper process, its tests and the scripts that install it.
var otherVariables = []string{
	"BARCAST_CONFIG", "BARCAST_NATS_PASSWORD", "BARCAST_OANDA_TOKEN", "BARCAST_OPENCL_HELPER", "BARCAST_REFERENCE",
	"BARCAST_CONSOLE_TOKEN", "BARCAST_ALERT_WEBHOOK", "BARCAST_BIN", "BARCAST_VERSION",
}

// serviceVariable matches those that Kubernetes gives a pod for each Service whose name begins with barcast.
var serviceVariable = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_(TCP|UDP|SCTP)(_\w+)?)?)$`)

// Fill sets some settings: each from the environment, else from the YAML file, else from the preset. The path of
// the file may be empty. The preset is asked for last, since it may itself be one of the settings.
func Fill(fields []*Field, path string, preset func() string) error {
	if err := checkVariables(os.Environ()); err != nil {
		return err
	}
	if path == "" {
		path = os.Getenv("BARCAST_CONFIG")
	}
	file, err := readFile(path)
	if err != nil {
		return err
	}

	var unset []*Field
	for _, f := range fields {
		text := os.Getenv(f.Variable())
		node := file[f.Key()]
		switch {
		case text != "":
			if err := f.Set(text); err != nil {
				return fmt.Errorf("%s: %w", f.Variable(), err)
			}
		case node != nil:
			if err := f.setNode(node); err != nil {
				return fmt.Errorf("%s: %s: %w", path, f.Key(), err)
			}
		default:
			unset = append(unset, f)
		}
	}
	for _, f := range unset {
		if err := f.SetPreset(preset()); err != nil {
			return err
		}
	}
	return nil
}

// setNode takes a value from a file, where a list or a map may also be written as its flag takes it.
func (f *Field) setNode(node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode {
		return f.Set(node.Value)
	}
	f.value.SetZero()
	return decode(node, f.value, f.tag)
}

// checkVariables refuses a variable that looks like a setting and is none. A misspelt limit must not pass in silence.
func checkVariables(environment []string) error {
	known := slices.Clone(otherVariables)
	for _, f := range All() {
		known = append(known, f.Variable())
	}
	for _, entry := range slices.Sorted(slices.Values(environment)) {
		name, value, _ := strings.Cut(entry, "=")
		if !strings.HasPrefix(strings.ToUpper(name), variablePrefix) || value == "" {
			continue
		}
		if !slices.Contains(known, name) && !serviceVariable.MatchString(name) {
			nearest := Nearest(strings.ToUpper(name), known)
			return fmt.Errorf("the variable %s is not a setting; did you mean %s?", name, nearest)
		}
	}
	return nil
}

// readFile gives the value of each setting in a YAML file, by its key. It leaves out those that are empty.
func readFile(path string) (map[string]*yaml.Node, error) {
	if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	entries, err := parseFile(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}

	known := byKey(All())
	seen := map[string]bool{}
	values := map[string]*yaml.Node{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		node := resolveAlias(new(entries[key]))
		f, err := lookUp(known, key)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, entries[key].Line, err)
		}
		if seen[f.Key()] {
			return nil, fmt.Errorf("%s: %s is set twice", path, key)
		}
		seen[f.Key()] = true
		isEmpty := isNull(node) || node.Kind == yaml.ScalarNode && node.Value == ""
		if !isEmpty {
			values[f.Key()] = node
		}
	}
	return values, nil
}

// parseFile gives the entries of a file's one YAML document. Empty documents, as after a last ---, do not count.
func parseFile(data []byte) (map[string]yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var root *yaml.Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if isNull(document.Content[0]) {
			continue
		}
		if root != nil {
			return nil, fmt.Errorf("a second YAML document begins at line %d: join them, without the ---",
				document.Line)
		}
		root = document.Content[0]
	}
	if root == nil {
		return nil, nil
	}
	if root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("it must hold lines such as `risk: 0.01`, and holds %s", describeNode(root))
	}
	return entriesOf(root)
}
