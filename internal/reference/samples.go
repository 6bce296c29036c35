package reference

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"reflect"
	"testing"

	"github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/store"
)

// OpensWhole reads testdata/NAME, a sealed value of an earlier format in which every field was set from its own
// name. Gob drops a field that has been renamed or removed, so the test counts those that come back.
// A missing sample is written, and fails the test.
func OpensWhole[T any](t *testing.T, name string, fields int) {
	t.Helper()
	samples := store.Directory("testdata")
	value, err := store.GetSealed[T](t.Context(), samples, name)
	reflected := reflect.ValueOf(&value).Elem()
	if errors.Is(err, fs.ErrNotExist) {
		fill(reflected, "")
		testkit.Check(t, store.PutSealed(t.Context(), samples, name, &value))
		t.Fatalf("wrote %s with %d fields", name, countFilled(reflected, ""))
	}
	testkit.Check(t, err)
	testkit.Equal(t, countFilled(reflected, ""), fields)
}

// sampleOf is the value that a boolean, a number or a string has at a path of field names.
func sampleOf(t reflect.Type, path string) reflect.Value {
	number := crc32.ChecksumIEEE([]byte(path))%100 + 1
	switch t.Kind() {
	case reflect.Bool:
		return reflect.ValueOf(true).Convert(t)
	case reflect.String:
		return reflect.ValueOf(fmt.Sprint(number)).Convert(t)
	default:
		return reflect.ValueOf(number).Convert(t)
	}
}

// filled makes a value of a type, and fills it.
func filled(t reflect.Type, path string) reflect.Value {
	v := reflect.New(t).Elem()
	fill(v, path)
	return v
}

// fill gives every exported field its sample. Of a list or a map it fills one element.
func fill(v reflect.Value, path string) {
	switch t := v.Type(); t.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				fill(value, path+"."+field.Name)
			}
		}
	case reflect.Pointer:
		v.Set(filled(t.Elem(), path).Addr())
	case reflect.Array:
		fill(v.Index(0), path)
	case reflect.Slice:
		v.Set(reflect.Append(v, filled(t.Elem(), path)))
	case reflect.Map:
		v.Set(reflect.MakeMap(t))
		v.SetMapIndex(filled(t.Key(), path), filled(t.Elem(), path))
	default:
		v.Set(sampleOf(t, path))
	}
}

// countFilled counts the fields that are as fill leaves them.
func countFilled(v reflect.Value, path string) int {
	switch v.Kind() {
	case reflect.Invalid: // It is behind a nil pointer, or missing from a map.
		return 0
	case reflect.Struct:
		count := 0
		for field, value := range v.Fields() {
			if field.IsExported() {
				count += countFilled(value, path+"."+field.Name)
			}
		}
		return count
	case reflect.Pointer:
		return countFilled(v.Elem(), path)
	case reflect.Slice, reflect.Array:
		if v.Len() == 0 {
			return 0
		}
		return countFilled(v.Index(0), path)
	case reflect.Map:
		return countFilled(v.MapIndex(filled(v.Type().Key(), path)), path)
	default:
		if v.Equal(sampleOf(v.Type(), path)) {
			return 1
		}
		return 0
	}
}
