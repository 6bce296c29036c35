package executor

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/barcast/barcast/internal/servers"
	. "github.com/barcast/barcast/internal/testkit"
	"github.com/barcast/barcast/shared/bus"
	"github.com/barcast/barcast/shared/market"
	"github.com/barcast/barcast/shared/metrics"
	"github.com/barcast/barcast/shared/settings"
)

func TestAStatusIsTrueOrSaysThatItIsUnknown(t *testing.T) {
	reported := []byte(`{"balance":9000,"equity":9001,"positions":[{"series":"EURUSD:H1","side":"buy","lots":0.1}]}`)
	Contains(t, AccountOf(bus.Status{Detail: reported}).Describe(time.Now()), "equity 9001.00, 1 open")
	for cause, status := range map[string]bus.Status{
		"has failed":               {Detail: reported, Failed: true, Error: "corrupt"},
		"trying again":             {Detail: reported, Error: "the store is away"},
		"has stopped":              {Detail: reported, Stale: true},
		"no executor has reported": {},
	} {
		text := AccountOf(status).Describe(time.Now())
		Contains(t, text, "UNKNOWN", cause)
		Omits(t, text, "equity", " open")
	}
}

func TestTheAgeOfTheLastBarCountsOnlyAnOpenMarket(t *testing.T) {
	const fridayClose = 3*24 + 14 // This is 17:00 in New York, in hours after tuesdayMorning.
	run := newRun("EURUSD")
	run.Series[0].Zone = "UTC"
	c := newClocked(t, run)
	c.at(0, flat(fridayClose-1, 1.1, 0), 0)
	after := func(hours int64) feedAge { return c.feedAge(c.Now + 3600*hours) }
	Equal(t, after(47), feedAge{})
	Equal(t, after(50), feedAge{oldest: 2 * 3600})
	Equal(t, after(51), feedAge{3 * 3600, []StaleSeries{{"EURUSD:H1", settings.Time(c.Now), 180}}})
}

func TestAStoppedFeedShowsInTheMetricsUntilItIsBack(t *testing.T) {
	run := newRun("BTCUSD")
	run.Follows = true
	run.Live = true
	calibrator := serve(t, run).claim(0)
	scrapeAfter := func(secondsOld int64, wanted string) string {
		row := flat(0, 1.1, 0)
		row.Time = time.Now().Unix() - 3600 - secondsOld
		Check(t, calibrator.Append(t.Context(), []market.Calibrated{row}, bus.Header{}))
		var page *httptest.ResponseRecorder
		servers.Eventually(t, wanted, func() bool {
			page = httptest.NewRecorder()
			metrics.Handler().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
			return strings.Contains(page.Body.String(), wanted)
		})
		return page.Body.String()
	}
	const labels = `{run="test",series="",stage="ledger"} `
	page := scrapeAfter(30000, "barcast_stale_series"+labels+"1\n")
	Contains(t, page, "barcast_bar_age_seconds"+labels+"30")
	scrapeAfter(0, "barcast_stale_series"+labels+"0\n")
}
