// Package testkit is what tests of every layer share: stopping at an error, and running on each back end.
package testkit

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Lacks skips a test that needs something this machine does not have. Under CI it fails.
func Lacks(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal("this test needs " + what)
	}
	t.Skip("this test needs " + what)
}

// Equal fails the test unless two values are deeply equal.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %.2000s\nwant %.2000s", fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

// Near fails the test unless a number is within a tolerance of another.
func Near(t testing.TB, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v within %v", what, got, want, tolerance)
	}
}

// AtLeast fails the test if a value is under a bound, or is NaN.
func AtLeast[T cmp.Ordered](t testing.TB, what string, got, least T) {
	t.Helper()
	holds := got >= least
	if !holds {
		t.Errorf("%s is %v, want at least %v", what, got, least)
	}
}

// AtMost fails the test if a value is over a bound, or is NaN.
func AtMost[T cmp.Ordered](t testing.TB, what string, got, most T) {
	t.Helper()
	holds := got <= most
	if !holds {
		t.Errorf("%s is %v, want at most %v", what, got, most)
	}
}

// Contains fails the test unless a text holds each of some parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%.3000s", part, text)
		}
	}
}

// Omits fails the test if a text holds any of some parts.
func Omits(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q must not be in:\n%.3000s", part, text)
		}
	}
}

// Fails fails the test unless there is an error that says something.
func Fails(t testing.TB, err error, saying string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), saying) {
		t.Errorf("got error %v, want one that says %q", err, saying)
	}
}

// Property checks a property on the same cases every time, unless -rapid.seed asks for others.
func Property(t *testing.T, holds func(*rapid.T)) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		Check(t, seed.Set("1"))
	}
	rapid.Check(t, holds)
}

// Must stops the test at an error.
func Must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		Check(t, err)
		return value
	}
}

// Check stops the test at an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Norm is the Euclidean length.
func Norm(values []float32) float64 { return Distance(values, make([]float32, len(values))) }

// Distance is the Euclidean distance. It is infinite where a value is NaN or the lengths differ.
func Distance(a, b []float32) float64 {
	sum := 0.0
	for i := range min(len(a), len(b)) {
		sum += math.Pow(float64(a[i])-float64(b[i]), 2)
	}
	if len(a) != len(b) || math.IsNaN(sum) {
		return math.Inf(1)
	}
	return math.Sqrt(sum)
}
