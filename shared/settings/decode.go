package settings

import (
	"encoding"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// This file fills in values from text and from YAML. It walks them itself, so that an error says where the fault lies
// in a user's words. The YAML library's errors would name Go's types.

// decodeText reads a value as a flag gives it. A list may lack its brackets, and a map may be written as a=1,b=2.
func decodeText(text string, value reflect.Value, tag reflect.StructTag) error {
	document := text
	switch kindOf(value) {
	case "list":
		if !strings.HasPrefix(text, "[") {
			document = "[" + text + "]"
		}
	case "map":
		if !strings.HasPrefix(text, "{") {
			document = "{" + strings.ReplaceAll(text, "=", ": ") + "}"
		}
	default:
		return decodeScalar(text, value, tag)
	}
	var parsed yaml.Node
	if err := yaml.Unmarshal([]byte(document), &parsed); err != nil {
		return fmt.Errorf("%q is not a valid %s", text, kindOf(value))
	}
	return decode(parsed.Content[0], value, tag)
}

// decode reads a YAML node into a value, and holds every number in it to the nearest range tag.
func decode(node *yaml.Node, value reflect.Value, tag reflect.StructTag) error {
	node = resolveAlias(node)
	if value.Kind() == reflect.Pointer {
		if isNull(node) {
			return nil
		}
		value.Set(reflect.New(value.Type().Elem()))
		value = value.Elem()
	}
	kind := kindOf(value)
	switch {
	case kind == "list" && node.Kind == yaml.SequenceNode:
		return decodeList(node, value, tag)
	case kind == "list" && strings.Contains(node.Value, rangeDots):
		return decodeList(&yaml.Node{Content: []*yaml.Node{node}}, value, tag)
	case kind == "map" && node.Kind == yaml.MappingNode:
		return decodeMap(node, value, tag)
	case kind == "map" && isNull(node):
		return nil
	case kind != "list" && kind != "map" && node.Kind == yaml.ScalarNode:
		return decodeScalar(node.Value, value, tag)
	default:
		return fmt.Errorf("%s is not a valid %s", describeNode(node), kind)
	}
}

func decodeList(node *yaml.Node, list reflect.Value, tag reflect.StructTag) error {
	list.Set(reflect.MakeSlice(list.Type(), 0, len(node.Content)))
	for _, content := range node.Content {
		element := reflect.New(list.Type().Elem()).Elem()
		if element.Kind() == reflect.Int && strings.Contains(content.Value, rangeDots) {
			if err := appendRange(content.Value, list, tag); err != nil {
				return err
			}
			continue
		}
		if err := decode(content, element, tag); err != nil {
			return err
		}
		list.Set(reflect.Append(list, element))
	}
	return nil
}

const (
	// rangeDots stand between the ends of a range of integers, such as 1..24.
	rangeDots    = ".."
	longestRange = 1 << 16
)

// appendRange adds the integers of a range to a list, with both its ends.
func appendRange(text string, list reflect.Value, tag reflect.StructTag) error {
	firstText, lastText, _ := strings.Cut(text, rangeDots)
	var first, last int
	if err := decodeNumber(firstText, reflect.ValueOf(&first).Elem(), tag); err != nil {
		return fmt.Errorf("%s: %w", text, err)
	}
	if err := decodeNumber(lastText, reflect.ValueOf(&last).Elem(), tag); err != nil {
		return fmt.Errorf("%s: %w", text, err)
	}
	if last < first || last-first >= longestRange {
		return fmt.Errorf("%q is not a rising range such as 1..24", text)
	}
	for number := first; number <= last; number++ {
		list.Set(reflect.Append(list, reflect.ValueOf(number)))
	}
	return nil
}

// decodeMap fills in a map, or a struct of settings.
func decodeMap(node *yaml.Node, value reflect.Value, tag reflect.StructTag) error {
	entries, err := entriesOf(node)
	if err != nil {
		return err
	}
	if value.Kind() == reflect.Struct {
		return decodeStruct(entries, value)
	}
	value.Set(reflect.MakeMap(value.Type()))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		element := reflect.New(value.Type().Elem()).Elem()
		if err := decode(new(entries[key]), element, tag); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		value.SetMapIndex(reflect.ValueOf(key), element)
	}
	return nil
}

func decodeStruct(entries map[string]yaml.Node, value reflect.Value) error {
	fields := byKey(slices.Collect(fieldsOf(value)))
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		f, err := lookUp(fields, key)
		if err != nil {
			return err
		}
		if err := decode(new(entries[key]), f.value, f.tag); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func decodeScalar(text string, value reflect.Value, tag reflect.StructTag) error {
	if special, isText := value.Addr().Interface().(encoding.TextUnmarshaler); isText {
		return special.UnmarshalText([]byte(text))
	}
	switch value.Kind() {
	case reflect.String:
		choices := strings.Fields(tag.Get("oneof"))
		if len(choices) > 0 && !slices.Contains(choices, text) {
			return fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
		}
		value.SetString(text)
		return nil
	case reflect.Bool:
		var on *bool
		if yaml.Unmarshal([]byte(text), &on) != nil || on == nil {
			return fmt.Errorf("%q is neither true nor false", text)
		}
		value.SetBool(*on)
		return nil
	default:
		return decodeNumber(text, value, tag)
	}
}

func decodeNumber(text string, value reflect.Value, tag reflect.StructTag) error {
	invalid := fmt.Errorf("%q is not a valid %s", text, kindOf(value))
	var number *float64
	if yaml.Unmarshal([]byte(text), &number) != nil || number == nil {
		return invalid
	}
	if !value.CanFloat() && *number != math.Trunc(*number) {
		return invalid
	}
	var low, high float64
	_, err := fmt.Sscan(tag.Get("range"), &low, &high)
	inRange := *number >= low && *number <= high
	if err == nil && !inRange {
		return fmt.Errorf("%v is outside %v to %v", *number, low, high)
	}
	converted := reflect.ValueOf(*number).Convert(value.Type())
	if !value.CanFloat() && converted.Convert(reflect.TypeFor[float64]()).Float() != *number {
		return fmt.Errorf("%s is out of range", text)
	}
	value.Set(converted)
	return nil
}

// entriesOf gives the entries of a YAML map, with any that it merges in. It refuses a key that is given twice.
func entriesOf(node *yaml.Node) (map[string]yaml.Node, error) {
	seen := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		key := resolveAlias(node.Content[i])
		if key.Kind != yaml.ScalarNode || isNull(key) && key.Value == "" {
			return nil, fmt.Errorf("%s cannot be a key", describeNode(key))
		}
		if seen[key.Value] {
			return nil, fmt.Errorf("%s is set twice", key.Value)
		}
		seen[key.Value] = true
	}
	var entries map[string]yaml.Node
	if err := node.Decode(&entries); err != nil {
		return nil, errors.New("<< must merge in a map whose keys are names")
	}
	return entries, nil
}

func byKey(fields []*Field) map[string]*Field {
	found := map[string]*Field{}
	for _, f := range fields {
		found[f.Key()] = f
	}
	return found
}

// lookUp finds a setting by its key, in which - may stand for _.
func lookUp(fields map[string]*Field, key string) (*Field, error) {
	plain := strings.ReplaceAll(key, "-", "_")
	if f := fields[plain]; f != nil {
		return f, nil
	}
	nearest := Nearest(plain, slices.Sorted(maps.Keys(fields)))
	return nil, fmt.Errorf("unknown setting %q; did you mean %s?", key, nearest)
}

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null" }

func describeNode(node *yaml.Node) string {
	switch node.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "a map"
	default:
		return fmt.Sprintf("%q", node.Value)
	}
}
