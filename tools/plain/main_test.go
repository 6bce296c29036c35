package main

import (
	"strings"
	"testing"
)

func TestEachRuleFindsItsFaultAndNothingElse(t *testing.T) {
	cases := []struct{ statement, want string }{
		{"if err := f(); err != nil {}", ""},
		{"a, b = b, a", ""},
		{"value, err := f()", ""},
		{"Equal(t, status.Done, true)", ""},
		{"if x = f(); y {}", "hidden in a condition"},
		{"switch f(); {}", "hidden in a condition"},
		{"x = map[bool]int{true: 1}[y]", "a map stands in"},
		{"a, b := f(), g()", "several actions"},
		{"a, b, c = 1, 2, 3", "several actions"},
		{"Equal(t, a > b, true)", "only true or false"},
		{"Equal(t, strings.Contains(a, b), true)", "only true or false"},
		{"\t// " + strings.Repeat("x", 114), "121 columns"},
	}
	for _, c := range cases {
		findings, err := check("sample.go", "package sample\nfunc _() {\n"+c.statement+"\n}")
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Join(findings, "\n")
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s gave %q, want %q", c.statement, got, c.want)
		}
	}
}
