package barfile

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/settings"
)

func outsideFile(t *testing.T, text string) (name string, options Options) {
	name = filepath.Join(t.TempDir(), "values.csv")
	Check(t, os.WriteFile(name, []byte(text), 0o600))
	return name, Options{Reading: settings.Defaults[settings.Reading]()}
}

func describePoints(points market.Points) (text string) {
	for _, point := range points {
		text += fmt.Sprintf("%s=%v ", market.Stamp(point.Time), point.Value)
	}
	return text
}

func TestATableOfWithCountsFromWhenItWasKnown(t *testing.T) {
	for text, want := range map[string]string{
		// A stated zone is believed, whatever the broker's clock is.
		"time,a,c\n2024-01-02T10:00:00Z,-1,0\n": "2024-01-02T10:00:00Z=-1 ",
		"time,a\n2024-01-02 10:00,1\n":          "2024-01-02T08:00:00Z=1 ",
		// A date stands for its whole day, and the first of each month for that month.
		"date,a\n2024-01-03,2\n2024-01-02,1\n2024-01-04,.\n": "2024-01-02T21:59:59Z=1 2024-01-03T21:59:59Z=2 ",
		"date,a\n2024-01-01,1\n2024-02-01,2\n":               "2024-01-31T21:59:59Z=1 2024-02-29T21:59:59Z=2 ",
	} {
		name, options := outsideFile(t, text)
		options.Timezone = "mt5"
		found := Must(ReadWith(t.Context(), name, options))(t)
		Equal(t, found[0].Kind, settings.OtherTable)
		Equal(t, describePoints(found[0].Values["a"]), want)
	}
}

func TestAListOfEventsIsCountedByCurrency(t *testing.T) {
	const at = "2024-01-05T13:30:00Z"
	name, options := outsideFile(t, "time,currency,event,actual\n"+at+",USD,Payrolls,216\n"+at+",USD,Wages,4\n"+
		at+",CAD,Jobs,0\n")
	found := Must(ReadCalendar(t.Context(), name, options))(t)
	Equal(t, found.Columns, []string{"events_cad", "events_usd"})
	Equal(t, describePoints(found.Values["events_usd"]), at+"=2 ")

	name, options = outsideFile(t, "time,forecast,actual\n"+at+",170,216\n")
	_, err := ReadCalendar(t.Context(), name, options)
	Fails(t, err, "its column actual cannot be known ahead")
}

func TestInputsFollowTheirSymbols(t *testing.T) {
	name, options := outsideFile(t, "time,symbol,open,high,low,close,Funding Rate\n"+
		"2024-01-02T11:00Z,AAA,1,1,1,1,2\n2024-01-02T11:00Z,BBB,5,5,5,5,\n"+
		"2024-01-02T10:00Z,AAA,1,1,1,1,-1e-4\n2024-01-02T10:00Z,BBB,5,5,5,5,7\n")
	options.Inputs = []string{"funding_rate"}
	set := Must(Open(t.Context(), []string{name}, options))(t)
	defer set.Close()
	Equal(t, describePoints(set.Series[0].Values["funding_rate"]),
		"2024-01-02T10:00:00Z=-0.0001 2024-01-02T11:00:00Z=2 ")
	Equal(t, describePoints(set.Series[1].Values["funding_rate"]), "2024-01-02T10:00:00Z=7 ")

	options.Inputs = []string{"fund"}
	_, err := Open(t.Context(), []string{name}, options)
	Fails(t, err, `no column "fund" for --inputs: its others are Funding Rate`)
}

func TestBarsOfWithAreNeverMovedEarlierThanTheyState(t *testing.T) {
	const rows = "time,open,high,low,close\n2024-01-02 10:00%[1]s,1,1,1,1\n2024-01-02 11:00%[1]s,1,1,1,1\n"
	for zone, want := range map[string]string{"Z": "2024-01-02T10:59:59Z", "": "2024-01-02T08:59:59Z"} {
		name, options := outsideFile(t, fmt.Sprintf(rows, zone))
		options.Timezone = "mt5"
		found := Must(ReadWith(t.Context(), name, options))(t)[0]
		found.Set.Close()
		Equal(t, market.Stamp(found.Values["close"][0].Time), want)
	}
}
