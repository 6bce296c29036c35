package barfile

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/settings"
)

func tableOf(t *testing.T, text, zone string) (*Table, error) {
	t.Helper()
	name := filepath.Join(t.TempDir(), "table.csv")
	Check(t, os.WriteFile(name, []byte(text), 0o600))
	options := Options{Reading: settings.Defaults[settings.Reading]()}
	options.Timezone = zone
	return ReadTable(t.Context(), name, options)
}

func TestATableReadsAlikeInEveryForm(t *testing.T) {
	const first, second = "2024-01-02T10:00:00Z", "2024-01-02T11:00:00Z"
	for _, form := range []string{
		"time,q5,q95\n%s,-0.5,\n%s,1.25,3\n",
		"\ufeffMy signals\r\n\r\nTime;Q5;Q95\r\n%s;-0,5;NaN\r\n# Later\r\n%s;1,25;3\r\n",
		"time,q5,q95\nUTC,%%,%%\n%s,\u22120.5,\n%s,1.25,3\n",
		"time,q5,q95\n%s,(0.5),\n%s,1.25,3\n",
		"time,q5,q95\n%s,0.5-,\n%s,1.25,3\n",
		",bar_time,q5,q95\n0,%s,-5e-1,\n1,%s,1.25,3.0\n",
		"\"q5\"\t\"q95\"\n\"%s\"\t-0.5\tNA\n\"%s\"\t1.25\t3\n",
		`[{"q5":-0.5,"time":"%s","q95":null},{"q5":1.25,"time":"%s","q95":3}]`,
		`{"q5":[-0.5,1.25],"q95":[null,3],"time":["%s","%s"]}`,
		`{"q5":{"%[1]s":-0.5,"%[2]s":1.25},"q95":{"%[1]s":null,"%[2]s":3}}`,
		`{"%s":{"q5":-0.5,"q95":null},"%s":{"q5":1.25,"q95":3}}`,
		`{"columns":["q5","q95"],"index":["%s","%s"],"data":[[-0.5,null],[1.25,3]]}`,
	} {
		table, err := tableOf(t, fmt.Sprintf(form, first, second), "")
		if err != nil {
			t.Fatalf("%q: %v", form, err)
		}
		low := Must(table.Numbers(table.Find("q5")))(t)
		high := Must(table.Numbers(table.Find("q_95")))(t)
		Equal(t, fmt.Sprint(len(table.Columns), table.Times, low, high),
			"2 [1704189600 1704193200] [-0.5 1.25] [NaN 3]")
	}
}

func TestATableTellsARepeatedHourApart(t *testing.T) {
	const text = "date,time,x\n2024-11-03,00:00,1\n2024-11-03,01:00,2\n2024-11-03,01:00,3\n"
	table := Must(tableOf(t, text, "America/New_York"))(t)
	Equal(t, table.Times, []int64{1730606400, 1730610000, 1730613600})
}

func TestAFaultyTableNamesItsLine(t *testing.T) {
	_, err := tableOf(t, "time,x\n2024-01-02,1\nsoon,2\n", "")
	Fails(t, err, `line 3: "soon" is not a time`)
	_, err = tableOf(t, "time,x,y\n2024-01-02,1,1\n2024-01-03,2", "")
	Fails(t, err, "line 3: it has 2 cells")
	_, err = tableOf(t, "x,y\na,b\n", "")
	Fails(t, err, "no table found")
	_, err = Must(tableOf(t, "time,x\n2024-01-02,1\n2024-01-03,much\n", ""))(t).Numbers(0)
	Fails(t, err, `line 3: "much" in column x is not a number`)
}
