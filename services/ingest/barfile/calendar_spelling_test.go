package barfile

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/settings"
)

func TestACalendarsCurrencyIsOneInAllItsSpellings(t *testing.T) {
	path := filepath.Join(t.TempDir(), "calendar.csv")
	text := "time,currency\n2024-03-05 10:00,USD\n2024-03-05 11:00,usd.\n2024-03-05 12:00,\uff35\uff33\uff24\n"
	Check(t, os.WriteFile(path, []byte(text), 0o600))
	read := Must(ReadCalendar(t.Context(), path, Options{Reading: settings.Defaults[settings.Reading]()}))(t)
	Equal(t, read.Columns, []string{"events_usd"})
	Equal(t, len(read.Values["events_usd"]), 3)
}
