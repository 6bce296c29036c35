package barfile

import (
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/settings"
)

// checkAnyText requires that a text is refused, or gives valid bars in ascending order.
func checkAnyText(t *testing.T, text string) {
	reading := settings.Reading{}
	if len(text)%2 == 1 {
		reading = settings.Reading{Timezone: "Europe/Berlin", Jumps: "split"}
	}
	all, _ := readAll(t, with(reading), save(t, "X.csv", text))
	for _, series := range all {
		AtLeast(t, "the count of bars", series.Bars, 1)
		previous := int64(math.MinInt64)
		for _, bar := range series.bars {
			Check(t, bar.Check())
			AtLeast(t, "a bar's time", bar.Time, previous+1)
			previous = bar.Time
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add(header + rows("2024-01-01 00:00", "2024-01-01 01:00"))
	f.Add("<DATE>\t<TIME>\t<BID>\t<ASK>\n2022.02.01\t00:00:00.260\t0.7\t0.8\n2022.02.01\t00:01:00\t\t0.9\n")
	f.Add("\"13/01/2024\";1,5;1,5;1,5;1,5;2K\r14/01/2024;1,5;1,5;1,5;1,5;\r")
	f.Add("Price,Close,Close\nTicker,A,B\nDate,,\n2024-01-01,1,2\n2024-02-01,1,\n2024-03-01,100,2\n2024-04-01,1,2\n")
	f.Add("date,ticker,o,h,l,c,adj close,splits,spread\n" +
		"2024-01-01,A,40,41,39,40,9,0,.5\n2024-01-02,A,10,11,9,10,9,4:1,1\n")
	f.Add("Date,Close_A,Close_B\n20240603 13:30:00 US/Eastern,1.5,2\n20240603 13:31:00 US/Eastern,1.6,2\n")
	f.Add("1,100.5,0.25,25,1717421400000,True\n2,100.6,0.25,25,1717421472000,False\n")
	f.Fuzz(checkAnyText)
}

func FuzzJSON(f *testing.F) {
	f.Add(`[[1717421400000,2,3,1,2,7],[1717421460000,2,3,1,2,7]]`)
	f.Add(`{"ticker":"A","results":[{"t":1717421400,"o":2,"h":3,"l":1,"c":2},` +
		`{"t":1717421460,"o":2,"h":3,"l":1,"c":2}]}`)
	f.Add(`{"meta":{"symbol":"A"},"timestamp":[1717421400,1717421460],"i":{"quote":[{"close":[1,null]}]}}`)
	f.Add(`{"Close":{"2024-01-01":1,"2024-01-02":2},"Volume":{"2024-01-01":1,"2024-01-02":2}}`)
	f.Add(`{"columns":[["Close","A"],"Volume"],"index":["2024-01-01","2024-01-02"],"data":[[1,2],[3,4]]}`)
	f.Add(`{"B":{"2024-01-01":{"bid":{"c":"1"},"ask":{"c":"2"}},"2024-01-02":{"bid":{"c":"1"},"ask":{"c":"2"}}}}`)
	f.Add("{\"time\":\"2024-01-01\",\"close\":1}\n{\"time\":\"2024-01-02\",\"close\":2}\n")
	f.Fuzz(func(t *testing.T, text string) {
		if startsJSON.MatchString(text) {
			checkAnyText(t, text)
		}
	})
}

func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"1.10750", "123456789012345", "0.000000000000001", "1e-5", "1,234.5"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, cell string) {
		got, ok := parseNumber(cell, '.')
		want, err := strconv.ParseFloat(cell, 64)
		if err != nil || math.IsNaN(want) || strings.ContainsAny(cell, "xX_") {
			return
		}
		if !ok || got != want {
			t.Fatalf("%q gives %v, %v, want %v", cell, got, ok, want)
		}
	})
}

func FuzzStamp(f *testing.F) {
	f.Add("2024-02-29T23:59:59+05:30", int64(1700000000))
	f.Fuzz(func(t *testing.T, cell string, seconds int64) {
		parseStamp(cell, cell[len(cell)/2:])
		seconds %= 5e9
		offset := int32(seconds%50) * 900
		got, _ := parseStamp(time.Unix(seconds, 0).In(time.FixedZone("", int(offset))).Format(time.RFC3339), "")
		wall := seconds + int64(offset)
		Equal(t, got, stamp{wall: readings{wall, wall}, stated: true, offset: offset})
	})
}
