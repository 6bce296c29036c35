package settings

import (
	"encoding"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Field is one setting in a struct. Its tags give its key (json), its default, its value under the published preset,
// its range or its choices (oneof), and its help. A list that repeats may be given by several flags. A field that is
// resolved is filled in by a client, and is no setting.
type Field struct {
	// Group is the name of the struct that declares it.
	Group string

	value reflect.Value
	tag   reflect.StructTag
	text  string
}

// all is every setting, so that one file can serve every command.
type all struct {
	Reading
	Run
	Compute
	Connection
	Server
	Console
	Brokers
	Feed
	Output
	Stakes
	Sweep
}

// All lists every setting.
func All() []*Field { return Fields(&all{}) }

// Fields sets each setting in a struct, and in those that it embeds, to its default. It returns them in order.
func Fields[T any](group *T) []*Field {
	fields := slices.Collect(fieldsOf(reflect.ValueOf(group).Elem()))
	for _, f := range fields {
		if err := f.SetPreset("default"); err != nil {
			panic(err)
		}
	}
	return fields
}

// Defaults is a group of settings as nobody has changed them.
func Defaults[T any]() T {
	var group T
	Fields(&group)
	return group
}

func fieldsOf(group reflect.Value) iter.Seq[*Field] {
	return func(yield func(*Field) bool) {
		for _, declared := range reflect.VisibleFields(group.Type()) {
			if declared.Tag.Get("json") == "" || declared.Tag.Get("resolved") != "" {
				continue
			}
			owner := group.FieldByIndex(declared.Index[:len(declared.Index)-1])
			f := &Field{Group: owner.Type().Name(), value: group.FieldByIndex(declared.Index), tag: declared.Tag}
			if !yield(f) {
				return
			}
		}
	}
}

// Key is the setting's name in a YAML file.
func (f *Field) Key() string {
	key, _, _ := strings.Cut(f.tag.Get("json"), ",")
	return key
}

// Flag is the setting's name on the command line.
func (f *Field) Flag() string { return strings.ReplaceAll(f.Key(), "_", "-") }

// Variable is the setting's name in the environment.
func (f *Field) Variable() string { return variablePrefix + strings.ToUpper(f.Key()) }

// Choices lists the values that it takes, if they are a fixed few.
func (f *Field) Choices() []string { return strings.Fields(f.tag.Get("oneof")) }

// Help says what it means.
func (f *Field) Help() string {
	if choices := f.Choices(); len(choices) > 0 {
		return f.tag.Get("help") + ": " + strings.Join(choices, ", ")
	}
	return f.tag.Get("help")
}

// String is the text that it was last set from.
func (f *Field) String() string { return f.text }

// Type is a user's word for what it takes.
func (f *Field) Type() string { return kindOf(f.value) }

// Set reads the text of a flag or a variable.
func (f *Field) Set(text string) error {
	if f.text != "" && f.tag.Get("repeats") != "" {
		text = f.text + "," + text
	}
	f.text = text
	f.value.SetZero()
	return decodeText(text, f.value, f.tag)
}

// SetPreset gives it its value under a preset, if the preset has one for it.
func (f *Field) SetPreset(preset string) error {
	if text, found := f.tag.Lookup(preset); found {
		return f.Set(text)
	}
	return nil
}

// kindOf names what a value takes, in a user's words.
func kindOf(value reflect.Value) string {
	if _, isText := value.Addr().Interface().(encoding.TextUnmarshaler); isText {
		return strings.ToLower(value.Type().Name())
	}
	switch {
	case value.CanInt() || value.CanUint():
		return "integer"
	case value.CanFloat():
		return "number"
	case value.Kind() == reflect.Bool:
		return "bool"
	case value.Kind() == reflect.String:
		return "text"
	case value.Kind() == reflect.Slice:
		return "list"
	default:
		return "map"
	}
}

// Nearest is the choice that a misspelt name most likely meant.
func Nearest(name string, choices []string) string {
	return slices.MinFunc(choices, func(a, b string) int {
		return levenshtein.ComputeDistance(name, a) - levenshtein.ComputeDistance(name, b)
	})
}
