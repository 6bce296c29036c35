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
	if errors.Is(err, fs.ErrNotExist) {
		t.Errorf("wrote %s with %d fields", name, stamp(reflect.ValueOf(&value).Elem(), "", true))
		testkit.Check(t, store.PutSealed(t.Context(), samples, name, &value))
		return
	}
	testkit.Check(t, err)
	testkit.Equal(t, stamp(reflect.ValueOf(&value).Elem(), "", false), fields)
}

// stamp counts the fields that have the value of their path, after setting them if it is to write. Of a list or a map it takes one element.
func stamp(v reflect.Value, path string, write bool) (count int) {
	number := crc32.ChecksumIEEE([]byte(path))%100 + 1
	var want reflect.Value
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				count += stamp(value, path+"."+field.Name, write)
			}
		}
		return count
	case reflect.Pointer:
		if write {
			v.Set(reflect.New(v.Type().Elem()))
		} else if v.IsNil() {
			return 0
		}
		return stamp(v.Elem(), path, write)
	case reflect.Slice, reflect.Array:
		if write && v.Kind() == reflect.Slice {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		} else if v.Len() == 0 {
			return 0
		}
		return stamp(v.Index(0), path, write)
	case reflect.Map:
		key, element := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if stamp(key, path, true); !write && v.MapIndex(key).IsValid() {
			element.Set(v.MapIndex(key))
		}
		if count = stamp(element, path, write); write {
			v.Set(reflect.MakeMap(v.Type()))
			v.SetMapIndex(key, element)
		}
		return count
	case reflect.Bool:
		want = reflect.ValueOf(true)
	case reflect.String:
		want = reflect.ValueOf(fmt.Sprint(number))
	default:
		want = reflect.ValueOf(number)
	}
	if want = want.Convert(v.Type()); write {
		v.Set(want)
	}
	return map[bool]int{true: 1}[v.Equal(want)]
}
