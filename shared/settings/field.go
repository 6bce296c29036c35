package settings

import (
	"encoding"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"
)

// A field is one setting. It is a pflag.Value, and reads every source as text.
type field struct {
	value reflect.Value
	tag   reflect.StructTag
	text  string
}

// fields lists the settings in a struct and in those it embeds.
func fields(group reflect.Value) []*field {
	var all []*field
	for _, declared := range reflect.VisibleFields(group.Type()) {
		if declared.Tag.Get("json") != "" {
			all = append(all, &field{value: group.FieldByIndex(declared.Index), tag: declared.Tag})
		}
	}
	return all
}

func flagName(key string) string { return strings.ReplaceAll(key, "_", "-") }

// key is the setting's name in a YAML file.
func (f *field) key() string {
	key, _, _ := strings.Cut(f.tag.Get("json"), ",")
	return key
}

func (f *field) name() string { return flagName(f.key()) }

func (f *field) variable() string { return "BARCAST_" + strings.ToUpper(f.key()) }

func (f *field) help() string {
	if choices := f.tag.Get("oneof"); choices != "" {
		return f.tag.Get("help") + ": " + strings.ReplaceAll(choices, " ", ", ")
	}
	return f.tag.Get("help")
}

// Choices lists the values that a flag takes, if they are a fixed few.
func Choices(flag *pflag.Flag) []string {
	if f, ok := flag.Value.(*field); ok {
		return strings.Fields(f.tag.Get("oneof"))
	}
	return nil
}

func (f *field) String() string { return f.text }

func (f *field) Type() string {
	if _, ok := f.value.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return strings.ToLower(f.value.Type().Name())
	}
	return map[reflect.Kind]string{
		reflect.Bool: "bool", reflect.String: "text", reflect.Slice: "list", reflect.Map: "map",
		reflect.Int: "integer", reflect.Uint32: "integer", reflect.Float64: "number",
	}[f.value.Kind()]
}

func (f *field) Set(text string) error {
	f.text = text
	f.value.SetZero()
	if err := f.parse(text); err != nil {
		return err
	}
	return checkRange(f.value, f.tag)
}

func (f *field) parse(text string) error {
	if special, ok := f.value.Addr().Interface().(encoding.TextUnmarshaler); ok {
		return special.UnmarshalText([]byte(text))
	}
	kind, document := f.value.Kind(), text
	switch {
	case kind == reflect.String:
		if choices := strings.Fields(f.tag.Get("oneof")); len(choices) > 0 && !slices.Contains(choices, text) {
			return fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
		}
		f.value.SetString(text)
		return nil
	case kind == reflect.Slice && !strings.HasPrefix(text, "["):
		document = "[" + text + "]"
	case kind == reflect.Map && !strings.HasPrefix(text, "{"):
		document = "{" + strings.ReplaceAll(text, "=", ": ") + "}"
	}
	decoder := yaml.NewDecoder(strings.NewReader(document))
	decoder.KnownFields(true)
	err := decoder.Decode(f.value.Addr().Interface())
	// YAML would cut 1.5 down to fit an integer, and read an empty text as zero.
	if kind := f.value.Type().String(); strings.Contains(kind, "int") && strings.Contains(text, ".") || errors.Is(err, io.EOF) {
		err = strconv.ErrSyntax
	}
	if detail := (&yaml.TypeError{}); errors.As(err, &detail) && kind == reflect.Map {
		return fmt.Errorf("%q is not a valid map: %s", text, strings.TrimPrefix(detail.Errors[0], "line 1: "))
	}
	if err != nil {
		return fmt.Errorf("%q is not a valid %s", text, f.Type())
	}
	return nil
}

// checkRange holds every number inside a value to the nearest range tag.
func checkRange(value reflect.Value, tag reflect.StructTag) (err error) {
	var low, high float64
	switch value.Kind() {
	case reflect.Pointer:
		if !value.IsNil() {
			return checkRange(value.Elem(), tag)
		}
	case reflect.Slice, reflect.Map:
		for _, element := range value.Seq2() {
			if err := checkRange(element, tag); err != nil {
				return err
			}
		}
	case reflect.Struct:
		for _, f := range fields(value) {
			if err := checkRange(f.value, f.tag); err != nil {
				return fmt.Errorf("%s: %w", f.tag.Get("yaml"), err)
			}
		}
	case reflect.Int, reflect.Float64:
		if _, err := fmt.Sscan(tag.Get("range"), &low, &high); err == nil {
			if n := value.Convert(reflect.TypeFor[float64]()).Float(); !(n >= low && n <= high) {
				return fmt.Errorf("%v is outside %v to %v", n, low, high)
			}
		}
	default:
	}
	return nil
}
