package settings

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
)

func TestTheManualListsTodaysSettings(t *testing.T) {
	const path = "../../docs/settings.md"
	head, _, _ := strings.Cut(string(Must(os.ReadFile(path))(t)), "| Key |")
	if os.Getenv("UPDATE") != "" {
		Check(t, os.WriteFile(path, []byte(head+markdown()), 0o600))
	}
	if string(Must(os.ReadFile(path))(t)) != head+markdown() {
		t.Error("docs/settings.md is out of date: run UPDATE=1 go test ./shared/settings")
	}
}

func markdown() string {
	code := func(text string) string {
		if text == "" {
			return ""
		}
		return "`" + text + "`"
	}
	var table strings.Builder
	table.WriteString("| Key | Default | Published | Meaning |\n|---|---|---|---|\n")
	for _, f := range All() {
		fmt.Fprintf(&table, "| `%s` | %s | %s | %s |\n",
			f.Key(), code(f.tag.Get("default")), code(f.tag.Get("published")), f.Help())
	}
	return table.String()
}
