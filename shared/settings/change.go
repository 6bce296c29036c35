package settings

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Trial is all that may differ between the trials of a sweep.
type Trial struct {
	Run
	Reading
}

// A Target is a setting of a Trial, or an entry of one that is a map, such as size.width.
type Target struct {
	// Key is its full name, Group the struct that declares it, and Type a user's word for what it takes.
	Key, Group, Type string

	field reflect.StructField
	// entry leads from the setting to the value, through its maps.
	entry []string
}

// FindTarget looks a key up.
func FindTarget(key string) (Target, error) {
	name, entry, hasEntry := strings.Cut(key, ".")
	f, err := lookUp(byKey(slices.Collect(fieldsOf(reflect.ValueOf(&all{}).Elem()))), name)
	if err != nil {
		return Target{}, err
	}
	fields := reflect.VisibleFields(reflect.TypeFor[Trial]())
	at := slices.IndexFunc(fields, func(field reflect.StructField) bool { return field.Tag == f.tag })
	if at < 0 {
		return Target{}, fmt.Errorf("%s changes no trial's result, so it cannot be swept", f.Key())
	}
	t := Target{Key: f.Key(), Group: f.Group, Type: f.Type(), field: fields[at]}
	if !hasEntry {
		return t, nil
	}
	if t.field.Type.Kind() != reflect.Map {
		return t, fmt.Errorf("%s has no entry %q, since it is not a map", t.Key, entry)
	}
	t.Key += "." + entry
	return t.within(entry)
}

// within goes on to an entry of a map. A symbol may have dots of its own, so the last names the term.
func (t Target) within(entry string) (Target, error) {
	value := reflect.New(t.field.Type.Elem()).Elem()
	t.entry = []string{entry}
	dot := strings.LastIndex(entry, ".")
	if value.Kind() == reflect.Struct && dot >= 0 {
		term, err := lookUp(byKey(slices.Collect(fieldsOf(value))), entry[dot+1:])
		if err != nil {
			return t, err
		}
		t.entry = []string{entry[:dot], term.Key()}
		value = reflect.New(term.value.Type().Elem()).Elem()
	}
	t.Type = kindOf(value)
	return t, nil
}

// A Change is a new value for a Target.
type Change struct {
	Target
	value reflect.Value
}

// To reads the new value, as its flag would.
func (t Target) To(text string) (Change, error) {
	c := Change{Target: t, value: reflect.New(t.field.Type).Elem()}
	if len(t.entry) == 0 {
		return c, decodeText(text, c.value, t.field.Tag)
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(text), &document); err != nil || len(document.Content) == 0 {
		return c, fmt.Errorf("%q is not a valid %s", text, t.Type)
	}
	node := document.Content[0]
	for _, key := range slices.Backward(t.entry) {
		node = &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: key}, node}}
	}
	return c, decode(node, c.value, t.field.Tag)
}

// Apply makes the change. It writes into no map or list that the trial shares with another.
func (c Change) Apply(trial *Trial) {
	was := trial.Preset
	setting := reflect.ValueOf(trial).Elem().FieldByIndex(c.field.Index)
	if len(c.entry) == 0 {
		setting.Set(c.value)
	} else {
		setting.Set(overlay(setting, c.value))
	}
	if trial.Preset != was {
		trial.followPreset(was)
	}
}

// overlay is a copy of a map or a struct with the entries that another has.
func overlay(under, over reflect.Value) reflect.Value {
	switch over.Kind() {
	case reflect.Map:
		merged := reflect.MakeMap(over.Type())
		for key, value := range under.Seq2() {
			merged.SetMapIndex(key, value)
		}
		for key, value := range over.Seq2() {
			if earlier := merged.MapIndex(key); earlier.IsValid() {
				value = overlay(earlier, value)
			}
			merged.SetMapIndex(key, value)
		}
		return merged
	case reflect.Struct:
		merged := reflect.New(over.Type()).Elem()
		merged.Set(under)
		for i := range over.NumField() {
			if !over.Field(i).IsZero() {
				merged.Field(i).Set(over.Field(i))
			}
		}
		return merged
	default:
		return over
	}
}

// underPreset lists the settings of a trial as a preset has them.
func underPreset(preset string) []*Field {
	fields := Fields(&Trial{})
	for _, f := range fields {
		if err := f.SetPreset(preset); err != nil {
			panic(err)
		}
	}
	return fields
}

func (t *Trial) fields() []*Field { return slices.Collect(fieldsOf(reflect.ValueOf(t).Elem())) }

func (f *Field) equals(other *Field) bool {
	return reflect.DeepEqual(f.value.Interface(), other.value.Interface())
}

// followPreset gives the trial's preset its say in each setting that stands as an earlier preset left it.
func (t *Trial) followPreset(earlier string) {
	was := underPreset(earlier)
	is := underPreset(t.Preset)
	for i, f := range t.fields() {
		if f.equals(was[i]) {
			f.value.Set(is[i].value)
		}
	}
}

// File writes the settings that differ from the preset's, as --config reads them.
func (t *Trial) File() (text []byte, _ error) {
	preset := underPreset(t.Preset)
	for i, f := range t.fields() {
		if f.equals(preset[i]) {
			continue
		}
		value, err := json.Marshal(f.value.Interface()) // JSON is YAML too.
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "%s: %s\n", f.Key(), value)
	}
	return text, nil
}
